/* The smoke bench: one thread sends a burst of Pulses over loopback, and a second receives it. */
#ifndef WB_TOOLS_SMOKE_SMOKE_H
#define WB_TOOLS_SMOKE_SMOKE_H

#include "host/cpu_wait.h"
#include "host/placement.h"
#include "model/tools.h"
#include "transport/socket/datagram.h"

#include <signal.h>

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

/* Chooses the config's placement, warms up and measures. Loss is no failure: the counts show it.
 * `cpu` gets the waits of the two threads, by wb_role. */
wb_status wb_smoke_run(wb_pool *pool, wb_smoke_config *config, const wb_placement_request *cpus,
                       wb_smoke_result *result, wb_cpu_wait cpu[2], wb_error *error);

#endif
