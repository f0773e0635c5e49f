/* Writes the JSON of roundtrip-1us, smoke and ddsperf. */
#ifndef WB_CODEC_TOOLS_H
#define WB_CODEC_TOOLS_H

#include "base/warnings.h"
#include "tools/results.h"

#include <stdio.h>

/* Where the object goes, and what it holds beside the figures, the host and the build. */
typedef struct wb_tool_output {
    FILE *file;
    char *const *command; /* ended by NULL */
    const wb_warnings *warnings;
} wb_tool_output;

/* One latency point. Unlike a point of `run`, one that is invalid or failed keeps its figures. */
void wb_ping_write(wb_tool_output out, const wb_ping_config *config, const wb_ping_result *result);
void wb_smoke_write(wb_tool_output out, const wb_smoke_config *config,
                    const wb_smoke_result *result);
void wb_ddsperf_write(wb_tool_output out, const wb_ddsperf_config *config,
                      const wb_ddsperf_result *result);

#endif
