/* The smoke bench: one thread sends a burst of Pulses over loopback, and a second receives it. */
#ifndef WB_MEASURE_SMOKE_H
#define WB_MEASURE_SMOKE_H

#include "host/placement.h"
#include "stats/histogram.h"
#include "transport/socket/datagram.h"

#include <signal.h>

enum { WB_SMOKE_ENVELOPE_BYTES = 64 };

/* The receiver gives up after this long without a Pulse. */
#define WB_SMOKE_SILENCE_NS (5 * WB_SECOND)

typedef struct wb_smoke_config {
    uint64_t count;
    uint32_t batch;
    wb_offload offload;
    bool backpressure;
    size_t buffer_bytes;
    const wb_topology *topology;
    const wb_placement *placement; /* where the threads share a CPU, they sleep and never spin */
    const volatile sig_atomic_t *stop;
} wb_smoke_config;

typedef struct wb_smoke_result {
    uint64_t sent;
    uint64_t received;     /* sound, intact and in order; each is a sample */
    uint64_t rejected;     /* datagrams that were not */
    uint64_t kernel_drops; /* at the receiver's socket */
    int64_t send_elapsed_ns;
    int64_t receive_elapsed_ns; /* from the first read to the last decode */
    size_t granted_bytes;       /* of receive buffer */
    const char *offload;
    wb_histogram *latency; /* the caller's, and empty at first */
} wb_smoke_result;

/* Loss is no failure: the counts show it. The calling thread stays bound as the sender. */
wb_status wb_smoke_run(const wb_smoke_config *config, wb_smoke_result *result, wb_error *error);

#endif
