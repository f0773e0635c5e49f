/* Our RTPS stack as a partner of Cyclone DDS's ddsperf, on its topics and its discovery ports. */
#ifndef WB_TOOLS_DDSPERF_DDSPERF_H
#define WB_TOOLS_DDSPERF_DDSPERF_H

#include "tools/point.h"
#include "transport/rtps/settings.h"

#include <signal.h>

enum {
    WB_DDSPERF_MIN_BYTES = 12,
    WB_DDSPERF_MAX_DOMAIN = 232 /* the last whose ports are below 65,536 */
};

#define WB_DDSPERF_MAX_BYTES (64 * WB_MIB)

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
    const char *peer_name; /* as the user gave it */
    wb_rtps_settings settings;
    const volatile sig_atomic_t *stop; /* once set, it ends as if the budget were spent */
} wb_ddsperf_config;

typedef struct wb_ddsperf_result {
    wb_tool_point figures;
    /* What `pub` wrote and every reader acknowledged; what reached `sub`, with the gaps in the
     * writers' counters as sent but not received; or the pings and their whole round trips. */
    wb_tally tally;
    wb_cpu_wait cpu;
} wb_ddsperf_result;

/* After a failure the result holds the counts so far. Free its tally either way. */
wb_status wb_ddsperf_run(wb_pool *pool, const wb_ddsperf_config *config, wb_ddsperf_result *result,
                         wb_error *error);

#endif
