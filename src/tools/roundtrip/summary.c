#include "tools/roundtrip/ping.h"

#define RATE_TOLERANCE 0.01
#define JITTER_PERIODS 4

/* Buffers can take all the pings of a rate that the far end does not hold, so that each leaves on
 * time. Such a queue grows steadily, to twice its median, which tells it from a stall at the end.
 */
static void find_rates(double rate_hz, const wb_tally *tally, wb_tool_point *figures)
{
    wb_point *point = &figures->point;
    const double scheduled_ns = (double)tally->sent * 1e9 / rate_hz;
    const double sending_ns = WB_MAX((double)tally->pacing_ns, scheduled_ns);
    const double least_ns = (double)wb_histogram_min(tally->latency);
    const double queue_ns =
        WB_MIN((double)tally->elapsed_ns - scheduled_ns - least_ns,
               2 * ((double)wb_histogram_percentile(tally->latency, 50) - least_ns));
    const double backlog_ns = queue_ns > JITTER_PERIODS * 1e9 / rate_hz ? queue_ns : 0;
    figures->sent_hz = (double)tally->sent * 1e9 / sending_ns;
    point->achieved_hz =
        (double)tally->received * 1e9 / WB_MAX(sending_ns, scheduled_ns + backlog_ns);
    point->rate_shortfall = point->achieved_hz < rate_hz * (1 - RATE_TOLERANCE);
    point->lateness_p50_ns = wb_histogram_percentile(tally->lateness, 50);
    point->lateness_p99_ns = wb_histogram_percentile(tally->lateness, 99);
    point->lateness_max_ns = wb_histogram_max(tally->lateness);
}

static wb_gate *apply_gate(wb_pool *pool, const wb_ping_config *config,
                           const wb_ping_result *result)
{
    const wb_latency *latency = &result->figures.point.latency;
    /* Waiting for a CPU only adds time, so it explains a miss and takes nothing from a pass. */
    const bool starved = wb_cpu_was_throttled(result->cpu) || wb_cpu_was_contended(result->cpu);
    wb_gate *gate = wb_pool_alloc(pool, 1, sizeof *gate);
    gate->verdict = result->complete ? WB_GATE_HELD : WB_GATE_INCONCLUSIVE;
    for (size_t at = WB_P99; result->complete && at < WB_P99 + WB_GATE_LIMITS; at++) {
        wb_gate_limit *limit = WB_APPEND(pool, gate->limits, gate->limit_count);
        limit->percentile = wb_percentiles[at].key;
        limit->under_ns = config->limits_ns[at - WB_P99];
        limit->samples_needed = wb_percentile_samples_needed(wb_percentiles[at].percent);
        if (latency->percentile_ns[at] >= (double)limit->under_ns) {
            limit->verdict = starved ? WB_GATE_INCONCLUSIVE : WB_GATE_MISSED;
        } else {
            limit->verdict = wb_latency_supports(latency, at) ? WB_GATE_HELD : WB_GATE_INCONCLUSIVE;
        }
        limit->held = limit->verdict == WB_GATE_HELD;
        gate->verdict = WB_MAX(gate->verdict, limit->verdict);
    }
    gate->passed = gate->verdict == WB_GATE_HELD;
    return gate;
}

/* A point with its settings and counters. */
static wb_point describe(wb_pool *pool, const wb_ping_config *config, const wb_ping_result *result)
{
    const wb_tally *tally = &result->tally;
    wb_spec spec = wb_spec_blank();
    spec.transport = "udp";
    spec.bench = "rtt";
    spec.payload_bytes = config->payload_bytes;
    spec.rate_hz = config->rate_hz;
    spec.count = config->samples;
    spec.warmup_ns = config->warmup.duration_ns;
    wb_spec_set(&spec, WB_SETTING_wait, (wb_value){.number = WB_WAIT_SPIN});
    wb_point point = wb_point_of(pool, &spec);
    wb_fields_set_text(pool, &point.found, "remote", wb_address_format(&config->remote).text);
    wb_fields_set_number(pool, &point.found, "warmup",
                         (double)(spec.warmup_ns > 0 ? result->warmup_sent : config->warmup.count));
    wb_fields_set_number(pool, &point.found, "timeout_ns", (double)config->timeout_ns);
    wb_fields_set_number(pool, &point.found, "receive_buffer_bytes",
                         (double)result->receive_buffer_bytes);
    uint64_t late = result->late;
    for (size_t at = wb_histogram_bucket(config->timeout_ns) + 1; at < WB_HISTOGRAM_BUCKETS; at++) {
        late += tally->latency->counts[at];
    }
    wb_fields_set_number(pool, &point.counters, "warmup_lost", (double)result->warmup_lost);
    wb_fields_set_number(pool, &point.counters, "late", (double)late);
    wb_fields_set_number(pool, &point.counters, "duplicated", (double)tally->duplicated);
    wb_fields_set_number(pool, &point.counters, "reordered", (double)tally->reordered);
    wb_fields_set_number(pool, &point.counters, "corrupt", (double)tally->corrupt);
    wb_fields_set_number(pool, &point.counters, "stray", (double)tally->stray);
    wb_fields_set_number(pool, &point.counters, "kernel_drops", (double)result->kernel_drops);
    return point;
}

void wb_ping_summarise(wb_pool *pool, const wb_ping_config *config, wb_ping_result *result,
                       const wb_error *failure)
{
    const wb_tally *tally = &result->tally;
    const wb_address_text remote = wb_address_format(&config->remote);
    wb_tool_point *figures = &result->figures;
    *figures = wb_tool_point_of(describe(pool, config, result), tally, result->cpu);
    figures->interrupted = *config->stop != 0;
    wb_point *point = &figures->point;
    point->status = WB_POINT_FAILED;
    if (failure != NULL) {
        point->reason = wb_pool_text(pool, "%s", failure->text);
    } else if (tally->sent == 0) {
        point->reason =
            wb_pool_text(pool, "the run ended before any timed ping to %s%s", remote.text,
                         figures->interrupted ? "" : "; raise --max-runtime or lower --warmup");
    } else if (point->lost > 0) {
        point->status = WB_POINT_INVALID;
        point->reason =
            wb_pool_text(pool, "%s of %s pings got no sound reply from %s within %s",
                         wb_format_count(point->lost).text, wb_format_count(tally->sent).text,
                         remote.text, wb_format_ns((double)config->timeout_ns).text);
    } else {
        point->status = WB_POINT_OK;
        result->complete = !figures->interrupted;
    }
    if (tally->received > 0) {
        point->latency = wb_latency_of(pool, tally->latency, 1, tally->received);
    }
    if (config->rate_hz > 0 && tally->sent > 0) {
        find_rates(config->rate_hz, tally, figures);
    }
    figures->gate = config->gate ? apply_gate(pool, config, result) : NULL;
}
