/* What `wirebench trend` prints. docs/trend.md defines the fields. */
#ifndef WB_REPORT_TREND_OUTPUT_H
#define WB_REPORT_TREND_OUTPUT_H

#include "judge/trend_history.h"

#include <stdio.h>

/* The changes in the order of time, under the run at which each began. There is at least one run.
 */
void wb_trend_write_text(const wb_history *history, double threshold_percent, FILE *out);
void wb_trend_write_json(const wb_history *history, double threshold_percent, FILE *out);

#endif
