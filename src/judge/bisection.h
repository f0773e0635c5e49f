/* What each comparison of `bisect` asks, and what its answer means. */
#ifndef WB_JUDGE_BISECTION_H
#define WB_JUDGE_BISECTION_H

#include "model/bisection.h"

/* The change between the two ends that the search follows. */
typedef struct wb_change {
    const char *id;
    /* Without a figure, as when a point began to fail, it follows the verdict of the whole. */
    bool has_figure;
    wb_metric metric;
    double ratio;
    double ends_percent; /* the threshold that the ends were held to */
} wb_change;

/* The rule for the two ends has half of each threshold, since a change that equals a threshold can
 * never be shown to exceed it. */
void wb_bisect_halve(double *threshold_percent, wb_metric_gate *gate);

/* The worst change in a comparison of the ends that regressed. */
wb_change wb_bisect_choose(const wb_comparison *ends);

/* The threshold for a commit against the good end: half of the change, so that the commit goes with
 * the end that it is nearer to. It stays below the user's own threshold, so that a large change
 * does not hide an earlier one. */
double wb_bisect_step_percent(const wb_change *change);

/* The threshold for the first bad commit against its parent. */
double wb_bisect_confirm_percent(const wb_change *change);

/* The share of the whole risk for one comparison, counted from 0. However many there are, the
 * shares add up to at most 1. */
double wb_bisect_risk_share(size_t commits, size_t comparison);

/* Sets the standing, the figures and the reason of a step. A commit is
 * skipped if it regressed in another way than the change did. */
void wb_bisect_read(const wb_change *change, const wb_comparison *verdicts, wb_bisect_step *step);

#endif
