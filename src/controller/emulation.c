#include "controller/emulation.h"

#include "link/namespaces.h"

/* With fewer packets, one stall of the host could move the median. */
enum { PACKETS_TO_JUDGE = 1000 };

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

wb_status wb_emulation_start(wb_emulation *self, wb_pool *pool, const wb_spec *spec, size_t round,
                             const wb_graph *graph, wb_error *error)
{
    if (!wb_spec_has(spec, WB_SETTING_link)) {
        return WB_OK;
    }
    WB_TRY(wb_link_spec_parse(spec->link, &self->link, error));
    wb_relay_config config = {.network = {.link = self->link, .host_count = 2, .round = round},
                              .busy_cpus = spec->cpus,
                              .rt_priority = (int)spec->rt_priority};
    if (graph != NULL) {
        config.network.host_count = graph->host_count;
        list_cuts(pool, graph, &config.network);
    }
    WB_TRY(wb_relay_start(&self->relay, &config, error));
    self->record = wb_pool_alloc(pool, 1, sizeof *self->record);
    return WB_OK;
}

void wb_emulation_place(const wb_emulation *self, wb_pool *pool, size_t host, wb_job *job)
{
    if (self->record != NULL) {
        job->emulated_host = wb_pool_text(pool, "%s", wb_relay_namespace(&self->relay, host).text);
        job->initiator_address = wb_pool_text(pool, "%s", wb_emulated_address(WB_INITIATOR).text);
        job->responder_address = wb_pool_text(pool, "%s", wb_emulated_address(WB_RESPONDER).text);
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

void wb_emulation_add_to(const wb_emulation *self, wb_measurement *measurement,
                         double delivered_bytes)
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
                           point->link->packets >= PACKETS_TO_JUDGE ||
                           point->round_count + 1 >= point->spec.rounds;
    wb_error error;
    if ((double)self->record->counts.bytes < delivered_bytes / 2) {
        wb_measurement_close(measurement, WB_POINT_SKIPPED,
                             "its messages did not cross the link, but went some other way, such "
                             "as shared memory");
    } else if (can_judge && wb_relay_check(point->link, &self->link, &error) != WB_OK) {
        wb_measurement_close(measurement, WB_POINT_INVALID, error.text);
    }
}
