/* What roundtrip-1us, smoke and ddsperf are asked to do, and what they find. */
#ifndef WB_MODEL_TOOLS_H
#define WB_MODEL_TOOLS_H

#include "host/placement.h"
#include "measure/round.h"
#include "transport/rtps/settings.h"

#include <signal.h>

/* How long a thread was kept from running, within a span of time. */
typedef struct wb_cpu_wait {
    int64_t span_ns;
    int64_t queued_ns;    /* ready to run, with no CPU */
    int64_t throttled_ns; /* by the quota of its control group */
} wb_cpu_wait;

/* From best to worst. */
typedef enum wb_gate { WB_GATE_HELD, WB_GATE_INCONCLUSIVE, WB_GATE_MISSED } wb_gate;

/* The gate has a limit for each of wb_percentiles from p99 to p99.99. */
enum { WB_GATE_FIRST_PERCENTILE = 2, WB_GATE_LIMITS = 3 };

typedef struct wb_ping_config {
    wb_address remote;
    wb_address local; /* without one, the kernel chooses */
    size_t payload_bytes;
    wb_budget warmup; /* always one ping at a time */
    uint64_t samples;
    double rate_hz; /* 0 for one ping in flight */
    int64_t timeout_ns;
    int64_t max_runtime_ns; /* 0 for no limit. Pings in flight then get a second more, at most */
    bool gate;
    int64_t limits_ns[WB_GATE_LIMITS];
    const volatile sig_atomic_t *stop;
} wb_ping_config;

typedef struct wb_ping_result {
    wb_tally tally;
    const char *status; /* "ok", "invalid" or "failed" */
    wb_error reason;    /* "" when ok */
    bool interrupted;
    bool complete; /* ok and not interrupted, so the gate was applied */
    wb_gate gate;
    wb_gate limits[WB_GATE_LIMITS];
    uint64_t warmup_sent;
    uint64_t warmup_lost;
    uint64_t late;
    uint64_t kernel_drops;
    size_t receive_buffer_bytes;
    int64_t date_ns;    /* when the timed part began, since the epoch */
    double sent_hz;     /* paced: the rate at which pings left */
    double achieved_hz; /* and that at which replies came back */
    bool rate_shortfall;
    bool shared_cpu; /* the last reply was sent from the CPU that read it */
    wb_cpu_wait cpu;
} wb_ping_result;

enum { WB_SMOKE_ENVELOPE_BYTES = 64 };

typedef struct wb_smoke_config {
    uint64_t count;
    int64_t warmup_ns;
    uint32_t batch;
    wb_offload offload;
    bool backpressure;
    size_t buffer_bytes;
    wb_placement placement; /* where the threads share a CPU, they sleep and never spin */
    const volatile sig_atomic_t *stop;
} wb_smoke_config;

typedef struct wb_smoke_result {
    uint64_t sent;
    uint64_t received;     /* sound and intact, in any order; each is a sample */
    uint64_t rejected;     /* datagrams that were not, or were duplicates */
    uint64_t kernel_drops; /* at the receiver's socket */
    int64_t send_elapsed_ns;
    int64_t receive_elapsed_ns; /* from the first read to the last decode */
    double per_second;          /* received over that time; 0 when there is none */
    size_t granted_bytes;       /* of receive buffer */
    const char *offload;
    wb_histogram *latency;
    wb_cpu_wait cpu[2]; /* by wb_role */
} wb_smoke_result;

typedef enum wb_ddsperf_mode { WB_DDSPERF_PUB, WB_DDSPERF_SUB, WB_DDSPERF_PING } wb_ddsperf_mode;

#define WB_DDSPERF_MODES "pub|sub|ping"

typedef struct wb_ddsperf_config {
    wb_ddsperf_mode mode;
    size_t sample_bytes; /* as ddsperf counts them; for `sub`, the largest to accept */
    wb_budget budget;
    int64_t warmup_ns; /* 0 for the mode's own */
    uint32_t domain;
    uint32_t batch;
    wb_wait wait;
    int64_t timeout_ns; /* for a match, and for each sign of life after it */
    wb_address local;   /* the ports of these two are not used */
    wb_address peer;
    wb_rtps_settings settings;
    const volatile sig_atomic_t *stop; /* once set, it ends as if the budget were spent */
} wb_ddsperf_config;

typedef struct wb_ddsperf_result {
    /* What `pub` wrote and every reader acknowledged; what reached `sub`, with the gaps in the
     * writers' counters as sent but not received; or the pings and their whole round trips. */
    wb_tally tally;
    bool unacknowledged; /* a best-effort `pub`, which cannot know what was received */
    const char *status;  /* "ok", "invalid" or "failed" */
    wb_error reason;     /* "" when ok */
    double sample_bytes; /* for `sub`, the mean */
    double per_second;   /* samples delivered; 0 when that is not known */
    uint64_t repairs;
    json_t *described;
    wb_cpu_wait cpu;
} wb_ddsperf_result;

#endif
