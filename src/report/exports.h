/* Figures for other programs. Each takes results and logs, oldest first. */
#ifndef WB_REPORT_EXPORTS_H
#define WB_REPORT_EXPORTS_H

#include "report/source.h"

#include <stdio.h>

/* One row for every point of every source, whatever its status. */
void wb_export_csv(FILE *out, const wb_source *sources, size_t count);

/* These name a point by its id alone, so the last source that has an id speaks for it. A point
 * that is not ok there is left out. */
void wb_export_github(FILE *out, const wb_source *sources, size_t count);
void wb_export_bencher(FILE *out, const wb_source *sources, size_t count);

#endif
