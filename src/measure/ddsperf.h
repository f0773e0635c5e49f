/* Our RTPS stack as a partner of Cyclone DDS's ddsperf, on its topics and its discovery ports. */
#ifndef WB_MEASURE_DDSPERF_H
#define WB_MEASURE_DDSPERF_H

#include "base/numbers.h"
#include "measure/round.h"
#include "transport/rtps/settings.h"

#include <signal.h>

typedef enum wb_ddsperf_mode { WB_DDSPERF_PUB, WB_DDSPERF_SUB, WB_DDSPERF_PING } wb_ddsperf_mode;

#define WB_DDSPERF_MODES "pub|sub|ping"

enum {
    WB_DDSPERF_MIN_BYTES = 12,
    WB_DDSPERF_MAX_DOMAIN = 232 /* the last whose ports are below 65,536 */
};

#define WB_DDSPERF_MAX_BYTES (64 * WB_MIB)

typedef struct wb_ddsperf_request {
    wb_ddsperf_mode mode;
    size_t sample_bytes; /* as ddsperf counts them; for `sub`, the largest to accept */
    wb_budget budget;
    uint32_t domain;
    uint32_t batch;
    wb_wait wait;
    int64_t patience_ns; /* for a match, and for each sign of life after it */
    wb_address local;    /* the ports of these two are not used */
    wb_address peer;
    wb_rtps_settings settings;
    const volatile sig_atomic_t *interrupted; /* once set, it ends as if the budget were spent */
} wb_ddsperf_request;

/* The tally counts what `pub` wrote and every reader acknowledged; what reached `sub`, with the
 * gaps in the writers' counters as sent but not received; or the pings and their whole round trips.
 * A best-effort `pub` hears nothing back, and counts all that it sent as received.
 * `bytes` is the size of what was received. They hold what there is after a failure too. */
wb_status wb_measure_ddsperf(const wb_ddsperf_request *request, wb_tally *tally, uint64_t *bytes,
                             const wb_describer *describer, wb_error *error);

#endif
