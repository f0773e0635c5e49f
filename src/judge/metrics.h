/* The figures by which a point is judged, and when they are no evidence. */
#ifndef WB_JUDGE_METRICS_H
#define WB_JUDGE_METRICS_H

#include "judge/verdict.h"

/* The metrics before this are judged by their ratio. judge/delivery.h judges the rest. */
#define WB_RATIO_METRICS WB_METRIC_MISSED

/* Of one point on one side. All zeros for a round that gave no figure. */
typedef struct wb_metric_figures {
    double of[WB_RATIO_METRICS];     /* 0 for one that it lacks */
    bool expected[WB_RATIO_METRICS]; /* its bench has that figure */
    bool p99_unsupported;
    bool counts_daemon;
    bool has_timeline;   /* its ends spend CPU time and memory on their readings */
    bool cpu_in_percent; /* as a scenario's is, whose nodes work for all its topics at once */
    bool spins;          /* its ends use CPU time while they wait */
    bool paced;
} wb_metric_figures;

/* Of a point that is ok. CPU time and memory include the daemon of its transport. */
wb_metric_figures wb_metric_figures_of(const wb_point *point);

/* The same figure of one of its rounds, or 0. */
double wb_metric_of_round(const wb_point *point, const wb_round *round, wb_metric metric);

static inline bool wb_metric_applies(const wb_metric_figures sides[WB_SIDES], wb_metric metric)
{
    return sides[WB_OLD].expected[metric] || sides[WB_NEW].expected[metric];
}

/* Why no number of such rounds could let the metric pass, or NULL. */
const char *wb_metric_obstacle(const wb_metric_figures sides[WB_SIDES], wb_metric metric);

/* wb_verdict_for(), unless an obstacle stands in its way. */
wb_verdict wb_metric_verdict_for(const wb_metric_figures sides[WB_SIDES], wb_metric metric,
                                 wb_ratio ratio, double threshold_percent);

/* Adds a metric to a result, with the figures of `sides` and the verdict on `ratio`. It gives the
 * reason for a regression or an obstacle; any other is the caller's to give. */
wb_metric_verdict *wb_metric_add(wb_pool *pool, wb_point_verdict *result,
                                 const wb_metric_figures sides[WB_SIDES], wb_metric metric,
                                 wb_ratio ratio, double threshold_percent);

/* Notes what the CPU time of ends that spin is worth, if that is gated in `result`. */
void wb_metrics_note_spinning(wb_pool *pool, wb_comparison *comparison,
                              const wb_metric_figures sides[WB_SIDES],
                              const wb_point_verdict *result);

#endif
