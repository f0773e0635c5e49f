#include "stats/mixture.h"

#include <math.h>

void wb_mixture_add(wb_mixture *mixture, const wb_histogram *round, double scale, bool cut_short)
{
    mixture->first_count = mixture->samples == 0 ? round->total : mixture->first_count;
    const double count = (double)round->total;
    const double first = (double)mixture->first_count;
    const double weight =
        fabs(count - first) <= 1 || (cut_short && count < first) ? 1 : first / count;
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        if (round->counts[bucket] > 0) {
            const int64_t ns = llround((double)wb_histogram_bucket_lowest(bucket) * scale);
            mixture->weights[wb_histogram_bucket(ns)] += weight * (double)round->counts[bucket];
        }
    }
    mixture->samples += round->total;
    mixture->weight += weight * count;
    mixture->squares += weight * weight * count;
}

void wb_mixture_histogram(const wb_mixture *mixture, wb_histogram *histogram)
{
    wb_histogram_clear(histogram);
    size_t last = WB_HISTOGRAM_BUCKETS - 1;
    while (last > 0 && mixture->weights[last] == 0) {
        last--;
    }
    const double samples = (double)mixture->samples;
    double below = 0;
    for (size_t bucket = 0; bucket <= last; bucket++) {
        if (mixture->weights[bucket] > 0) {
            below += mixture->weights[bucket];
            const double share = round(below / mixture->weight * samples);
            const uint64_t upto =
                (uint64_t)(bucket == last ? samples : fmin(fmax(share, 1), samples - 1));
            histogram->counts[bucket] = upto - histogram->total;
            histogram->total = upto;
        }
    }
}

uint64_t wb_mixture_effective_samples(const wb_mixture *mixture)
{
    return mixture->samples > 0
               ? (uint64_t)llround(mixture->weight * mixture->weight / mixture->squares)
               : 0;
}
