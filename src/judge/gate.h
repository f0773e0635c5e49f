/* Which metrics decide a verdict, and by what thresholds. docs/gating.md gives the rule. */
#ifndef WB_JUDGE_GATE_H
#define WB_JUDGE_GATE_H

#include "judge/metrics.h"

/* Adds what --gate was given, such as "p50,p99=25". WB_BAD_INPUT names the cause. */
wb_status wb_gate_parse(const char *text, wb_metric_gate *gate, wb_error *error);

bool wb_gate_is_given(const wb_metric_gate *gate);

/* Whether --gate named it, or it is the default. Missed deadlines count even when it did not. */
bool wb_gate_has(const wb_metric_gate *gate, wb_metric metric);

/* The metric's own threshold, or else `usual_percent`. */
double wb_gate_threshold(const wb_metric_gate *gate, wb_metric metric, double usual_percent);

/* How many of a point's ratios share its risk; at least 1. */
size_t wb_gate_count(const wb_metric_gate *gate, const wb_metric_figures sides[WB_SIDES]);

/* Gives a result the verdict of its gated ratios, and their reasons. With none it passes. */
void wb_gate_conclude(wb_pool *pool, const wb_metric_gate *gate, wb_point_verdict *result);

/* Call before wb_comparison_finish(). It stores the thresholds. When no point has one of the gated
 * metrics, it warns, and no point passes. A follow-up takes only some points of an earlier
 * comparison, so there a point may pass on the gated metrics that it has. */
void wb_gate_finish(wb_pool *pool, const wb_metric_gate *gate, bool is_follow_up,
                    wb_comparison *comparison);

#endif
