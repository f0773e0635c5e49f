/* A comparison, for a terminal. */
#ifndef WB_REPORT_VERDICT_TABLE_H
#define WB_REPORT_VERDICT_TABLE_H

#include "model/verdict.h"

#include <stdio.h>

typedef struct wb_summary {
    char text[WB_ERROR_MAX];
} wb_summary;

/* The verdict and how many points got each. An inconclusive one goes on to say what to try. */
wb_summary wb_verdict_summary(const wb_comparison *comparison);

/* A row for each point, the notes, then the summary. */
void wb_verdict_table_write(const wb_comparison *comparison, FILE *out);

#endif
