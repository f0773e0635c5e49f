/* The jitter probe, on a virtual clock. */
#include "unit.h"

#include "host/jitter.h"

/* Each reading takes 100 ns, but for two that are held up. */
static int64_t stalling_clock(void)
{
    static int64_t now = 7 * WB_SECOND;
    static int readings;
    readings++;
    now += readings == 10 ? 300 * WB_US : (readings == 500 ? 20 * WB_US : 100);
    return now;
}

TEST(each_stall_is_counted_once_at_its_length)
{
    const wb_jitter found = wb_jitter_measure(stalling_clock, WB_MS);
    assert_int_equal(found.span_ns, WB_MS);
    assert_int_equal(found.gaps, 2);
    assert_int_equal(found.longest_ns, 300 * WB_US);
    assert_int_equal(found.lost_ns, 320 * WB_US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_stall_is_counted_once_at_its_length)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
