#include "stats/histogram.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { SAMPLES_BEYOND = 10 };

wb_histogram *wb_histogram_new(void)
{
    return wb_alloc_resident(sizeof(wb_histogram));
}

void wb_histogram_clear(wb_histogram *histogram)
{
    memset(histogram, 0, sizeof *histogram);
}

void wb_histogram_add(wb_histogram *sum, const wb_histogram *part)
{
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        sum->counts[bucket] += part->counts[bucket];
    }
    sum->total += part->total;
}

static size_t bucket_shift(size_t bucket)
{
    const size_t doublings = bucket >> WB_HISTOGRAM_HALF_BITS;
    return doublings > 0 ? doublings - 1 : 0;
}

int64_t wb_histogram_bucket_lowest(size_t bucket)
{
    const size_t shift = bucket_shift(bucket);
    return (int64_t)(bucket - (shift << WB_HISTOGRAM_HALF_BITS)) << shift;
}

int64_t wb_histogram_bucket_highest(size_t bucket)
{
    return wb_histogram_bucket_lowest(bucket) + (INT64_C(1) << bucket_shift(bucket)) - 1;
}

/* The bucket of the sample with that rank, counted from 1; bucket 0 when there is none. */
static size_t bucket_of_rank(const wb_histogram *histogram, uint64_t rank)
{
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->counts[bucket];
        if (seen >= rank) {
            return bucket;
        }
    }
    return 0;
}

uint64_t wb_percentile_rank(uint64_t samples, double percent)
{
    /* One step down keeps 99.9% of 1,000 at rank 999, whichever way the product rounds. */
    const double below = nextafter(fmin(percent, 100), 0);
    return (uint64_t)fmax(ceil(below * (double)samples / 100), 1);
}

int64_t wb_histogram_percentile(const wb_histogram *histogram, double percent)
{
    if (percent <= 0) {
        return wb_histogram_min(histogram);
    }
    const uint64_t rank = wb_percentile_rank(histogram->total, percent);
    return wb_histogram_bucket_highest(bucket_of_rank(histogram, rank));
}

int64_t wb_histogram_min(const wb_histogram *histogram)
{
    return wb_histogram_bucket_lowest(bucket_of_rank(histogram, 1));
}

int64_t wb_histogram_max(const wb_histogram *histogram)
{
    return wb_histogram_bucket_highest(bucket_of_rank(histogram, histogram->total));
}

double wb_histogram_mean(const wb_histogram *histogram)
{
    double sum = 0;
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        if (histogram->counts[bucket] != 0) {
            const int64_t middle =
                wb_histogram_bucket_lowest(bucket) + ((INT64_C(1) << bucket_shift(bucket)) >> 1);
            sum += (double)middle * (double)histogram->counts[bucket];
        }
    }
    return histogram->total > 0 ? sum / (double)histogram->total : 0;
}

uint64_t wb_percentile_samples_needed(double percent)
{
    return (uint64_t)(SAMPLES_BEYOND * 100 / (100 - percent) + 0.5);
}

bool wb_percentile_supported(uint64_t samples, double percent)
{
    return samples >= wb_percentile_samples_needed(percent);
}
