/* Verdicts from pairs of rounds, on fixed numbers and on a simulated noisy host. */
#include "unit.h"

#include "base/random.h"
#include "judge/paired.h"
#include "stats/sequential.h"

enum { POINTS = 36 };

static const wb_paired_rule rule = {.threshold_percent = 10, .points = POINTS, .risk_percent = 5};

static void add_times(wb_pairs *pairs, double old_ns, double new_ns)
{
    wb_pairs_add(pairs, (wb_metric_figures[]){{.of = {old_ns}, .expected = {true}},
                                              {.of = {new_ns}, .expected = {true}}});
}

/* How many pairs of exactly this ratio it takes to get `expected`. */
static size_t pairs_until(double ratio, wb_paired_rule by, wb_verdict expected)
{
    wb_pairs pairs = {0};
    while (wb_pairs_verdict(&pairs, by) == WB_INCONCLUSIVE) {
        add_times(&pairs, 1000, 1000 * ratio);
    }
    assert_int_equal(wb_pairs_verdict(&pairs, by), expected);
    return pairs.count;
}

/* n pairs that agree give the evidence C(2n, n) / 2^n, which must reach points / 0.05. */
TEST(more_points_need_more_pairs)
{
    assert_int_equal(
        pairs_until(1, (wb_paired_rule){.threshold_percent = 10, .points = 1, .risk_percent = 5},
                    WB_PASS),
        7);
    assert_int_equal(pairs_until(1, rule, WB_PASS), 13);
    assert_int_equal(
        pairs_until(
            1, (wb_paired_rule){.threshold_percent = 10, .points = 1, .risk_percent = 5.0 / POINTS},
            WB_PASS),
        13);
}

TEST(the_threshold_parts_the_verdicts)
{
    pairs_until(1.10, rule, WB_PASS);
    pairs_until(1.11, rule, WB_REGRESSED);
    pairs_until(0.92, rule, WB_PASS);
    pairs_until(0.90, rule, WB_IMPROVED);
    pairs_until(1.15,
                (wb_paired_rule){.threshold_percent = 20, .points = POINTS, .risk_percent = 5},
                WB_PASS);
}

TEST(pairs_on_both_sides_of_the_threshold_stay_inconclusive)
{
    wb_pairs pairs = {0};
    for (int at = 0; at < 100; at++) {
        add_times(&pairs, 1000, at % 2 == 0 ? 1000 : 1300);
    }
    wb_pool *pool = wb_pool_new();
    const wb_point_verdict *result =
        wb_pairs_describe(pool, wb_comparison_new(pool, "paired", 10), &pairs, rule, "a");
    assert_int_equal(result->verdict, WB_INCONCLUSIVE);
    assert_float_equal(result->ratio.value, 1.15, 1e-6);
    assert_float_equal(result->ratio.low, 1, 1e-6);
    assert_float_equal(result->ratio.high, 1.3, 1e-6);
    assert_contains(result->reason, "after 100 pairs");
    wb_pool_free(pool);
}

/* Between pairs the host swings by 70%; one round in ten is hit by something of its own. */
static wb_verdict judge_on_a_noisy_host(wb_random *random, double slowdown)
{
    wb_pairs pairs = {0};
    while (pairs.count < 300 && wb_pairs_verdict(&pairs, rule) == WB_INCONCLUSIVE) {
        const double phase = wb_random_below(random, 2) == 0 ? 1100 : 1900;
        double costs[2];
        for (int side = 0; side < 2; side++) {
            costs[side] = phase * (1 + 0.04 * wb_random_fraction(random)) *
                          (wb_random_below(random, 10) == 0 ? 1.7 : 1);
        }
        add_times(&pairs, costs[0], costs[1] * slowdown);
    }
    return wb_pairs_verdict(&pairs, rule);
}

TEST(a_noisy_host_neither_raises_an_alarm_nor_hides_15_percent)
{
    wb_random random = {1};
    for (int repeat = 0; repeat < 500; repeat++) {
        assert_int_equal(judge_on_a_noisy_host(&random, 1), WB_PASS);
        assert_int_equal(judge_on_a_noisy_host(&random, 1.15), WB_REGRESSED);
    }
}

TEST(looking_after_every_value_keeps_within_the_risk)
{
    enum { TRIALS = 500, VALUES = 100 };
    wb_random random = {2};
    int sequential_misses = 0;
    int fixed_misses = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double values[VALUES];
        bool sequential_missed = false;
        bool fixed_missed = false;
        for (size_t count = 1; count <= VALUES; count++) {
            values[count - 1] = wb_random_fraction(&random) - 0.5;
            const wb_estimate so_far = wb_estimate_median_so_far(values, count, 0.05);
            const wb_estimate fixed = wb_estimate_median(values, count, 0.95);
            sequential_missed |= so_far.low > 0 || so_far.high < 0;
            fixed_missed |= fixed.confidence >= 0.95 && (fixed.low > 0 || fixed.high < 0);
        }
        sequential_misses += sequential_missed;
        fixed_misses += fixed_missed;
    }
    assert_in_range(sequential_misses, 1, TRIALS / 20);
    assert_true(fixed_misses > TRIALS / 10);
}

/* Each side's rounds are invalid with the given chance, and else equal. */
static void measure_with_losses(wb_pairs *pairs, wb_random *random, wb_paired_rule by,
                                double old_chance, double new_chance)
{
    pairs->count = pairs->invalid_together = 0;
    pairs->invalid_alone[WB_OLD] = pairs->invalid_alone[WB_NEW] = 0;
    while (wb_pairs_want_more(pairs, by)) {
        const double old_ns = wb_random_fraction(random) < old_chance ? 0 : 1000;
        add_times(pairs, old_ns, wb_random_fraction(random) < new_chance ? 0 : 1000);
    }
}

static int count_verdicts(double old_chance, double new_chance, wb_verdict wanted)
{
    const wb_paired_rule alone = {.threshold_percent = 10, .points = 1, .risk_percent = 5};
    wb_random random = {3};
    wb_pairs pairs = {0};
    int count = 0;
    for (int trial = 0; trial < 1000; trial++) {
        measure_with_losses(&pairs, &random, alone, old_chance, new_chance);
        count += wb_pairs_verdict(&pairs, alone) == wanted;
    }
    return count;
}

TEST(accidents_that_hit_both_sides_alike_are_rarely_blamed_on_the_new_one)
{
    assert_in_range(count_verdicts(0.05, 0.05, WB_PASS), 980, 1000);
    assert_in_range(count_verdicts(0.3, 0.3, WB_REGRESSED), 0, 20);
    assert_in_range(count_verdicts(0.6, 0.6, WB_REGRESSED), 0, 20);
}

TEST(a_new_side_that_alone_loses_half_of_its_rounds_has_regressed)
{
    assert_in_range(count_verdicts(0, 0.5, WB_REGRESSED), 950, 1000);
    assert_int_equal(count_verdicts(0.5, 0, WB_REGRESSED), 0);
}

TEST(sides_that_never_give_a_figure_are_found_out_in_a_few_pairs)
{
    wb_random random = {4};
    wb_pairs pairs = {0};
    measure_with_losses(&pairs, &random, rule, 0, 1);
    assert_int_equal(wb_pairs_verdict(&pairs, rule), WB_REGRESSED);
    assert_int_equal(pairs.invalid_alone[WB_NEW], 12);
    measure_with_losses(&pairs, &random, rule, 1, 0);
    assert_int_equal(wb_pairs_verdict(&pairs, rule), WB_INCONCLUSIVE);
    assert_int_equal(pairs.invalid_alone[WB_OLD], 12);
    measure_with_losses(&pairs, &random, rule, 1, 1);
    assert_int_equal(wb_pairs_verdict(&pairs, rule), WB_INCONCLUSIVE);
    assert_int_equal(pairs.invalid_together, 4);
}

/* The new side takes half the time. Each side loses a burst of 30% in a round with that chance. */
static wb_verdict judge_bursts(wb_random *random, size_t old_percent, size_t new_percent)
{
    wb_pairs pairs = {0};
    const wb_paired_rule alone = {.threshold_percent = 10, .points = 1, .risk_percent = 5};
    while (pairs.count < 60 && wb_pairs_want_more(&pairs, alone)) {
        const double was = wb_random_below(random, 100) < old_percent ? 300 : 0;
        const double is = wb_random_below(random, 100) < new_percent ? 300 : 0;
        add_times(&pairs, 1000, 500);
        wb_delivery_add_pair(&pairs.deliveries,
                             (wb_delivery_counts[]){{1000, {was, was}}, {1000, {is, is}}}, 10);
    }
    return wb_pairs_verdict(&pairs, alone);
}

TEST(a_faster_side_that_loses_more_has_regressed_and_equal_loss_is_rarely_blamed)
{
    wb_random random = {1};
    assert_int_equal(judge_bursts(&random, 0, 0), WB_IMPROVED);
    assert_int_equal(judge_bursts(&random, 100, 100), WB_IMPROVED);
    assert_int_equal(judge_bursts(&random, 0, 100), WB_REGRESSED);
    size_t blamed = 0;
    size_t caught = 0;
    for (int at = 0; at < 200; at++) {
        blamed += judge_bursts(&random, 30, 30) == WB_REGRESSED;
        caught += judge_bursts(&random, 0, 50) == WB_REGRESSED;
    }
    assert_in_range(blamed, 0, 10);
    assert_in_range(caught, 195, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_points_need_more_pairs),
        cmocka_unit_test(the_threshold_parts_the_verdicts),
        cmocka_unit_test(pairs_on_both_sides_of_the_threshold_stay_inconclusive),
        cmocka_unit_test(a_noisy_host_neither_raises_an_alarm_nor_hides_15_percent),
        cmocka_unit_test(looking_after_every_value_keeps_within_the_risk),
        cmocka_unit_test(accidents_that_hit_both_sides_alike_are_rarely_blamed_on_the_new_one),
        cmocka_unit_test(a_new_side_that_alone_loses_half_of_its_rounds_has_regressed),
        cmocka_unit_test(sides_that_never_give_a_figure_are_found_out_in_a_few_pairs),
        cmocka_unit_test(
            a_faster_side_that_loses_more_has_regressed_and_equal_loss_is_rarely_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
