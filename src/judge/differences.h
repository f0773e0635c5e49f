/* What two measurements differ in, other than their figures. Each difference becomes a note of the
 * comparison. The functions give the first that makes the figures unfit to compare, as "shm setting
 * wait was spin and is block", or "" when there is none. */
#ifndef WB_JUDGE_DIFFERENCES_H
#define WB_JUDGE_DIFFERENCES_H

#include "judge/verdict.h"

/* Reads only `host`, `peer_host` and `build`. Another machine is unfit, and so is an optimised
 * build against one that is not. Another kernel, compiler or tuning state is only noted. */
const char *wb_differences_of_setup(wb_pool *pool, wb_comparison *comparison,
                                    const wb_document *old_side, const wb_document *new_side);

/* A setting with WB_CONDITION is unfit, and so is an option that both sides have. The rest is only
 * noted: the length of the run, and what the transport found, such as its library's version.
 * So is each file of a plugin's code that differs. When none does, the comparison gets a warning.
 */
const char *wb_differences_of_settings(wb_pool *pool, wb_comparison *comparison,
                                       const wb_point *old_point, const wb_point *new_point);

#endif
