/* How the two ends' shares become a point's parts. */
#include "controller/trips.h"
#include "model/trip.h"
#include "unit.h"

typedef struct lab {
    wb_pool *pool;
    wb_trip_rounds *rounds;
} lab;

static void add_round(lab *self, wb_trip_share *near, size_t near_count, wb_trip_share *far,
                      size_t far_count)
{
    const wb_node_report initiator = {.trips = &near->sequence,
                                      .trip_value_count = near_count * WB_TRIP_SHARE_VALUES};
    const wb_node_report responder = {.trips = &far->sequence,
                                      .trip_value_count = far_count * WB_TRIP_SHARE_VALUES};
    wb_trips_add_round(self->pool, &self->rounds, &(wb_reports){&initiator, &responder});
}

/* `expected` is of the sender, the cards, the wire and the receiver. */
static void assert_parts(const lab *self, size_t index, const double expected[4])
{
    wb_point point = {0};
    wb_trips_summarise(self->rounds, self->pool, &point);
    assert_int_equal(point.trip_part_count, 2);
    const wb_trip_parts *parts = &point.trip_parts[index];
    const double found[] = {parts->sender_ns, parts->card_ns, parts->wire_ns, parts->receiver_ns};
    for (size_t at = 0; at < WB_COUNT(found); at++) {
        assert_float_equal(found[at], expected[at], 0.01);
    }
    const double sum_ns = expected[0] + expected[1] + expected[2] + expected[3];
    assert_float_equal(parts->trip_ns, sum_ns, 0.01);
}

TEST(a_stall_shows_in_the_slowest_trips_and_leaves_the_median_alone)
{
    lab self = {wb_pool_new(), NULL};
    wb_trip_share near[200];
    wb_trip_share far[200];
    for (int64_t at = 0; at < 200; at++) {
        const int64_t stall_ns = at % 100 == 7 ? 5000 : 0;
        near[at] = (wb_trip_share){at, 1000 + stall_ns, 100, 200, 0};
        far[at] = (wb_trip_share){at, 0, 10, 20 + stall_ns, 0};
    }
    add_round(&self, near, 200, far, 200);
    assert_parts(&self, 0, (double[]){110, 0, 670, 220});
    assert_parts(&self, 1, (double[]){110, 0, 670, 5220});
    wb_pool_free(self.pool);
}

TEST(only_a_message_that_both_ends_stamped_counts)
{
    lab self = {wb_pool_new(), NULL};
    wb_trip_share near[] = {{1, 9000, 1, 1, 0}, {3, 1000, 100, 200, 0}};
    wb_trip_share far[] = {{2, 0, 7, 7, 0}, {3, 0, 10, 20, 0}, {4, 0, 7, 7, 0}};
    add_round(&self, near, 1, far, 3);
    assert_null(self.rounds);
    add_round(&self, near, 2, far, 3);
    assert_parts(&self, 1, (double[]){110, 0, 670, 220});
    wb_pool_free(self.pool);
}

TEST(a_point_has_the_parts_of_its_median_round)
{
    lab self = {wb_pool_new(), NULL};
    static const int64_t trips_ns[] = {90000, 1000, 2000};
    for (size_t at = 0; at < WB_COUNT(trips_ns); at++) {
        add_round(&self, &(wb_trip_share){0, trips_ns[at], trips_ns[at] / 2, 100, 0}, 1,
                  &(wb_trip_share){0}, 1);
    }
    assert_parts(&self, 0, (double[]){1000, 0, 900, 100});
    wb_pool_free(self.pool);
}

TEST(stamps_of_two_cards_and_a_clock_error_never_make_the_wire_negative)
{
    lab cards = {wb_pool_new(), NULL};
    add_round(&cards, &(wb_trip_share){0, 1000, 100, 200, 37000000000}, 1, &(wb_trip_share){0}, 1);
    assert_parts(&cards, 0, (double[]){100, 0, 700, 200});
    lab clocks = {cards.pool, NULL};
    add_round(&clocks, &(wb_trip_share){0, 0, 100, 0, 0}, 1, &(wb_trip_share){0, -50, 0, 200, 0},
              1);
    assert_parts(&clocks, 0, (double[]){100, 0, 0, 200});
    wb_pool_free(cards.pool);
}

TEST(trips_that_the_card_missed_are_not_mixed_with_those_it_stamped)
{
    lab self = {wb_pool_new(), NULL};
    wb_trip_share near[] = {
        {0, 900, 100, 200, 50}, {1, 1000, 100, 200, 0}, {2, 1100, 100, 200, 50}};
    wb_trip_share far[] = {{.sequence = 0}, {.sequence = 1}, {.sequence = 2}};
    add_round(&self, near, 3, far, 3);
    assert_parts(&self, 0, (double[]){100, 50, 650, 200});
    wb_pool_free(self.pool);
}

TEST(parts_of_trips_much_faster_than_the_median_get_a_warning)
{
    lab self = {wb_pool_new(), NULL};
    add_round(&self, &(wb_trip_share){0, 1000, 100, 100, 0}, 1, &(wb_trip_share){0}, 1);
    for (size_t slow = 0; slow < 2; slow++) {
        wb_point point = {.warnings.pool = self.pool};
        point.latency.percentile_ns[WB_P50] = slow ? 40000 : 1100;
        wb_trips_summarise(self.rounds, self.pool, &point);
        assert_int_equal(point.warnings.count, slow);
    }
    wb_pool_free(self.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stall_shows_in_the_slowest_trips_and_leaves_the_median_alone),
        cmocka_unit_test(only_a_message_that_both_ends_stamped_counts),
        cmocka_unit_test(a_point_has_the_parts_of_its_median_round),
        cmocka_unit_test(stamps_of_two_cards_and_a_clock_error_never_make_the_wire_negative),
        cmocka_unit_test(trips_that_the_card_missed_are_not_mixed_with_those_it_stamped),
        cmocka_unit_test(parts_of_trips_much_faster_than_the_median_get_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
