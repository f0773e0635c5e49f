/* What a run ends with: for each kind of work, transports by sizes, with the best and the ties. */
#ifndef WB_REPORT_TERMINAL_SUMMARY_H
#define WB_REPORT_TERMINAL_SUMMARY_H

#include "report/series_index.h"

#include <stdio.h>

/* The index has its names. Work that only one transport did is left out. */
void wb_terminal_summary(FILE *out, const wb_series_index *index);

#endif
