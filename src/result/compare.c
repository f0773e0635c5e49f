#include "result/compare.h"

#include "result/differences.h"
#include "stats/robust.h"

#include <math.h>
#include <stdlib.h>

#define SCATTER_CONFIDENCE 0.95

typedef struct comparison {
    wb_compare_rule rule;
    json_t *verdicts;
    wb_obstacle setup;
    double host_ratio; /* the median over points of new floor over old floor */
} comparison;

/* How far below and above its figure a point's true median may lie, as logarithms. */
typedef struct scatter {
    double below;
    double above;
} scatter;

static scatter scatter_around(double low, double middle, double high)
{
    return (scatter){low > 0 ? fmax(0, log(middle / low)) : 0,
                     high > 0 ? fmax(0, log(high / middle)) : 0};
}

static double figure_of(const json_t *point, bool over_floor)
{
    const wb_cost cost = wb_cost_of(point);
    if (!over_floor) {
        return cost.ns;
    }
    return cost.floor_ns > 0 ? cost.ns / cost.floor_ns : 0;
}

/* Infinite when the rounds cannot tell. */
static scatter scatter_of(const json_t *point, bool over_floor)
{
    const json_t *rounds = json_object_get(point, "rounds");
    const double figure = figure_of(point, over_floor);
    double values[WB_MAX_ROUNDS];
    size_t count = 0;
    for (size_t at = 0; at < WB_MIN(json_array_size(rounds), WB_MAX_ROUNDS); at++) {
        values[count] = figure_of(json_array_get(rounds, at), over_floor);
        count += values[count] > 0;
    }
    if (count == 0 && !over_floor) {
        const wb_cost cost = wb_cost_of(point);
        return scatter_around(cost.low_ns, cost.ns, cost.high_ns);
    }
    if (count < 2 || figure <= 0) {
        return (scatter){INFINITY, INFINITY};
    }
    /* The figure pools all samples, and fast rounds hold more of them, so it can lie far from the
     * middle round. One that lies outside all rounds is given their relative scatter. */
    const wb_estimate estimate = wb_estimate_median(values, count, SCATTER_CONFIDENCE);
    const bool inside = figure >= values[0] && figure <= values[count - 1];
    return scatter_around(estimate.low, inside ? figure : estimate.median, estimate.high);
}

static double width_of(scatter was, scatter is)
{
    return was.below + was.above + is.below + is.above;
}

/* 0 unless both sides are ok and have a floor. */
static double floor_ratio(const json_t *old_point, const json_t *new_point)
{
    const double was = wb_point_is(old_point, "ok") ? wb_cost_of(old_point).floor_ns : 0;
    const double is = wb_point_is(new_point, "ok") ? wb_cost_of(new_point).floor_ns : 0;
    return was > 0 && is > 0 && isnormal(is / was) ? is / was : 0;
}

/* Equal in every round, or else in the figure if there are no rounds. One measurement does not
 * scatter against itself, whatever a script has since done to its figure. */
static bool is_one_measurement(const json_t *old_point, const json_t *new_point)
{
    const json_t *were = json_object_get(old_point, "rounds");
    const json_t *are = json_object_get(new_point, "rounds");
    bool same = json_array_size(were) == json_array_size(are) &&
                (json_array_size(were) > 0 || wb_cost_of(old_point).ns == wb_cost_of(new_point).ns);
    for (size_t at = 0; same && at < json_array_size(were); at++) {
        const double was = wb_cost_of(json_array_get(were, at)).ns;
        same = was > 0 && was == wb_cost_of(json_array_get(are, at)).ns;
    }
    return same;
}

/* What the noise between two runs can have done to a ratio, as factors of at least 1. */
typedef struct doubt {
    double host_slower; /* these two could explain a worse figure */
    double scatter_up;
    double host_faster; /* and these could hide one */
    double scatter_down;
} doubt;

/* A floor does not always move with its point (a ring and a memcpy feel different things), so the
 * floors only widen the range, each way by the larger of the point's own and the typical move. */
static doubt doubt_of(const comparison *work, const json_t *old_point, const json_t *new_point)
{
    const double own = floor_ratio(old_point, new_point);
    const double moves[] = {own > 0 ? own : 1, work->host_ratio};
    doubt found = {.host_slower = fmax(1, fmax(moves[0], moves[1])),
                   .host_faster = 1 / fmin(1, fmin(moves[0], moves[1])),
                   .scatter_up = 1,
                   .scatter_down = 1};
    if (!is_one_measurement(old_point, new_point)) {
        scatter was = scatter_of(old_point, false);
        scatter is = scatter_of(new_point, false);
        /* Where the rounds rise and fall with their floors, that much is the host's movement, which
         * is counted already. */
        const scatter was_over_floor = scatter_of(old_point, true);
        const scatter is_over_floor = scatter_of(new_point, true);
        if (width_of(was_over_floor, is_over_floor) < width_of(was, is) / 2) {
            was = was_over_floor;
            is = is_over_floor;
        }
        /* The two runs err independently. */
        found.scatter_up = exp(hypot(is.below, was.above));
        found.scatter_down = exp(hypot(is.above, was.below));
    }
    return found;
}

static double percent(double ratio)
{
    return (ratio - 1) * 100;
}

static void explain(json_t *result, const comparison *work, double ratio, doubt noise)
{
    const bool over = percent(ratio) > work->rule.threshold_percent;
    if (isinf(noise.scatter_up)) {
        wb_verdict_set_reason(result, "a single round does not show how far the figure scatters");
    } else if (wb_verdict_of(result) == WB_REGRESSED) {
        wb_verdict_set_reason(result, "%.1f%% worse; the threshold is %g%%", percent(ratio),
                              work->rule.threshold_percent);
    } else if (over) {
        wb_verdict_set_reason(result,
                              "noise could explain it: floors %.0f%% slower, scatter %.0f%%",
                              percent(noise.host_slower), percent(noise.scatter_up));
    } else {
        wb_verdict_set_reason(result,
                              "noise could hide a regression: floors %.0f%% faster, scatter %.0f%%",
                              percent(noise.host_faster), percent(noise.scatter_down));
    }
}

static void judge(comparison *work, const json_t *old_point, const json_t *new_point)
{
    const wb_obstacle settings = wb_differences_of_settings(work->verdicts, old_point, new_point);
    const char *obstacle = work->setup.text[0] != '\0' ? work->setup.text : settings.text;
    const bool obstructed = obstacle[0] != '\0' && !work->rule.absolute;
    const doubt noise =
        work->rule.absolute ? (doubt){1, 1, 1, 1} : doubt_of(work, old_point, new_point);
    const double old_ns = wb_cost_of(old_point).ns;
    const double new_ns = wb_cost_of(new_point).ns;
    const double value = new_ns / old_ns;
    const wb_ratio ratio = {value, value / (noise.host_slower * noise.scatter_up),
                            value * noise.host_faster * noise.scatter_down};
    const wb_verdict verdict =
        obstructed ? WB_INCONCLUSIVE : wb_verdict_for(ratio, work->rule.threshold_percent);

    json_t *result = wb_verdicts_add(work->verdicts, wb_json_text(old_point, "id"), verdict);
    wb_verdict_set_figures(result, ratio, old_ns, new_ns);
    if (new_ns != old_ns && is_one_measurement(old_point, new_point)) {
        wb_verdicts_note(work->verdicts,
                         "some figures differ although their rounds are the same, as after an "
                         "edit; they are judged as written, with no scatter");
    }
    if (obstructed) {
        wb_verdict_set_reason(result, "not comparable: %s", obstacle);
    } else if (verdict > WB_PASS) {
        explain(result, work, value, noise);
    }
}

static json_t *index_by_id(const json_t *points)
{
    json_t *by_id = json_object();
    size_t at;
    json_t *point;
    json_array_foreach (points, at, point) {
        json_object_set(by_id, wb_json_text(point, "id"), point);
    }
    return by_id;
}

static wb_status find_common_ground(const json_t *old_points, const json_t *new_by_id,
                                    double *host_ratio, wb_error *error)
{
    double *moves = calloc(json_array_size(old_points) + 1, sizeof *moves);
    if (moves == NULL) {
        return wb_fail_memory(error);
    }
    size_t common = 0;
    size_t floors = 0;
    size_t at;
    const json_t *was;
    json_array_foreach (old_points, at, was) {
        const json_t *is = json_object_get(new_by_id, wb_json_text(was, "id"));
        common += wb_point_is(was, "ok") && is != NULL;
        moves[floors] = floor_ratio(was, is);
        floors += moves[floors] > 0;
    }
    *host_ratio = floors > 0 ? wb_estimate_median(moves, floors, 0).median : 1;
    free(moves);
    return common > 0 ? WB_OK
                      : wb_fail(error, WB_BAD_INPUT,
                                "the two results have no measured point in common; run both with "
                                "the same --bench, --transport and --size");
}

static void judge_all(comparison *work, const json_t *old_points, const json_t *new_points,
                      json_t *new_by_id)
{
    size_t at;
    const json_t *point;
    json_array_foreach (old_points, at, point) {
        const char *id = wb_json_text(point, "id");
        const json_t *counterpart = json_object_get(new_by_id, id);
        if (!wb_verdicts_add_unmatched(work->verdicts, point, counterpart)) {
            judge(work, point, counterpart);
        }
        json_object_del(new_by_id, id);
    }
    json_array_foreach (new_points, at, point) {
        if (json_object_get(new_by_id, wb_json_text(point, "id")) != NULL) {
            wb_verdicts_add_unmatched(work->verdicts, NULL, point);
        }
    }
}

wb_status wb_compare(const json_t *old_document, const json_t *new_document, wb_compare_rule rule,
                     json_t **verdicts, wb_error *error)
{
    const json_t *old_points = json_object_get(old_document, "results");
    const json_t *new_points = json_object_get(new_document, "results");
    json_t *new_by_id = index_by_id(new_points);
    comparison work = {.rule = rule};
    const wb_status status = find_common_ground(old_points, new_by_id, &work.host_ratio, error);
    if (status == WB_OK) {
        work.verdicts =
            wb_verdicts_new(rule.absolute ? "absolute" : "stored", rule.threshold_percent);
        work.setup = wb_differences_of_setup(work.verdicts, old_document, new_document);
        if (wb_json_bool(old_document, "interrupted") ||
            wb_json_bool(new_document, "interrupted")) {
            wb_verdicts_note(work.verdicts, "a run was interrupted, so it lacks rounds or points");
        }
        judge_all(&work, old_points, new_points, new_by_id);
        wb_verdicts_finish(work.verdicts);
        *verdicts = work.verdicts;
    }
    json_decref(new_by_id);
    return status;
}
