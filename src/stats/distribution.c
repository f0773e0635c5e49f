#include "stats/distribution.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct wb_distribution_slot {
    double highest;
    uint64_t count; /* 0 when the slot is free */
} slot;

static slot *find_slot(const wb_distribution *self, double highest)
{
    uint64_t bits;
    memcpy(&bits, &highest, sizeof bits);
    bits *= self->hash_factor;
    bits = (bits ^ (bits >> 32)) * self->hash_factor;
    size_t at = (size_t)(bits >> 32) & (self->capacity - 1);
    while (self->slots[at].count != 0 && self->slots[at].highest != highest) {
        at = (at + 1) & (self->capacity - 1);
    }
    return &self->slots[at];
}

static wb_status grow(wb_distribution *self, wb_error *error)
{
    wb_distribution grown = *self;
    grown.capacity = WB_MAX(2 * self->capacity, 64);
    grown.slots = calloc(grown.capacity, sizeof(slot));
    if (grown.slots == NULL) {
        return wb_fail_memory(error);
    }
    /* Random, so that no file can be made of values that collide. */
    grown.hash_factor = wb_random_seed() | 1;
    for (size_t at = 0; at < self->capacity; at++) {
        if (self->slots[at].count != 0) {
            *find_slot(&grown, self->slots[at].highest) = self->slots[at];
        }
    }
    free(self->slots);
    self->slots = grown.slots;
    self->capacity = grown.capacity;
    self->hash_factor = grown.hash_factor;
    return WB_OK;
}

wb_status wb_distribution_add(wb_distribution *self, const wb_bucket *bucket, wb_error *error)
{
    WB_TRY(wb_check_total(self->total, bucket->count, error));
    if (2 * self->used >= self->capacity) {
        WB_TRY(grow(self, error));
    }
    slot *found = find_slot(self, bucket->highest);
    self->used += found->count == 0;
    *found = (slot){bucket->highest, found->count + bucket->count};
    self->min = self->total > 0 ? WB_MIN(self->min, bucket->lowest) : bucket->lowest;
    self->sum += bucket->middle * (double)bucket->count;
    self->total += bucket->count;
    return WB_OK;
}

static int compare_slots(const void *left, const void *right)
{
    const slot *one = left;
    const slot *other = right;
    return (one->highest > other->highest) - (one->highest < other->highest);
}

void wb_distribution_finish(wb_distribution *self)
{
    for (size_t at = 0, kept = 0; at < self->capacity; at++) {
        if (self->slots[at].count != 0) {
            self->slots[kept++] = self->slots[at];
        }
    }
    if (self->used > 0) {
        qsort(self->slots, self->used, sizeof(slot), compare_slots);
    }
}

void wb_distribution_free(wb_distribution *self)
{
    free(self->slots);
}

double wb_distribution_percentile(const wb_distribution *self, double percent)
{
    const uint64_t rank = percent < 100 ? wb_percentile_rank(self->total, percent) : self->total;
    uint64_t seen = 0;
    for (size_t at = 0; at < self->used; at++) {
        seen += self->slots[at].count;
        if (seen >= rank) {
            return self->slots[at].highest;
        }
    }
    return 0;
}

double wb_distribution_mean(const wb_distribution *self)
{
    return self->total > 0 ? self->sum / (double)self->total : 0;
}

wb_histogram *wb_distribution_round(const wb_distribution *self)
{
    wb_histogram *rounded = calloc(1, sizeof *rounded);
    for (size_t at = 0; rounded != NULL && at < self->used; at++) {
        const double value = fmin(self->slots[at].highest, WB_HISTOGRAM_HIGHEST);
        rounded->counts[wb_histogram_bucket((int64_t)value)] += self->slots[at].count;
        rounded->total += self->slots[at].count;
    }
    return rounded;
}
