#include "codec/tools.h"

#include "base/units.h"
#include "codec/point.h"

#include <string.h>

#define ALWAYS .stated = wb_always
#define VERDICT WB_KEY_CHOICE, .choices = "held|inconclusive|missed", ALWAYS
#define ABOUT(member) WB_KEY(#member, wb_document, member)
#define LIMIT(member) WB_KEY(#member, wb_gate_limit, member)
#define GATE(member) WB_KEY(#member, wb_gate, member)
#define TOOL(member) WB_KEY(#member, wb_tool_point, member)
#define SMOKE(member) WB_KEY(#member, wb_smoke_result, member)
#define SMOKE_AS(key, member) WB_KEY(key, wb_smoke_result, member)

static const wb_key about_keys[] = {{ABOUT(warnings), WB_KEY_WARNINGS},
                                    {ABOUT(command), WB_KEY_TEXTS},
                                    {ABOUT(labels), WB_KEY_FIELDS},
                                    {ABOUT(host), WB_KEY_FIELDS},
                                    {ABOUT(build), WB_KEY_FIELDS}};
static const wb_layout about_layout = {WB_LAYOUT(about_keys, wb_document)};

static const wb_key limit_keys[] = {{LIMIT(percentile), WB_KEY_TEXT},
                                    {LIMIT(under_ns), WB_KEY_COUNT, ALWAYS},
                                    {LIMIT(held), WB_KEY_FLAG, ALWAYS},
                                    {LIMIT(verdict), VERDICT},
                                    {LIMIT(samples_needed), WB_KEY_COUNT}};
static const wb_layout limit_layout = {WB_LAYOUT(limit_keys, wb_gate_limit)};

static const wb_key gate_keys[] = {{GATE(passed), WB_KEY_FLAG, ALWAYS},
                                   {GATE(verdict), VERDICT},
                                   {GATE(limits), WB_KEY_LIST, ALWAYS, .layout = &limit_layout}};
static const wb_layout gate_layout = {WB_LAYOUT(gate_keys, wb_gate)};

static bool is_roundtrip(const void *result)
{
    return ((const wb_tool_point *)result)->mode == NULL;
}

static bool was_paced(const void *result)
{
    return ((const wb_tool_point *)result)->sent_hz > 0;
}

/* The last three are keys of any point, which these commands write even when they are empty. */
static const wb_key tool_keys[] = {
    {TOOL(mode), WB_KEY_TEXT},
    {TOOL(elapsed_ns), WB_KEY_COUNT, ALWAYS},
    {TOOL(interrupted), WB_KEY_FLAG},
    {TOOL(sent_hz), WB_KEY_FIGURE},
    {TOOL(gate), WB_KEY_OBJECT, .layout = &gate_layout},
    {WB_KEY("n", wb_tool_point, point.latency.n), WB_KEY_COUNT, .stated = is_roundtrip},
    {WB_KEY("achieved_hz", wb_tool_point, point.achieved_hz), WB_KEY_FIGURE, .stated = was_paced},
    {WB_KEY("counters", wb_tool_point, point.counters), WB_KEY_FIELDS, ALWAYS}};
static const wb_layout tool_layout = {WB_LAYOUT(tool_keys, wb_tool_point)};

void wb_tool_point_print(FILE *out, const wb_tool_point *result, wb_document about)
{
    json_t *object = wb_encode(&wb_point_layout, &result->point, json_object());
    if (!is_roundtrip(result)) {
        json_object_del(object, "id");
        json_object_del(object, "on_axis");
    }
    if (result->unacknowledged) {
        json_object_set_new(object, "received", json_null());
        json_object_set_new(object, "lost", json_null());
    }
    wb_json_print(out, wb_encode(&about_layout, &about, wb_encode(&tool_layout, result, object)));
}

static const wb_key smoke_keys[] = {
    {SMOKE_AS("pulses_sent", sent), WB_KEY_COUNT, ALWAYS},
    {SMOKE_AS("pulses_received", received), WB_KEY_COUNT, ALWAYS},
    {SMOKE(payload_bytes), WB_KEY_COUNT},
    {SMOKE(send_elapsed_ns), WB_KEY_COUNT, ALWAYS},
    {SMOKE_AS("recv_elapsed_ns", receive_elapsed_ns), WB_KEY_COUNT, ALWAYS},
    {SMOKE_AS("throughput_pulses_per_sec", per_second), WB_KEY_FIGURE, ALWAYS},
    {SMOKE_AS("p50_ns", latency.percentile_ns[WB_P50]), WB_KEY_FIGURE, ALWAYS},
    {SMOKE_AS("p99_ns", latency.percentile_ns[WB_P99]), WB_KEY_FIGURE, ALWAYS},
    {SMOKE_AS("p999_ns", latency.percentile_ns[WB_P999]), WB_KEY_FIGURE, ALWAYS},
    {SMOKE_AS("unsupported_percentiles", latency.unsupported), WB_KEY_TEXTS, ALWAYS},
    {SMOKE(valid), WB_KEY_FLAG, ALWAYS},
    {SMOKE(kernel_drops), WB_KEY_COUNT, ALWAYS},
    {SMOKE(rejected), WB_KEY_COUNT, ALWAYS},
    {SMOKE(requested_buffer_bytes), WB_KEY_COUNT, ALWAYS},
    {SMOKE(receive_buffer_bytes), WB_KEY_COUNT, ALWAYS},
    {SMOKE(batch), WB_KEY_COUNT},
    {SMOKE(offload), WB_KEY_TEXT},
    {SMOKE(backpressure), WB_KEY_FLAG, ALWAYS},
    {SMOKE(cpus), WB_KEY_TEXT},
    {SMOKE(warmup_ns), WB_KEY_COUNT},
    {SMOKE(cpu_throttled_ns), WB_KEY_COUNT}};
static const wb_layout smoke_layout = {WB_LAYOUT(smoke_keys, wb_smoke_result)};

void wb_smoke_print(FILE *out, const wb_smoke_result *result, wb_document about)
{
    json_t *object = wb_encode(&smoke_layout, result, json_object());
    wb_json_print(out, wb_encode(&about_layout, &about, object));
}

/* A bench of its own keeps the figure apart from those of `run`, which are measured otherwise. */
static void name_point(json_t *in, const char *transport, json_t *bench)
{
    json_object_set_new(in, "id",
                        json_sprintf("%s_%s/%s", transport, json_string_value(bench),
                                     wb_format_size(wb_json_count(in, "payload_bytes")).text));
    wb_json_set_text(in, "transport", transport);
    json_object_set_new(in, "bench", bench);
}

/* Bursts compare only at equal counts, so the count is among the options. */
static json_t *smoke_settings(const json_t *in)
{
    return json_pack("{sO*sO*sO*s{ssssssss}}", "batch", json_object_get(in, "batch"), "warmup_ns",
                     json_object_get(in, "warmup_ns"), "cpus", json_object_get(in, "cpus"),
                     "options", "count", wb_format_count(wb_json_count(in, "pulses_sent")).text,
                     "buffer", wb_format_size(wb_json_count(in, "requested_buffer_bytes")).text,
                     "offload", wb_json_text(in, "offload"), "backpressure",
                     wb_json_bool(in, "backpressure") ? "on" : "off");
}

static void make_smoke_point(json_t *in)
{
    const uint64_t sent = wb_json_count(in, "pulses_sent");
    const uint64_t received = WB_MIN(wb_json_count(in, "pulses_received"), sent);
    const bool valid = wb_json_bool(in, "valid");
    name_point(in, "pulse", json_string("smoke"));
    json_object_update_new(in, json_pack("{sssIsIsI}", "status", valid ? "ok" : "invalid", "sent",
                                         (json_int_t)sent, "received", (json_int_t)received, "lost",
                                         (json_int_t)(sent - received)));
    json_object_set_new(in, "settings", smoke_settings(in));
    if (valid) {
        json_object_set(in, "messages_per_sec", json_object_get(in, "throughput_pulses_per_sec"));
    } else {
        wb_json_set_text(in, "reason", "not every Pulse arrived intact");
    }
    /* They are mostly the time in a burst's queue. */
    json_object_del(in, "p50_ns");
    json_object_del(in, "p99_ns");
    json_object_del(in, "p999_ns");
    json_object_del(in, "unsupported_percentiles");
}

static void make_ddsperf_point(json_t *in)
{
    name_point(in, "rtps", json_sprintf("ddsperf_%s", wb_json_text(in, "mode")));
    if (strcmp(wb_json_text(in, "mode"), "sub") == 0) {
        json_object_update_missing_new(in, json_pack("{s[]}", "warnings"));
        json_array_append_new(json_object_get(in, "warnings"),
                              json_pack("{ssss}", "kind", "peer_rate", "text",
                                        "the publisher chose this rate, so more may be possible"));
    }
    if (strcmp(wb_json_text(in, "status"), "ok") == 0 && wb_json_number(in, "p50_ns") == 0 &&
        wb_json_number(in, "messages_per_sec") == 0) {
        wb_json_set_text(in, "status", "skipped");
        wb_json_set_text(in, "reason", "a rate needs two samples that are known to have arrived");
    }
}

void wb_tool_make_point(json_t *in)
{
    if (json_object_get(in, "id") != NULL || json_object_get(in, "results") != NULL) {
        return;
    }
    if (json_object_get(in, "pulses_sent") != NULL) {
        make_smoke_point(in);
    } else if (json_is_string(json_object_get(in, "mode")) &&
               json_object_get(in, "elapsed_ns") != NULL) {
        make_ddsperf_point(in);
    }
}
