/* A point's latency over time, as a view of a chart. */
#ifndef WB_REPORT_HEAT_MAP_H
#define WB_REPORT_HEAT_MAP_H

#include "model/point.h"
#include "report/chart.h"

/* Adds a view with the heat map, p50 and p99, the losses and the spikes.
 * Neighbouring intervals are merged, so that there are at most `most_columns`. */
void wb_plot_timeline(wb_chart *chart, const char *label, const wb_point *point,
                      size_t most_columns);

/* In plain words, as "page fault". */
const char *wb_name_cause(wb_cause cause);

#endif
