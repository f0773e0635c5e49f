/* Tests that stay valid however often they are applied while values arrive. */
#ifndef WB_STATS_SEQUENTIAL_H
#define WB_STATS_SEQUENTIAL_H

#include "stats/robust.h"

#include <stdbool.h>

/* The median of `count` values, which it sorts. The chance that the true median is ever outside
 * the interval, at any count, is at most `risk`; so the caller may stop as soon as it likes what it
 * sees. It assumes independent values and no distribution. With too few values the interval runs
 * from -INFINITY to INFINITY. */
wb_estimate wb_estimate_median_so_far(double *values, size_t count, double risk);

/* Whether that interval has ends. */
bool wb_median_so_far_is_bounded(size_t count, double risk);

/* Whether a coin that gave these counts favours heads. The chance that this is ever true of a coin
 * that does not, at any count, is at most `risk`. */
bool wb_coin_favours_heads(size_t heads, size_t tails, double risk);

#endif
