#include "result/compare.h"

#include "codec/warnings.h"
#include "result/differences.h"
#include "stats/robust.h"
#include "stats/run_noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WARNINGS_PER_SIDE = 100 };

typedef struct comparison {
    wb_compare_rule rule;
    json_t *verdicts;
    wb_obstacle setup;
    wb_host_noise host;
    double risk; /* of one point */
} comparison;

static wb_run_figures figures_of(const json_t *point)
{
    const json_t *rounds = json_object_get(point, "rounds");
    double ns[WB_MAX_ROUNDS];
    double over_floor[WB_MAX_ROUNDS];
    size_t count = 0;
    size_t floors = 0;
    for (size_t at = 0; at < WB_MIN(json_array_size(rounds), WB_MAX_ROUNDS); at++) {
        const wb_cost round = wb_cost_of(json_array_get(rounds, at));
        if (round.ns > 0) {
            ns[count++] = log(round.ns);
        }
        if (round.ns > 0 && round.floor_ns > 0) {
            over_floor[floors++] = log(round.ns) - log(round.floor_ns);
        }
    }
    const wb_cost cost = wb_cost_of(point);
    return (wb_run_figures){cost.ns,
                            cost.low_ns,
                            cost.high_ns,
                            cost.floor_ns,
                            wb_scatter_of(ns, count),
                            wb_scatter_of(over_floor, floors)};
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

static double percent(double ratio)
{
    return (ratio - 1) * 100;
}

static void explain(json_t *result, const comparison *work, double ratio, wb_noise_bounds noise)
{
    if (wb_verdict_of(result) == WB_REGRESSED) {
        wb_verdict_set_reason(result, "%.1f%% worse; the threshold is %g%%", percent(ratio),
                              work->rule.threshold_percent);
        return;
    }
    char remedy[64] = "`ab` may settle it, but more rounds would not";
    if (noise.rounds_needed > 0) {
        snprintf(remedy, sizeof remedy, "about %zu rounds a side may settle it",
                 noise.rounds_needed);
    }
    if (isinf(noise.scatter_up) || isinf(noise.scatter_down)) {
        wb_verdict_set_reason(
            result, "a single round does not show how far the figure scatters; measure 7 or more");
    } else if (percent(ratio) > work->rule.threshold_percent) {
        wb_verdict_set_reason(result,
                              "noise could explain it: floors %.0f%% slower, scatter %.0f%%; %s",
                              percent(noise.host_slower), percent(noise.scatter_up), remedy);
    } else {
        wb_verdict_set_reason(
            result, "noise could hide a regression: floors %.0f%% faster, scatter %.0f%%; %s",
            percent(noise.host_faster), percent(noise.scatter_down), remedy);
    }
}

/* The text of the point's warning that it lacked CPU time, or NULL. */
static const char *starvation_of(const json_t *point)
{
    size_t at;
    const json_t *warning;
    json_array_foreach (json_object_get(point, "warnings"), at, warning) {
        const char *kind = wb_json_text(warning, "kind");
        if (strcmp(kind, "cpu_throttled") == 0 || strcmp(kind, "cpu_contended") == 0) {
            return wb_json_text(warning, "text");
        }
    }
    return NULL;
}

/* Why the two figures get no verdict, or "". */
static wb_obstacle find_obstacle(comparison *work, const json_t *old_point, const json_t *new_point)
{
    const wb_obstacle settings = wb_differences_of_settings(work->verdicts, old_point, new_point);
    const char *difference = work->setup.text[0] != '\0' ? work->setup.text : settings.text;
    const bool old_starved = starvation_of(old_point) != NULL;
    const char *starvation = starvation_of(old_starved ? old_point : new_point);
    wb_obstacle found = {""};
    if (work->rule.absolute) {
        return found;
    }
    if (difference[0] != '\0') {
        snprintf(found.text, sizeof found.text, "not comparable: %.400s", difference);
    } else if (starvation != NULL && !is_one_measurement(old_point, new_point)) {
        snprintf(found.text, sizeof found.text,
                 "the %s run lacked CPU time, so measure it again on free CPUs: %.400s",
                 old_starved ? "old" : "new", starvation);
    }
    return found;
}

static void judge(comparison *work, const json_t *old_point, const json_t *new_point)
{
    const wb_obstacle obstacle = find_obstacle(work, old_point, new_point);
    const wb_run_figures was = figures_of(old_point);
    const wb_run_figures is = figures_of(new_point);
    const bool one_measurement = is_one_measurement(old_point, new_point);
    wb_noise_bounds noise = {1, 1, 1, 1, 0};
    if (!work->rule.absolute) {
        noise = wb_noise_between(&was, &is, work->host, work->risk,
                                 1 + work->rule.threshold_percent / 100);
    }
    if (one_measurement) {
        noise.scatter_up = noise.scatter_down = 1;
        noise.rounds_needed = 0;
    }
    const double value = is.ns / was.ns;
    const wb_ratio ratio = {value, value / (noise.host_slower * noise.scatter_up),
                            value * noise.host_faster * noise.scatter_down};
    const wb_verdict verdict = obstacle.text[0] != '\0'
                                   ? WB_INCONCLUSIVE
                                   : wb_verdict_for(ratio, work->rule.threshold_percent);

    json_t *result = wb_verdicts_add(work->verdicts, wb_json_text(old_point, "id"), verdict);
    wb_verdict_set_figures(result, ratio, was.ns, is.ns);
    if (is.ns != was.ns && one_measurement) {
        wb_verdicts_note(work->verdicts,
                         "some figures differ although their rounds are the same, as after an "
                         "edit; they are judged as written, with no scatter");
    }
    if (obstacle.text[0] != '\0') {
        wb_verdict_set_reason(result, "%s", obstacle.text);
    } else if (verdict > WB_PASS) {
        explain(result, work, value, noise);
    }
}

/* A run stops measuring a point at its first loss, so it cannot tell an accident from a fault.
 * scripts/gate looks for the words "may be an accident". */
static bool add_possible_accident(comparison *work, const json_t *old_point,
                                  const json_t *new_point)
{
    if (work->rule.absolute || !wb_point_is(old_point, "ok") ||
        !wb_point_is(new_point, "invalid") || wb_json_count(new_point, "lost") == 0 ||
        wb_json_count(new_point, "received") == 0) {
        return false;
    }
    wb_verdict_set_reason(
        wb_verdicts_add(work->verdicts, wb_json_text(old_point, "id"), WB_INCONCLUSIVE),
        "invalid on the new side, in one round, which may be an accident: %s",
        wb_json_text(new_point, "reason"));
    return true;
}

static void copy_warnings(json_t *verdicts, const char *side, const json_t *document)
{
    const json_t *stored = json_object_get(document, "warnings");
    wb_warnings warnings = {0};
    for (size_t at = 0; at < WB_MIN(json_array_size(stored), MAX_WARNINGS_PER_SIDE); at++) {
        const json_t *warning = json_array_get(stored, at);
        wb_warn(&warnings, wb_json_text(warning, "kind"), "in the %s run: %s", side,
                wb_json_text(warning, "text"));
    }
    wb_warnings_encode(verdicts, &warnings);
    wb_warnings_free(&warnings);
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

/* Finds what all points together say of the host, and shares the risk among them. */
static wb_status find_host_noise(comparison *work, const json_t *old_points,
                                 const json_t *new_by_id, wb_error *error)
{
    const size_t room = json_array_size(old_points) + 1;
    double *moves = calloc(2 * room, sizeof *moves);
    if (moves == NULL) {
        return wb_fail_memory(error);
    }
    double *variances = moves + room;
    size_t common = 0;
    size_t floors = 0;
    size_t scattered = 0;
    size_t at;
    const json_t *was;
    json_array_foreach (old_points, at, was) {
        const json_t *is = json_object_get(new_by_id, wb_json_text(was, "id"));
        common += wb_point_is(was, "ok") && is != NULL;
        moves[floors] = floor_ratio(was, is);
        floors += moves[floors] > 0;
        variances[scattered] =
            (figures_of(was).rounds.variance + figures_of(is).rounds.variance) / 2;
        scattered += isfinite(variances[scattered]) != 0;
    }
    work->host.floor_ratio = floors > 0 ? wb_estimate_median(moves, floors, 0).median : 1;
    work->host.variance = wb_scatter_of(variances, scattered).mean;
    work->risk = wb_risk_per_point(work->rule.risk_percent, common);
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
        if (!add_possible_accident(work, point, counterpart) &&
            !wb_verdicts_add_unmatched(work->verdicts, point, counterpart)) {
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
    const wb_status status = find_host_noise(&work, old_points, new_by_id, error);
    if (status == WB_OK) {
        work.verdicts =
            wb_verdicts_new(rule.absolute ? "absolute" : "stored", rule.threshold_percent);
        work.setup = wb_differences_of_setup(work.verdicts, old_document, new_document);
        if (wb_json_bool(old_document, "interrupted") ||
            wb_json_bool(new_document, "interrupted")) {
            wb_verdicts_note(work.verdicts, "a run was interrupted, so it lacks rounds or points");
        }
        copy_warnings(work.verdicts, "old", old_document);
        copy_warnings(work.verdicts, "new", new_document);
        judge_all(&work, old_points, new_points, new_by_id);
        wb_verdicts_finish(work.verdicts);
        *verdicts = work.verdicts;
    }
    json_decref(new_by_id);
    return status;
}
