/* The latency fields of a point. */
#ifndef WB_RESULT_LATENCY_H
#define WB_RESULT_LATENCY_H

#include "base/json.h"
#include "stats/histogram.h"

typedef struct wb_percentile {
    const char *key;   /* "p999_ns" */
    const char *label; /* "p99.9" */
    double percent;
} wb_percentile;

enum { WB_PERCENTILES = 6 };

/* From p50 to p99.999. */
extern const wb_percentile wb_percentiles[WB_PERCENTILES];

/* Sets n, min_ns, the percentiles, max_ns, mean_ns, unsupported_percentiles and histogram. Each
 * sample in `histogram` spans `timed_batch` operations; the figures are per operation. */
void wb_latency_describe(json_t *point, const wb_histogram *histogram, uint32_t timed_batch);

#endif
