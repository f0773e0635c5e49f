#include "result/latency.h"

#include "stats/encoding.h"

#include <stdlib.h>

const wb_percentile wb_percentiles[WB_PERCENTILES] = {
    {"p50_ns", "p50", 50},      {"p90_ns", "p90", 90},         {"p99_ns", "p99", 99},
    {"p999_ns", "p99.9", 99.9}, {"p9999_ns", "p99.99", 99.99}, {"p99999_ns", "p99.999", 99.999}};

void wb_latency_describe(json_t *point, const wb_histogram *histogram, uint32_t timed_batch)
{
    json_t *unsupported = json_array();
    wb_json_set_count(point, "n", histogram->total);
    wb_json_set_figure(point, "min_ns", (double)wb_histogram_min(histogram) / timed_batch);
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        const wb_percentile *percentile = &wb_percentiles[at];
        const int64_t ns = wb_histogram_percentile(histogram, percentile->percent);
        wb_json_set_figure(point, percentile->key, (double)ns / timed_batch);
        if (!wb_percentile_supported(histogram->total, percentile->percent)) {
            json_array_append_new(unsupported, json_string(percentile->key));
        }
    }
    wb_json_set_figure(point, "max_ns", (double)wb_histogram_max(histogram) / timed_batch);
    wb_json_set_figure(point, "mean_ns", wb_histogram_mean(histogram) / timed_batch);
    json_object_set_new(point, "unsupported_percentiles", unsupported);
    char *encoded = wb_histogram_encode(histogram);
    if (encoded != NULL) {
        wb_json_set_text(point, "histogram", encoded);
        free(encoded);
    }
}
