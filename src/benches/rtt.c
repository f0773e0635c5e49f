/* The whole round trip: one message in flight, or an open loop at a rate. */
#include "benches/bench.h"
#include "measure/ends.h"

static const char *timed(const wb_job *job)
{
    return job->spec.rate_hz > 0
               ? "the whole round trip, from when each message was due until its echo is read"
               : "the whole round trip of one message in flight: written, echoed and read";
}

static wb_status measure_own_echo(wb_single_process *self)
{
    const wb_job *job = &self->context->job;
    wb_pair pair;
    WB_TRY(wb_single_process_join_transport(self, &pair));
    self->own.timed =
        "writing, taking back and checking a message in one thread: the harness alone";
    self->floor.timed = "one memcpy, one memcmp and one reading of the clock";
    WB_TRY(wb_measure_end(pair.sender, job));
    return wb_measure_own_echo_floor(pair.sender, &self->floor.tally, job->budget);
}

const wb_bench wb_bench_rtt = {
    .name = "rtt",
    .title = "Round trip",
    .paced_title = "Round trip",
    .heading = "Round trip (whole, never halved)",
    .paced_heading = "Round trip under load (whole, from when each message was due)",
    .pattern = WB_PATTERN_RTT,
    .settings = WB_SETTING_BIT(WB_SETTING_rate_hz) | WB_SETTING_BIT(WB_SETTING_wait) |
                WB_SETTING_BIT(WB_SETTING_window),
    .measure_end = wb_measure_end,
    .timed = timed,
    .measure_single = measure_own_echo};
