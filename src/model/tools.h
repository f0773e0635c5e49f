/* What roundtrip-1us, smoke and ddsperf find. The manual page of each defines its fields. */
#ifndef WB_MODEL_TOOLS_H
#define WB_MODEL_TOOLS_H

#include "model/point.h"

/* From best to worst. */
typedef enum wb_gate_verdict { WB_GATE_HELD, WB_GATE_INCONCLUSIVE, WB_GATE_MISSED } wb_gate_verdict;

typedef struct wb_gate_limit {
    const char *percentile; /* its key, as "p99_ns" */
    int64_t under_ns;
    bool held;
    wb_gate_verdict verdict;
    uint64_t samples_needed;
} wb_gate_limit;

typedef struct wb_gate {
    bool passed;
    wb_gate_verdict verdict;
    wb_gate_limit *limits; /* none after loss or an interruption */
    size_t limit_count;
} wb_gate;

/* Of roundtrip-1us or ddsperf. Unlike a point of `run`, one that went wrong keeps its figures. */
typedef struct wb_tool_point {
    wb_point point;
    int64_t elapsed_ns;

    bool interrupted;
    double sent_hz; /* paced: the rate at which pings left */
    wb_gate *gate;  /* or NULL */

    const char *mode;    /* of ddsperf; NULL for roundtrip-1us */
    bool unacknowledged; /* a best-effort `pub`, which cannot know what was received */
} wb_tool_point;

typedef struct wb_smoke_result {
    uint64_t sent;
    uint64_t received; /* sound and intact, in any order; each is a sample */
    size_t payload_bytes;
    int64_t send_elapsed_ns;
    int64_t receive_elapsed_ns; /* from the first read to the last decode */
    double per_second;          /* received over that time; 0 when there is none */
    wb_latency latency;         /* of its percentiles, only p50, p99 and p99.9 are given */
    bool valid;
    uint64_t kernel_drops; /* at the receiver's socket */
    uint64_t rejected;     /* datagrams that were damaged, stray or duplicates */
    size_t requested_buffer_bytes;
    size_t receive_buffer_bytes;
    uint32_t batch;
    const char *offload;
    bool backpressure;
    const char *cpus;
    int64_t warmup_ns;
    int64_t cpu_throttled_ns;
} wb_smoke_result;

#endif
