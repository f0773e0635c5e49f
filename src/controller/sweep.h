/* Latency against load. */
#ifndef WB_CONTROLLER_SWEEP_H
#define WB_CONTROLLER_SWEEP_H

#include "controller/run.h"

typedef struct wb_sweep {
    double rates[WB_MAX_SELECTED];
    size_t rate_count; /* 0 for rates from near idle up to saturation */
    size_t percentile; /* of the limit: WB_P50, WB_P99 or WB_P999 */
    int64_t under_ns;  /* 0 for no limit */
} wb_sweep;

/* Measures a curve for each selected point, whose budget is that of each rate. The rates go into
 * `plan`, and each curve that was begun into the document's `sweeps`. It fails as wb_plan_select()
 * and wb_run_plan() do. */
wb_status wb_sweep_run(wb_plan *plan, const wb_selection *selection, const wb_sweep *sweep,
                       wb_progress *progress, wb_document *document, wb_error *error);

#endif
