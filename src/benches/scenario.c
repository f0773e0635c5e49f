/* A user's graph of nodes and topics. Each topic is a point, with the settings that the file gives.
 */
#include "benches/bench.h"

const wb_bench wb_bench_scenario = {.name = "scenario",
                                    .title = "Scenario",
                                    .paced_title = "Scenario",
                                    .heading = "Scenario (one way, from the send)",
                                    .paced_heading =
                                        "Scenario (one way, from when each message was due)",
                                    .pattern = WB_PATTERN_STREAM,
                                    .settings = WB_GRAPH_SETTINGS,
                                    .counts_throughput = true,
                                    .has_graph = true,
                                    .has_command = true};
