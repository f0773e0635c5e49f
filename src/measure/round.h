/* What one end is to do in one round, and what it found. */
#ifndef WB_MEASURE_ROUND_H
#define WB_MEASURE_ROUND_H

#include "measure/spec.h"
#include "stats/histogram.h"

/* When a timed part ends: after `count` messages or, when that is 0, after `duration_ns`. */
typedef struct wb_budget {
    uint64_t count;
    int64_t duration_ns;
} wb_budget;

/* What one end saw of a transport, or of its floor. */
typedef struct wb_tally {
    uint64_t sent; /* timed messages, as are the next */
    uint64_t received;
    uint64_t corrupt; /* messages that were no sample, warm-up included */
    uint64_t duplicated;
    uint64_t reordered;
    uint64_t stray;
    int64_t elapsed_ns;
    int64_t cpu_ns;         /* of all this process's threads, over `cpu_span_ns` */
    int64_t cpu_span_ns;    /* 0 when the CPU time says nothing of the transport */
    int64_t pacing_ns;      /* paced: from the first message's due time to the last one's leaving */
    uint32_t timed_batch;   /* operations in one latency sample */
    wb_histogram *latency;  /* resident and empty when a loop is given the tally */
    wb_histogram *lateness; /* the same, but NULL when unpaced */
} wb_tally;

#endif
