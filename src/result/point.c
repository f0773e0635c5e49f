#include "result/gathered.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

wb_point *wb_point_new(const wb_spec *spec)
{
    wb_point *point = calloc(1, sizeof *point);
    if (point != NULL) {
        point->spec = *spec;
        point->base = wb_spec_describe(spec);
        point->rounds = json_array();
    }
    return point;
}

void wb_point_free(wb_point *point)
{
    if (point != NULL) {
        json_decref(point->base);
        json_decref(point->rounds);
        free(point->latency);
        free(point->floor_latency);
        free(point->lateness);
        free(point);
    }
}

const wb_spec *wb_point_spec(const wb_point *point)
{
    return &point->spec;
}

bool wb_point_is_open(const wb_point *point)
{
    return point->status == NULL;
}

size_t wb_point_round_count(const wb_point *point)
{
    return json_array_size(point->rounds);
}

void wb_point_close(wb_point *point, const char *status, const char *format, ...)
{
    if (point->status == NULL) {
        point->status = status;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(point->reason.text, sizeof point->reason.text, format, arguments);
        va_end(arguments);
    }
}

void wb_point_mark_unjoined(wb_point *point)
{
    wb_json_set_bool(point->base, "joined", false);
}

void wb_point_add_settings(wb_point *point, const json_t *settings)
{
    json_object_update_missing(json_object_get(point->base, "settings"), (json_t *)settings);
}

static void add_peer_settings(wb_point *point, const json_t *found)
{
    json_t *settings = json_object_get(point->base, "settings");
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)found, key, value) {
        const json_t *own = json_object_get(settings, key);
        if (own == NULL && point->spec.peer_transport[0] == '\0') {
            json_object_set(settings, key, value);
        } else if (!json_equal(own, value)) {
            char peer_key[2 * WB_OPTION_KEY_MAX];
            snprintf(peer_key, sizeof peer_key, "peer_%s", key);
            json_object_set(settings, peer_key, value);
        }
    }
}

static void add_end(wb_point *point, wb_role role, const json_t *report)
{
    if (json_object_get(point->base, "counters") == NULL) {
        json_object_set_new(point->base, "counters", json_object());
    }
    json_t *sums = json_object_get(point->base, "counters");
    const json_t *counters = json_object_get(report, "counters");
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)counters, key, value) {
        wb_json_set_count(sums, key, wb_json_count(sums, key) + wb_json_count(counters, key));
    }
    point->cpu_ns[role] += wb_json_number(report, "cpu_ns");
    point->cpu_span_ns[role] += wb_json_number(report, "cpu_span_ns");
    point->peak_rss_bytes = WB_MAX(point->peak_rss_bytes, wb_json_count(report, "peak_rss_bytes"));
}

typedef struct medians {
    double p50_ns;
    double p99_ns;
    double p999_ns;
} medians;

/* Adds a round's samples to `*sum`. Zeros when it has none. */
static medians gather(wb_point *point, const wb_reports *reports, const char *key,
                      wb_histogram **sum)
{
    medians found = {0};
    wb_error error;
    wb_histogram *samples = malloc(sizeof *samples);
    wb_status status = samples != NULL
                           ? wb_reports_samples(reports, key, point->timed_batch, samples, &error)
                           : wb_fail_memory(&error);
    if (status == WB_OK && samples->total > 0) {
        found.p50_ns = (double)wb_histogram_percentile(samples, 50) / point->timed_batch;
        found.p99_ns = (double)wb_histogram_percentile(samples, 99) / point->timed_batch;
        found.p999_ns = (double)wb_histogram_percentile(samples, 99.9) / point->timed_batch;
        if (*sum == NULL) {
            *sum = samples;
            return found;
        }
        wb_histogram_add(*sum, samples);
    } else if (status != WB_OK) {
        wb_point_close(point, "failed", "cannot read a round's samples: %s", error.text);
    }
    free(samples);
    return found;
}

static double delivered_per_sec(const wb_reports *reports)
{
    return wb_json_number(reports->initiator, "sent") * 1e9 /
           WB_MAX(wb_json_number(reports->initiator, "elapsed_ns"), 1);
}

static void add_figures(wb_point *point, const wb_reports *reports, json_t *round)
{
    if (point->timed_batch == 0) {
        point->timed_batch =
            (uint32_t)wb_clamp(wb_json_count(reports->initiator, "timed_batch"), 1, UINT32_MAX);
        wb_json_set_text(point->base, "timed", wb_json_text(reports->initiator, "timed"));
    }
    const medians latency = gather(point, reports, "latency", &point->latency);
    if (latency.p50_ns > 0) {
        wb_json_set_figure(round, "p50_ns", latency.p50_ns);
        wb_json_set_figure(round, "p99_ns", latency.p99_ns);
        wb_json_set_figure(round, "p999_ns", latency.p999_ns);
    } else if (point->spec.bench != WB_BENCH_STREAM) {
        wb_point_close(point, "invalid", "the clock is too coarse to time it");
    }
    if (point->spec.bench == WB_BENCH_STREAM) {
        wb_json_set_figure(round, "messages_per_sec", delivered_per_sec(reports));
    }
    if (point->spec.rate_hz > 0) {
        gather(point, reports, "lateness", &point->lateness);
    }
}

void wb_point_add_round(wb_point *point, const wb_reports *transport)
{
    const wb_delivery delivery = wb_reports_delivery(transport, point->spec.bench);
    point->sent += delivery.sent;
    point->received += delivery.received;
    point->pacing_ns += wb_json_number(transport->initiator, "pacing_ns");
    wb_point_add_settings(point, json_object_get(transport->initiator, "settings"));
    add_peer_settings(point, json_object_get(transport->responder, "settings"));
    add_end(point, WB_INITIATOR, transport->initiator);
    add_end(point, WB_RESPONDER, transport->responder);
    if (!delivery.clean) {
        wb_point_close(point, "invalid", "%s",
                       wb_reports_explain(transport, point->spec.bench).text);
        return;
    }
    json_t *round = json_object();
    wb_json_set_count(round, "sent", delivery.sent);
    wb_json_set_count(round, "received", delivery.received);
    wb_json_set_count(round, "elapsed_ns", wb_json_count(transport->initiator, "elapsed_ns"));
    add_figures(point, transport, round);
    json_array_append_new(point->rounds, round);
}

static json_t *latest_round(const wb_point *point)
{
    return json_array_get(point->rounds, json_array_size(point->rounds) - 1);
}

void wb_point_add_floor(wb_point *point, const wb_reports *floor)
{
    if (!wb_reports_delivery(floor, point->spec.bench).clean) {
        wb_point_forgo_floor(point, wb_reports_explain(floor, point->spec.bench).text);
        return;
    }
    wb_json_set_text(point->base, "floor", wb_json_text(floor->initiator, "timed"));
    const medians latency = gather(point, floor, "latency", &point->floor_latency);
    if (latency.p50_ns > 0) {
        wb_json_set_figure(latest_round(point), "floor_p50_ns", latency.p50_ns);
        wb_json_set_figure(latest_round(point), "floor_p99_ns", latency.p99_ns);
        wb_json_set_figure(latest_round(point), "floor_p999_ns", latency.p999_ns);
    }
    if (point->spec.bench == WB_BENCH_STREAM) {
        wb_json_set_figure(latest_round(point), "floor_messages_per_sec", delivered_per_sec(floor));
    }
}

void wb_point_forgo_floor(wb_point *point, const char *reason)
{
    point->floorless = true;
    free(point->floor_latency);
    point->floor_latency = NULL;
    size_t at;
    json_t *round;
    json_array_foreach (point->rounds, at, round) {
        json_object_del(round, "floor_p50_ns");
        json_object_del(round, "floor_p99_ns");
        json_object_del(round, "floor_p999_ns");
        json_object_del(round, "floor_messages_per_sec");
    }
    wb_error text;
    wb_error_set(&text, "none: %s", reason);
    wb_json_set_text(point->base, "floor", text.text);
}

bool wb_point_wants_floor(const wb_point *point)
{
    return wb_point_is_open(point) && !point->floorless;
}

wb_cost wb_point_latest_cost(const wb_point *point)
{
    return wb_cost_of(latest_round(point));
}
