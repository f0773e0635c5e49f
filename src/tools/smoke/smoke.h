/* The smoke bench: one thread sends a burst of Pulses over loopback, and a second receives it. */
#ifndef WB_TOOLS_SMOKE_SMOKE_H
#define WB_TOOLS_SMOKE_SMOKE_H

#include "tools/results.h"

/* Chooses the config's placement, warms up and measures. Loss is no failure: the counts show it.
 * Free the result's histogram either way. */
wb_status wb_smoke_run(wb_smoke_config *config, const wb_placement_request *cpus,
                       wb_smoke_result *result, wb_error *error);

#endif
