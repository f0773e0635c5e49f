#include "controller/measurement.h"

#include "controller/trips.h"
#include "stats/encoding.h"

#include <stdlib.h>
#include <string.h>

/* A delay of up to this many periods is jitter, and not a queue. */
#define JITTER_PERIODS 4

wb_measurement *wb_measurement_new(const wb_spec *spec)
{
    wb_pool *pool = wb_pool_new();
    wb_measurement *self = wb_pool_alloc(pool, 1, sizeof *self);
    self->pool = pool;
    self->first_topic = self;
    self->bench = wb_bench_named(spec->bench);
    self->point = wb_point_of(pool, spec);
    self->timeline = (wb_timeline){.pool = pool, .interval_ns = spec->timeline_ns};
    if (spec->no_floor && !self->bench->has_graph) {
        wb_measurement_forgo_floor(self, "left out by --no-floor", false);
    }
    return self;
}

void wb_measurement_follow(wb_measurement *self, wb_measurement *last)
{
    const wb_spec *spec = &self->point.spec;
    if (last != NULL && spec->scenario != NULL &&
        strcmp(wb_spec_graph_id(spec).text, wb_spec_graph_id(&last->point.spec).text) == 0) {
        self->first_topic = last->first_topic;
        last->next_topic = self;
    }
}

void wb_measurement_free(wb_measurement *self)
{
    wb_pool_free(self != NULL ? self->pool : NULL);
}

void wb_measurement_close(wb_measurement *self, wb_point_status status, const char *reason)
{
    if (wb_measurement_is_open(self)) {
        self->point.status = status;
        self->point.reason = wb_pool_text(self->pool, "%s", reason);
    }
}

void wb_measurement_blame_network(wb_measurement *self, wb_medium medium)
{
    wb_point *point = &self->point;
    const wb_error obstacle =
        wb_network_obstacle(point->network, medium, point->spec.payload_bytes);
    if (medium != WB_MEDIUM_NONE && point->received == 0 &&
        strstr(point->reason, obstacle.text) == NULL) {
        point->reason = wb_pool_text(self->pool, "%s; %s", point->reason, obstacle.text);
    }
}

/* The first value of a setting stands. One in which the far end differs gets a key of its own. */
static void add_settings(wb_measurement *self, const wb_fields *given, wb_role role)
{
    wb_fields *found = &self->point.found;
    for (size_t at = 0; at < given->count; at++) {
        wb_field setting = given->items[at];
        const wb_field *own = wb_fields_find(found, setting.key);
        const bool differs = own != NULL ? strcmp(own->text, setting.text) != 0
                                         : self->point.spec.peer_transport[0] != '\0';
        if (role == WB_RESPONDER && differs) {
            setting.key = wb_pool_text(self->pool, "peer_%s", setting.key);
        }
        if (setting.kind != WB_FIELD_GROUP && wb_fields_find(found, setting.key) == NULL) {
            wb_fields_set(self->pool, found, setting);
        }
    }
}

void wb_measurement_add_description(wb_measurement *self, wb_role role,
                                    const wb_node_report *report)
{
    wb_point *point = &self->point;
    add_settings(self, &report->settings, role);
    for (size_t at = 0; at < report->counters.count; at++) {
        const wb_field *counter = &report->counters.items[at];
        wb_fields_add_number(self->pool, &point->counters, counter->key, counter->number);
    }
    const double timings = wb_fields_number(&point->counters, "interpreter_timings");
    if (timings > 0) {
        point->interpreter_ns =
            wb_fields_number(&point->counters, "interpreter_total_ns") / timings;
    }
    wb_warnings_add_all(&point->warnings, &report->warnings);
}

static void add_end(wb_measurement *self, wb_role role, const wb_node_report *report)
{
    wb_point *point = &self->point;
    wb_measurement_add_description(self, role, report);
    self->cpu[role].ns += (double)report->cpu_ns;
    self->cpu[role].span_ns += (double)report->cpu_span_ns;
    wb_cpu_wait_add(&self->cpu_wait[role], report->cpu_wait);
    point->peak_rss_bytes = WB_MAX(point->peak_rss_bytes, report->peak_rss_bytes);
}

void wb_measurement_add_service(wb_measurement *self, const wb_node_report *report)
{
    wb_point *point = &self->point;
    if (report->timed[0] != '\0') {
        wb_fields_set_text(self->pool, &point->found, "service", report->timed);
    }
    wb_warnings_add_all(&point->warnings, &report->warnings);
    self->service_cpu.ns += (double)report->cpu_ns;
    self->service_cpu.span_ns += (double)report->cpu_span_ns;
    point->service_peak_rss_bytes = WB_MAX(point->service_peak_rss_bytes, report->peak_rss_bytes);
    /* A daemon's CPU time spans the warm-up too, so a pair's round gets only its share. */
    if (self->topic == NULL && point->round_count > 0 && report->cpu_span_ns > 0) {
        wb_round *round = &point->rounds[point->round_count - 1];
        round->cpu_ns +=
            (double)report->cpu_ns * (double)round->elapsed_ns / (double)report->cpu_span_ns;
        round->peak_rss_bytes += report->peak_rss_bytes;
    }
}

typedef struct samples {
    wb_figures figures;
    double min_ns;
} samples;

/* Adds the encoded samples of `end` to a mixture. Zeros when there are none. */
static samples gather(wb_measurement *self, const wb_node_report *end, const char *text,
                      wb_mixture **sum)
{
    samples found = {0};
    wb_error error;
    wb_pool *pool = wb_pool_new();
    wb_histogram *round = text[0] != '\0' ? wb_pool_alloc(pool, 1, sizeof *round) : NULL;
    if (round != NULL && wb_histogram_decode(text, strlen(text), round, &error) != WB_OK) {
        wb_error_prefix(&error, "cannot read a round's samples");
        wb_measurement_close(self, WB_POINT_FAILED, error.text);
    } else if (round != NULL && round->total > 0) {
        /* A small --count can leave one round a message more, and so a longer batch. */
        const double batch = WB_MAX(end->timed_batch, 1);
        found = (samples){{.p50_ns = (double)wb_histogram_percentile(round, 50) / batch,
                           .p99_ns = (double)wb_histogram_percentile(round, 99) / batch,
                           .p999_ns = (double)wb_histogram_percentile(round, 99.9) / batch},
                          (double)wb_histogram_min(round) / batch};
        *sum = *sum != NULL ? *sum : wb_pool_alloc(self->pool, 1, sizeof **sum);
        wb_mixture_add(*sum, round, self->point.timed_batch / batch,
                       self->point.interrupted || end->interrupted);
    }
    wb_pool_free(pool);
    return found;
}

/* Buffers can take a whole round of a rate that the far end does not hold, so that every message
 * leaves on time. Such a queue grows steadily, to twice its median, and that tells it from a stall
 * near the end of a round. */
static double backlog_ns(const wb_node_report *initiator, double rate_hz, samples latency)
{
    const double period_ns = 1e9 / rate_hz;
    const double overrun_ns = (double)initiator->elapsed_ns - (double)initiator->sent * period_ns;
    const double queue_ns =
        WB_MIN(overrun_ns - latency.min_ns, 2 * (latency.figures.p50_ns - latency.min_ns));
    return queue_ns > JITTER_PERIODS * period_ns ? queue_ns : 0;
}

static const wb_node_report *timing_end(const wb_reports *reports)
{
    return reports->responder != NULL && reports->responder->latency[0] != '\0'
               ? reports->responder
               : reports->initiator;
}

static wb_figures add_figures(wb_measurement *self, const wb_reports *reports, wb_sums *sums)
{
    const wb_node_report *initiator = reports->initiator;
    const wb_node_report *end = timing_end(reports);
    samples latency = gather(self, end, end->latency, &sums->latency);
    if (self->bench->counts_throughput) {
        latency.figures.messages_per_sec =
            (double)initiator->sent * 1e9 / (double)initiator->elapsed_ns;
    }
    if (self->point.spec.rate_hz > 0) {
        sums->backlog_ns += backlog_ns(initiator, self->point.spec.rate_hz, latency);
    }
    return latency.figures;
}

/* Counts what a round sent. Says whether it gives figures, and else leaves why not. */
static bool count_round(const wb_measurement *self, const wb_reports *reports, wb_sums *sums,
                        wb_error *reason)
{
    sums->sent += reports->initiator->sent;
    sums->pacing_ns += (double)reports->initiator->pacing_ns;
    if (!wb_reports_delivery(reports, self->bench->pattern).clean) {
        *reason = wb_reports_explain(reports, self->bench->pattern);
        return false;
    }
    wb_error_set(reason, "the round took no time that could be measured");
    return reports->initiator->elapsed_ns > 0 || !self->bench->counts_throughput;
}

void wb_measurement_add_round(wb_measurement *self, const wb_reports *reports)
{
    wb_point *point = &self->point;
    const wb_node_report *initiator = reports->initiator;
    const wb_delivery delivery = wb_reports_delivery(reports, self->bench->pattern);
    self->window = initiator->window;
    point->sent += delivery.sent;
    point->received += delivery.received;
    add_end(self, WB_INITIATOR, initiator);
    if (reports->responder != NULL) {
        add_end(self, WB_RESPONDER, reports->responder);
    }
    wb_error reason;
    if (!count_round(self, reports, &self->own, &reason)) {
        wb_measurement_close(self, WB_POINT_INVALID, reason.text);
        return;
    }
    if (point->round_count == 0) {
        point->timed_batch = WB_MAX(initiator->timed_batch, 1);
        point->timed = wb_pool_text(self->pool, "%s", initiator->timed);
    }
    const wb_node_report *far =
        reports->responder != NULL ? reports->responder : &(wb_node_report){0};
    const wb_round round = {.sent = delivery.sent,
                            .received = delivery.received,
                            .elapsed_ns = initiator->elapsed_ns,
                            .cpu_ns = (double)(initiator->cpu_ns + far->cpu_ns),
                            .peak_rss_bytes =
                                WB_MAX(initiator->peak_rss_bytes, far->peak_rss_bytes),
                            .own = add_figures(self, reports, &self->own)};
    *WB_APPEND(self->pool, point->rounds, point->round_count) = round;
    if (round.own.p50_ns == 0 && !self->bench->counts_throughput) {
        wb_measurement_close(self, WB_POINT_INVALID, "the clock is too coarse to time it");
    }
    wb_trips_add_round(self->pool, &self->trips, reports);
    gather(self, initiator, initiator->lateness, &self->lateness);
    const wb_node_report *end = timing_end(reports);
    if (end->first_half_ns > 0 && end->second_half_ns > 0 && self->halves_count < WB_MAX_ROUNDS) {
        self->halves[self->halves_count++] = end->first_half_ns / end->second_half_ns;
    }
}

void wb_measurement_add_floor(wb_measurement *self, const wb_reports *reports)
{
    wb_point *point = &self->point;
    wb_error reason;
    if (!count_round(self, reports, &self->floor, &reason)) {
        wb_measurement_forgo_floor(self, reason.text, true);
        return;
    }
    point->floor_words = wb_pool_text(self->pool, "%s", reports->initiator->timed);
    point->rounds[point->round_count - 1].floor = add_figures(self, reports, &self->floor);
}

void wb_measurement_forgo_floor(wb_measurement *self, const char *reason, bool failed)
{
    wb_point *point = &self->point;
    self->floorless = true;
    self->floor = (wb_sums){0};
    for (size_t at = 0; at < point->round_count; at++) {
        point->rounds[at].floor = (wb_figures){0};
    }
    point->floor_words = wb_pool_text(self->pool, "none: %s", reason);
    if (failed) {
        wb_warn(&point->warnings, "floor_failed", "it has no floor: %s", reason);
    }
}
