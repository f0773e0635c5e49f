/* The measuring end of roundtrip-1us. */
#ifndef WB_TOOLS_ROUNDTRIP_PING_H
#define WB_TOOLS_ROUNDTRIP_PING_H

#include "tools/point.h"
#include "transport/socket/address.h"

#include <signal.h>

/* The gate has a limit for each percentile from p99 to p99.99. */
enum { WB_GATE_LIMITS = 3 };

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
    wb_tool_point figures;
    bool complete; /* ok and not interrupted, so the gate was applied */
    wb_tally tally;
    uint64_t warmup_sent;
    uint64_t warmup_lost;
    uint64_t late;
    uint64_t kernel_drops;
    size_t receive_buffer_bytes;
    int64_t date_ns; /* when the timed part began, since the epoch */
    bool shared_cpu; /* the last reply was sent from the CPU that read it */
    wb_cpu_wait cpu;
} wb_ping_result;

/* Measures, and applies the gate. A far end that is started a moment late is waited for. Loss, or a
 * far end that is absent or has gone, gives WB_OK and a result that says so. Free the result's
 * tally either way. */
wb_status wb_ping_run(wb_pool *pool, const wb_ping_config *config, wb_ping_result *result,
                      wb_error *error);

/* Its last step: derives the figures from the rest. `failure` is what ended the run, or NULL. */
void wb_ping_summarise(wb_pool *pool, const wb_ping_config *config, wb_ping_result *result,
                       const wb_error *failure);

#endif
