/* The noise between two stored runs, against printed tables and on a simulated host. */
#include "unit.h"

#include "base/random.h"
#include "stats/run_noise.h"

#include <math.h>
#include <stdbool.h>

enum { POINTS = 32, TRIALS = 400, MOST_ROUNDS = 7 };

#define RISK (0.05 / POINTS)
#define LIMIT 1.1

TEST(students_t_is_that_of_the_tables)
{
    assert_float_equal(wb_student_quantile(0.025, 1), 12.706, 1e-3);
    assert_float_equal(wb_student_quantile(0.001, 2), 22.327, 1e-3);
    assert_float_equal(wb_student_quantile(0.05, 5), 2.015, 1e-3);
    assert_float_equal(wb_student_quantile(0.005, 12), 3.055, 1e-3);
    assert_float_equal(wb_student_quantile(0.025, 60), 2.000, 1e-3);
}

TEST(the_count_needed_is_the_least_that_suffices)
{
    wb_scatter scatter = {0, 0.04, 3};
    const size_t needed = wb_scatter_count_needed(scatter, scatter, RISK, 0.2, 1000);
    assert_int_equal(wb_scatter_count_needed(scatter, scatter, RISK, 0.2, needed - 1), 0);
    scatter.count = needed;
    assert_true(wb_scatter_margin(scatter, scatter, RISK) < 0.2);
    scatter.count--;
    assert_true(wb_scatter_margin(scatter, scatter, RISK) >= 0.2);
}

/* The host has a slow state. Most points follow their floors into it, round by round. Every eighth
 * is like a ring: its floor hardly notices, and it stays in one state for the whole run. */
static wb_run_figures simulate(wb_random *random, size_t point, size_t rounds, double slowdown)
{
    const bool ring = point % 8 == 7;
    const bool slow_run = wb_random_below(random, 2) == 0;
    double ns[MOST_ROUNDS];
    double over_floor[MOST_ROUNDS];
    for (size_t at = 0; at < rounds; at++) {
        const bool slow = ring ? slow_run : wb_random_below(random, 2) == 0;
        const double floor_ns = ring ? 10 : slow ? 3000 : 1800;
        const double own = (!ring ? 1 : slow ? 3.2 : 1.9) * (1 + 0.03 * wb_random_fraction(random));
        over_floor[at] = log(own * slowdown);
        ns[at] = over_floor[at] + log(floor_ns);
    }
    wb_run_figures run = {.rounds = wb_scatter_of(ns, rounds),
                          .over_floor = wb_scatter_of(over_floor, rounds)};
    run.ns = exp(ns[rounds / 2]);
    run.floor_ns = run.ns / exp(over_floor[rounds / 2]);
    return run;
}

/* In how many comparisons any point is over the limit, when the first has this slowdown. */
static int count_alarms(size_t rounds, double slowdown)
{
    wb_random random = {rounds};
    int alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        wb_run_figures was[POINTS];
        wb_run_figures is[POINTS];
        wb_host_noise host = {.floor_ratio = 1};
        for (size_t at = 0; at < POINTS; at++) {
            was[at] = simulate(&random, at, rounds, 1);
            is[at] = simulate(&random, at, rounds, at == 0 ? slowdown : 1);
            host.variance += (was[at].rounds.variance + is[at].rounds.variance) / (2 * POINTS);
        }
        bool alarm = false;
        for (size_t at = 0; at < POINTS; at++) {
            const wb_noise_bounds noise = wb_noise_between(&was[at], &is[at], host, RISK, LIMIT);
            alarm |= is[at].ns / was[at].ns / (noise.host_slower * noise.scatter_up) > LIMIT;
        }
        alarms += alarm;
    }
    return alarms;
}

TEST(runs_of_one_build_rarely_raise_an_alarm_although_rings_sit_in_one_state)
{
    assert_in_range(count_alarms(2, 1), 0, TRIALS / 20);
    assert_in_range(count_alarms(3, 1), 0, TRIALS / 20);
    assert_in_range(count_alarms(7, 1), 0, TRIALS / 20);
}

TEST(one_doubled_point_raises_it)
{
    assert_in_range(count_alarms(5, 2), TRIALS * 9 / 10, TRIALS);
    assert_in_range(count_alarms(7, 2), TRIALS * 9 / 10, TRIALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_t_is_that_of_the_tables),
        cmocka_unit_test(the_count_needed_is_the_least_that_suffices),
        cmocka_unit_test(runs_of_one_build_rarely_raise_an_alarm_although_rings_sit_in_one_state),
        cmocka_unit_test(one_doubled_point_raises_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
