/* Reads a result without its bulk, for a command that reads very many. */
#ifndef WB_CODEC_SKIM_H
#define WB_CODEC_SKIM_H

#include "codec/document.h"

/* As wb_document_parse_any(), but of each point it keeps only its id, spec, settings and status,
 * the figure and floor of wb_point_cost(), and its floor ratio. `text` is terminated. */
wb_status wb_document_skim(wb_pool *pool, const char *text, size_t length, wb_document *document,
                           wb_error *error);

#endif
