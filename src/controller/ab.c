#include "controller/ab.h"

#include "base/random.h"
#include "judge/differences.h"

#include <string.h>

#define ONE_PROCESS_SHARE_NS (1250 * WB_MS)
#define TWO_ENDS_SHARE_NS (5 * WB_SECOND)
#define LEAST_BUDGET_NS (50 * WB_SECOND)

/* One point on both sides. A side that lacks it has NULL. */
typedef struct match {
    const char *id;
    wb_measurement *planned[WB_SIDES]; /* the plans' own, which get no rounds */
    wb_measurement *latest[WB_SIDES];  /* the latest valid round, for its settings */
    wb_pairs pairs;
    size_t rounds;
    size_t starved_rounds; /* by a quota, or by other work */
} match;

typedef struct ab_run {
    wb_pool *pool;
    wb_plan *sides;
    const wb_ab_rule *how;
    wb_paired_rule rule;
    wb_random random;
    match *matches;
    size_t match_count;
    size_t *waiting; /* the matches that need another pair */
    size_t waiting_count;
} ab_run;

static void add_point(ab_run *ab, int side, wb_measurement *planned)
{
    size_t at = 0;
    while (at < ab->match_count && strcmp(ab->matches[at].id, planned->point.id) != 0) {
        at++;
    }
    ab->match_count = WB_MAX(ab->match_count, at + 1);
    ab->matches[at].id = planned->point.id;
    ab->matches[at].planned[side] = planned;
}

static bool is_open(const match *both)
{
    return both->planned[WB_OLD] != NULL && wb_measurement_is_open(both->planned[WB_OLD]) &&
           both->planned[WB_NEW] != NULL && wb_measurement_is_open(both->planned[WB_NEW]);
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

/* Each round is a measurement of its own, since an invalid round closes it. `*ns` stays 0 then. */
static wb_status measure_round(ab_run *ab, match *both, size_t side, double *ns,
                               wb_delivery_counts *deliveries, wb_error *error)
{
    wb_measurement *round = wb_measurement_new(&both->planned[side]->point.spec);
    wb_measurement_forgo_floor(round, "the other build takes its place", false);
    const wb_status status = wb_session_measure(ab->sides[side].session, round, error);
    const wb_point point = wb_measurement_summarise(round, round->pool);
    both->rounds++;
    both->starved_rounds += wb_point_was_starved(&point);
    if (wb_point_is_ok(&point)) {
        *ns = wb_point_cost(&point).ns;
        *deliveries = wb_delivery_counts_of(&point);
        if (*ns == 0) {
            wb_error_set(&both->pairs.cause[side], "nothing arrived on the %s side",
                         side == WB_OLD ? "old" : "new");
        }
        wb_measurement_free(both->latest[side]);
        both->latest[side] = round;
        return status;
    }
    if (point.status == WB_POINT_SKIPPED) {
        wb_measurement_close(both->planned[side], WB_POINT_SKIPPED, point.reason);
    }
    wb_error_set(&both->pairs.cause[side], "%s on the %s side: %s",
                 wb_point_status_name(&point).text, side == WB_OLD ? "old" : "new", point.reason);
    wb_measurement_free(round);
    return status;
}

/* A coin picks the side that goes first, so what the first round leaves behind favours neither. */
static wb_status measure_pair(ab_run *ab, match *both, wb_error *error)
{
    double ns[WB_SIDES] = {0};
    wb_delivery_counts deliveries[WB_SIDES] = {0};
    const size_t first = wb_random_below(&ab->random, WB_SIDES);
    for (size_t turn = 0; turn < WB_SIDES; turn++) {
        const size_t side = (first + turn) % WB_SIDES;
        WB_TRY(measure_round(ab, both, side, &ns[side], &deliveries[side], error));
    }
    wb_pairs_add(&both->pairs, ns[WB_OLD], ns[WB_NEW]);
    wb_delivery_add_pair(&both->pairs.deliveries, deliveries, ab->rule.threshold_percent);
    return WB_OK;
}

static int64_t default_budget(const ab_run *ab)
{
    int64_t shares_ns = 0;
    for (size_t at = 0; at < ab->waiting_count; at++) {
        const wb_bench *bench = ab->matches[ab->waiting[at]].planned[WB_NEW]->bench;
        shares_ns += wb_bench_has_two_ends(bench) ? TWO_ENDS_SHARE_NS : ONE_PROCESS_SHARE_NS;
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
            ab->how->progress(ab->rule.points - ab->waiting_count, ab->rule.points, next->id);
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
static const wb_point *describe_side(const ab_run *ab, const match *both, int side)
{
    const wb_measurement *planned = both->planned[side];
    if (planned == NULL) {
        return NULL;
    }
    const bool open = wb_measurement_is_open(planned);
    wb_point *point = wb_pool_alloc(ab->pool, 1, sizeof *point);
    *point = wb_measurement_summarise(
        open && both->latest[side] != NULL ? both->latest[side] : planned, ab->pool);
    point->status = open ? WB_POINT_OK : point->status;
    return point;
}

static void judge_match(const ab_run *ab, const match *both, wb_comparison *comparison)
{
    const wb_point *was = describe_side(ab, both, WB_OLD);
    const wb_point *is = describe_side(ab, both, WB_NEW);
    if (wb_comparison_add_unmatched(ab->pool, comparison, was, is)) {
        return;
    }
    for (int side = 0; both->pairs.count > 0 && side < WB_SIDES; side++) {
        wb_warnings_add_all(&comparison->warnings, &both->latest[side]->point.warnings);
    }
    if (both->pairs.count > 0) {
        wb_differences_of_settings(ab->pool, comparison, was, is);
    }
    if (2 * both->starved_rounds > both->rounds) {
        wb_warn(&comparison->warnings, "cpu_contended",
                "%s: a quota or other work kept it from its CPUs in %zu of %zu rounds", both->id,
                both->starved_rounds, both->rounds);
    }
    wb_pairs_describe(ab->pool, comparison, &both->pairs, ab->rule, both->id);
}

static wb_comparison *judge(const ab_run *ab)
{
    wb_document setups[WB_SIDES];
    for (int side = 0; side < WB_SIDES; side++) {
        const wb_control *placed = wb_session_host(ab->sides[side].session, WB_INITIATOR);
        setups[side] = (wb_document){.host = placed->host, .build = placed->build};
    }
    wb_comparison *comparison = wb_comparison_new(ab->pool, "paired", ab->rule.threshold_percent);
    /* Here a difference is what the user asked to have judged, so it is only noted. */
    wb_differences_of_setup(ab->pool, comparison, &setups[WB_OLD], &setups[WB_NEW]);
    for (size_t at = 0; at < ab->match_count; at++) {
        judge_match(ab, &ab->matches[at], comparison);
    }
    comparison->old_build = setups[WB_OLD].build;
    comparison->new_build = setups[WB_NEW].build;
    wb_comparison_finish(ab->pool, comparison);
    return comparison;
}

wb_status wb_ab_run(wb_pool *pool, wb_plan sides[WB_SIDES], const wb_ab_rule *how,
                    wb_comparison **comparison, wb_error *error)
{
    const size_t room = sides[WB_OLD].count + sides[WB_NEW].count;
    ab_run ab = {
        .pool = pool,
        .sides = sides,
        .how = how,
        .rule = {.threshold_percent = how->threshold_percent, .risk_percent = how->risk_percent},
        .random = {how->seed},
        .matches = wb_pool_alloc(pool, room, sizeof(match)),
        .waiting = wb_pool_alloc(pool, room, sizeof(size_t))};
    for (int side = 0; side < WB_SIDES; side++) {
        for (size_t at = 0; at < sides[side].count; at++) {
            add_point(&ab, side, sides[side].items[at]);
        }
    }
    list_waiting(&ab);
    ab.rule.points = ab.waiting_count;
    if (ab.waiting_count == 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "no selected point can be measured on both sides; `wirebench list` shows "
                       "each transport's limits");
    }
    const wb_status status = measure_pairs(&ab, error);
    if (status == WB_OK) {
        *comparison = judge(&ab);
    }
    for (size_t at = 0; at < ab.match_count; at++) {
        wb_measurement_free(ab.matches[at].latest[WB_OLD]);
        wb_measurement_free(ab.matches[at].latest[WB_NEW]);
    }
    return status;
}
