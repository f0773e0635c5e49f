/* One way: delivered throughput, or latency at a rate. */
#include "benches/bench.h"
#include "measure/ends.h"

static const char *timed(const wb_job *job)
{
    return wb_job_times_one_way(job)
               ? "one way, from when each message was due until the receiver has read it"
               : "from the first send until the receiver has read and counted the last message; no "
                 "message is timed singly";
}

const wb_bench wb_bench_stream = {
    .name = "stream",
    .title = "Throughput",
    .paced_title = "Paced stream",
    .heading = "Throughput (delivered)",
    .paced_heading = "One way under load (from when each message was due)",
    .pattern = WB_PATTERN_STREAM,
    .settings = WB_SETTING_BIT(WB_SETTING_rate_hz) | WB_SETTING_BIT(WB_SETTING_wait) |
                WB_SETTING_BIT(WB_SETTING_window) | WB_SETTING_BIT(WB_SETTING_batch),
    .counts_throughput = true,
    .measure_end = wb_measure_end,
    .timed = timed};
