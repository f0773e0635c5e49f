/* Latency over time, and the worst samples with their causes. docs/spikes.md defines each field.
 *
 * Times count from the start of a point's timed part. Its rounds follow one another with no gap. */
#ifndef WB_MODEL_TIMELINE_H
#define WB_MODEL_TIMELINE_H

#include "base/fields.h"

#include <stdint.h>

enum {
    WB_MAX_INTERVALS = 4096, /* of a point; beyond that, intervals are merged */
    WB_MAX_SPIKES = 100,     /* that a point keeps: the worst */
    WB_BINS_PER_DOUBLING = 4,
    WB_TIMELINE_BINS = 36 * WB_BINS_PER_DOUBLING /* from 1 ns to over a minute */
};

/* Where a bin of an interval's distribution starts, and so where the one before it ends. Each
 * doubling is cut into equal parts: 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5 ns and so on. */
static inline double wb_timeline_bin_ns(uint32_t bin)
{
    const double doubling_ns = (double)(UINT64_C(1) << (bin / WB_BINS_PER_DOUBLING % 64));
    return doubling_ns * (1 + (double)(bin % WB_BINS_PER_DOUBLING) / WB_BINS_PER_DOUBLING);
}

/* The messages that were sent, or due, from `t_ns` on. One with no samples has figures of 0. */
typedef struct wb_interval {
    int64_t t_ns;
    uint64_t n;
    uint64_t lost;
    double p50_ns;
    double p99_ns;
    double max_ns;
    uint32_t first_bin;
    uint64_t *bins; /* how many samples fell in bin `first_bin`, and in each one after it */
    size_t bin_count;
    wb_fields other;
} wb_interval;

typedef enum wb_cause {
    WB_CAUSE_UNKNOWN,
    WB_CAUSE_PREEMPTED,
    WB_CAUSE_STOLEN,
    WB_CAUSE_THROTTLED,
    WB_CAUSE_PAGE_FAULT,
    WB_CAUSE_INTERRUPTS,
    WB_CAUSE_REPAIR,
    WB_CAUSE_TRANSPORT,
    WB_CAUSES
} wb_cause;

#define WB_CAUSE_NAMES "unknown|preempted|stolen|throttled|page_fault|interrupts|repair|transport"

/* One stall, by its worst sample. */
typedef struct wb_spike {
    int64_t t_ns; /* when that message was sent, or due */
    double latency_ns;
    uint64_t samples; /* that the stall delayed */
    wb_cause cause;
    const char *node;   /* where the cause was seen: an end of a pair, or a node; "" if unknown */
    const char *reason; /* the evidence, in words */
    wb_fields evidence; /* a group for each node: what its counters gained around the spike */
    wb_fields other;
} wb_spike;

#endif
