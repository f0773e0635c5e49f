/* How often, and for how long, this host takes the CPU from a thread that never sleeps. */
#ifndef WB_HOST_JITTER_H
#define WB_HOST_JITTER_H

#include "base/clock.h"

/* A shorter gap may be no more than a cache miss or a slow clock. */
#define WB_JITTER_GAP_NS (5 * WB_US)

typedef struct wb_jitter {
    int64_t span_ns;
    int64_t lost_ns; /* in all gaps together */
    int64_t longest_ns;
    uint64_t gaps;
} wb_jitter;

/* Reads `clock` in a tight loop for `span_ns`, and counts the gaps between two readings. */
wb_jitter wb_jitter_measure(int64_t (*clock)(void), int64_t span_ns);

#endif
