/* The samples of several rounds as one distribution, in which each round weighs the same. Pooled as
 * they are, a fast round would outvote a slow one, because it holds more samples. */
#ifndef WB_STATS_MIXTURE_H
#define WB_STATS_MIXTURE_H

#include "stats/histogram.h"

/* Starts as all zeros. */
typedef struct wb_mixture {
    uint64_t samples;
    uint64_t first_count; /* of the first round */
    double weight;        /* of all samples, and the sum of their squares */
    double squares;
    double weights[WB_HISTOGRAM_BUCKETS];
} wb_mixture;

/* `round` has a sample. Its values are multiplied by `scale`. If it was `cut_short`, a sample of
 * it weighs no more than one of the first round. */
void wb_mixture_add(wb_mixture *mixture, const wb_histogram *round, double scale, bool cut_short);

/* Shares out the mixture's samples over the buckets by weight. The least and the greatest stay
 * where they were. Rounds whose counts differ by at most one give simply their sum. */
void wb_mixture_histogram(const wb_mixture *mixture, wb_histogram *histogram);

/* How many samples of equal weight would tell as much (Kish's effective sample size). */
uint64_t wb_mixture_effective_samples(const wb_mixture *mixture);

#endif
