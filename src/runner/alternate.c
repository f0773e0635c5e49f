#include "runner/alternate.h"

#include "base/clock.h"
#include "base/random.h"
#include "result/differences.h"
#include "result/paired.h"

#include <stdlib.h>
#include <string.h>

#define ONE_PROCESS_SHARE_NS (1250 * WB_MS)
#define TWO_ENDS_SHARE_NS (5 * WB_SECOND)
#define LEAST_BUDGET_NS (50 * WB_SECOND)

/* One point on both sides. A side that lacks it has NULL. */
typedef struct match {
    wb_id id;
    wb_point *points[WB_SIDES];
    wb_pairs pairs;
} match;

typedef struct contest {
    wb_side *sides;
    const wb_alternation *how;
    wb_paired_rule rule;
    wb_random random;
    match *matches;
    size_t match_count;
    size_t *waiting; /* the matches that need another pair */
    size_t waiting_count;
} contest;

static void enter(contest *game, int side, wb_point *point)
{
    const wb_id id = wb_spec_id(wb_point_spec(point));
    size_t at = 0;
    while (at < game->match_count && strcmp(game->matches[at].id.text, id.text) != 0) {
        at++;
    }
    game->match_count = WB_MAX(game->match_count, at + 1);
    game->matches[at].id = id;
    game->matches[at].points[side] = point;
    wb_point_forgo_floor(point, "the other build is the yardstick");
}

static bool is_open(const match *both)
{
    return both->points[WB_OLD] != NULL && wb_point_is_open(both->points[WB_OLD]) &&
           both->points[WB_NEW] != NULL && wb_point_is_open(both->points[WB_NEW]);
}

static void list_waiting(contest *game)
{
    const size_t most =
        game->how->max_pairs > 0 ? WB_MIN(game->how->max_pairs, WB_MAX_ROUNDS) : WB_MAX_ROUNDS;
    game->waiting_count = 0;
    for (size_t at = 0; at < game->match_count; at++) {
        const match *both = &game->matches[at];
        if (is_open(both) && both->pairs.count < most &&
            wb_pairs_verdict(&both->pairs, game->rule) == WB_INCONCLUSIVE) {
            const size_t place = wb_random_below(&game->random, game->waiting_count + 1);
            game->waiting[game->waiting_count++] = game->waiting[place];
            game->waiting[place] = at;
        }
    }
}

/* A coin picks the side that goes first, so what the first round leaves behind favours neither. */
static wb_status measure_pair(contest *game, match *both, wb_error *error)
{
    const size_t first = wb_random_below(&game->random, WB_SIDES);
    for (size_t turn = 0; turn < WB_SIDES; turn++) {
        const size_t side = (first + turn) % WB_SIDES;
        WB_TRY(wb_session_measure(game->sides[side].session, both->points[side], error));
    }
    if (!is_open(both)) {
        return WB_OK;
    }
    const double old_ns = wb_point_latest_cost(both->points[WB_OLD]).ns;
    const double new_ns = wb_point_latest_cost(both->points[WB_NEW]).ns;
    if (old_ns > 0 && new_ns > 0) {
        wb_pairs_add(&both->pairs, old_ns, new_ns);
    } else {
        wb_point_close(both->points[old_ns > 0 ? WB_NEW : WB_OLD], "failed",
                       "a round gave no figure");
    }
    return WB_OK;
}

static void show_progress(const contest *game, const match *next)
{
    const wb_progress *progress = game->how->progress;
    if (progress != NULL && progress->report != NULL) {
        progress->report(progress->context, game->rule.points - game->waiting_count,
                         game->rule.points, next->id.text);
    }
}

static int64_t default_budget(const contest *game)
{
    int64_t shares_ns = 0;
    for (size_t at = 0; at < game->waiting_count; at++) {
        const wb_spec *spec = wb_point_spec(game->matches[game->waiting[at]].points[WB_NEW]);
        shares_ns += wb_side_has_two_ends(spec) ? TWO_ENDS_SHARE_NS : ONE_PROCESS_SHARE_NS;
    }
    return WB_MAX(shares_ns, LEAST_BUDGET_NS);
}

static wb_status play(contest *game, wb_error *error)
{
    const int64_t deadline =
        wb_now_ns() + (game->how->budget_ns > 0 ? game->how->budget_ns : default_budget(game));
    for (; game->waiting_count > 0; list_waiting(game)) {
        for (size_t at = 0; at < game->waiting_count; at++) {
            if (wb_now_ns() >= deadline) {
                return WB_OK;
            }
            match *next = &game->matches[game->waiting[at]];
            show_progress(game, next);
            WB_TRY(measure_pair(game, next, error));
        }
    }
    return WB_OK;
}

/* A point that is still open counts as ok, even if its turn never came. */
static json_t *describe_side(const match *both, int side)
{
    const wb_point *point = both->points[side];
    if (point != NULL && wb_point_is_open(point) && wb_point_round_count(point) == 0) {
        return json_pack("{ss ss}", "id", both->id.text, "status", "ok");
    }
    return point != NULL ? wb_point_describe(point) : NULL;
}

static json_t *judge(const contest *game)
{
    const json_t *old_agent = wb_session_agent(game->sides[WB_OLD].session, WB_INITIATOR);
    const json_t *new_agent = wb_session_agent(game->sides[WB_NEW].session, WB_INITIATOR);
    json_t *verdicts = wb_verdicts_new("paired", game->rule.threshold_percent);
    /* Here a difference is what the user asked to have judged, so it is only noted. */
    wb_differences_of_setup(verdicts, old_agent, new_agent);
    for (size_t at = 0; at < game->match_count; at++) {
        const match *both = &game->matches[at];
        json_t *was = describe_side(both, WB_OLD);
        json_t *is = describe_side(both, WB_NEW);
        if (!wb_verdicts_add_unmatched(verdicts, was, is)) {
            wb_differences_of_settings(verdicts, was, is);
            wb_pairs_describe(&both->pairs, game->rule, both->id.text, verdicts);
        }
        json_decref(was);
        json_decref(is);
    }
    json_object_set(verdicts, "old_build", json_object_get(old_agent, "build"));
    json_object_set(verdicts, "new_build", json_object_get(new_agent, "build"));
    wb_verdicts_finish(verdicts);
    return verdicts;
}

static wb_status hold(contest *game, json_t **verdicts, wb_error *error)
{
    for (int side = 0; side < WB_SIDES; side++) {
        for (size_t at = 0; at < game->sides[side].plan.count; at++) {
            enter(game, side, game->sides[side].plan.points[at]);
        }
    }
    list_waiting(game);
    game->rule.points = game->waiting_count;
    if (game->waiting_count == 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "no selected point can be measured on both sides; `wirebench list` shows "
                       "each transport's limits");
    }
    WB_TRY(play(game, error));
    *verdicts = judge(game);
    return WB_OK;
}

wb_status wb_alternate(wb_side sides[WB_SIDES], const wb_alternation *how, json_t **verdicts,
                       wb_error *error)
{
    const size_t room = sides[WB_OLD].plan.count + sides[WB_NEW].plan.count + 1;
    contest game = {.sides = sides,
                    .how = how,
                    .rule = {.threshold_percent = how->threshold_percent},
                    .random = {how->seed},
                    .matches = calloc(room, sizeof(match)),
                    .waiting = calloc(room, sizeof(size_t))};
    const wb_status status = game.matches != NULL && game.waiting != NULL
                                 ? hold(&game, verdicts, error)
                                 : wb_fail_memory(error);
    free(game.waiting);
    free(game.matches);
    return status;
}
