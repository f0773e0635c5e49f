/* One topic, from some publishers to many subscribers, each a process. */
#include "benches/bench.h"

const wb_bench wb_bench_fanout = {
    .name = "fanout",
    .title = "Fan-out",
    .paced_title = "Fan-out",
    .heading = "Fan-out (delivered to each subscriber; one way, from the send)",
    .paced_heading = "Fan-out under load (one way, from when each message was due)",
    .pattern = WB_PATTERN_STREAM,
    .settings = WB_SETTING_BIT(WB_SETTING_subscribers) | WB_SETTING_BIT(WB_SETTING_publishers) |
                WB_GRAPH_SETTINGS,
    .counts_throughput = true,
    .has_graph = true};
