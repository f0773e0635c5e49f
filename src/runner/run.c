#include "runner/run.h"

static size_t rounds_left(const wb_plan *plan)
{
    size_t left = 0;
    for (size_t at = 0; at < plan->count; at++) {
        const wb_point *point = plan->points[at];
        const size_t wanted = wb_point_spec(point)->rounds;
        if (wb_point_is_open(point) && wb_point_round_count(point) < wanted) {
            left += wanted - wb_point_round_count(point);
        }
    }
    return left;
}

wb_status wb_run_plan(wb_session *session, wb_plan *plan, const wb_progress *progress,
                      wb_error *error)
{
    size_t done = 0;
    for (size_t left = rounds_left(plan); left > 0; left = rounds_left(plan)) {
        const size_t total = done + left;
        for (size_t at = 0; at < plan->count; at++) {
            wb_point *point = plan->points[at];
            const wb_spec *spec = wb_point_spec(point);
            if (!wb_point_is_open(point) || wb_point_round_count(point) >= spec->rounds) {
                continue;
            }
            if (progress != NULL && progress->report != NULL) {
                progress->report(progress->context, done, total, wb_spec_id(spec).text);
            }
            WB_TRY(wb_session_measure(session, point, error));
            done++;
        }
    }
    return WB_OK;
}

void wb_run_describe(json_t *document, const wb_session *session, const wb_plan *plan,
                     bool interrupted)
{
    json_object_set(document, "host",
                    json_object_get(wb_session_agent(session, WB_INITIATOR), "host"));
    if (wb_session_spans_hosts(session)) {
        const json_t *far = wb_session_agent(session, WB_RESPONDER);
        json_object_set(document, "peer_host", json_object_get(far, "host"));
        json_object_set(document, "peer_build", json_object_get(far, "build"));
    }
    if (interrupted) {
        wb_json_set_bool(document, "interrupted", true);
    }
    for (size_t at = 0; at < plan->count; at++) {
        const wb_point *point = plan->points[at];
        if (!interrupted || !wb_point_is_open(point) || wb_point_round_count(point) > 0) {
            json_array_append_new(json_object_get(document, "results"), wb_point_describe(point));
        }
    }
}
