/* Latency against load. */
#ifndef WB_RUNNER_SWEEP_H
#define WB_RUNNER_SWEEP_H

#include "runner/run.h"

typedef struct wb_sweep {
    wb_selection selection; /* of the curves; its budget is that of each rate */
    double rates[WB_MAX_SELECTED];
    size_t rate_count;     /* 0 for rates from near idle up to saturation */
    const char *limit_key; /* optional: a percentile's key, as "p99_ns" */
    int64_t limit_ns;
} wb_sweep;

/* Measures each curve into `plan`, and appends to `curves` what a document holds as `sweeps`. It
 * fails as wb_plan_select() and wb_run_plan() do. */
wb_status wb_sweep_run(wb_session *session, const wb_sweep *sweep, const wb_progress *progress,
                       wb_plan *plan, json_t *curves, wb_error *error);

#endif
