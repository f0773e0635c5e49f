/* Verdicts from pairs of rounds, on fixed numbers and on a simulated noisy host. */
#include "unit.h"

#include "base/random.h"
#include "result/paired.h"
#include "stats/sequential.h"

enum { POINTS = 36 };

static const wb_paired_rule rule = {10, POINTS};

/* How many pairs of exactly this ratio it takes to get `expected`. */
static size_t pairs_until(double ratio, wb_paired_rule by, wb_verdict expected)
{
    wb_pairs pairs = {0};
    while (wb_pairs_verdict(&pairs, by) == WB_INCONCLUSIVE) {
        wb_pairs_add(&pairs, 1000, 1000 * ratio);
    }
    assert_int_equal(wb_pairs_verdict(&pairs, by), expected);
    return pairs.count;
}

/* n pairs that agree give the evidence C(2n, n) / 2^n, which must reach points / 0.05. */
TEST(more_points_need_more_pairs)
{
    assert_int_equal(pairs_until(1, (wb_paired_rule){10, 1}, WB_PASS), 7);
    assert_int_equal(pairs_until(1, rule, WB_PASS), 13);
}

TEST(the_threshold_parts_the_verdicts)
{
    pairs_until(1.10, rule, WB_PASS);
    pairs_until(1.11, rule, WB_REGRESSED);
    pairs_until(0.92, rule, WB_PASS);
    pairs_until(0.90, rule, WB_IMPROVED);
    pairs_until(1.15, (wb_paired_rule){20, POINTS}, WB_PASS);
}

TEST(pairs_on_both_sides_of_the_threshold_stay_inconclusive)
{
    wb_pairs pairs = {0};
    for (int at = 0; at < 100; at++) {
        wb_pairs_add(&pairs, 1000, at % 2 == 0 ? 1000 : 1300);
    }
    json_t *verdicts = wb_verdicts_new("paired", 10);
    const json_t *result = wb_pairs_describe(&pairs, rule, "a", verdicts);
    assert_int_equal(wb_verdict_of(result), WB_INCONCLUSIVE);
    assert_float_equal(wb_json_number(result, "ratio"), 1.15, 1e-6);
    assert_float_equal(wb_json_number(result, "ratio_low"), 1, 1e-6);
    assert_float_equal(wb_json_number(result, "ratio_high"), 1.3, 1e-6);
    assert_contains(wb_json_text(result, "reason"), "after 100 pairs");
    json_decref(verdicts);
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
        wb_pairs_add(&pairs, costs[0], costs[1] * slowdown);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_points_need_more_pairs),
        cmocka_unit_test(the_threshold_parts_the_verdicts),
        cmocka_unit_test(pairs_on_both_sides_of_the_threshold_stay_inconclusive),
        cmocka_unit_test(a_noisy_host_neither_raises_an_alarm_nor_hides_15_percent),
        cmocka_unit_test(looking_after_every_value_keeps_within_the_risk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
