/* A sum of histograms that keeps their own buckets, whatever their precision and range, so that
 * its figures are those that their writer gives. */
#ifndef WB_STATS_DISTRIBUTION_H
#define WB_STATS_DISTRIBUTION_H

#include "stats/decoder.h"
#include "stats/histogram.h"

/* Starts as all zeros. Add buckets, finish it, and then read it. */
typedef struct wb_distribution {
    uint64_t total;
    double min;
    size_t used; /* different buckets */

    /* The rest is private. */
    double sum;
    struct wb_distribution_slot *slots; /* a hash table until it is finished, then in order */
    size_t capacity;
    uint64_t hash_factor;
} wb_distribution;

wb_status wb_distribution_add(wb_distribution *self, const wb_bucket *bucket, wb_error *error);
void wb_distribution_finish(wb_distribution *self);
void wb_distribution_free(wb_distribution *self);

/* Both are 0 when it is empty. `percent` is above 0, and 100 gives the maximum. */
double wb_distribution_percentile(const wb_distribution *self, double percent);
double wb_distribution_mean(const wb_distribution *self);

/* The same counts in our own buckets. NULL when memory is short; give it back with free(). */
wb_histogram *wb_distribution_round(const wb_distribution *self);

#endif
