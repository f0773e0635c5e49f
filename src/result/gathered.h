/* The inside of a wb_point, shared by the code that gathers rounds and the code that sums them up.
 */
#ifndef WB_RESULT_GATHERED_H
#define WB_RESULT_GATHERED_H

#include "result/point.h"

struct wb_point {
    wb_spec spec;
    const char *status; /* NULL while it is open */
    wb_error reason;
    json_t *base;   /* wb_spec_describe(), with the settings, counters and words that rounds add */
    json_t *rounds; /* as the document holds them */
    bool floorless;
    uint32_t timed_batch;
    uint64_t sent;
    uint64_t received;
    double pacing_ns;
    double cpu_ns[2]; /* by wb_role */
    double cpu_span_ns[2];
    uint64_t peak_rss_bytes;
    wb_histogram *latency; /* each is NULL until it has a sample */
    wb_histogram *floor_latency;
    wb_histogram *lateness;
};

#endif
