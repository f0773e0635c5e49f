/* Result documents as JSON. A wb_document stands for any of three kinds of file:
 *
 *   a result      `schema` is WB_SCHEMA
 *   a lone point  the same, with `lone_point` set: what roundtrip-1us, smoke and ddsperf print
 *   verdicts      (wb_document){.comparison = ..}: what `compare` and `ab` print
 */
#ifndef WB_CODEC_DOCUMENT_H
#define WB_CODEC_DOCUMENT_H

#include "model/document.h"

#include <stdio.h>

#define WB_MAX_DOCUMENT_BYTES (64 * WB_MIB)

/* These take only a result that passes wb_document_check(). WB_BAD_INPUT names the cause. */
wb_status wb_document_parse(wb_pool *pool, const char *text, size_t length, wb_document *document,
                            wb_error *error);
wb_status wb_document_read(wb_pool *pool, const char *path, wb_document *document, wb_error *error);

/* As wb_document_parse(), but it takes all three kinds. */
wb_status wb_document_parse_any(wb_pool *pool, const char *text, size_t length,
                                wb_document *document, wb_error *error);

void wb_document_print(FILE *out, const wb_document *document);

/* Whole or not at all; see wb_file_write(). */
wb_status wb_document_write(const wb_document *document, const char *path, bool replace,
                            wb_error *error);

#endif
