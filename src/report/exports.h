/* Figures for other programs. Each takes results and logs, oldest first. */
#ifndef WB_REPORT_EXPORTS_H
#define WB_REPORT_EXPORTS_H

#include "report/source.h"

#include <stdio.h>

/* One row for every point of every source, whatever its status. */
void wb_export_csv(wb_pool *pool, FILE *out, const wb_source *sources, size_t count);

/* These name a point by its id alone, so the last source that has an id speaks for it. A point
 * that is not ok there is left out. */
void wb_export_github(wb_pool *pool, FILE *out, const wb_source *sources, size_t count);
void wb_export_bencher(wb_pool *pool, FILE *out, const wb_source *sources, size_t count);

/* What those two have no place for, a line each: points that are left out, the answers of sweeps,
 * labels and warnings. */
wb_texts wb_export_remarks(wb_pool *pool, const wb_source *sources, size_t count);

#endif
