/* What the ends of one round reported, read together. A report starts as wb_tally_describe()'s. */
#ifndef WB_RESULT_REPORTS_H
#define WB_RESULT_REPORTS_H

#include "measure/spec.h"
#include "stats/histogram.h"

typedef struct wb_reports {
    const json_t *initiator;
    const json_t *responder; /* NULL where one process holds both ends */
} wb_reports;

typedef struct wb_delivery {
    uint64_t sent;
    uint64_t received; /* at most `sent` */
    bool clean;        /* every message arrived once and intact */
} wb_delivery;

wb_delivery wb_reports_delivery(const wb_reports *reports, wb_bench bench);

/* Why a round that is not clean is invalid, with the way out where there is one. */
wb_error wb_reports_explain(const wb_reports *reports, wb_bench bench);

/* Fills `histogram` with the samples under `key`, from whichever end has them, as if each spanned
 * `timed_batch` operations. */
wb_status wb_reports_samples(const wb_reports *reports, const char *key, uint32_t timed_batch,
                             wb_histogram *histogram, wb_error *error);

#endif
