#include "base/numbers.h"
#include "base/random.h"
#include "model/clock_map.h"
#include "unit.h"

#include <stdlib.h>

typedef struct world {
    wb_random random;
    int64_t offset_ns;
    double drift;
    int64_t out_ns;
    int64_t back_ns;
} world;

static int64_t far_time(const world *self, int64_t near_ns)
{
    return near_ns + self->offset_ns + (int64_t)(self->drift * (double)near_ns);
}

static wb_clock_reading read_at(world *self, int64_t now)
{
    wb_clock_reading reading = {0};
    for (int exchange = 0; exchange < 8; exchange++) {
        const int64_t arrival = now + self->out_ns + (int64_t)wb_random_below(&self->random, 5000);
        const int64_t answer =
            arrival + self->back_ns + (int64_t)wb_random_below(&self->random, 5000);
        wb_clock_reading_add(&reading, now, far_time(self, arrival), answer);
        now = answer;
    }
    return reading;
}

TEST(the_bound_holds_whatever_the_drift_and_the_two_directions_are)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        world self = {.random = {seed}};
        self.offset_ns = (int64_t)wb_random_below(&self.random, 1000 * WB_SECOND) - 50 * WB_SECOND;
        self.drift = (wb_random_fraction(&self.random) - 0.5) * 1e-3;
        self.out_ns = (int64_t)wb_random_below(&self.random, seed % 2 ? WB_MS : 10 * WB_US);
        self.back_ns = (int64_t)wb_random_below(&self.random, seed % 3 ? WB_MS : 10 * WB_US);
        const wb_clock_reading earliest = read_at(&self, (seed % 5 ? 100 : 109) * WB_SECOND);
        const wb_clock_reading before = seed % 7 ? read_at(&self, 110 * WB_SECOND) : earliest;
        const wb_clock_reading after = read_at(&self, 120 * WB_SECOND);
        const wb_clock_map map = wb_clock_map_fit(&earliest, &before);
        const int64_t bound_ns = wb_clock_map_error_ns(&map, &before, &after);
        for (int64_t now = 110100 * WB_MS; now <= 120 * WB_SECOND; now += 100 * WB_MS) {
            assert_in_range(llabs(wb_clock_map_near_ns(&map, far_time(&self, now)) - now), 0,
                            bound_ns + 2);
        }
    }
}

TEST(a_drift_that_was_seen_does_not_widen_the_bound)
{
    world self = {.offset_ns = WB_SECOND, .drift = 100e-6, .out_ns = 10000, .back_ns = 10000};
    const wb_clock_reading earliest = read_at(&self, 100 * WB_SECOND);
    const wb_clock_reading before = read_at(&self, 110 * WB_SECOND);
    const wb_clock_reading after = read_at(&self, 120 * WB_SECOND);
    const wb_clock_map fitted = wb_clock_map_fit(&earliest, &before);
    const wb_clock_map blind = wb_clock_map_fit(&before, &before);
    assert_in_range(wb_clock_map_error_ns(&fitted, &before, &after), 10 * WB_US, 20 * WB_US);
    assert_in_range(wb_clock_map_error_ns(&blind, &before, &after), WB_MS, 1020 * WB_US);
    const int64_t now = 115 * WB_SECOND;
    assert_in_range(llabs(wb_clock_map_far_ns(&fitted, now) - far_time(&self, now)), 0, 5 * WB_US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bound_holds_whatever_the_drift_and_the_two_directions_are),
        cmocka_unit_test(a_drift_that_was_seen_does_not_widen_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
