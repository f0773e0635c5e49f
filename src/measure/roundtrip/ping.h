/* The measuring end of roundtrip-1us. */
#ifndef WB_MEASURE_ROUNDTRIP_PING_H
#define WB_MEASURE_ROUNDTRIP_PING_H

#include "measure/roundtrip/flight.h"
#include "stats/histogram.h"
#include "transport/socket/address.h"

#include <signal.h>

typedef struct wb_ping_config {
    wb_address remote;
    wb_address local; /* without one, the kernel chooses */
    size_t payload_bytes;
    uint64_t warmup; /* pings before the timed ones, always one at a time */
    uint64_t samples;
    double rate_hz; /* 0 for one ping in flight */
    int64_t timeout_ns;
    int64_t max_runtime_ns; /* 0 for no limit. Pings in flight then get a second more, at most */
    const volatile sig_atomic_t *stop;
} wb_ping_config;

typedef struct wb_ping_result {
    uint64_t sent; /* timed pings; those in `latency` were answered, and the others are lost */
    uint64_t warmup_lost;
    uint64_t replies[WB_REPLY_KINDS]; /* warm-up included */
    uint64_t kernel_drops;
    size_t receive_buffer_bytes;
    int64_t date_ns; /* when the timed part began, since the epoch */
    int64_t elapsed_ns;
    int64_t pacing_ns;      /* paced: from the schedule's start to the last ping's leaving */
    bool shared_cpu;        /* the last reply was sent from the CPU that read it */
    wb_histogram *latency;  /* the caller's; paced, it counts from when each ping was due */
    wb_histogram *lateness; /* the caller's; paced, how long after that each left */
} wb_ping_result;

/* Loss is no failure. WB_FAILED, when the far end is absent or has gone, leaves a whole result of
 * the run so far. A far end that is started a moment late is waited for. */
wb_status wb_ping_run(const wb_ping_config *config, wb_ping_result *result, wb_error *error);

#endif
