/* A sweep's judging and search, against a simulated transport whose highest rate is known. */
#include "unit.h"

#include "base/numbers.h"
#include "base/random.h"
#include "judge/rate_search.h"

#include <math.h>
#include <string.h>

enum { MOST_RATES = 64, ROUNDS = 7, SEARCH_ROUNDS = 32, SEEDS = 200 };
#define ROUND_NS (1e9 / ROUNDS)
#define LIMIT_NS 200e3
#define FAST_NS 20e3
#define SLOW_NS 5e6

static const wb_limit p99 = {99, 200 * WB_US};
static const wb_rate_search free_search = {true, true, true, true, SEARCH_ROUNDS};

typedef struct world {
    double capacity_hz;
    double knee_hz;      /* from here up the transport is over the limit; 0 for its capacity */
    double sleepy_hz;    /* and below this too */
    double floor_ns;     /* 0 for no floor */
    double stall_chance; /* that a stall spoils a round, or its floor */
    double slow_share;   /* of its speed, that the host loses in a slow phase */
    bool starved;
    wb_random random;
    bool slow;
    size_t rounds;
    wb_rate items[MOST_RATES];
    wb_rates rates;
} world;

static bool happens(world *self, double chance)
{
    return wb_random_fraction(&self->random) < chance;
}

static wb_rate *rate_at(world *self, double hz)
{
    size_t at = 0;
    while (at < self->rates.count && self->items[at].hz < hz) {
        at++;
    }
    wb_rate *rate = &self->items[at];
    if (at == self->rates.count || rate->hz != hz) {
        assert_true(self->rates.count < MOST_RATES);
        memmove(rate + 1, rate, (self->rates.count++ - at) * sizeof *rate);
        *rate = (wb_rate){.hz = hz, .planned_rounds = ROUNDS, .starved = self->starved};
    }
    return rate;
}

/* A phase lasts about ten rounds. The percentile of all rounds is taken to be their mean. */
static void measure(world *self, double hz)
{
    self->slow ^= happens(self, 0.1);
    self->rounds++;
    const double speed = self->slow ? 1 - self->slow_share : 1;
    const double queue_ns = fmax(hz / (self->capacity_hz * speed) - 1, 0) * ROUND_NS;
    const bool over = hz < self->sleepy_hz || (self->knee_hz > 0 && hz >= self->knee_hz * speed);
    const wb_rate_round round = {
        .ns = (over ? SLOW_NS : FAST_NS) + queue_ns + LIMIT_NS * happens(self, self->stall_chance),
        .floor_ns = self->floor_ns + LIMIT_NS * happens(self, self->stall_chance),
        .p50_ns = FAST_NS + queue_ns / 2,
        .sent = (uint64_t)ceil(hz / ROUNDS),
        .elapsed_ns = ROUND_NS + queue_ns};
    wb_rate *rate = rate_at(self, hz);
    rate->ns += (round.ns - rate->ns) / (double)(rate->rounds + 1);
    rate->floor_ns += (round.floor_ns - rate->floor_ns) / (double)(rate->rounds + 1);
    rate->samples += round.sent;
    rate->shortfall |= queue_ns > ROUND_NS / 100;
    wb_rate_count_round(rate, self->rates.limit, round);
}

static wb_limit_answer sweep_rates(world *self, const double *hz, size_t count,
                                   wb_rate_search search)
{
    self->rates = (wb_rates){p99, self->items, 0, self->capacity_hz, self->capacity_hz};
    for (size_t at = 0; at < count * ROUNDS; at++) {
        measure(self, hz[at % count]);
    }
    double picks_hz[WB_SEARCH_PICKS];
    for (size_t picked; (picked = wb_rate_search_next(&self->rates, search, picks_hz)) > 0;) {
        for (size_t at = 0; at < picked; at++) {
            measure(self, picks_hz[at]);
        }
        search.rounds_left -= WB_MIN(search.rounds_left, picked);
        assert_true(self->rounds < 1000);
    }
    return wb_rates_answer(&self->rates);
}

/* The estimate of saturation, on which the first rates rest, is from 15% low to 5% high. */
static wb_limit_answer sweep(world *self)
{
    double hz[] = {0.001, 0.01, 0.1, 0.25, 0.5, 0.7, 0.85, 1};
    const double estimate = self->capacity_hz * (0.85 + 0.2 * wb_random_fraction(&self->random));
    for (size_t at = 0; at < WB_COUNT(hz); at++) {
        hz[at] = wb_rate_rounded(hz[at] * estimate, round);
    }
    const wb_limit_answer answer = sweep_rates(self, hz, WB_COUNT(hz), free_search);
    assert_true(self->rounds <= WB_COUNT(hz) * ROUNDS + SEARCH_ROUNDS + 2);
    return answer;
}

static wb_limit_answer sweep_one(world *self, double hz, size_t rounds_left)
{
    return sweep_rates(self, &hz, 1, (wb_rate_search){false, false, true, true, rounds_left});
}

/* A rate can pass capacity by the little that still fits under the limit. */
static bool holds(wb_limit_answer answer, double hz)
{
    return answer.verdict == WB_LIMIT_HELD && answer.low_hz <= 1.002 * hz && hz <= answer.high_hz;
}

static wb_rate steady(size_t rounds, double ns)
{
    wb_rate rate = {.hz = 10000, .samples = 10000, .ns = ns};
    while (rate.rounds < rounds) {
        wb_rate_count_round(&rate, p99, (wb_rate_round){.ns = ns});
    }
    return rate;
}

static wb_limit_answer answer_of(wb_rate rate)
{
    return wb_rates_answer(&(wb_rates){p99, &rate, 1, 15000, 15000});
}

TEST(rounds_agree_from_six_up)
{
    const size_t least[][2] = {{6, 6}, {10, 11}, {12, 14}, {15, 18}};
    for (size_t at = 0; at < WB_COUNT(least); at++) {
        assert_true(wb_rounds_agree(least[at][0], least[at][1]));
        assert_false(wb_rounds_agree(least[at][0] - 1, least[at][1] - 1));
    }
    assert_false(wb_rounds_agree(0, 0));
}

TEST(few_rounds_hold_a_limit_only_by_a_wide_margin)
{
    assert_int_equal(answer_of(steady(1, 0.4 * LIMIT_NS)).verdict, WB_LIMIT_HELD);
    assert_int_equal(answer_of(steady(3, 0.9 * LIMIT_NS)).verdict, WB_LIMIT_INCONCLUSIVE);
    assert_contains(answer_of(steady(3, 0.9 * LIMIT_NS)).reason.text, "3 of 3 rounds");
    assert_int_equal(answer_of(steady(7, 0.9 * LIMIT_NS)).verdict, WB_LIMIT_HELD);
}

TEST(few_samples_can_miss_a_limit_but_cannot_hold_it)
{
    wb_rate rate = steady(7, FAST_NS);
    rate.samples = 999;
    assert_int_equal(answer_of(rate).verdict, WB_LIMIT_INCONCLUSIVE);
    assert_int_equal(answer_of(rate).samples_needed, 1000);
    rate = steady(1, LIMIT_NS);
    rate.samples = 3;
    assert_int_equal(answer_of(rate).verdict, WB_LIMIT_MISSED);
}

TEST(a_shortfall_without_a_queue_neither_holds_nor_misses)
{
    wb_rate rate = steady(7, FAST_NS);
    rate.shortfall = true;
    assert_int_equal(answer_of(rate).verdict, WB_LIMIT_INCONCLUSIVE);
}

TEST(heavy_loss_is_an_upper_end_and_a_stray_loss_is_not)
{
    wb_rate items[] = {steady(7, FAST_NS), {.hz = 12000, .closed = true, .samples = 9000}};
    const wb_rates rates = {p99, items, 2, 15000, 15000};
    items[1].lost = 1;
    assert_true(wb_rates_answer(&rates).high_hz == 15000);
    items[1].lost = 1000;
    assert_true(wb_rates_answer(&rates).high_hz == 12000);
}

TEST(saturation_is_no_upper_end_once_a_higher_rate_has_held)
{
    const wb_rate rate = steady(7, FAST_NS);
    assert_true(wb_rates_answer(&(wb_rates){p99, &rate, 1, 9000, 9000}).high_hz == 0);
}

TEST(a_rate_gets_more_rounds_only_if_they_can_give_enough_samples)
{
    world reachable = {.capacity_hz = 1e5};
    assert_int_equal(sweep_one(&reachable, 140, 100).verdict, WB_LIMIT_HELD);
    assert_int_equal(reachable.rounds, 50);
    world hopeless = {.capacity_hz = 1e5};
    assert_int_equal(sweep_one(&hopeless, 20, 100).samples_needed, 1000);
    assert_int_equal(hopeless.rounds, ROUNDS);
}

TEST(the_interval_holds_the_highest_rate_within_a_quarter)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        world quiet = {
            .capacity_hz = 1e5, .floor_ns = FAST_NS * (double)(seed % 2), .random = {seed}};
        quiet.knee_hz = seed % 3 == 0 ? 0 : 1e4 + 9e4 * wb_random_fraction(&quiet.random);
        const wb_limit_answer answer = sweep(&quiet);
        assert_true(holds(answer, quiet.knee_hz > 0 ? quiet.knee_hz : quiet.capacity_hz));
        assert_true(answer.high_hz <= 1.25 * answer.low_hz);
        assert_false(answer.host_limited);
    }
}

TEST(stalls_and_slow_phases_leave_a_rate_that_the_intervals_share)
{
    size_t shared = 0;
    size_t narrow = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        world noisy = {.capacity_hz = 1e5,
                       .knee_hz = 7e4,
                       .floor_ns = FAST_NS,
                       .stall_chance = 0.1,
                       .slow_share = 0.25,
                       .random = {seed}};
        const wb_limit_answer answer = sweep(&noisy);
        shared += holds(answer, 6.1e4);
        narrow += answer.high_hz > 0 && answer.high_hz <= 2 * answer.low_hz;
    }
    assert_in_range(shared, SEEDS * 9 / 10, SEEDS);
    assert_in_range(narrow, SEEDS * 3 / 4, SEEDS);
}

TEST(a_low_rate_that_misses_is_not_the_upper_end)
{
    world sleepy = {.capacity_hz = 1e5, .knee_hz = 6e4, .sleepy_hz = 3e4, .floor_ns = FAST_NS};
    assert_true(holds(sweep(&sleepy), 6e4));
}

TEST(the_host_is_the_cause_where_the_floor_misses_too_or_the_cpus_are_starved)
{
    world slow = {.capacity_hz = 1e5, .knee_hz = 1, .floor_ns = FAST_NS};
    world slow_floor = slow;
    world starved = slow;
    slow_floor.floor_ns = SLOW_NS;
    starved.starved = true;
    /* Far over a floor that had no more CPU, the miss is the transport's own. */
    world far_over_floor = starved;
    assert_int_equal(sweep(&far_over_floor).verdict, WB_LIMIT_MISSED);
    starved.floor_ns = 0;
    assert_int_equal(sweep(&slow).verdict, WB_LIMIT_MISSED);
    const wb_limit_answer answers[] = {sweep(&slow_floor), sweep(&starved)};
    for (size_t at = 0; at < WB_COUNT(answers); at++) {
        assert_int_equal(answers[at].verdict, WB_LIMIT_INCONCLUSIVE);
        assert_true(answers[at].host_limited);
        assert_true(answers[at].high_hz >= 1e5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_agree_from_six_up),
        cmocka_unit_test(few_rounds_hold_a_limit_only_by_a_wide_margin),
        cmocka_unit_test(few_samples_can_miss_a_limit_but_cannot_hold_it),
        cmocka_unit_test(a_shortfall_without_a_queue_neither_holds_nor_misses),
        cmocka_unit_test(heavy_loss_is_an_upper_end_and_a_stray_loss_is_not),
        cmocka_unit_test(saturation_is_no_upper_end_once_a_higher_rate_has_held),
        cmocka_unit_test(a_rate_gets_more_rounds_only_if_they_can_give_enough_samples),
        cmocka_unit_test(the_interval_holds_the_highest_rate_within_a_quarter),
        cmocka_unit_test(stalls_and_slow_phases_leave_a_rate_that_the_intervals_share),
        cmocka_unit_test(a_low_rate_that_misses_is_not_the_upper_end),
        cmocka_unit_test(the_host_is_the_cause_where_the_floor_misses_too_or_the_cpus_are_starved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
