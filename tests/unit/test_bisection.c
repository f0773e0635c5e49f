/* The search of `bisect` on made-up histories, and what it asks of each comparison. */
#include "unit.h"

#include "judge/bisection.h"

/* A line of commits, each named by its index, after a good one. */
static wb_suspects line_of(wb_pool *pool, size_t count)
{
    wb_texts lines = {0};
    for (size_t at = 0; at < count; at++) {
        wb_texts_add(pool, &lines, wb_pool_text(pool, "%zu %d", at, (int)at - 1));
    }
    return wb_suspects_parse(pool, &lines);
}

/* Commits from `from` to before `to` give no answer. Gives the number of steps. */
static size_t search(wb_suspects *suspects, size_t first_bad, size_t from, size_t to,
                     wb_standing no_answer)
{
    size_t steps = 0;
    for (wb_suspect *next; (next = wb_suspects_next(suspects)) != NULL; steps++) {
        const size_t at = (size_t)(next - suspects->items);
        const wb_standing truth = at >= first_bad ? WB_BAD : WB_GOOD;
        wb_suspects_mark(suspects, next, at >= from && at < to ? no_answer : truth);
    }
    return steps;
}

TEST(any_step_is_found_unless_it_or_its_parent_does_not_build)
{
    wb_pool *pool = wb_pool_new();
    for (size_t first_bad = 0; first_bad < 32; first_bad++) {
        for (size_t broken = 0; broken < 31; broken++) {
            wb_suspects suspects = line_of(pool, 32);
            assert_in_range(search(&suspects, first_bad, broken, broken + 1, WB_SKIPPED), 1, 9);
            const wb_texts left = wb_suspects_left(&suspects);
            assert_true(wb_texts_have(&left, suspects.items[first_bad].commit));
            assert_int_equal(left.count, broken == first_bad || broken + 1 == first_bad ? 2 : 1);
        }
    }
    wb_pool_free(pool);
}

TEST(only_the_edges_of_a_long_inconclusive_stretch_are_measured)
{
    wb_pool *pool = wb_pool_new();
    wb_suspects suspects = line_of(pool, 1000);
    assert_in_range(search(&suspects, 700, 300, 700, WB_UNDECIDED), 1, 20);
    const wb_texts left = wb_suspects_left(&suspects);
    assert_string_equal(left.items[0], "300");
    assert_string_equal(left.items[left.count - 1], "700");
    wb_pool_free(pool);
}

TEST(a_good_commit_does_not_clear_the_branch_beside_it)
{
    wb_pool *pool = wb_pool_new();
    const char *lines[] = {"a1 good", "a2 a1", "b1 good", "b2 b1", "merge a2 b2"};
    wb_suspects suspects = wb_suspects_parse(pool, &(wb_texts){lines, WB_COUNT(lines)});
    wb_suspects_mark(&suspects, &suspects.items[3], WB_GOOD);
    wb_texts left = wb_suspects_left(&suspects);
    assert_string_equal(wb_texts_join(pool, &left, " "), "a1 a2 merge");
    wb_suspects_mark(&suspects, &suspects.items[1], WB_BAD);
    left = wb_suspects_left(&suspects);
    assert_string_equal(wb_texts_join(pool, &left, " "), "a1 a2");
    wb_pool_free(pool);
}

TEST(every_threshold_lies_well_below_a_step_that_equals_the_users_own)
{
    double ends = 10;
    wb_metric_gate gate = {.threshold_percent[WB_METRIC_P99] = 30};
    wb_bisect_halve(&ends, &gate);
    assert_true(ends == 5 && gate.threshold_percent[WB_METRIC_P99] == 15);
    wb_change change = {.has_figure = true, .ratio = 1.1, .ends_percent = ends};
    assert_true(wb_bisect_step_percent(&change) > 4.8 && wb_bisect_step_percent(&change) < 5);
    change.ratio = 3;
    assert_true(wb_bisect_step_percent(&change) == 7.5 && wb_bisect_confirm_percent(&change) == 5);
}

TEST(the_comparisons_share_one_risk_however_many_there_are)
{
    double sum = 0;
    for (size_t comparison = 0; comparison < 10000; comparison++) {
        sum += wb_bisect_risk_share(32, comparison);
    }
    assert_true(sum > 0.99 && sum <= 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_step_is_found_unless_it_or_its_parent_does_not_build),
        cmocka_unit_test(only_the_edges_of_a_long_inconclusive_stretch_are_measured),
        cmocka_unit_test(a_good_commit_does_not_clear_the_branch_beside_it),
        cmocka_unit_test(every_threshold_lies_well_below_a_step_that_equals_the_users_own),
        cmocka_unit_test(the_comparisons_share_one_risk_however_many_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
