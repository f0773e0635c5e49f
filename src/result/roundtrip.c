#include "result/roundtrip.h"

#include "base/payload.h"
#include "base/units.h"
#include "result/document.h"
#include "result/latency.h"

#define RATE_TOLERANCE 0.01

enum { FIRST_GATED_PERCENTILE = 2 }; /* p99, in wb_percentiles */

static void set_status(json_t *point, const wb_ping_config *config, const wb_ping_result *result,
                       const char *failure)
{
    const uint64_t lost = result->sent - result->latency->total;
    json_t *reason = NULL;
    if (failure != NULL) {
        reason = wb_json_string(failure);
    } else if (result->sent == 0) {
        reason = json_sprintf("the run ended before any timed ping to %s%s",
                              wb_address_format(&config->remote).text,
                              *config->stop != 0 ? "" : "; raise --max-runtime or lower --warmup");
    } else if (lost > 0) {
        reason = json_sprintf("%s of %s pings got no sound reply from %s within %s",
                              wb_format_count(lost).text, wb_format_count(result->sent).text,
                              wb_address_format(&config->remote).text,
                              wb_format_ns((double)config->timeout_ns).text);
    }
    const bool failed = failure != NULL || result->sent == 0;
    wb_json_set_text(point, "status", failed ? "failed" : lost > 0 ? "invalid" : "ok");
    if (reason != NULL) {
        json_object_set_new(point, "reason", reason);
    }
    wb_json_set_count(point, "sent", result->sent);
    wb_json_set_count(point, "received", result->latency->total);
    wb_json_set_count(point, "lost", lost);
}

static void set_pacing(json_t *point, double rate_hz, const wb_ping_result *result)
{
    const double achieved_hz =
        result->pacing_ns > 0 ? (double)result->sent * 1e9 / (double)result->pacing_ns : 0;
    wb_json_set_figure(point, "requested_hz", rate_hz);
    wb_json_set_figure(point, "achieved_hz", achieved_hz);
    wb_json_set_bool(point, "rate_shortfall", achieved_hz < rate_hz * (1 - RATE_TOLERANCE));
    const wb_histogram *lateness = result->lateness;
    wb_json_set_count(point, "lateness_p50_ns", (uint64_t)wb_histogram_percentile(lateness, 50));
    wb_json_set_count(point, "lateness_p99_ns", (uint64_t)wb_histogram_percentile(lateness, 99));
    wb_json_set_count(point, "lateness_max_ns", (uint64_t)wb_histogram_max(lateness));
}

static json_t *describe_settings(const wb_ping_config *config, const wb_ping_result *result)
{
    json_t *settings = json_object();
    wb_json_set_text(settings, "wait", "spin");
    wb_json_set_text(settings, "remote", wb_address_format(&config->remote).text);
    wb_json_set_count(settings, "warmup", config->warmup);
    wb_json_set_count(settings, "count", config->samples);
    wb_json_set_count(settings, "timeout_ns", (uint64_t)config->timeout_ns);
    wb_json_set_count(settings, "receive_buffer_bytes", result->receive_buffer_bytes);
    return settings;
}

static json_t *describe_counters(const wb_ping_result *result)
{
    json_t *counters = json_object();
    wb_json_set_count(counters, "warmup_lost", result->warmup_lost);
    wb_json_set_count(counters, "late", result->replies[WB_REPLY_LATE]);
    wb_json_set_count(counters, "duplicated", result->replies[WB_REPLY_DUPLICATED]);
    wb_json_set_count(counters, "reordered", result->replies[WB_REPLY_REORDERED]);
    wb_json_set_count(counters, "corrupt", result->replies[WB_REPLY_CORRUPT]);
    wb_json_set_count(counters, "stray", result->replies[WB_REPLY_STRAY]);
    wb_json_set_count(counters, "kernel_drops", result->kernel_drops);
    return counters;
}

json_t *wb_roundtrip_describe(const wb_ping_config *config, const wb_ping_result *result,
                              const char *failure)
{
    const wb_label size = wb_format_size(config->payload_bytes);
    json_t *point = json_object();
    json_object_set_new(point, "id",
                        config->rate_hz > 0
                            ? json_sprintf("udp_rtt/%s/rate=%.15g", size.text, config->rate_hz)
                            : json_sprintf("udp_rtt/%s", size.text));
    wb_json_set_text(point, "transport", "udp");
    wb_json_set_text(point, "bench", "rtt");
    wb_json_set_count(point, "payload_bytes", config->payload_bytes);
    wb_json_set_bool(point, "on_axis", wb_on_axis(config->payload_bytes));
    set_status(point, config, result, failure);
    if (*config->stop != 0) {
        wb_json_set_bool(point, "interrupted", true);
    }
    wb_json_set_count(point, "n", 0);
    if (result->latency->total > 0) {
        wb_latency_describe(point, result->latency, 1);
    }
    wb_json_set_count(point, "elapsed_ns", (uint64_t)result->elapsed_ns);
    if (config->rate_hz > 0 && result->sent > 0) {
        set_pacing(point, config->rate_hz, result);
    }
    json_object_set_new(point, "settings", describe_settings(config, result));
    json_object_set_new(point, "counters", describe_counters(result));
    return point;
}

bool wb_roundtrip_gate(json_t *point, const int64_t limits_ns[WB_GATE_LIMITS])
{
    const bool sound = wb_point_is(point, "ok") && !wb_json_bool(point, "interrupted");
    bool passed = sound;
    json_t *limits = json_array();
    for (size_t at = 0; sound && at < WB_GATE_LIMITS; at++) {
        const char *key = wb_percentiles[FIRST_GATED_PERCENTILE + at].key;
        const bool held = wb_json_number(point, key) < (double)limits_ns[at];
        json_array_append_new(limits, json_pack("{s:s, s:I, s:b}", "percentile", key, "under_ns",
                                                (json_int_t)limits_ns[at], "held", held));
        passed = passed && held;
    }
    json_object_set_new(point, "gate", json_pack("{s:b, s:o}", "passed", passed, "limits", limits));
    return passed;
}
