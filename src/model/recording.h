/* What one node keeps of one round for a timeline. Times count from the start of the round's timed
 * part, unless they are said to be the point's. */
#ifndef WB_MODEL_RECORDING_H
#define WB_MODEL_RECORDING_H

#include "base/numbers.h"
#include "host/counters.h"
#include "model/timeline.h"

/* Finer than a timeline's bins, so that percentiles can still be had after merging. */
enum { WB_FINE_BITS = 4, WB_FINE_BINS = 36 << WB_FINE_BITS };

static inline uint32_t wb_fine_bin(int64_t ns)
{
    const uint64_t value = (uint64_t)WB_MIN(WB_MAX(ns, 1), (INT64_C(1) << 36) - 1);
    const uint32_t doubling = 63 - (uint32_t)__builtin_clzll(value);
    return ((doubling - 1) << WB_FINE_BITS) + (uint32_t)(value << WB_FINE_BITS >> doubling);
}

/* Where a fine bin starts. */
static inline double wb_fine_bin_ns(uint32_t bin)
{
    const uint32_t parts = 1 << WB_FINE_BITS;
    return (double)(UINT64_C(1) << bin / parts) * (1 + (double)(bin % parts) / parts);
}

/* Above this, a sample is slow enough to be a spike. */
static inline int64_t wb_spike_threshold_ns(int64_t usual_ns)
{
    return usual_ns + WB_MAX(usual_ns / 2, 2 * WB_US);
}

/* The controller's part of a job. All zeros without a timeline. */
typedef struct wb_timeline_plan {
    int64_t interval_ns;
    int64_t offset_ns;  /* the point's time at which this round starts */
    uint32_t intervals; /* to make room for; beyond that they are merged */
} wb_timeline_plan;

typedef struct wb_recorded_interval {
    int64_t t_ns; /* the point's */
    uint64_t sent;
    uint64_t n;
    int64_t min_ns;
    int64_t max_ns;
    uint32_t first_bin;
    uint64_t *bins; /* fine ones */
    size_t bin_count;
} wb_recorded_interval;

/* Slow samples whose times overlap. */
typedef struct wb_stall {
    int64_t from_ns; /* the first was sent */
    int64_t to_ns;   /* the last arrived */
    int64_t t_ns;    /* the worst was sent */
    int64_t latency_ns;
    uint64_t samples;
} wb_stall;

/* Of a pair, or of one topic. Empty intervals are left out. */
typedef struct wb_recording {
    uint32_t topic;
    int64_t interval_ns;
    int64_t latest_ns; /* the time of its last message */
    wb_recorded_interval *intervals;
    size_t interval_count;
    wb_stall *stalls;
    size_t stall_count;
} wb_recording;

/* What happened to a node between two readings of its counters. */
typedef struct wb_window {
    int64_t from_ns;
    int64_t to_ns;
    wb_counters gained;
    int64_t repairs;
    int64_t sending_ns;      /* the longest call that sent a message */
    int64_t usual_queued_ns; /* what a quiet window of this length gains */
    int64_t usual_faults;
    int64_t usual_interrupts;
} wb_window;

/* Time in which a thread that never slept was neither running nor waiting for a CPU. */
static inline int64_t wb_window_missing_ns(const wb_window *window)
{
    const wb_counters *gained = &window->gained;
    return WB_MAX(gained->span_ns - gained->running_ns - gained->queued_ns, 0);
}

typedef struct wb_node_timeline {
    wb_recording *recordings;
    size_t recording_count;
    wb_window *windows; /* those in which most happened, in any order */
    size_t window_count;
    int64_t forgotten_ns; /* the longest hold-up in a window that was left out */
    uint64_t bytes;       /* of memory that its recordings took */
    bool may_sleep;       /* it was told to block, or has work that sleeps */
    bool reads_cpus;      /* its windows have the CPUs' counters too */
    bool is_guest;        /* its kernel has seen time stolen */
    bool hides_steal;     /* it has seen none, although it runs under a hypervisor */
    bool has_threads;     /* others ran, whose counters were not read */
} wb_node_timeline;

#endif
