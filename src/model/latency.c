#include "model/latency.h"

#include "stats/encoding.h"

#include <stdlib.h>

const wb_percentile wb_percentiles[WB_PERCENTILES] = {
    {"p50_ns", "p50", 50},      {"p90_ns", "p90", 90},         {"p99_ns", "p99", 99},
    {"p999_ns", "p99.9", 99.9}, {"p9999_ns", "p99.99", 99.99}, {"p99999_ns", "p99.999", 99.999}};

wb_latency wb_latency_of(wb_pool *pool, const wb_histogram *histogram, uint32_t timed_batch,
                         uint64_t effective_samples)
{
    char *encoded = wb_histogram_encode(histogram);
    wb_latency latency = {.n = histogram->total,
                          .min_ns = (double)wb_histogram_min(histogram) / timed_batch,
                          .max_ns = (double)wb_histogram_max(histogram) / timed_batch,
                          .mean_ns = wb_histogram_mean(histogram) / timed_batch,
                          .histogram = wb_pool_text(pool, "%s", encoded != NULL ? encoded : "")};
    free(encoded);
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        const double percent = wb_percentiles[at].percent;
        latency.percentile_ns[at] =
            (double)wb_histogram_percentile(histogram, percent) / timed_batch;
        if (!wb_percentile_supported(effective_samples, percent)) {
            wb_texts_add(pool, &latency.unsupported, wb_percentiles[at].key);
        }
    }
    return latency;
}
