/* The warnings that a report's sources have stored. */
#ifndef WB_REPORT_WARNINGS_H
#define WB_REPORT_WARNINGS_H

#include "report/source.h"

/* A line for each different warning, with the files and points that have it. The first few of each
 * kind go to `first`, and the others to `rest`; `first` says how many those are. */
void wb_list_warnings(const wb_source *sources, size_t count, json_t *first, json_t *rest);

#endif
