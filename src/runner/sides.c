#include "runner/sides.h"

#include "base/clock.h"

#include <string.h>

/* Short, so that both rounds of a pair see the host in the same state. */
#define ONE_PROCESS_ROUND_NS (2 * WB_MS)

bool wb_side_has_two_ends(const wb_spec *spec)
{
    return spec->bench == WB_BENCH_RTT || spec->bench == WB_BENCH_STREAM;
}

/* Two ends keep the round length of `run`. */
static wb_status add_round(wb_side *side, wb_spec spec, const wb_selection *selection,
                           wb_error *error)
{
    spec.rounds = 1;
    spec.count = selection->count;
    spec.duration_ns = selection->duration_ns;
    if (spec.count == 0 && spec.duration_ns == 0 && !wb_side_has_two_ends(&spec)) {
        spec.duration_ns = ONE_PROCESS_ROUND_NS;
    }
    return wb_plan_add(&side->plan, side->session, spec, selection->quick, error);
}

bool wb_side_names_a_bench(const wb_selection *selection)
{
    return memchr(selection->benches, true, sizeof selection->benches) != NULL;
}

static bool selects_nothing(const wb_selection *selection)
{
    return !wb_side_names_a_bench(selection) && selection->transport_count == 0 &&
           selection->reader_count == 0 && selection->rate_hz == 0 &&
           selection->peer_transport[0] == '\0' && !selection->wait_given && selection->window == 0;
}

wb_status wb_side_select(wb_side *side, const wb_selection *selection, wb_error *error)
{
    wb_selection narrowed = *selection;
    narrowed.benches[WB_BENCH_SEND] |= selects_nothing(selection);
    wb_plan whole = {0};
    wb_status status = wb_plan_select(&whole, side->session, &narrowed, error);
    for (size_t at = 0; status == WB_OK && at < whole.count; at++) {
        status = add_round(side, *wb_point_spec(whole.points[at]), selection, error);
    }
    wb_plan_free(&whole);
    return status;
}

static json_t *inconclusive_ids(const json_t *verdicts)
{
    json_t *ids = json_object();
    size_t at;
    const json_t *judged;
    json_array_foreach (json_object_get(verdicts, "results"), at, judged) {
        if (wb_verdict_of(judged) == WB_INCONCLUSIVE) {
            wb_json_set_bool(ids, wb_json_text(judged, "id"), true);
        }
    }
    return ids;
}

static wb_status add_stored(wb_side *side, const json_t *point, const wb_selection *selection,
                            wb_error *error)
{
    wb_spec spec;
    if (wb_spec_read(point, &spec, error) != WB_OK) {
        wb_error_prefix(error, "cannot repeat %s", wb_json_text(point, "id"));
        return WB_BAD_INPUT;
    }
    return add_round(side, spec, selection, error);
}

wb_status wb_side_settle(wb_side *side, const json_t *result, const wb_selection *selection,
                         wb_error *error)
{
    json_t *ids = inconclusive_ids(json_object_get(result, "comparison"));
    const json_t *points = json_object_get(result, "results");
    wb_status status = WB_OK;
    for (size_t at = 0; status == WB_OK && at < json_array_size(points); at++) {
        const json_t *point = json_array_get(points, at);
        if (wb_json_bool(ids, wb_json_text(point, "id"))) {
            status = add_stored(side, point, selection, error);
        }
    }
    json_decref(ids);
    if (status == WB_OK && side->plan.count == 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "--settle needs a result of `run --baseline NAME --out FILE` that has an "
                       "inconclusive point");
    }
    return status;
}

void wb_side_close(wb_side *side)
{
    wb_plan_free(&side->plan);
    wb_session_close(side->session);
}
