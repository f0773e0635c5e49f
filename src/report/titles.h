/* What a report calls its groups and series, so that no two have one name. */
#ifndef WB_REPORT_TITLES_H
#define WB_REPORT_TITLES_H

#include "report/series_index.h"

/* Sets the titles of the groups, the names and styles of the series, and the runs of the entries.
 */
void wb_name_groups_and_series(wb_series_index *index);

#endif
