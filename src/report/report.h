/* Reports from stored results, histogram logs and verdicts. docs/reports.md describes them. */
#ifndef WB_REPORT_REPORT_H
#define WB_REPORT_REPORT_H

#include "judge/trend_history.h"
#include "report/source.h"

#include <stdio.h>

typedef enum wb_report_format {
    WB_REPORT_HTML,
    WB_REPORT_MD,
    WB_REPORT_CSV,
    WB_REPORT_GITHUB,
    WB_REPORT_BENCHER
} wb_report_format;

#define WB_REPORT_FORMATS "html|md|csv|github|bencher"

typedef struct wb_report_request {
    wb_report_format format;
    const wb_source *sources; /* oldest first */
    size_t count;

    /* The rest is for html and md. */
    double threshold_percent; /* for judging one result against another */
    bool compare;             /* judge results even when they did not do the same work */
    const char *title;        /* or NULL */
    wb_history history;       /* may be empty, and may have more runs than there are sources */
    double trend_threshold_percent;
} wb_report_request;

/* Writes the report. WB_BAD_INPUT names a source that is
 * damaged or that the format cannot show. Write errors are left in `out`. */
wb_status wb_report_write(wb_pool *pool, FILE *out, const wb_report_request *request,
                          wb_error *error);

#endif
