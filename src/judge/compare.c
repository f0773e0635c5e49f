#include "judge/compare.h"

#include "judge/delivery.h"
#include "judge/differences.h"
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
    wb_host_noise host;
    double risk; /* of one point */
} judging;

static wb_run_figures figures_of(const wb_point *point)
{
    double ns[WB_MAX_ROUNDS];
    double over_floor[WB_MAX_ROUNDS];
    size_t count = 0;
    size_t floors = 0;
    for (size_t at = 0; at < WB_MIN(point->round_count, WB_MAX_ROUNDS); at++) {
        const wb_cost round = wb_round_cost(&point->rounds[at]);
        if (round.ns > 0) {
            ns[count++] = log(round.ns);
        }
        if (round.ns > 0 && round.floor_ns > 0) {
            over_floor[floors++] = log(round.ns) - log(round.floor_ns);
        }
    }
    const wb_cost cost = wb_point_cost(point);
    return (wb_run_figures){cost.ns,
                            cost.low_ns,
                            cost.high_ns,
                            cost.floor_ns,
                            wb_scatter_of(ns, count),
                            wb_scatter_of(over_floor, floors)};
}

/* 0 unless both sides are ok and have the same floor. */
static double floor_ratio(const wb_point *old_point, const wb_point *new_point)
{
    const double was = wb_point_is_ok(old_point) ? wb_point_cost(old_point).floor_ns : 0;
    const double is = wb_point_is_ok(new_point) ? wb_point_cost(new_point).floor_ns : 0;
    return was > 0 && is > 0 && isnormal(is / was) &&
                   strcmp(old_point->floor_words, new_point->floor_words) == 0
               ? is / was
               : 0;
}

/* Equal in every round, or else in the figure if there are no rounds. One measurement does not
 * scatter against itself, whatever a script has since done to its figure. */
static bool is_one_measurement(const wb_point *was, const wb_point *is)
{
    bool same = was->round_count == is->round_count &&
                (was->round_count > 0 || wb_point_cost(was).ns == wb_point_cost(is).ns);
    for (size_t at = 0; same && at < was->round_count; at++) {
        const double ns = wb_round_cost(&was->rounds[at]).ns;
        same = ns > 0 && ns == wb_round_cost(&is->rounds[at]).ns;
    }
    return same;
}

static double percent(double ratio)
{
    return (ratio - 1) * 100;
}

static const char *explain(const judging *work, wb_verdict verdict, double ratio,
                           wb_noise_bounds noise)
{
    wb_pool *pool = work->pool;
    if (verdict == WB_REGRESSED) {
        return wb_pool_text(pool, "%.1f%% worse; the threshold is %g%%", percent(ratio),
                            work->rule.threshold_percent);
    }
    if (isinf(noise.scatter_up) || isinf(noise.scatter_down)) {
        return "a single round does not show how far the figure scatters; measure 7 or more";
    }
    const char *remedy =
        noise.rounds_needed > 0
            ? wb_pool_text(pool, "about %zu rounds a side may settle it", noise.rounds_needed)
            : "`ab` may settle it, but more rounds would not";
    if (percent(ratio) > work->rule.threshold_percent) {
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
    if (work->rule.absolute) {
        return "";
    }
    if (difference[0] != '\0') {
        return wb_pool_text(work->pool, "not comparable: %.400s", difference);
    }
    if (starvation != NULL && !is_silent(new_point) && !is_one_measurement(old_point, new_point)) {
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
    const double threshold = work->rule.threshold_percent;
    const wb_delivery_evidence evidence =
        obstructed ? (wb_delivery_evidence){.total = {wb_delivery_counts_of(was),
                                                      wb_delivery_counts_of(is)}}
                   : wb_delivery_of_runs(was, is, threshold, work->rule.absolute ? 0 : work->risk);
    wb_delivery_amend(work->pool, &evidence, threshold, result);
}

static void judge(judging *work, const wb_point *old_point, const wb_point *new_point)
{
    const char *obstacle = find_obstacle(work, old_point, new_point);
    if (is_silent(old_point) || is_silent(new_point)) {
        judge_silence(work, old_point, new_point, obstacle);
        return;
    }
    const bool topic = wb_point_is_topic(old_point) && wb_point_is_topic(new_point);
    const wb_run_figures was = figures_of(old_point);
    const wb_run_figures is = figures_of(new_point);
    const bool one_measurement = is_one_measurement(old_point, new_point);
    wb_noise_bounds noise = {1, 1, 1, 1, 0};
    if (!work->rule.absolute) {
        noise = wb_noise_between(&was, &is, work->host,
                                 work->risk * (topic ? WB_LATENCY_SHARE_OF_RISK : 1),
                                 1 + work->rule.threshold_percent / 100);
    }
    if (one_measurement) {
        noise.scatter_up = noise.scatter_down = 1;
        noise.rounds_needed = 0;
    }
    const double value = is.ns / was.ns;
    const wb_ratio ratio = {value, value / (noise.host_slower * noise.scatter_up),
                            value * noise.host_faster * noise.scatter_down};
    const wb_verdict verdict =
        obstacle[0] != '\0' ? WB_INCONCLUSIVE : wb_verdict_for(ratio, work->rule.threshold_percent);

    wb_point_verdict *result =
        wb_comparison_add(work->pool, work->comparison, old_point->id, verdict);
    result->ratio = ratio;
    result->old_ns = was.ns;
    result->new_ns = is.ns;
    result->reason =
        obstacle[0] == '\0' && verdict > WB_PASS ? explain(work, verdict, value, noise) : obstacle;
    if (topic) {
        judge_deliveries(work, old_point, new_point, obstacle[0] != '\0', result);
    }
    if (is.ns != was.ns && one_measurement) {
        wb_comparison_note(work->pool, work->comparison,
                           "some figures differ although their rounds are the same, as after an "
                           "edit; they are judged as written, with no scatter");
    }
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

/* Finds what all points together say of the host, and shares the risk among them. */
static wb_status find_host_noise(judging *work, const wb_document *old_document,
                                 wb_points_by_id new_points, wb_error *error)
{
    double *moves = wb_pool_alloc(work->pool, old_document->point_count, sizeof *moves);
    double *variances = wb_pool_alloc(work->pool, old_document->point_count, sizeof *variances);
    size_t common = 0;
    size_t floors = 0;
    size_t scattered = 0;
    for (size_t at = 0; at < old_document->point_count; at++) {
        const wb_point *was = &old_document->points[at];
        const wb_point *is = wb_points_find(new_points, was->id);
        if (is != NULL) {
            common += wb_point_is_ok(was);
            moves[floors] = floor_ratio(was, is);
            floors += moves[floors] > 0;
            variances[scattered] =
                (figures_of(was).rounds.variance + figures_of(is).rounds.variance) / 2;
            scattered += isfinite(variances[scattered]) != 0;
        }
    }
    work->host.floor_ratio = floors > 0 ? wb_estimate_median(moves, floors, 0).median : 1;
    work->host.variance = wb_scatter_of(variances, scattered).mean;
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
    wb_comparison_finish(pool, made);
    *comparison = made;
    return WB_OK;
}
