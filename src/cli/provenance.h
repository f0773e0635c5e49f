/* Where a result came from, for the commands whose JSON is not a result document. */
#ifndef WB_CLI_PROVENANCE_H
#define WB_CLI_PROVENANCE_H

#include <jansson.h>

/* Adds `command`, `host` and `build`, as a result document has them. */
void wb_cli_add_provenance(json_t *object);

#endif
