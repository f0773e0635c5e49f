#include "controller/ab.h"

#include "base/random.h"
#include "controller/applicability.h"
#include "controller/libraries.h"
#include "judge/differences.h"

#include <math.h>
#include <string.h>

#define ONE_PROCESS_SHARE_NS (1250 * WB_MS)
#define TWO_ENDS_SHARE_NS (5 * WB_SECOND)
#define LEAST_BUDGET_NS (50 * WB_SECOND)
#define LONGEST_GROWN_ROUND_NS (5 * WB_SECOND) /* unless there is a --budget */
#define SHORTENED_ROUND_NS (10 * WB_MS)
#define PAIRS_BEFORE_SHORTENING 20
#define SPARE_SAMPLES 1.25
#define MOST_GROWTH 10.0 /* in one step, since a stall makes a round seem far too short */

/* One point on both sides. A side that lacks it has NULL. */
typedef struct match {
    const char *id;
    wb_measurement *planned[WB_SIDES]; /* the plans' own, which get no rounds */
    wb_measurement *latest[WB_SIDES];  /* the latest valid round, for its settings */
    wb_point latest_point[WB_SIDES];
    size_t topics; /* from this one on, that share their rounds; 0 in those that follow */
    wb_pairs pairs;
    wb_metric_figures figures[WB_SIDES]; /* of the pair in hand, as is the next */
    wb_delivery_counts deliveries[WB_SIDES];
    size_t rounds;
    size_t starved_rounds; /* by a quota, or by other work */
    double growth;         /* of its rounds; the first topic's holds for all */
    int short_lead; /* pairs of that length that were too short for p99, less those that were not */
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
    int64_t deadline;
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
    ab->matches[at].growth = 1;
}

static bool is_open(const match *both)
{
    return both->planned[WB_OLD] != NULL && wb_measurement_is_open(both->planned[WB_OLD]) &&
           both->planned[WB_NEW] != NULL && wb_measurement_is_open(both->planned[WB_NEW]);
}

static bool wants_more(const ab_run *ab, const match *both)
{
    const size_t most = ab->how->max_pairs > 0 ? ab->how->max_pairs : WB_MAX_ROUNDS;
    return is_open(both) && both->pairs.count < most && wb_pairs_want_more(&both->pairs, ab->rule);
}

static void group_topics(ab_run *ab)
{
    match *first = NULL;
    for (match *both = ab->matches; both < ab->matches + ab->match_count; both++) {
        if (is_open(both)) {
            const wb_measurement *planned = both->planned[WB_NEW];
            first = first == NULL || planned->first_topic == planned ? both : first;
            first->topics++;
            ab->rule.points++;
        }
    }
}

static void list_waiting(ab_run *ab)
{
    ab->waiting_count = 0;
    for (size_t at = 0; at < ab->match_count; at++) {
        bool waits = false;
        for (size_t topic = 0; topic < ab->matches[at].topics; topic++) {
            waits = waits || wants_more(ab, &ab->matches[at + topic]);
        }
        if (waits) {
            const size_t place = wb_random_below(&ab->random, ab->waiting_count + 1);
            ab->waiting[ab->waiting_count++] = ab->waiting[place];
            ab->waiting[place] = at;
        }
    }
}

/* Takes the measurement. */
static void record_round(match *both, size_t side, wb_measurement *round, const wb_point *summary)
{
    both->rounds++;
    both->starved_rounds += wb_point_was_starved(summary);
    both->figures[side] =
        wb_point_is_ok(summary) ? wb_metric_figures_of(summary) : (wb_metric_figures){0};
    both->deliveries[side] =
        wb_point_is_ok(summary) ? wb_delivery_counts_of(summary) : (wb_delivery_counts){0};
    const char *name = side == WB_OLD ? "old" : "new";
    if (wb_point_is_ok(summary)) {
        if (both->figures[side].of[WB_METRIC_P50] == 0) {
            wb_error_set(&both->pairs.cause[side], "nothing arrived on the %s side", name);
        }
        wb_measurement_free(both->latest[side]);
        both->latest[side] = round;
        both->latest_point[side] = *summary;
        return;
    }
    if (summary->status == WB_POINT_SKIPPED) {
        wb_measurement_close(both->planned[side], WB_POINT_SKIPPED, summary->reason);
    }
    wb_error_set(&both->pairs.cause[side], "%s on the %s side: %s",
                 wb_point_status_name(summary).text, name, summary->reason);
    wb_measurement_free(round);
}

/* Each round is a measurement of its own, since an invalid round closes it. */
static wb_status measure_round(ab_run *ab, match *first, size_t side, wb_error *error)
{
    wb_measurement *rounds[WB_MAX_TOPICS] = {0};
    for (size_t at = 0; at < first->topics; at++) {
        wb_spec spec = first[at].planned[side]->point.spec;
        spec.count = (uint64_t)ceil((double)spec.count * first->growth);
        spec.duration_ns = llround((double)spec.duration_ns * first->growth);
        rounds[at] = wb_measurement_new(&spec);
        wb_measurement_follow(rounds[at], at > 0 ? rounds[at - 1] : NULL);
        wb_measurement_forgo_floor(rounds[at], "the other build takes its place", false);
    }
    const wb_status status = wb_session_measure(ab->sides[side].session, rounds[0], error);
    /* The first goes last, since the others' summaries need it. */
    for (size_t at = first->topics; at-- > 0;) {
        const wb_point summary = wb_measurement_summarise(rounds[at], rounds[at]->pool);
        record_round(&first[at], side, rounds[at], &summary);
    }
    return status == WB_OK
               ? wb_libraries_check_apart(&ab->how->built_libraries, &first->latest_point[WB_OLD],
                                          &first->latest_point[WB_NEW], error)
               : status;
}

/* How many times as long the latest pair's rounds must be to support p99, once most pairs are too
 * short for it. It is 1 when they need not grow, or cannot within the budget. */
static double growth_for_p99(const ab_run *ab, match *both, double *round_ns)
{
    const bool too_short = both->pairs.too_short[both->pairs.count - 1];
    both->short_lead += too_short ? 1 : -1;
    if (both->short_lead <= 0) {
        both->pairs.unaffordable_round_ns = 0;
    }
    if (both->short_lead <= 0 || !too_short) {
        return 1;
    }
    const wb_point *was = &both->latest_point[WB_OLD];
    const wb_point *is = &both->latest_point[WB_NEW];
    const wb_point *fewer = was->latency.n < is->latency.n ? was : is;
    const double growth = SPARE_SAMPLES * (double)wb_percentile_samples_needed(99) /
                          (double)WB_MAX(fewer->latency.n, 1);
    const double needed_ns = growth * fewer->round_ns;
    /* Half of the usual rounds can still give a verdict. */
    const int64_t longest_ns = ab->how->budget_ns > 0
                                   ? 2 * ab->how->budget_ns / WB_ROUNDS_PER_VERDICT
                                   : LONGEST_GROWN_ROUND_NS;
    if (needed_ns > (double)longest_ns) {
        both->pairs.unaffordable_round_ns = llround(needed_ns);
        return 1;
    }
    both->pairs.unaffordable_round_ns = 0;
    *round_ns = fewer->round_ns;
    return fmin(growth, MOST_GROWTH);
}

/* The default budget grows with the rounds. */
static void grow_rounds(ab_run *ab, match *first, double growth, double round_ns)
{
    first->growth *= growth;
    for (match *both = first; both < first + first->topics; both++) {
        both->short_lead = 0;
    }
    if (ab->how->budget_ns == 0) {
        ab->deadline += llround(WB_ROUNDS_PER_VERDICT * (growth - 1) * round_ns);
    }
}

/* A library's threads and a real link need their long rounds. */
static bool may_have_short_rounds(const ab_run *ab, const match *both, size_t side)
{
    const wb_point *point = &both->latest_point[side];
    wb_ends ends;
    wb_error error;
    return both->latest[side]->bench->pattern == WB_PATTERN_RTT && point->spec.rate_hz == 0 &&
           point->network == NULL &&
           wb_ends_look_up(ab->sides[side].session, &point->spec, &ends, &error) == WB_OK &&
           !ends.initiator->own_threads && !ends.responder->own_threads;
}

/* A median differs from one process to the next, however long each runs, so a tight threshold needs
 * many pairs and not long ones. They keep enough samples to show a change in p99. */
static void shorten_rounds(const ab_run *ab, match *both)
{
    const wb_metric_gate *gate = &ab->rule.gate;
    if (ab->how->length_given || wb_gate_has(gate, WB_METRIC_P99) ||
        wb_gate_threshold(gate, WB_METRIC_P50, ab->rule.threshold_percent) >=
            WB_DEFAULT_THRESHOLD_PERCENT ||
        !may_have_short_rounds(ab, both, WB_OLD) || !may_have_short_rounds(ab, both, WB_NEW)) {
        return;
    }
    const wb_point *was = &both->latest_point[WB_OLD];
    const wb_point *is = &both->latest_point[WB_NEW];
    const double by_time = (double)SHORTENED_ROUND_NS / (double)is->spec.duration_ns;
    const double by_samples = SPARE_SAMPLES * (double)wb_percentile_samples_needed(99) /
                              (double)WB_MIN(was->latency.n, is->latency.n);
    both->growth = fmin(fmax(by_time, by_samples), 1);
}

/* A coin picks the side that goes first, so what the first round leaves behind favours neither. */
static wb_status measure_pair(ab_run *ab, match *first, wb_error *error)
{
    const size_t starter = wb_random_below(&ab->random, WB_SIDES);
    for (size_t turn = 0; turn < WB_SIDES; turn++) {
        WB_TRY(measure_round(ab, first, (starter + turn) % WB_SIDES, error));
    }
    const wb_metric_gate *gate = &ab->rule.gate;
    double growth = 1;
    double round_ns = 0;
    for (match *both = first; both < first + first->topics; both++) {
        const size_t before = both->pairs.count;
        if (wants_more(ab, both)) {
            wb_pairs_add(&both->pairs, both->figures);
            wb_delivery_add_pair(
                &both->pairs.deliveries, both->deliveries,
                wb_gate_threshold(gate, WB_METRIC_MISSED, ab->rule.threshold_percent));
        }
        if (both->pairs.count > before && wb_gate_has(gate, WB_METRIC_P99)) {
            growth = fmax(growth, growth_for_p99(ab, both, &round_ns));
        }
        if (both->pairs.count > before && both->pairs.count == PAIRS_BEFORE_SHORTENING &&
            wants_more(ab, both)) {
            shorten_rounds(ab, both);
        }
    }
    if (growth > 1) {
        grow_rounds(ab, first, growth, round_ns);
    }
    return WB_OK;
}

static int64_t default_budget(const ab_run *ab)
{
    int64_t shares_ns = 0;
    for (size_t at = 0; at < ab->waiting_count; at++) {
        const wb_measurement *planned = ab->matches[ab->waiting[at]].planned[WB_NEW];
        shares_ns +=
            planned->bench->has_graph
                ? TWO_ENDS_SHARE_NS + WB_ROUNDS_PER_VERDICT * planned->point.spec.duration_ns
            : wb_bench_has_two_ends(planned->bench) ? TWO_ENDS_SHARE_NS
                                                    : ONE_PROCESS_SHARE_NS;
    }
    return WB_MAX(shares_ns, LEAST_BUDGET_NS);
}

static wb_status measure_pairs(ab_run *ab, wb_error *error)
{
    ab->deadline = wb_now_ns() + (ab->how->budget_ns > 0 ? ab->how->budget_ns : default_budget(ab));
    for (; ab->waiting_count > 0; list_waiting(ab)) {
        for (size_t at = 0; at < ab->waiting_count; at++) {
            if (wb_now_ns() >= ab->deadline) {
                return WB_OK;
            }
            match *next = &ab->matches[ab->waiting[at]];
            ab->how->progress(ab->rule.points - ab->waiting_count, ab->rule.points, next->id);
            /* A broken side gets its pairs at once, because each may wait seconds for a lost
             * message: spread over many points, the budget would end before any had a verdict. */
            do {
                WB_TRY(measure_pair(ab, next, error));
            } while (wants_more(ab, next) && wb_pairs_one_side_is_broken(&next->pairs) &&
                     (ab->how->budget_ns == 0 || wb_now_ns() < ab->deadline));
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
    *point = open && both->latest[side] != NULL ? both->latest_point[side]
                                                : wb_measurement_summarise(planned, ab->pool);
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
    if (both->growth > 1) {
        wb_comparison_note(ab->pool, comparison,
                           "%s: its rounds grew to %s, to give p99 enough samples", both->id,
                           wb_format_ns(is->round_ns).text);
    }
    if (both->growth < 1) {
        wb_comparison_note(ab->pool, comparison,
                           "%s: its rounds were shortened after %d pairs, to make time for more",
                           both->id, PAIRS_BEFORE_SHORTENING);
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
    wb_gate_finish(ab->pool, &ab->rule.gate, ab->how->is_follow_up, comparison);
    wb_comparison_finish(ab->pool, comparison);
    return comparison;
}

wb_status wb_ab_run(wb_pool *pool, wb_plan sides[WB_SIDES], const wb_ab_rule *how,
                    wb_comparison **comparison, wb_error *error)
{
    const size_t room = sides[WB_OLD].count + sides[WB_NEW].count;
    ab_run ab = {.pool = pool,
                 .sides = sides,
                 .how = how,
                 .rule = {.threshold_percent = how->threshold_percent,
                          .risk_percent = how->risk_percent,
                          .gate = how->gate},
                 .random = {how->seed},
                 .matches = wb_pool_alloc(pool, room, sizeof(match)),
                 .waiting = wb_pool_alloc(pool, room, sizeof(size_t))};
    for (int side = 0; side < WB_SIDES; side++) {
        for (size_t at = 0; at < sides[side].count; at++) {
            add_point(&ab, side, sides[side].items[at]);
        }
    }
    group_topics(&ab);
    list_waiting(&ab);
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
