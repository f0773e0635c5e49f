/* Our RTPS stack as a partner of Cyclone DDS's ddsperf, on its topics and its discovery ports. */
#ifndef WB_TOOLS_DDSPERF_DDSPERF_H
#define WB_TOOLS_DDSPERF_DDSPERF_H

#include "tools/results.h"

enum {
    WB_DDSPERF_MIN_BYTES = 12,
    WB_DDSPERF_MAX_DOMAIN = 232 /* the last whose ports are below 65,536 */
};

#define WB_DDSPERF_MAX_BYTES (64 * WB_MIB)

/* After a failure the result holds the counts so far, and the cause. Free its tally either way. */
wb_status wb_ddsperf_run(const wb_ddsperf_config *config, wb_ddsperf_result *result,
                         const wb_describer *describer);

#endif
