#include "controller/sides.h"

/* Short, so that both rounds of a pair see the host in the same state. */
#define ONE_PROCESS_ROUND_NS (2 * WB_MS)

/* Two ends, and graphs, keep the round length of `run`. */
static wb_status add_round(wb_plan *side, wb_spec spec, const wb_selection *selection,
                           wb_error *error)
{
    const wb_spec given = wb_selection_first(selection);
    const int64_t planned_ns = spec.duration_ns / WB_MAX(spec.rounds, 1);
    spec.rounds = 1;
    spec.quick = given.quick;
    spec.count = given.count;
    spec.duration_ns = given.duration_ns;
    const wb_bench *bench = wb_bench_named(spec.bench);
    if (spec.count == 0 && spec.duration_ns == 0 && !wb_bench_has_two_ends(bench)) {
        spec.duration_ns = bench->has_graph ? planned_ns : ONE_PROCESS_ROUND_NS;
    }
    return wb_plan_add(side, spec, error);
}

static bool selects_nothing(const wb_selection *selection)
{
    const wb_bench *send = wb_bench_named("send");
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_selection_has(selection, id) &&
            (wb_settings[id].kind == WB_KIND_NAME || !wb_bench_takes(send, id))) {
            return false;
        }
    }
    return true;
}

wb_status wb_side_select(wb_plan *side, const wb_selection *selection, wb_error *error)
{
    wb_selection narrowed = *selection;
    if (selects_nothing(selection)) {
        wb_selection_set(&narrowed, WB_SETTING_bench, (wb_value){.text = "send"});
    }
    wb_plan whole = {.pool = side->pool, .session = side->session};
    wb_status status = wb_plan_select(&whole, &narrowed, error);
    for (size_t at = 0; status == WB_OK && at < whole.count; at++) {
        status = add_round(side, whole.items[at]->point.spec, selection, error);
    }
    wb_warnings_add_all(&side->warnings, &whole.warnings);
    wb_plan_free(&whole);
    return status;
}

wb_status wb_side_settle(wb_plan *side, const wb_document *result, const wb_selection *selection,
                         wb_error *error)
{
    const wb_points_by_id points = wb_points_sort(side->pool, result);
    const wb_comparison *comparison = result->comparison;
    for (size_t at = 0; comparison != NULL && at < comparison->result_count; at++) {
        const wb_point *point = wb_points_find(points, comparison->results[at].id);
        if (comparison->results[at].verdict == WB_INCONCLUSIVE && point != NULL) {
            wb_point stored = *point;
            stored.spec.scenario = selection->scenario;
            WB_TRY(wb_plan_check_stored(&stored, error));
            WB_TRY(add_round(side, stored.spec, selection, error));
        }
    }
    return side->count > 0 ? WB_OK
                           : wb_fail(error, WB_BAD_INPUT,
                                     "--settle needs a result of `run --baseline NAME --out FILE` "
                                     "that has an inconclusive point");
}
