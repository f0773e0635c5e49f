/* The search of `bisect`: builds commits, compares them, and says each step on standard error. */
#ifndef WB_CLI_BISECT_SEARCH_H
#define WB_CLI_BISECT_SEARCH_H

#include "cli/ab.h"
#include "cli/building.h"
#include "model/bisection.h"

/* `found` starts with its two ends, and `suspects` are the commits between them. WB_BAD_INPUT when
 * an end cannot be built or measured. It leaves no build behind. */
wb_status wb_cli_bisect_search(const wb_recipe *recipe, const wb_ab_request *asked,
                               wb_suspects *suspects, wb_bisection *found, wb_error *error);

#endif
