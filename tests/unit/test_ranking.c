#include "judge/ranking.h"
#include "stats/robust.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>

enum { ROUNDS = 7 };

typedef struct sample {
    wb_point point;
    wb_round rounds[ROUNDS];
} sample;

static const double steady[ROUNDS] = {1, 0.98, 1.02, 0.99, 1.01, 0.97, 1.03};

static wb_point *measure(sample *self, double ns, const double *factors, size_t count)
{
    double times[ROUNDS];
    *self = (sample){.point = {.status = WB_POINT_OK, .rounds = self->rounds}};
    for (size_t at = 0; at < count; at++) {
        self->rounds[at].own.p50_ns = times[at] = ns * factors[at];
    }
    self->point.round_count = count;
    self->point.latency.percentile_ns[WB_P50] = wb_estimate_median(times, count, 0).median;
    return &self->point;
}

static wb_standing standing_of(const wb_point *rival, const wb_point *best)
{
    wb_standing standings[2];
    const wb_ranking ranking =
        wb_rank((const wb_point *[]){rival, best}, 2, WB_TIE_PERCENT, standings);
    assert_int_equal(standings[1], WB_BEST);
    assert_int_equal(ranking.clear, standings[0] == WB_WORSE);
    return standings[0];
}

TEST(each_point_stands_against_the_fastest)
{
    sample all[4];
    const wb_point *points[] = {
        measure(&all[0], 2000, steady, ROUNDS), NULL, measure(&all[1], 1000, steady, ROUNDS),
        measure(&all[2], 1015, steady, ROUNDS), measure(&all[3], 10, steady, ROUNDS)};
    all[3].point.lost = 1;
    wb_standing standings[WB_COUNT(points)];
    const wb_ranking ranking = wb_rank(points, WB_COUNT(points), WB_TIE_PERCENT, standings);
    const wb_standing expected[] = {WB_WORSE, WB_UNRANKED, WB_BEST, WB_TIED, WB_UNRANKED};
    assert_memory_equal(standings, expected, sizeof expected);
    assert_true(ranking.ranked == 3 && ranking.best == 2 && ranking.next == 3 && !ranking.clear);
}

TEST(one_disturbed_round_does_not_hide_a_difference)
{
    sample a;
    sample b;
    const double disturbed[ROUNDS] = {1, 0.98, 1.02, 0.99, 1.01, 0.97, 5};
    assert_int_equal(
        standing_of(measure(&a, 1100, steady, ROUNDS), measure(&b, 1000, disturbed, ROUNDS)),
        WB_WORSE);
}

TEST(few_rounds_show_a_large_difference_and_no_tie)
{
    sample a;
    sample b;
    measure(&b, 1000, steady, 3);
    assert_int_equal(standing_of(measure(&a, 2000, steady, 3), &b.point), WB_WORSE);
    assert_int_equal(standing_of(measure(&a, 1020, steady, 3), &b.point), WB_TOO_FEW_ROUNDS);
    assert_int_equal(standing_of(measure(&a, 9000, steady, 1), &b.point), WB_TOO_FEW_ROUNDS);
}

TEST(a_wide_gap_that_the_rounds_cannot_confirm_is_no_tie)
{
    static const double wild[ROUNDS] = {0.5, 0.6, 0.8, 1, 1.3, 1.7, 2};
    sample a;
    sample b;
    measure(&b, 1000, wild, ROUNDS);
    assert_int_equal(standing_of(measure(&a, 1050, wild, ROUNDS), &b.point), WB_TIED);
    assert_int_equal(standing_of(measure(&a, 1300, wild, ROUNDS), &b.point), WB_TOO_FEW_ROUNDS);
}

TEST(starvation_and_clock_error_leave_no_winner)
{
    sample a;
    sample b;
    measure(&b, 1000, steady, ROUNDS);
    measure(&a, 2000, steady, ROUNDS)->clock_error_ns = 1000;
    assert_int_equal(standing_of(&a.point, &b.point), WB_TIED);
    wb_pool *pool = wb_pool_new();
    measure(&a, 2000, steady, ROUNDS)->warnings.pool = pool;
    wb_warn(&a.point.warnings, "cpu_contended", "crowded");
    assert_int_equal(standing_of(&a.point, &b.point), WB_STARVED);
    wb_pool_free(pool);
}

TEST(equal_points_seldom_have_a_winner)
{
    enum { TRIALS = 4000 };
    unsigned short seed[3] = {1, 2, 3};
    size_t winners = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        sample both[2];
        for (size_t side = 0; side < 2; side++) {
            double factors[ROUNDS];
            for (size_t at = 0; at < ROUNDS; at++) {
                factors[at] = pow(1 - erand48(seed), -0.2);
            }
            measure(&both[side], 1000, factors, ROUNDS);
        }
        wb_standing standings[2];
        const wb_point *points[] = {&both[0].point, &both[1].point};
        winners += wb_rank(points, 2, WB_TIE_PERCENT, standings).clear;
    }
    assert_in_range(winners, 1, TRIALS / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_point_stands_against_the_fastest),
        cmocka_unit_test(one_disturbed_round_does_not_hide_a_difference),
        cmocka_unit_test(few_rounds_show_a_large_difference_and_no_tie),
        cmocka_unit_test(a_wide_gap_that_the_rounds_cannot_confirm_is_no_tie),
        cmocka_unit_test(starvation_and_clock_error_leave_no_winner),
        cmocka_unit_test(equal_points_seldom_have_a_winner)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
