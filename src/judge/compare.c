#include "judge/compare.h"

#include "judge/delivery.h"
#include "judge/differences.h"
#include "judge/gate.h"
#include "stats/robust.h"
#include "stats/run_noise.h"

#include <math.h>
#include <string.h>

enum { MAX_WARNINGS_PER_SIDE = 100 };

typedef struct judging {
    wb_pool *pool;
    wb_compare_rule rule;
    wb_comparison *comparison;
    const char *setup_obstacle;
    wb_host_noise host[WB_RATIO_METRICS];
    double risk; /* of one point */
} judging;

/* Memory has no floor. CPU time moves with the host as the median does. */
static double floor_of(const wb_figures *floor, wb_cost cost, wb_metric metric)
{
    return metric == WB_METRIC_MEMORY ? 0 : metric == WB_METRIC_P99 ? floor->p99_ns : cost.floor_ns;
}

/* With no figure yet. */
static wb_run_figures rounds_of(const wb_point *point, wb_metric metric)
{
    double values[WB_MAX_ROUNDS];
    double over_floor[WB_MAX_ROUNDS];
    size_t count = 0;
    size_t floors = 0;
    for (size_t at = 0; at < WB_MIN(point->round_count, WB_MAX_ROUNDS); at++) {
        const wb_round *round = &point->rounds[at];
        const double value = wb_metric_of_round(point, round, metric);
        const double floor_ns = floor_of(&round->floor, wb_round_cost(round), metric);
        if (value > 0) {
            values[count++] = log(value);
        }
        if (value > 0 && floor_ns > 0) {
            over_floor[floors++] = log(value) - log(floor_ns);
        }
    }
    return (wb_run_figures){.rounds = wb_scatter_of(values, count),
                            .over_floor = wb_scatter_of(over_floor, floors)};
}

/* Where the rounds of an older file lack the metric, it is taken to scatter as their time does. */
static wb_run_figures figures_of(const wb_point *point, wb_metric metric)
{
    const wb_cost cost = wb_point_cost(point);
    wb_run_figures run = rounds_of(point, metric);
    run.ns = wb_metric_figures_of(point).of[metric];
    run.floor_ns = floor_of(&point->floor, cost, metric);
    if (run.ns > 0 && cost.ns > 0) {
        run.low_ns = cost.low_ns * (run.ns / cost.ns);
        run.high_ns = cost.high_ns * (run.ns / cost.ns);
    }
    if (run.ns > 0 && run.rounds.count == 0) {
        run.rounds = rounds_of(point, WB_METRIC_P50).rounds;
        run.rounds.mean = log(run.ns);
    }
    return run;
}

/* A floor that does other work, as after a new release, says nothing about the host. */
static bool floors_differ(const wb_point *was, const wb_point *is)
{
    return wb_point_cost(was).floor_ns > 0 && wb_point_cost(is).floor_ns > 0 &&
           strcmp(was->floor_words, is->floor_words) != 0;
}

/* 0 unless both sides are ok and have the same floor. */
static double floor_ratio(const wb_point *old_point, const wb_point *new_point)
{
    const double was = wb_point_is_ok(old_point) ? wb_point_cost(old_point).floor_ns : 0;
    const double is = wb_point_is_ok(new_point) ? wb_point_cost(new_point).floor_ns : 0;
    return was > 0 && is > 0 && isnormal(is / was) && !floors_differ(old_point, new_point)
               ? is / was
               : 0;
}

/* Equal in every round, or else in the figure if there are no rounds. One measurement does not
 * scatter against itself, whatever a script has since done to its figure. */
static bool is_one_measurement(const wb_point *was, const wb_point *is, wb_metric metric)
{
    bool same = was->round_count == is->round_count &&
                (was->round_count > 0 || wb_point_cost(was).ns == wb_point_cost(is).ns);
    for (size_t at = 0; same && at < was->round_count; at++) {
        const double ns = wb_round_cost(&was->rounds[at]).ns;
        same = ns > 0 && ns == wb_round_cost(&is->rounds[at]).ns &&
               wb_metric_of_round(was, &was->rounds[at], metric) ==
                   wb_metric_of_round(is, &is->rounds[at], metric);
    }
    return same;
}

static double percent(double ratio)
{
    return (ratio - 1) * 100;
}

static const char *explain_doubt(wb_pool *pool, const wb_metric_verdict *judged,
                                 wb_noise_bounds noise)
{
    if (isinf(noise.scatter_up) || isinf(noise.scatter_down)) {
        return "a single round does not show how far the figure scatters; measure 7 or more";
    }
    const char *remedy =
        noise.rounds_needed > 0
            ? wb_pool_text(pool, "about %zu rounds a side may settle it", noise.rounds_needed)
            : "`ab` may settle it, but more rounds would not";
    if (percent(judged->ratio.value) > judged->threshold_percent) {
        return wb_pool_text(pool,
                            "noise could explain it: floors %.0f%% slower, scatter %.0f%%; %s",
                            percent(noise.host_slower), percent(noise.scatter_up), remedy);
    }
    return wb_pool_text(pool,
                        "noise could hide a regression: floors %.0f%% faster, scatter %.0f%%; %s",
                        percent(noise.host_faster), percent(noise.scatter_down), remedy);
}

static bool is_silent(const wb_point *point)
{
    return wb_point_is_topic(point) && point->received == 0;
}

/* Why the two figures get no verdict, or "". */
static const char *find_obstacle(judging *work, const wb_point *old_point,
                                 const wb_point *new_point)
{
    const char *settings =
        wb_differences_of_settings(work->pool, work->comparison, old_point, new_point);
    const char *difference = work->setup_obstacle[0] != '\0' ? work->setup_obstacle : settings;
    const bool old_starved = wb_point_was_starved(old_point);
    const char *starvation = wb_point_starvation(old_starved ? old_point : new_point);
    if (old_point->interrupted || new_point->interrupted) {
        return old_point->interrupted ? "the old run was interrupted, so measure it again"
                                      : "the new run was interrupted, so measure it again";
    }
    if (work->rule.absolute) {
        return "";
    }
    if (difference[0] != '\0') {
        return wb_pool_text(work->pool, "not comparable: %.400s", difference);
    }
    if (starvation != NULL && !is_silent(new_point) &&
        !is_one_measurement(old_point, new_point, WB_METRIC_P50)) {
        return wb_pool_text(work->pool,
                            "the %s run lacked CPU time, so measure it again on free CPUs: %.400s",
                            old_starved ? "old" : "new", starvation);
    }
    return "";
}

/* A topic at which nothing arrived has no time to compare. */
static void judge_silence(judging *work, const wb_point *was, const wb_point *is,
                          const char *obstacle)
{
    const bool decided = obstacle[0] == '\0' && !is_silent(was);
    wb_point_verdict *result = wb_comparison_add(work->pool, work->comparison, was->id,
                                                 decided ? WB_REGRESSED : WB_INCONCLUSIVE);
    result->old_ns = wb_point_cost(was).ns;
    result->new_ns = wb_point_cost(is).ns;
    result->reason = obstacle[0] != '\0' ? obstacle
                     : decided           ? "nothing arrived on the new side"
                     : is_silent(is)     ? "nothing arrived on either side"
                                         : "nothing arrived on the old side";
}

/* Past an obstacle the counts are only stated. */
static void judge_deliveries(const judging *work, const wb_point *was, const wb_point *is,
                             bool obstructed, wb_point_verdict *result)
{
    const double threshold =
        wb_gate_threshold(&work->rule.gate, WB_METRIC_MISSED, work->rule.threshold_percent);
    const wb_delivery_evidence evidence =
        obstructed ? (wb_delivery_evidence){.total = {wb_delivery_counts_of(was),
                                                      wb_delivery_counts_of(is)},
                                            .too_little = true}
                   : wb_delivery_of_runs(was, is, threshold, work->rule.absolute ? 0 : work->risk);
    wb_delivery_amend(work->pool, &evidence, threshold, result);
}

/* One point on both sides. */
typedef struct match {
    const wb_point *was;
    const wb_point *is;
    wb_metric_figures sides[WB_SIDES];
    const char *obstacle;
    double risk; /* of each gated ratio */
} match;

static wb_ratio ratio_of(const judging *work, const match *both, wb_metric metric,
                         double threshold_percent, wb_noise_bounds *noise)
{
    wb_run_figures was = figures_of(both->was, metric);
    wb_run_figures is = figures_of(both->is, metric);
    if (!(was.ns > 0 && is.ns > 0)) {
        return (wb_ratio){0};
    }
    if (!work->rule.absolute && floors_differ(both->was, both->is)) {
        was.floor_ns = is.floor_ns = 0;
        wb_comparison_note(work->pool, work->comparison,
                           "some floors did different work in the two runs, so they are left out");
    }
    if (!work->rule.absolute) {
        *noise = wb_noise_between(&was, &is, work->host[metric], both->risk,
                                  1 + threshold_percent / 100);
    }
    if (is_one_measurement(both->was, both->is, metric)) {
        noise->scatter_up = noise->scatter_down = 1;
        noise->rounds_needed = 0;
        if (is.ns != was.ns) {
            wb_comparison_note(work->pool, work->comparison,
                               "some figures differ although their rounds are the same, as after "
                               "an edit; they are judged as written, with no scatter");
        }
    }
    const double value = is.ns / was.ns;
    return (wb_ratio){value, value / (noise->host_slower * noise->scatter_up),
                      value * noise->host_faster * noise->scatter_down};
}

static void judge_metric(const judging *work, const match *both, wb_metric metric,
                         wb_point_verdict *result)
{
    const double threshold =
        wb_gate_threshold(&work->rule.gate, metric, work->rule.threshold_percent);
    wb_noise_bounds noise = {1, 1, 1, 1, 0};
    const wb_ratio ratio = ratio_of(work, both, metric, threshold, &noise);
    wb_metric_verdict *judged =
        wb_metric_add(work->pool, result, both->sides, metric, ratio, threshold);
    judged->gated = wb_gate_has(&work->rule.gate, metric);
    if (both->obstacle[0] != '\0') {
        judged->verdict = WB_INCONCLUSIVE;
        judged->reason = both->obstacle;
    } else if (judged->verdict == WB_INCONCLUSIVE && judged->reason[0] == '\0') {
        judged->reason = explain_doubt(work->pool, judged, noise);
    }
}

static void judge(judging *work, const wb_point *was, const wb_point *is)
{
    match both = {.was = was,
                  .is = is,
                  .sides = {wb_metric_figures_of(was), wb_metric_figures_of(is)},
                  .obstacle = find_obstacle(work, was, is)};
    if (is_silent(was) || is_silent(is)) {
        judge_silence(work, was, is, both.obstacle);
        return;
    }
    const bool topic = wb_point_is_topic(was) && wb_point_is_topic(is);
    const bool obstructed = both.obstacle[0] != '\0';
    both.risk = work->risk * (topic ? WB_LATENCY_SHARE_OF_RISK : 1) /
                (double)wb_gate_count(&work->rule.gate, both.sides);
    wb_point_verdict *result =
        wb_comparison_add(work->pool, work->comparison, was->id, WB_INCONCLUSIVE);
    for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
        if (wb_metric_applies(both.sides, metric)) {
            judge_metric(work, &both, metric, result);
        }
    }
    result->ratio = result->metrics->of[WB_METRIC_P50]->ratio;
    result->old_ns = both.sides[WB_OLD].of[WB_METRIC_P50];
    result->new_ns = both.sides[WB_NEW].of[WB_METRIC_P50];
    result->reason = both.obstacle;
    if (!obstructed) {
        wb_gate_conclude(work->pool, &work->rule.gate, result);
    }
    if (topic) {
        judge_deliveries(work, was, is, obstructed, result);
    }
    wb_metrics_note_spinning(work->pool, work->comparison, both.sides, result);
}

/* A run stops measuring a point at its first loss, so it cannot tell an accident from a fault.
 * scripts/gate looks for the words "may be an accident". */
static bool add_possible_accident(judging *work, const wb_point *was, const wb_point *is)
{
    if (work->rule.absolute || !wb_point_is_ok(was) || is == NULL ||
        is->status != WB_POINT_INVALID || wb_point_is_topic(is) || is->lost == 0 ||
        is->received == 0) {
        return false;
    }
    wb_comparison_add(work->pool, work->comparison, was->id, WB_INCONCLUSIVE)->reason =
        wb_pool_text(work->pool,
                     "invalid on the new side, in one round, which may be an accident: %.900s",
                     is->reason);
    return true;
}

static void copy_warnings(wb_comparison *comparison, const char *side, const wb_warnings *stored)
{
    for (size_t at = 0; at < WB_MIN(stored->count, MAX_WARNINGS_PER_SIDE); at++) {
        wb_warn(&comparison->warnings, stored->items[at].kind, "in the %s run: %s", side,
                stored->items[at].text);
    }
}

static double typical_variance(wb_pool *pool, const wb_document *old_document,
                               wb_points_by_id new_points, wb_metric metric)
{
    double *variances = wb_pool_alloc(pool, old_document->point_count, sizeof *variances);
    size_t count = 0;
    for (size_t at = 0; at < old_document->point_count; at++) {
        const wb_point *was = &old_document->points[at];
        const wb_point *is = wb_points_find(new_points, was->id);
        if (is != NULL) {
            variances[count] =
                (figures_of(was, metric).rounds.variance + figures_of(is, metric).rounds.variance) /
                2;
            count += isfinite(variances[count]) != 0;
        }
    }
    return wb_scatter_of(variances, count).mean;
}

/* Finds what all points together say of the host, and shares the risk among them. */
static wb_status find_host_noise(judging *work, const wb_document *old_document,
                                 wb_points_by_id new_points, wb_error *error)
{
    double *moves = wb_pool_alloc(work->pool, old_document->point_count, sizeof *moves);
    size_t common = 0;
    size_t floors = 0;
    for (size_t at = 0; at < old_document->point_count; at++) {
        const wb_point *was = &old_document->points[at];
        const wb_point *is = wb_points_find(new_points, was->id);
        if (is != NULL) {
            common += wb_point_is_ok(was);
            moves[floors] = floor_ratio(was, is);
            floors += moves[floors] > 0;
        }
    }
    const double floors_moved = floors > 0 ? wb_estimate_median(moves, floors, 0).median : 1;
    for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
        work->host[metric] =
            (wb_host_noise){metric == WB_METRIC_MEMORY ? 1 : floors_moved,
                            typical_variance(work->pool, old_document, new_points, metric)};
    }
    work->risk = wb_risk_per_point(work->rule.risk_percent, common);
    return common > 0 ? WB_OK
                      : wb_fail(error, WB_BAD_INPUT,
                                "the two results have no measured point in common; run both with "
                                "the same --bench, --transport and --size");
}

wb_status wb_compare(wb_pool *pool, const wb_document *old_document,
                     const wb_document *new_document, wb_compare_rule rule,
                     wb_comparison **comparison, wb_error *error)
{
    const wb_points_by_id old_points = wb_points_sort(pool, old_document);
    const wb_points_by_id new_points = wb_points_sort(pool, new_document);
    wb_comparison *made =
        wb_comparison_new(pool, rule.absolute ? "absolute" : "stored", rule.threshold_percent);
    judging work = {.pool = pool, .rule = rule, .comparison = made};
    WB_TRY(find_host_noise(&work, old_document, new_points, error));
    work.setup_obstacle = wb_differences_of_setup(pool, made, old_document, new_document);
    if (old_document->interrupted || new_document->interrupted) {
        wb_comparison_note(pool, made, "a run was interrupted, so it lacks rounds or points");
    }
    copy_warnings(made, "old", &old_document->warnings);
    copy_warnings(made, "new", &new_document->warnings);
    for (size_t at = 0; at < old_document->point_count; at++) {
        const wb_point *was = &old_document->points[at];
        const wb_point *is = wb_points_find(new_points, was->id);
        if (!add_possible_accident(&work, was, is) &&
            !wb_comparison_add_unmatched(pool, made, was, is)) {
            judge(&work, was, is);
        }
    }
    for (size_t at = 0; at < new_document->point_count; at++) {
        if (wb_points_find(old_points, new_document->points[at].id) == NULL) {
            wb_comparison_add_unmatched(pool, made, NULL, &new_document->points[at]);
        }
    }
    wb_gate_finish(pool, &rule.gate, false, made);
    wb_comparison_finish(pool, made);
    *comparison = made;
    return WB_OK;
}
