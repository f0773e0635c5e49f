/* What one point measures. */
#ifndef WB_MEASURE_SPEC_H
#define WB_MEASURE_SPEC_H

#include "base/json.h"
#include "transport/options.h"
#include "transport/registry.h"

typedef enum wb_bench {
    WB_BENCH_SEND,
    WB_BENCH_RTT,
    WB_BENCH_STREAM,
    WB_BENCH_FRAGMENTED,
    WB_BENCHES
} wb_bench;

#define WB_BENCH_NAMES "send|rtt|stream|fragmented"
#define WB_NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define WB_MAX_SPEC_ROUNDS 1000
/* Before the key of an option that is meant for `peer_transport`. */
#define WB_PEER_OPTION_PREFIX "peer."
#define WB_WINDOW_OFF UINT32_MAX
#define WB_MAX_COUNT UINT64_C(1000000000000)

enum { WB_MAX_BATCH = 1024, WB_MAX_READERS = 1024, WB_MAX_WINDOW = 1 << 24, WB_ID_MAX = 160 };

typedef struct wb_spec {
    char transport[WB_NAME_MAX];
    char peer_transport[WB_NAME_MAX]; /* the responder's, or "" for the same */
    wb_bench bench;
    size_t payload_bytes;
    wb_wait wait;
    uint32_t batch;
    uint32_t readers; /* `fragmented` only, else 0 */
    double rate_hz;   /* 0 when unpaced */
    uint32_t window;  /* messages in flight in a stream; 0 leaves it to the transport */
    uint32_t rounds;
    uint64_t count;      /* timed messages in all rounds together, or 0 to go by time */
    int64_t duration_ns; /* timed part of all rounds together */
    size_t option_count;
    wb_setting options[WB_MAX_OPTIONS];
} wb_spec;

typedef struct wb_id {
    char text[WB_ID_MAX];
} wb_id;

wb_id wb_spec_id(const wb_spec *spec);

/* The spec as the start of a point: its id, what it measures and its `settings`. */
json_t *wb_spec_describe(const wb_spec *spec);

/* The reverse, from a point of any document. A budget that it lacks stays 0. WB_BAD_INPUT names
 * what is out of range. */
wb_status wb_spec_read(const json_t *point, wb_spec *spec, wb_error *error);

#endif
