/* Each measuring command's last result, kept as COMMAND.json in $XDG_STATE_HOME/wirebench, or in
 * ~/.local/state/wirebench. */
#ifndef WB_CLI_LAST_RESULT_H
#define WB_CLI_LAST_RESULT_H

#include "model/document.h"

#include <stdio.h>

/* Keeps what `print` writes of `result`. If that fails, it only warns. */
void wb_last_result_keep(void (*print)(FILE *out, const void *result), const void *result);

void wb_last_result_keep_document(const wb_document *document);

/* The newest that `report` can read. WB_BAD_INPUT when there is none. */
wb_status wb_last_result_find(const char **path, wb_error *error);

#endif
