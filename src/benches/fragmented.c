/* One RTPS write to many readers, with no network under it. */
#include "measure/fragmented.h"
#include "benches/bench.h"

static wb_status measure(wb_single_process *self)
{
    wb_worker_context *context = self->context;
    const wb_describer describer = wb_worker_describer(context);
    self->own.timed = "one write: history insert, fragmentation, and every reader's datagrams "
                      "handed to a counting sink; no network";
    self->floor.timed = "one memcpy of the sample";
    return wb_measure_fragmented(&context->job.spec, context->job.budget, &self->own.tally,
                                 &self->floor.tally, &describer, context->watch, &context->error);
}

/* The worker reports the count as a setting, but it is a figure of the point. */
static void summarise(wb_pool *pool, wb_point *point)
{
    point->fragments = (uint64_t)WB_MAX(wb_fields_number(&point->found, "fragments"), 1);
    point->ns_per_fragment = point->latency.percentile_ns[WB_P50] / (double)point->fragments;
    point->found = wb_fields_without(pool, &point->found, "fragments");
}

const wb_bench wb_bench_fragmented = {.name = "fragmented",
                                      .title = "Fragmented send",
                                      .paced_title = "Fragmented send",
                                      .heading = "One RTPS write (no network)",
                                      .pattern = WB_PATTERN_SEND,
                                      .settings = WB_SETTING_BIT(WB_SETTING_readers),
                                      .only_transport = "rtps",
                                      .measure_single = measure,
                                      .summarise = summarise};
