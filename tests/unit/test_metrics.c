/* Verdicts from pairs of rounds when more than the median is gated, on a simulated host. */
#include "unit.h"

#include "base/random.h"
#include "judge/paired.h"

static const wb_metric_figures usual = {.of = {1000, 2000, 3000, 4e6},
                                        .expected = {true, true, true, true}};

static wb_paired_rule gating(const char *text)
{
    wb_paired_rule rule = {.threshold_percent = 10, .points = 1};
    wb_error error;
    assert_int_equal(wb_gate_parse(text, &rule.gate, &error), WB_OK);
    return rule;
}

typedef struct outcome {
    wb_verdict verdict;
    size_t pairs;
} outcome;

static outcome repeat(wb_metric_figures was, wb_metric_figures is, const char *gate)
{
    const wb_paired_rule rule = gating(gate);
    wb_pairs pairs = {0};
    while (wb_pairs_want_more(&pairs, rule)) {
        wb_pairs_add(&pairs, (wb_metric_figures[]){was, is});
    }
    return (outcome){wb_pairs_verdict(&pairs, rule), pairs.count};
}

static wb_metric_figures changed(wb_metric metric, double ratio)
{
    wb_metric_figures figures = usual;
    figures.of[metric] *= ratio;
    return figures;
}

TEST(only_a_gated_metric_decides_and_by_its_own_threshold)
{
    const wb_metric_figures hungry = changed(WB_METRIC_MEMORY, 1.5);
    assert_int_equal(repeat(usual, hungry, "p50,p99,cpu").verdict, WB_PASS);
    assert_int_equal(repeat(usual, hungry, "p50,memory").verdict, WB_REGRESSED);
    assert_int_equal(repeat(usual, hungry, "p50,memory=50").verdict, WB_PASS);
    assert_int_equal(repeat(hungry, usual, "p50,memory").verdict, WB_IMPROVED);
    assert_int_equal(repeat(usual, changed(WB_METRIC_P50, 9), "cpu").verdict, WB_PASS);
}

TEST(more_gated_metrics_need_more_pairs)
{
    assert_int_equal(repeat(usual, usual, "cpu").pairs, 7);
    assert_int_equal(repeat(usual, usual, "p50,p99,cpu,memory").pairs, 9);
}

TEST(a_figure_that_one_side_lacks_ends_inconclusive_without_spending_the_budget)
{
    const wb_metric_figures unrecorded = changed(WB_METRIC_MEMORY, 0);
    const outcome lacking = repeat(unrecorded, usual, "p50,memory");
    assert_int_equal(lacking.verdict, WB_INCONCLUSIVE);
    assert_int_equal(lacking.pairs, 8);
    assert_int_equal(repeat(unrecorded, changed(WB_METRIC_P50, 2), "p50,memory").verdict,
                     WB_REGRESSED);
}

TEST(rounds_that_are_too_short_for_p99_never_decide_it)
{
    wb_metric_figures brief = changed(WB_METRIC_P99, 5);
    brief.p99_unsupported = true;
    assert_int_equal(repeat(usual, brief, "p99").verdict, WB_INCONCLUSIVE);
    assert_int_equal(repeat(usual, brief, "p50").verdict, WB_PASS);
}

/* Every figure scatters on its own around `ratio`, and one round in ten has a tenfold tail. */
static int count_regressed(double ratio, double p99_ratio, int trials)
{
    const wb_paired_rule rule = gating("p50,p99,cpu,memory");
    wb_random random = {1};
    int regressed = 0;
    for (int trial = 0; trial < trials; trial++) {
        wb_pairs pairs = {0};
        while (pairs.count < 40 && wb_pairs_want_more(&pairs, rule)) {
            wb_metric_figures rounds[WB_SIDES] = {usual, usual};
            for (size_t side = 0; side < WB_SIDES; side++) {
                for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
                    const double planted = metric == WB_METRIC_P99 ? p99_ratio : ratio;
                    rounds[side].of[metric] *=
                        (side == WB_NEW ? planted : 1) * (1 + 0.2 * wb_random_fraction(&random));
                }
                rounds[side].of[WB_METRIC_P99] *= wb_random_below(&random, 10) == 0 ? 10 : 1;
            }
            wb_pairs_add(&pairs, rounds);
        }
        regressed += wb_pairs_verdict(&pairs, rule) == WB_REGRESSED;
    }
    return regressed;
}

TEST(four_metrics_at_their_thresholds_share_one_risk_and_stalls_hide_no_doubled_tail)
{
    assert_in_range(count_regressed(1.1, 1.1, 600), 1, 600 / 40);
    assert_in_range(count_regressed(1, 2, 100), 98, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_gated_metric_decides_and_by_its_own_threshold),
        cmocka_unit_test(more_gated_metrics_need_more_pairs),
        cmocka_unit_test(
            a_figure_that_one_side_lacks_ends_inconclusive_without_spending_the_budget),
        cmocka_unit_test(rounds_that_are_too_short_for_p99_never_decide_it),
        cmocka_unit_test(
            four_metrics_at_their_thresholds_share_one_risk_and_stalls_hide_no_doubled_tail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
