/* The figures of a set of latency samples. */
#ifndef WB_MODEL_LATENCY_H
#define WB_MODEL_LATENCY_H

#include "base/pool.h"
#include "stats/histogram.h"

enum { WB_P50, WB_P90, WB_P99, WB_P999, WB_P9999, WB_P99999, WB_PERCENTILES };

typedef struct wb_percentile {
    const char *key;   /* "p999_ns" */
    const char *label; /* "p99.9" */
    double percent;
} wb_percentile;

extern const wb_percentile wb_percentiles[WB_PERCENTILES];

typedef struct wb_latency {
    uint64_t n;
    double min_ns;
    double percentile_ns[WB_PERCENTILES];
    double max_ns;
    double mean_ns;
    wb_texts unsupported;  /* the keys of the percentiles that too few samples lie beyond */
    const char *histogram; /* encoded */
} wb_latency;

/* Each sample in `histogram` spans `timed_batch` operations; the figures are per operation. A
 * percentile is supported as if there were `effective_samples`. */
wb_latency wb_latency_of(wb_pool *pool, const wb_histogram *histogram, uint32_t timed_batch,
                         uint64_t effective_samples);

static inline bool wb_latency_supports(const wb_latency *latency, size_t percentile)
{
    return !wb_texts_have(&latency->unsupported, wb_percentiles[percentile].key);
}

#endif
