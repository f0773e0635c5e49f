/* An interval that stays true however often it is looked at while values arrive. */
#ifndef WB_STATS_SEQUENTIAL_H
#define WB_STATS_SEQUENTIAL_H

#include "stats/robust.h"

/* The median of `count` values, which it sorts. The chance that the true median is ever outside
 * the interval, at any count, is at most `risk`; so the caller may stop as soon as it likes what it
 * sees. It assumes independent values and no distribution. With too few values the interval runs
 * from -INFINITY to INFINITY. */
wb_estimate wb_estimate_median_so_far(double *values, size_t count, double risk);

#endif
