#include "runner/alternate.h"

#include "base/clock.h"
#include "base/random.h"
#include "result/differences.h"

#include <stdlib.h>
#include <string.h>

#define ONE_PROCESS_SHARE_NS (1250 * WB_MS)
#define TWO_ENDS_SHARE_NS (5 * WB_SECOND)
#define LEAST_BUDGET_NS (50 * WB_SECOND)

/* One point on both sides. A side that lacks it has NULL. */
typedef struct match {
    wb_id id;
    wb_point *points[WB_SIDES];   /* the plans' own, which get no rounds */
    wb_point *measured[WB_SIDES]; /* the latest valid round, for its settings */
    wb_pairs pairs;
} match;

typedef struct ab_run {
    wb_side *sides;
    const wb_alternation *how;
    wb_paired_rule rule;
    wb_random random;
    match *matches;
    size_t match_count;
    size_t *waiting; /* the matches that need another pair */
    size_t waiting_count;
} ab_run;

static void add_point(ab_run *ab, int side, wb_point *point)
{
    const wb_id id = wb_spec_id(wb_point_spec(point));
    size_t at = 0;
    while (at < ab->match_count && strcmp(ab->matches[at].id.text, id.text) != 0) {
        at++;
    }
    ab->match_count = WB_MAX(ab->match_count, at + 1);
    ab->matches[at].id = id;
    ab->matches[at].points[side] = point;
}

static bool is_open(const match *both)
{
    return both->points[WB_OLD] != NULL && wb_point_is_open(both->points[WB_OLD]) &&
           both->points[WB_NEW] != NULL && wb_point_is_open(both->points[WB_NEW]);
}

static void list_waiting(ab_run *ab)
{
    const size_t most = ab->how->max_pairs > 0 ? ab->how->max_pairs : WB_MAX_ROUNDS;
    ab->waiting_count = 0;
    for (size_t at = 0; at < ab->match_count; at++) {
        const match *both = &ab->matches[at];
        if (is_open(both) && both->pairs.count < most &&
            wb_pairs_want_more(&both->pairs, ab->rule)) {
            const size_t place = wb_random_below(&ab->random, ab->waiting_count + 1);
            ab->waiting[ab->waiting_count++] = ab->waiting[place];
            ab->waiting[place] = at;
        }
    }
}

static void record_trouble(match *both, size_t side, const wb_point *round)
{
    json_t *described = wb_point_describe(round);
    const char *reason = wb_json_text(described, "reason");
    if (wb_point_is(described, "skipped")) {
        wb_point_close(both->points[side], "skipped", "%s", reason);
    }
    wb_error_set(&both->pairs.cause[side], "%s on the %s side: %s",
                 wb_json_text(described, "status"), side == WB_OLD ? "old" : "new", reason);
    json_decref(described);
}

/* Each round has a wb_point of its own, since an invalid round closes it. `*ns` stays 0 then. */
static wb_status measure_round(ab_run *ab, match *both, size_t side, double *ns, wb_error *error)
{
    wb_point *round = wb_point_new(wb_point_spec(both->points[side]));
    if (round == NULL) {
        return wb_fail_memory(error);
    }
    wb_point_forgo_floor(round, "the other build takes its place");
    const wb_status status = wb_session_measure(ab->sides[side].session, round, error);
    if (wb_point_is_open(round) && wb_point_latest_cost(round).ns > 0) {
        *ns = wb_point_latest_cost(round).ns;
        wb_point_free(both->measured[side]);
        both->measured[side] = round;
    } else {
        wb_point_close(round, "failed", "a round gave no figure");
        record_trouble(both, side, round);
        wb_point_free(round);
    }
    return status;
}

/* A coin picks the side that goes first, so what the first round leaves behind favours neither. */
static wb_status measure_pair(ab_run *ab, match *both, wb_error *error)
{
    double ns[WB_SIDES] = {0};
    const size_t first = wb_random_below(&ab->random, WB_SIDES);
    for (size_t turn = 0; turn < WB_SIDES; turn++) {
        const size_t side = (first + turn) % WB_SIDES;
        WB_TRY(measure_round(ab, both, side, &ns[side], error));
    }
    wb_pairs_add(&both->pairs, ns[WB_OLD], ns[WB_NEW]);
    return WB_OK;
}

static void show_progress(const ab_run *ab, const match *next)
{
    const wb_progress *progress = ab->how->progress;
    if (progress != NULL && progress->report != NULL) {
        progress->report(progress->context, ab->rule.points - ab->waiting_count, ab->rule.points,
                         next->id.text);
    }
}

static int64_t default_budget(const ab_run *ab)
{
    int64_t shares_ns = 0;
    for (size_t at = 0; at < ab->waiting_count; at++) {
        const wb_spec *spec = wb_point_spec(ab->matches[ab->waiting[at]].points[WB_NEW]);
        shares_ns += wb_side_has_two_ends(spec) ? TWO_ENDS_SHARE_NS : ONE_PROCESS_SHARE_NS;
    }
    return WB_MAX(shares_ns, LEAST_BUDGET_NS);
}

static wb_status measure_pairs(ab_run *ab, wb_error *error)
{
    const int64_t deadline =
        wb_now_ns() + (ab->how->budget_ns > 0 ? ab->how->budget_ns : default_budget(ab));
    for (; ab->waiting_count > 0; list_waiting(ab)) {
        for (size_t at = 0; at < ab->waiting_count; at++) {
            if (wb_now_ns() >= deadline) {
                return WB_OK;
            }
            match *next = &ab->matches[ab->waiting[at]];
            show_progress(ab, next);
            /* A broken side gets its pairs at once, because each may wait seconds for a lost
             * message: spread over many points, the budget would end before any had a verdict. */
            do {
                WB_TRY(measure_pair(ab, next, error));
            } while (is_open(next) && wb_pairs_one_side_is_broken(&next->pairs) &&
                     wb_pairs_want_more(&next->pairs, ab->rule) &&
                     (ab->how->budget_ns == 0 || wb_now_ns() < deadline));
        }
    }
    return WB_OK;
}

/* A point that is still open counts as ok, even without a valid round. */
static json_t *describe_side(const match *both, int side)
{
    const wb_point *point = both->points[side];
    if (point != NULL && wb_point_is_open(point)) {
        return both->measured[side] != NULL
                   ? wb_point_describe(both->measured[side])
                   : json_pack("{ss ss}", "id", both->id.text, "status", "ok");
    }
    return point != NULL ? wb_point_describe(point) : NULL;
}

static json_t *judge(const ab_run *ab)
{
    const json_t *old_agent = wb_session_agent(ab->sides[WB_OLD].session, WB_INITIATOR);
    const json_t *new_agent = wb_session_agent(ab->sides[WB_NEW].session, WB_INITIATOR);
    json_t *verdicts = wb_verdicts_new("paired", ab->rule.threshold_percent);
    /* Here a difference is what the user asked to have judged, so it is only noted. */
    wb_differences_of_setup(verdicts, old_agent, new_agent);
    for (size_t at = 0; at < ab->match_count; at++) {
        const match *both = &ab->matches[at];
        json_t *was = describe_side(both, WB_OLD);
        json_t *is = describe_side(both, WB_NEW);
        if (!wb_verdicts_add_unmatched(verdicts, was, is)) {
            if (both->pairs.count > 0) {
                wb_differences_of_settings(verdicts, was, is);
            }
            wb_pairs_describe(&both->pairs, ab->rule, both->id.text, verdicts);
        }
        json_decref(was);
        json_decref(is);
    }
    json_object_set(verdicts, "old_build", json_object_get(old_agent, "build"));
    json_object_set(verdicts, "new_build", json_object_get(new_agent, "build"));
    wb_verdicts_finish(verdicts);
    return verdicts;
}

static wb_status match_and_measure(ab_run *ab, json_t **verdicts, wb_error *error)
{
    for (int side = 0; side < WB_SIDES; side++) {
        for (size_t at = 0; at < ab->sides[side].plan.count; at++) {
            add_point(ab, side, ab->sides[side].plan.points[at]);
        }
    }
    list_waiting(ab);
    ab->rule.points = ab->waiting_count;
    if (ab->waiting_count == 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "no selected point can be measured on both sides; `wirebench list` shows "
                       "each transport's limits");
    }
    WB_TRY(measure_pairs(ab, error));
    *verdicts = judge(ab);
    return WB_OK;
}

wb_status wb_alternate(wb_side sides[WB_SIDES], const wb_alternation *how, json_t **verdicts,
                       wb_error *error)
{
    const size_t room = sides[WB_OLD].plan.count + sides[WB_NEW].plan.count + 1;
    ab_run ab = {
        .sides = sides,
        .how = how,
        .rule = {.threshold_percent = how->threshold_percent, .risk_percent = how->risk_percent},
        .random = {how->seed},
        .matches = calloc(room, sizeof(match)),
        .waiting = calloc(room, sizeof(size_t))};
    const wb_status status = ab.matches != NULL && ab.waiting != NULL
                                 ? match_and_measure(&ab, verdicts, error)
                                 : wb_fail_memory(error);
    for (size_t at = 0; at < ab.match_count; at++) {
        wb_point_free(ab.matches[at].measured[WB_OLD]);
        wb_point_free(ab.matches[at].measured[WB_NEW]);
    }
    free(ab.waiting);
    free(ab.matches);
    return status;
}
