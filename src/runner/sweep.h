/* Latency against load. */
#ifndef WB_RUNNER_SWEEP_H
#define WB_RUNNER_SWEEP_H

#include "result/limit.h"
#include "runner/run.h"

typedef struct wb_sweep {
    wb_selection selection; /* of the curves; its budget is that of each rate */
    double rates[WB_MAX_SELECTED];
    size_t rate_count;     /* 0 for rates from near idle up to saturation */
    const char *limit_key; /* optional: the key of the limit's percentile, as "p99_ns" */
    wb_limit limit;
} wb_sweep;

typedef struct wb_curve {
    wb_id id;
    double saturation_hz; /* 0 when it could not be measured; its one point says why */
    bool answered;        /* there is a limit, and the curve was measured to its end */
    wb_limit_answer answer;
} wb_curve;

/* Starts as all zeros. Give `items` back with free(). */
typedef struct wb_curves {
    wb_curve *items;
    size_t count;
} wb_curves;

/* Measures each curve into `plan`, and sums it up in `curves`. It fails as wb_plan_select() and
 * wb_run_plan() do, and `curves` then holds those that were begun. */
wb_status wb_sweep_run(wb_session *session, const wb_sweep *sweep, const wb_progress *progress,
                       wb_plan *plan, wb_curves *curves, wb_error *error);

#endif
