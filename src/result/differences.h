/* What two measurements differ in, other than their figures. Each difference becomes a note of
 * `verdicts`; the functions give those that also make the figures unfit to compare. */
#ifndef WB_RESULT_DIFFERENCES_H
#define WB_RESULT_DIFFERENCES_H

#include "result/verdict.h"

/* "wait was spin and is block", or "" when nothing stands in the way. */
typedef struct wb_obstacle {
    char text[WB_ERROR_MAX];
} wb_obstacle;

/* Of two objects with `host` and `build`. Another machine is an obstacle, and so is an optimised
 * build against one that is not. Another kernel, compiler or tuning state is only noted. */
wb_obstacle wb_differences_of_setup(json_t *verdicts, const json_t *old_side,
                                    const json_t *new_side);

/* Of two points. A setting that the user chose is an obstacle. The length of the run is only noted,
 * as is what the transport found, such as its library's version. */
wb_obstacle wb_differences_of_settings(json_t *verdicts, const json_t *old_point,
                                       const json_t *new_point);

#endif
