#include "measure/roundtrip/flight.h"
#include "unit.h"

TEST(each_ping_is_a_sample_once_or_lost_once)
{
    wb_flight flight;
    assert_true(wb_flight_init(&flight, 4));
    for (int64_t now_ns = 10; now_ns <= 40; now_ns += 10) {
        wb_flight_launch(&flight, now_ns);
    }
    assert_int_equal(wb_flight_land(&flight, 2, 31), WB_REPLY_CORRUPT);
    assert_int_equal(wb_flight_land(&flight, 2, 30), WB_REPLY_FIRST);
    assert_int_equal(wb_flight_land(&flight, 2, 30), WB_REPLY_DUPLICATED);
    assert_int_equal(wb_flight_land(&flight, 1, 20), WB_REPLY_REORDERED);
    assert_int_equal(wb_flight_land(&flight, 4, 0), WB_REPLY_STRAY);
    wb_flight_expire(&flight, 39);
    assert_int_equal(flight.lost, 1);
    assert_int_equal(wb_flight_land(&flight, 0, 10), WB_REPLY_LATE);
    assert_false(wb_flight_is_empty(&flight));
    assert_int_equal(wb_flight_land(&flight, 3, 40), WB_REPLY_FIRST);
    assert_true(wb_flight_is_empty(&flight));
    wb_flight_free(&flight);
}

TEST(past_its_room_the_oldest_ping_is_lost_and_cannot_pass_for_a_newer_one)
{
    wb_flight flight;
    assert_true(wb_flight_init(&flight, UINT64_MAX));
    for (int sent = 0; sent <= WB_FLIGHT_MAX; sent++) {
        wb_flight_launch(&flight, 5);
    }
    assert_int_equal(flight.lost, 1);
    assert_int_equal(wb_flight_land(&flight, 0, 5), WB_REPLY_STRAY);
    assert_int_equal(wb_flight_land(&flight, 1, 5), WB_REPLY_FIRST);
    wb_flight_free(&flight);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_ping_is_a_sample_once_or_lost_once),
        cmocka_unit_test(past_its_room_the_oldest_ping_is_lost_and_cannot_pass_for_a_newer_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
