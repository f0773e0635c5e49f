#include "controller/emulation.h"

#include "link/namespaces.h"

#include <math.h>

/* With fewer packets, one stall of the host could move the median. */
enum { PACKETS_TO_JUDGE = 1000 };

const wb_network *wb_emulation_network(wb_pool *pool, const char *text)
{
    wb_link_spec link;
    wb_error error;
    if (wb_link_spec_parse(text, &link, &error) != WB_OK) {
        return NULL;
    }
    const wb_link_way *out = &link.ways[WB_OUTWARD];
    const wb_link_way *back = &link.ways[WB_INWARD];
    const double round_trip_ns = out->delay_ns + back->delay_ns;
    wb_network *network = wb_pool_alloc(pool, 1, sizeof *network);
    *network = (wb_network){.round_trip_ns = WB_MAX((int64_t)round_trip_ns, 1),
                            .shortest_round_trip_ns =
                                (int64_t)(round_trip_ns - out->jitter_ns - back->jitter_ns),
                            .bits_per_sec = (uint64_t)out->bits_per_sec,
                            .return_bits_per_sec = (uint64_t)back->bits_per_sec,
                            .mtu_bytes = link.mtu,
                            .own_address = {"", ""},
                            .outer_address = {"", ""}};
    return network;
}

static void list_cuts(wb_pool *pool, const wb_graph *graph, wb_emulator_config *network)
{
    wb_cut *cuts = NULL;
    for (size_t at = 0; at < graph->event_count; at++) {
        const wb_graph_event *event = &graph->events[at];
        if (event->kind == WB_EVENT_CUT) {
            *WB_APPEND(pool, cuts, network->cut_count) =
                (wb_cut){event->target, event->at_ns, event->for_ns};
        }
    }
    network->cuts = cuts;
}

wb_status wb_emulation_start(wb_emulation *self, wb_pool *pool, const wb_job *job,
                             const wb_graph *graph, wb_error *error)
{
    const wb_spec *spec = &job->spec;
    if (!wb_spec_has(spec, WB_SETTING_link)) {
        return WB_OK;
    }
    WB_TRY(wb_link_spec_parse(spec->link, &self->link, error));
    wb_relay_config config = {.network = {.link = self->link, .host_count = 2, .round = job->round},
                              .busy_cpus = spec->cpus,
                              .rt_priority = (int)spec->rt_priority};
    if (graph != NULL) {
        config.network.host_count = graph->host_count;
        list_cuts(pool, graph, &config.network);
        for (size_t at = 0; at < graph->node_count; at++) {
            wb_texts_add(pool, &self->addresses, wb_emulated_address(graph->nodes[at].host).text);
        }
    }
    WB_TRY(wb_relay_start(&self->relay, &config, error));
    self->is_last_round = job->round + 1 >= spec->rounds;
    self->record = wb_pool_alloc(pool, 1, sizeof *self->record);
    return WB_OK;
}

static const char *address_of(wb_pool *pool, size_t host)
{
    return wb_pool_text(pool, "%s", wb_emulated_address(host).text);
}

/* The longest that a subscriber may hear nothing while a message is on its way to it: over two
 * links, and behind a message for each of the others. */
static int64_t longest_transit_ns(const wb_link_spec *link, const wb_graph *graph)
{
    double bits = 0;
    for (size_t at = 0; at < graph->topic_count; at++) {
        const wb_topic *topic = &graph->topics[at].topic;
        bits += 8 * (double)topic->payload_bytes * topic->publisher_count * topic->subscriber_count;
    }
    double ns = WB_MS; /* for the relay itself */
    for (const wb_link_way *way = link->ways; way < link->ways + WB_DIRECTIONS; way++) {
        ns += way->delay_ns + way->jitter_ns +
              (way->bits_per_sec > 0 ? 1e9 * bits / way->bits_per_sec : 0);
    }
    return llround(ns);
}

void wb_emulation_place(const wb_emulation *self, wb_pool *pool, size_t host, wb_job *job)
{
    if (self->record == NULL) {
        return;
    }
    job->emulated_host = wb_pool_text(pool, "%s", wb_relay_namespace(&self->relay, host).text);
    job->initiator_address = address_of(pool, job->in_graph != NULL ? host : WB_INITIATOR);
    job->responder_address = address_of(pool, job->in_graph != NULL ? host : WB_RESPONDER);
    if (job->in_graph != NULL) {
        const wb_graph *graph = job->in_graph->graph;
        wb_graph_job *placed = wb_pool_alloc(pool, 1, sizeof *placed);
        *placed = *job->in_graph;
        placed->link_delay_ns = longest_transit_ns(&self->link, graph);
        placed->addresses = self->addresses;
        job->in_graph = placed;
    }
}

void wb_emulation_time_cuts(wb_emulation *self, int64_t start_ns)
{
    if (self->record != NULL) {
        wb_relay_time_cuts(&self->relay, start_ns);
    }
}

wb_status wb_emulation_stop(wb_emulation *self, wb_status status, wb_error *error)
{
    wb_error cause;
    return self->record == NULL || wb_relay_stop(&self->relay, self->record, &cause) == WB_OK
               ? status
               : wb_fail(error, WB_FAILED, "%s", cause.text);
}

wb_status wb_emulation_check(const wb_emulation *self, wb_error *error)
{
    if (self->record == NULL) {
        return WB_OK;
    }
    const wb_link_counts counts = wb_relay_summarise(self->record);
    return wb_relay_check(&counts, &self->link, error);
}

static void skip_as_bypassed(wb_measurement *measurement)
{
    wb_measurement_close(measurement, WB_POINT_SKIPPED,
                         "its messages did not cross the link, but went some other way, such as "
                         "shared memory");
}

void wb_emulation_add_to(const wb_emulation *self, wb_measurement *measurement, uint64_t delivered)
{
    if (self->record == NULL) {
        return;
    }
    wb_point *point = &measurement->point;
    if (measurement->relay == NULL) {
        measurement->relay = wb_pool_alloc(measurement->pool, 1, sizeof *measurement->relay);
        point->link = wb_pool_alloc(measurement->pool, 1, sizeof *point->link);
    }
    wb_relay_record_add(measurement->relay, self->record);
    *point->link = wb_relay_summarise(measurement->relay);

    const bool can_judge = point->link->relay_drops > 0 ||
                           point->link->packets >= PACKETS_TO_JUDGE || self->is_last_round;
    wb_error error;
    if (self->record->counts.bytes < delivered * point->spec.payload_bytes / 2) {
        skip_as_bypassed(measurement);
    } else if (can_judge && wb_relay_check(point->link, &self->link, &error) != WB_OK) {
        wb_measurement_close(measurement, WB_POINT_INVALID, error.text);
    }
}

/* Discovery alone can outweigh a few small messages, so the count of bytes may not show it. Only
 * a scenario has subscribers on the publisher's host. */
static bool outran_link(const wb_link_spec *link, const wb_point *point)
{
    const wb_link_way *out = &link->ways[WB_OUTWARD];
    const double p50_ns =
        point->round_count > 0 ? point->rounds[point->round_count - 1].own.p50_ns : 0;
    return point->spec.scenario == NULL && p50_ns > 0 &&
           p50_ns < (out->delay_ns - out->jitter_ns) / 2;
}

void wb_emulation_judge(const wb_emulation *self, wb_measurement *measurement)
{
    if (self->record == NULL) {
        return;
    }
    wb_point *point = &measurement->point;
    const wb_link_counts *counts = &self->record->counts;
    if (outran_link(&self->link, point)) {
        skip_as_bypassed(measurement);
    }
    if (wb_point_went_wrong(point) && counts->lost + counts->queue_drops > 0) {
        point->reason = wb_pool_text(
            measurement->pool, "%s; of %s packets, the link lost %s and its queue dropped %s",
            point->reason, wb_format_count(counts->packets).text,
            wb_format_count(counts->lost).text, wb_format_count(counts->queue_drops).text);
    }
}
