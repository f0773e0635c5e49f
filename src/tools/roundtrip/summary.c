#include "base/units.h"
#include "result/latency.h"
#include "tools/cpu_wait.h"
#include "tools/roundtrip/ping.h"

#define RATE_TOLERANCE 0.01
#define JITTER_PERIODS 4

/* Buffers can take all the pings of a rate that the far end does not hold, so that each leaves on
 * time. Such a queue grows steadily, to twice its median, which tells it from a stall at the end.
 */
static void find_rates(double rate_hz, wb_ping_result *result)
{
    const wb_tally *tally = &result->tally;
    const double scheduled_ns = (double)tally->sent * 1e9 / rate_hz;
    const double sending_ns = WB_MAX((double)tally->pacing_ns, scheduled_ns);
    const double least_ns = (double)wb_histogram_min(tally->latency);
    const double queue_ns =
        WB_MIN((double)tally->elapsed_ns - scheduled_ns - least_ns,
               2 * ((double)wb_histogram_percentile(tally->latency, 50) - least_ns));
    const double backlog_ns = queue_ns > JITTER_PERIODS * 1e9 / rate_hz ? queue_ns : 0;
    result->sent_hz = (double)tally->sent * 1e9 / sending_ns;
    result->achieved_hz =
        (double)tally->received * 1e9 / WB_MAX(sending_ns, scheduled_ns + backlog_ns);
    result->rate_shortfall = result->achieved_hz < rate_hz * (1 - RATE_TOLERANCE);
}

static void apply_gate(const wb_ping_config *config, wb_ping_result *result)
{
    const wb_histogram *latency = result->tally.latency;
    /* Waiting for a CPU only adds time, so it explains a miss and takes nothing from a pass. */
    const bool starved = wb_cpu_was_throttled(result->cpu) || wb_cpu_was_contended(result->cpu);
    result->gate = result->complete ? WB_GATE_HELD : WB_GATE_INCONCLUSIVE;
    for (size_t at = 0; result->complete && at < WB_GATE_LIMITS; at++) {
        const double percent = wb_percentiles[WB_GATE_FIRST_PERCENTILE + at].percent;
        if (wb_histogram_percentile(latency, percent) >= config->limits_ns[at]) {
            result->limits[at] = starved ? WB_GATE_INCONCLUSIVE : WB_GATE_MISSED;
        } else if (!wb_percentile_supported(latency->total, percent)) {
            result->limits[at] = WB_GATE_INCONCLUSIVE;
        }
        result->gate = WB_MAX(result->gate, result->limits[at]);
    }
}

void wb_ping_summarise(const wb_ping_config *config, wb_ping_result *result,
                       const wb_error *failure)
{
    const wb_tally *tally = &result->tally;
    const wb_address_text remote = wb_address_format(&config->remote);
    const uint64_t lost = tally->sent - tally->received;
    result->interrupted = *config->stop != 0;
    if (failure != NULL) {
        result->reason = *failure;
    } else if (tally->sent == 0) {
        wb_error_set(&result->reason, "the run ended before any timed ping to %s%s", remote.text,
                     result->interrupted ? "" : "; raise --max-runtime or lower --warmup");
    } else if (lost > 0) {
        wb_error_set(&result->reason, "%s of %s pings got no sound reply from %s within %s",
                     wb_format_count(lost).text, wb_format_count(tally->sent).text, remote.text,
                     wb_format_ns((double)config->timeout_ns).text);
    }
    result->status = failure != NULL || tally->sent == 0 ? "failed" : lost > 0 ? "invalid" : "ok";
    result->complete = result->reason.text[0] == '\0' && !result->interrupted;
    for (size_t at = wb_histogram_bucket(config->timeout_ns) + 1; at < WB_HISTOGRAM_BUCKETS; at++) {
        result->late += tally->latency->counts[at];
    }
    if (config->rate_hz > 0 && tally->sent > 0) {
        find_rates(config->rate_hz, result);
    }
    apply_gate(config, result);
}
