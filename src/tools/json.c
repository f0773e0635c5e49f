#include "tools/json.h"

#include "base/payload.h"
#include "base/units.h"
#include "base/wait.h"
#include "codec/build.h"
#include "codec/host.h"
#include "codec/warnings.h"
#include "result/latency.h"

#define GATE_NAMES "held|inconclusive|missed"

/* Adds what every tool stores, writes the object and frees it. */
static void finish(wb_tool_output out, json_t *object, wb_cpu_wait cpu)
{
    json_t *command = json_array();
    for (char *const *word = out.command; *word != NULL; word++) {
        json_array_append_new(command, wb_json_string(*word));
    }
    if (cpu.throttled_ns > 0) {
        wb_json_set_count(object, "cpu_throttled_ns", (uint64_t)cpu.throttled_ns);
    }
    wb_warnings_encode(object, out.warnings);
    json_object_set_new(object, "command", command);
    json_object_set_new(object, "host", wb_host_describe());
    json_object_set_new(object, "build", wb_build_describe());
    json_dumpf(object, out.file, WB_JSON_FORMAT);
    fputc('\n', out.file);
    json_decref(object);
}

static void set_outcome(json_t *object, const char *status, const char *reason,
                        const wb_tally *tally)
{
    wb_json_set_text(object, "status", status);
    if (reason[0] != '\0') {
        wb_json_set_text(object, "reason", reason);
    }
    wb_json_set_count(object, "sent", tally->sent);
    wb_json_set_count(object, "received", tally->received);
    wb_json_set_count(object, "lost", tally->sent - tally->received);
    wb_json_set_count(object, "elapsed_ns", (uint64_t)tally->elapsed_ns);
}

static void set_warmup(json_t *object, int64_t warmup_ns)
{
    if (warmup_ns > 0) {
        wb_json_set_count(object, "warmup_ns", (uint64_t)warmup_ns);
    }
}

static void set_pacing(json_t *point, double rate_hz, const wb_ping_result *result)
{
    const wb_histogram *lateness = result->tally.lateness;
    wb_json_set_figure(point, "requested_hz", rate_hz);
    wb_json_set_figure(point, "sent_hz", result->sent_hz);
    wb_json_set_figure(point, "achieved_hz", result->achieved_hz);
    wb_json_set_bool(point, "rate_shortfall", result->rate_shortfall);
    wb_json_set_count(point, "lateness_p50_ns", (uint64_t)wb_histogram_percentile(lateness, 50));
    wb_json_set_count(point, "lateness_p99_ns", (uint64_t)wb_histogram_percentile(lateness, 99));
    wb_json_set_count(point, "lateness_max_ns", (uint64_t)wb_histogram_max(lateness));
}

static json_t *encode_gate(const wb_ping_config *config, const wb_ping_result *result)
{
    json_t *limits = json_array();
    for (size_t at = 0; result->complete && at < WB_GATE_LIMITS; at++) {
        const wb_percentile *percentile = &wb_percentiles[WB_GATE_FIRST_PERCENTILE + at];
        json_array_append_new(
            limits, json_pack("{ss sI sb ss sI}", "percentile", percentile->key, "under_ns",
                              config->limits_ns[at], "held", result->limits[at] == WB_GATE_HELD,
                              "verdict", wb_format_choice(GATE_NAMES, result->limits[at]).text,
                              "samples_needed", wb_percentile_samples_needed(percentile->percent)));
    }
    return json_pack("{sb ss so}", "passed", result->gate == WB_GATE_HELD, "verdict",
                     wb_format_choice(GATE_NAMES, result->gate).text, "limits", limits);
}

void wb_ping_write(wb_tool_output out, const wb_ping_config *config, const wb_ping_result *result)
{
    const wb_tally *tally = &result->tally;
    const wb_label size = wb_format_size(config->payload_bytes);
    json_t *point = json_pack(
        "{so ss ss sI sb si}", "id",
        config->rate_hz > 0 ? json_sprintf("udp_rtt/%s/rate=%.15g", size.text, config->rate_hz)
                            : json_sprintf("udp_rtt/%s", size.text),
        "transport", "udp", "bench", "rtt", "payload_bytes", (json_int_t)config->payload_bytes,
        "on_axis", wb_on_axis(config->payload_bytes), "n", 0);
    set_outcome(point, result->status, result->reason.text, tally);
    if (result->interrupted) {
        wb_json_set_bool(point, "interrupted", true);
    }
    if (tally->received > 0) {
        wb_latency_describe(point, tally->latency, 1);
    }
    if (config->rate_hz > 0 && tally->sent > 0) {
        set_pacing(point, config->rate_hz, result);
    }
    json_t *settings = json_pack(
        "{ss ss sI sI sI sI}", "wait", "spin", "remote", wb_address_format(&config->remote).text,
        "warmup", config->warmup.duration_ns > 0 ? result->warmup_sent : config->warmup.count,
        "count", config->samples, "timeout_ns", config->timeout_ns, "receive_buffer_bytes",
        (json_int_t)result->receive_buffer_bytes);
    set_warmup(settings, config->warmup.duration_ns);
    json_object_set_new(point, "settings", settings);
    json_object_set_new(point, "counters",
                        json_pack("{sI sI sI sI sI sI sI}", "warmup_lost", result->warmup_lost,
                                  "late", result->late, "duplicated", tally->duplicated,
                                  "reordered", tally->reordered, "corrupt", tally->corrupt, "stray",
                                  tally->stray, "kernel_drops", result->kernel_drops));
    if (config->gate) {
        json_object_set_new(point, "gate", encode_gate(config, result));
    }
    finish(out, point, result->cpu);
}

void wb_smoke_write(wb_tool_output out, const wb_smoke_config *config,
                    const wb_smoke_result *result)
{
    json_t *object =
        json_pack("{sI sI si sI sI so}", "pulses_sent", result->sent, "pulses_received",
                  result->received, "payload_bytes", WB_SMOKE_ENVELOPE_BYTES, "send_elapsed_ns",
                  result->send_elapsed_ns, "recv_elapsed_ns", result->receive_elapsed_ns,
                  "throughput_pulses_per_sec", wb_json_figure(result->per_second));
    json_t *unsupported = json_array();
    static const wb_percentile *const shown[] = {&wb_percentiles[0], &wb_percentiles[2],
                                                 &wb_percentiles[3]};
    for (size_t at = 0; at < WB_COUNT(shown); at++) {
        wb_json_set_count(object, shown[at]->key,
                          (uint64_t)wb_histogram_percentile(result->latency, shown[at]->percent));
        if (!wb_percentile_supported(result->received, shown[at]->percent)) {
            json_array_append_new(unsupported, json_string(shown[at]->key));
        }
    }
    json_object_update_new(
        object,
        json_pack("{so sb sI sI sI sI si ss sb ss++}", "unsupported_percentiles", unsupported,
                  "valid", result->received == config->count, "kernel_drops", result->kernel_drops,
                  "rejected", result->rejected, "requested_buffer_bytes",
                  (json_int_t)config->buffer_bytes, "receive_buffer_bytes",
                  (json_int_t)result->granted_bytes, "batch", (int)config->batch, "offload",
                  result->offload, "backpressure", config->backpressure, "cpus",
                  config->placement.cpus[WB_INITIATOR], ",", config->placement.cpus[WB_RESPONDER]));
    set_warmup(object, config->warmup_ns);
    finish(out, object, result->cpu[WB_INITIATOR]);
}

void wb_ddsperf_write(wb_tool_output out, const wb_ddsperf_config *config,
                      const wb_ddsperf_result *result)
{
    json_t *object = json_pack(
        "{ss sI s{ss si si ss}}", "mode", wb_format_choice(WB_DDSPERF_MODES, config->mode).text,
        "payload_bytes", (json_int_t)result->sample_bytes, "settings", "wait",
        wb_format_choice(WB_WAIT_NAMES, config->wait).text, "batch", (int)config->batch, "domain",
        (int)config->domain, "reliability", config->settings.reliable ? "reliable" : "best_effort");
    set_warmup(json_object_get(object, "settings"), config->warmup_ns);
    json_object_update_recursive(object, result->described);
    set_outcome(object, result->status, result->reason.text, &result->tally);
    if (result->unacknowledged) {
        json_object_set_new(object, "received", json_null());
        json_object_set_new(object, "lost", json_null());
    } else if (result->per_second > 0) {
        wb_json_set_figure(object, "messages_per_sec", result->per_second);
        wb_json_set_figure(object, "bytes_per_sec", result->per_second * result->sample_bytes);
    } else if (config->mode == WB_DDSPERF_PING && result->reason.text[0] == '\0') {
        wb_latency_describe(object, result->tally.latency, 1);
    }
    finish(out, object, result->cpu);
}
