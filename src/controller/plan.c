#include "controller/plan.h"

#include "controller/applicability.h"

wb_status wb_plan_add(wb_plan *plan, wb_spec spec, wb_error *error)
{
    wb_ends ends;
    WB_TRY(wb_ends_look_up(plan->session, &spec, &ends, error));
    wb_spec_complete(plan->session, ends, &spec);
    const wb_status verdict = wb_spec_check_applies(plan->session, ends, &spec, error);
    if (verdict == WB_BAD_INPUT) {
        return verdict;
    }
    if (plan->count == WB_MAX_POINTS) {
        return wb_fail(error, WB_BAD_INPUT, "that is over the limit of %d points", WB_MAX_POINTS);
    }
    wb_measurement *added = wb_measurement_new(&spec);
    wb_measurement_follow(added, plan->count > 0 ? plan->items[plan->count - 1] : NULL);
    *WB_APPEND(plan->pool, plan->items, plan->count) = added;
    if (verdict != WB_OK) {
        wb_measurement_close(added, verdict == WB_UNSUPPORTED ? WB_POINT_SKIPPED : WB_POINT_FAILED,
                             error->text);
    }
    return WB_OK;
}

static wb_status check_scenario(const wb_spec *spec, wb_error *error)
{
    wb_pool *pool = wb_pool_new();
    const bool same = strcmp(wb_graph_fingerprint(pool, spec->scenario), spec->graph) == 0;
    wb_pool_free(pool);
    return same ? WB_OK
                : wb_fail(error, WB_BAD_INPUT, "it is of another graph than %s",
                          spec->scenario->file);
}

static wb_status check_stored(const wb_spec *spec, wb_error *error)
{
    WB_TRY(wb_spec_check(spec, error));
    const wb_bench *bench = wb_bench_named(spec->bench);
    if (bench == NULL) {
        return wb_fail(error, WB_BAD_INPUT, "this wirebench has no bench '%s'", spec->bench);
    }
    if (bench->has_command != (spec->scenario != NULL) ||
        bench->has_command != wb_spec_is_scenario(spec)) {
        return wb_fail(error, WB_BAD_INPUT, "%s",
                       bench->has_command ? "it needs the file of its scenario"
                                          : "it is of no scenario");
    }
    WB_TRY(spec->scenario != NULL ? check_scenario(spec, error) : WB_OK);
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_settings[id].defaults != NULL && wb_bench_takes(bench, id) &&
            !wb_spec_has(spec, id)) {
            return wb_fail(error, WB_BAD_INPUT, "it has no \"%s\"", wb_settings[id].key);
        }
    }
    return WB_OK;
}

wb_status wb_plan_check_stored(const wb_point *point, wb_error *error)
{
    if (check_stored(&point->spec, error) != WB_OK) {
        wb_error_prefix(error, "cannot repeat %s", point->id);
        return WB_BAD_INPUT;
    }
    return WB_OK;
}

void wb_plan_free(wb_plan *plan)
{
    for (size_t at = 0; at < plan->count; at++) {
        wb_measurement_free(plan->items[at]);
    }
    wb_warnings_free(&plan->warnings);
    plan->count = 0;
}
