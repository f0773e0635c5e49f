/* What a report calls its groups and series, so that no two have one name. */
#ifndef WB_REPORT_TITLES_H
#define WB_REPORT_TITLES_H

#include "report/catalogue.h"

/* Sets the titles of the groups, and the names and styles of the series. */
void wb_catalogue_name(wb_catalogue *catalogue);

/* A new object of the settings that make a point different work, each as a report names it. */
json_t *wb_chosen_settings(const json_t *point);

/* Where a point's bench comes in a report. */
size_t wb_bench_rank(const json_t *point);

#endif
