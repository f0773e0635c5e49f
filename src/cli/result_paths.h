/* The files that the arguments of `report` and `trend` name. */
#ifndef WB_CLI_RESULT_PATHS_H
#define WB_CLI_RESULT_PATHS_H

#include "base/pool.h"

#include <argp.h>
#include <stdbool.h>

/* Adds `path`, or for a folder its .json files, with run9 before run10. A folder that has none is
 * bad usage. Returns whether it was a folder. */
bool wb_add_result_paths(const struct argp_state *state, const char *path, wb_texts *paths);

#endif
