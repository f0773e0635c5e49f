#include "controller/run.h"

#include "controller/topic.h"

static size_t rounds_left(const wb_measurement *measurement)
{
    const wb_point *point = &measurement->point;
    return wb_measurement_is_open(measurement) && point->round_count < point->spec.rounds
               ? point->spec.rounds - point->round_count
               : 0;
}

wb_status wb_run_plan(wb_plan *plan, wb_progress *progress, wb_error *error)
{
    for (size_t round = 0, done = 0;; round++) {
        size_t total = done;
        bool open = false;
        for (size_t at = 0; at < plan->count; at++) {
            const wb_measurement *each = plan->items[at];
            total += each->first_topic == each ? rounds_left(each) : 0;
            open = open || rounds_left(each) > 0;
        }
        if (!open) {
            return WB_OK;
        }
        for (size_t at = 0; at < plan->count; at++) {
            wb_measurement *next = plan->items[at];
            if (rounds_left(next) > 0 && next->point.round_count <= round) {
                progress(done++, total, wb_spec_graph_id(&next->point.spec).text);
                WB_TRY(wb_session_measure(plan->session, next, error));
            }
        }
    }
}

static void describe_host(const wb_plan *plan, size_t host, wb_document *document)
{
    const wb_session *session = plan->session;
    const char *lost = wb_session_host_loss(session, host);
    size_t first = 0;
    while (!wb_session_share_kernel(session, first, host)) {
        first++;
    }
    *WB_APPEND(plan->pool, document->hosts, document->host_count) =
        (wb_host_entry){.name = wb_session_host_name(session, host),
                        .address = wb_session_host_address(session, host),
                        .kernel_of = first < host ? wb_session_host_name(session, first) : "",
                        .lost = lost != NULL ? lost : "",
                        .host = wb_session_host(session, host)->host,
                        .build = wb_session_host(session, host)->build};
}

static wb_point describe_point(const wb_plan *plan, const wb_measurement *measurement,
                               bool interrupted)
{
    wb_point point = wb_measurement_summarise(measurement, plan->pool);
    point.interrupted |= interrupted && rounds_left(measurement) > 0;
    if (measurement->timeline.interval_count > 0) {
        wb_timeline_summarise(&measurement->timeline, plan->pool, plan->count,
                              measurement->point.timed_batch, &point);
    }
    return point;
}

void wb_run_describe(const wb_plan *plan, bool interrupted, wb_document *document)
{
    document->host = wb_session_host(plan->session, WB_INITIATOR)->host;
    if (wb_session_spans_hosts(plan->session)) {
        document->peer_host = wb_session_host(plan->session, WB_RESPONDER)->host;
        document->peer_build = wb_session_host(plan->session, WB_RESPONDER)->build;
        for (size_t host = 0; host < wb_session_host_count(plan->session); host++) {
            describe_host(plan, host, document);
        }
    }
    document->interrupted = interrupted;
    for (size_t at = 0; at < plan->count; at++) {
        const wb_measurement *each = plan->items[at];
        if (!interrupted || !wb_measurement_is_open(each) || each->point.round_count > 0) {
            *WB_APPEND(plan->pool, document->points, document->point_count) =
                describe_point(plan, each, interrupted);
        }
        if (each->topic != NULL && each->first_topic == each) {
            wb_topics_describe_nodes(each, plan->pool, document);
        }
    }
}
