/* A high dynamic range histogram of nanoseconds: 3 significant digits from 1 ns to a minute, in
 * fixed memory. Its buckets and percentiles are those of HdrHistogram's Java reference. */
#ifndef WB_STATS_HISTOGRAM_H
#define WB_STATS_HISTOGRAM_H

#include "base/clock.h"
#include "base/error.h"

#include <stdbool.h>

#define WB_HISTOGRAM_HIGHEST (60 * WB_SECOND)

enum {
    WB_HISTOGRAM_HALF_BITS = 10, /* each doubling of the value is cut into 2^10 buckets */
    WB_HISTOGRAM_BUCKETS = 27 << WB_HISTOGRAM_HALF_BITS
};

typedef struct wb_histogram {
    uint64_t total;
    uint64_t counts[WB_HISTOGRAM_BUCKETS];
} wb_histogram;

/* Empty and resident; NULL when memory is short. Give it back with free(). */
wb_histogram *wb_histogram_new(void);
void wb_histogram_clear(wb_histogram *histogram);
void wb_histogram_add(wb_histogram *sum, const wb_histogram *part);

/* The bucket of `ns`. A value below 0 counts as 0, and one above a minute as a minute. */
static inline size_t wb_histogram_bucket(int64_t ns)
{
    uint64_t value = (uint64_t)ns;
    if (WB_UNLIKELY(value > (uint64_t)WB_HISTOGRAM_HIGHEST)) {
        value = ns < 0 ? 0 : (uint64_t)WB_HISTOGRAM_HIGHEST;
    }
    const uint64_t exact_mask = (UINT64_C(2) << WB_HISTOGRAM_HALF_BITS) - 1;
    const int shift = 63 - WB_HISTOGRAM_HALF_BITS - __builtin_clzll(value | exact_mask);
    return ((size_t)shift << WB_HISTOGRAM_HALF_BITS) + (size_t)(value >> shift);
}

static inline void wb_histogram_record(wb_histogram *histogram, int64_t ns)
{
    histogram->counts[wb_histogram_bucket(ns)]++;
    histogram->total++;
}

/* The range of values that share a bucket. */
int64_t wb_histogram_bucket_lowest(size_t bucket);
int64_t wb_histogram_bucket_highest(size_t bucket);

/* All are 0 for an empty histogram. `percent` runs from 0 to 100. */
int64_t wb_histogram_percentile(const wb_histogram *histogram, double percent);
int64_t wb_histogram_min(const wb_histogram *histogram);
int64_t wb_histogram_max(const wb_histogram *histogram);
double wb_histogram_mean(const wb_histogram *histogram);

/* Which of the sorted samples, counted from 1, is that percentile. */
uint64_t wb_percentile_rank(uint64_t samples, double percent);

/* How many samples put ten beyond that percentile. */
uint64_t wb_percentile_samples_needed(double percent);

/* Whether `samples` put at least ten beyond that percentile. */
bool wb_percentile_supported(uint64_t samples, double percent);

#endif
