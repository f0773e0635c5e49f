/* A comparison, for a terminal. */
#ifndef WB_REPORT_VERDICT_TABLE_H
#define WB_REPORT_VERDICT_TABLE_H

#include "model/verdict.h"

#include <stdio.h>

typedef struct wb_summary {
    char text[WB_ERROR_MAX];
} wb_summary;

/* A metric's old or new figure, in its unit. */
wb_label wb_name_metric_figure(const wb_metric_verdict *metric, double figure);

/* Whether that metric is not gated, and its whole interval lies past the threshold, either way. */
bool wb_changed_ungated(const wb_point_verdict *result, wb_metric metric);

/* "a threshold of 10%", or with --gate "a threshold of 10% for p50, 25% for p99". */
const char *wb_name_thresholds(wb_pool *pool, const wb_comparison *comparison);

/* Whether the verdicts hide a metric that is clearly worse, since it is not gated. */
bool wb_has_ungated_regression(const wb_comparison *comparison);

/* The verdict and how many points got each. It goes on to name what is worse but not gated, and
 * what may settle an inconclusive one. */
wb_summary wb_verdict_summary(const wb_comparison *comparison);

/* A row for each point, then for each clear change that is not gated, the notes, then the summary.
 */
void wb_verdict_table_write(const wb_comparison *comparison, FILE *out);

#endif
