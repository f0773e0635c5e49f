#include "stats/tables.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS_PER_HALVING = 5 };

static double in_us(double ns)
{
    return ns / WB_US;
}

/* Rows come closer together each time that the distance to 100% halves. */
static double next_percent(double percent)
{
    const double halvings = floor(log(100 / (100 - percent)) / log(2));
    return percent + 100 / (ROWS_PER_HALVING * exp2(halvings + 1));
}

static double deviation_ns(const wb_histogram *histogram)
{
    const double mean = wb_histogram_mean(histogram);
    double squares = 0;
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        const int64_t middle =
            (wb_histogram_bucket_lowest(bucket) + wb_histogram_bucket_highest(bucket) + 1) / 2;
        squares += pow((double)middle - mean, 2) * (double)histogram->counts[bucket];
    }
    return histogram->total > 0 ? sqrt(squares / (double)histogram->total) : 0;
}

void wb_table_write_percentiles(FILE *out, const wb_histogram *histogram)
{
    fprintf(out, "%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount",
            "1/(1-Percentile)");
    const uint64_t total = histogram->total;
    double percent = 0;
    uint64_t seen = 0;
    for (size_t bucket = 0; seen < total; bucket++) {
        seen += histogram->counts[bucket];
        const double us = in_us((double)wb_histogram_bucket_highest(bucket));
        while (seen > 0 && 100 * (double)seen / (double)total >= percent) {
            fprintf(out, "%12.3f %2.12f %10" PRIu64 " %14.2f\n", us, percent / 100, seen,
                    1 / (1 - percent / 100));
            if (seen == total) {
                fprintf(out, "%12.3f %2.12f %10" PRIu64 "\n", us, 1.0, seen);
                break;
            }
            percent = next_percent(percent);
        }
    }
    fprintf(out, "#[Mean    = %12.3f, StdDeviation   = %12.3f]\n",
            in_us(wb_histogram_mean(histogram)), in_us(deviation_ns(histogram)));
    fprintf(out, "#[Max     = %12.3f, Total count    = %12" PRIu64 "]\n",
            in_us((double)wb_histogram_max(histogram)), total);
    fprintf(out, "#[Buckets = %12d, SubBuckets     = %12d]\n",
            (WB_HISTOGRAM_BUCKETS >> WB_HISTOGRAM_HALF_BITS) - 1, 2 << WB_HISTOGRAM_HALF_BITS);
}

void wb_table_write_cyclictest(FILE *out, const wb_histogram *histogram)
{
    const int64_t max_us = wb_histogram_max(histogram) / WB_US;
    uint64_t shown = 0;
    size_t bucket = 0;
    fputs("# Histogram\n", out);
    for (int64_t us = 0; us <= WB_MIN(max_us, WB_CYCLICTEST_ROWS - 1); us++) {
        uint64_t count = 0;
        while (wb_histogram_bucket_highest(bucket) / WB_US <= us) {
            count += histogram->counts[bucket++];
        }
        fprintf(out, "%06" PRId64 " %06" PRIu64 "\n", us, count);
        shown += count;
    }
    fprintf(out, "# Total: %09" PRIu64 "\n", shown);
    fprintf(out, "# Min Latencies: %05" PRId64 "\n", wb_histogram_min(histogram) / WB_US);
    fprintf(out, "# Avg Latencies: %05" PRId64 "\n", (int64_t)in_us(wb_histogram_mean(histogram)));
    fprintf(out, "# Max Latencies: %05" PRId64 "\n", max_us);
    fprintf(out, "# Histogram Overflows: %05" PRIu64 "\n", histogram->total - shown);
}
