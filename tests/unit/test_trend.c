/* Steps and drifts that are planted in seeded noise. */
#include "base/random.h"
#include "judge/trend.h"
#include "unit.h"

#include <math.h>

enum { RUNS = 60, SERIES = 100 };

/* All sizes are logarithms. */
typedef struct history {
    double noise;
    double slow_share; /* of runs, which take half as long again while the floor does not */
    double host_noise; /* which the floor shares */
    size_t step_at;
    double step;
    double floor_step;
    size_t drift_from;
    double drift; /* by the last run */
    double floor_drift;
    bool floorless;
} history;

static double normal(wb_random *random)
{
    const double radius = sqrt(-2 * log(1 - wb_random_fraction(random)));
    return radius * cos(2 * M_PI * wb_random_fraction(random));
}

static wb_changes find(wb_pool *pool, history given, uint64_t seed)
{
    wb_random random = {seed};
    wb_trend_sample samples[RUNS];
    for (size_t at = 0; at < RUNS; at++) {
        const double host = given.host_noise * normal(&random);
        const double slow = wb_random_fraction(&random) < given.slow_share ? 0.4 : 0;
        const double stepped = at >= given.step_at;
        const double drifted =
            fmax(0, (double)at - (double)given.drift_from) / (double)(RUNS - 1 - given.drift_from);
        const double own = given.noise * normal(&random) + slow + given.step * stepped;
        const double floor = 0.003 * normal(&random) + given.floor_step * stepped;
        samples[at] = (wb_trend_sample){
            .ns = 2000 * exp(host + own + given.drift * drifted),
            .floor_ns =
                given.floorless ? 0 : 1000 * exp(host + floor + given.floor_drift * drifted)};
    }
    return wb_trend_find(pool, samples, RUNS, WB_TREND_THRESHOLD_PERCENT);
}

static int count_with_changes(history given)
{
    wb_pool *pool = wb_pool_new();
    int count = 0;
    for (uint64_t seed = 0; seed < SERIES; seed++) {
        count += find(pool, given, seed).count > 0;
    }
    wb_pool_free(pool);
    return count;
}

/* The series that show the planted change, at its place and size, and no other. */
static int count_found(history given, wb_change_cause cause)
{
    wb_pool *pool = wb_pool_new();
    int count = 0;
    for (uint64_t seed = 0; seed < SERIES; seed++) {
        const wb_changes found = find(pool, given, seed);
        const wb_change *change = found.items;
        if (found.count == 1 && change->cause == cause &&
            fabs(log(change->ratio) - given.step - given.drift) < 0.04) {
            count += given.drift != 0
                         ? change->kind == WB_CHANGE_DRIFT
                         : change->kind == WB_CHANGE_STEP &&
                               fabs((double)change->first - (double)given.step_at) <= 1;
        }
    }
    wb_pool_free(pool);
    return count;
}

#define assert_nearly_all(count) assert_in_range(count, 90, SERIES)
#define assert_nearly_none(count) assert_in_range(count, 0, 2)

TEST(noise_is_no_change)
{
    assert_nearly_none(count_with_changes((history){.noise = 0}));
    assert_nearly_none(count_with_changes((history){.noise = 0.03}));
    assert_nearly_none(count_with_changes((history){.noise = 0.2, .floorless = true}));
}

TEST(a_point_with_two_speeds_has_no_change)
{
    for (int tenths = 1; tenths < 10; tenths += 2) {
        assert_nearly_none(
            count_with_changes((history){.noise = 0.01, .slow_share = tenths / 10.0}));
    }
}

TEST(a_step_is_found_within_one_run_in_either_direction)
{
    assert_nearly_all(
        count_found((history){.noise = 0.025, .step_at = 30, .step = 0.1}, WB_CHANGE_OF_CODE));
    assert_nearly_all(
        count_found((history){.noise = 0.01, .step_at = 7, .step = -0.1}, WB_CHANGE_OF_CODE));
}

TEST(a_step_counts_once_it_has_held_for_three_runs)
{
    history recent = {.noise = 0.01, .step_at = RUNS - 3, .step = 0.2};
    assert_nearly_all(count_found(recent, WB_CHANGE_OF_CODE));
    recent.step_at++;
    assert_nearly_none(count_with_changes(recent));
}

TEST(a_step_below_the_threshold_is_left_out)
{
    assert_nearly_none(count_with_changes((history){.noise = 0.003, .step_at = 30, .step = 0.04}));
}

TEST(a_step_shows_through_slow_runs_and_through_a_noisy_host)
{
    assert_nearly_all(
        count_found((history){.noise = 0.01, .slow_share = 0.2, .step_at = 30, .step = 0.1},
                    WB_CHANGE_OF_CODE));
    assert_nearly_all(
        count_found((history){.noise = 0.01, .host_noise = 0.2, .step_at = 30, .step = 0.1},
                    WB_CHANGE_OF_CODE));
}

TEST(the_floor_tells_the_cause)
{
    history given = {.noise = 0.01, .step_at = 30, .step = 0.3, .floor_step = 0.3};
    assert_nearly_all(count_found(given, WB_CHANGE_OF_HOST));
    given.floor_step = 0.15;
    assert_nearly_all(count_found(given, WB_CHANGE_UNEXPLAINED));
    given.floorless = true;
    assert_nearly_all(count_found(given, WB_CHANGE_UNEXPLAINED));
}

TEST(a_floor_that_moves_alone_is_no_change)
{
    assert_nearly_none(
        count_with_changes((history){.noise = 0.01, .step_at = 30, .floor_step = 0.2}));
    assert_nearly_none(count_with_changes(
        (history){.noise = 0.01, .host_noise = 0.02, .step_at = 30, .floor_step = -0.2}));
}

TEST(a_drift_is_not_taken_for_steps)
{
    history given = {.noise = 0.01, .drift = 0.2};
    assert_nearly_all(count_found(given, WB_CHANGE_OF_CODE));
    given.drift_from = 35;
    assert_nearly_all(count_found(given, WB_CHANGE_OF_CODE));
    given.floor_drift = given.drift;
    assert_nearly_all(count_found(given, WB_CHANGE_OF_HOST));
}

TEST(a_long_series_that_only_wanders_seldom_has_a_change)
{
    enum { LONG_RUNS = 500 };
    wb_pool *pool = wb_pool_new();
    int count = 0;
    for (uint64_t seed = 0; seed < SERIES; seed++) {
        wb_random random = {seed};
        wb_trend_sample samples[LONG_RUNS];
        double level = 0;
        for (size_t at = 0; at < LONG_RUNS; at++) {
            level = 0.7 * level + 0.02 * normal(&random);
            samples[at] = (wb_trend_sample){.ns = 2000 * exp(level), .floor_ns = 1000};
        }
        count += wb_trend_find(pool, samples, LONG_RUNS, WB_TREND_THRESHOLD_PERCENT).count > 0;
    }
    wb_pool_free(pool);
    assert_in_range(count, 0, SERIES / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_is_no_change),
        cmocka_unit_test(a_long_series_that_only_wanders_seldom_has_a_change),
        cmocka_unit_test(a_point_with_two_speeds_has_no_change),
        cmocka_unit_test(a_step_is_found_within_one_run_in_either_direction),
        cmocka_unit_test(a_step_counts_once_it_has_held_for_three_runs),
        cmocka_unit_test(a_step_below_the_threshold_is_left_out),
        cmocka_unit_test(a_step_shows_through_slow_runs_and_through_a_noisy_host),
        cmocka_unit_test(the_floor_tells_the_cause),
        cmocka_unit_test(a_floor_that_moves_alone_is_no_change),
        cmocka_unit_test(a_drift_is_not_taken_for_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
