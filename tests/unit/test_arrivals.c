#include "measure/arrivals.h"
#include "measure/marks.h"
#include "unit.h"

#include <stdlib.h>

enum { LENGTH = 64 };

typedef struct inbox {
    wb_tally tally;
    wb_link link;
    wb_arrivals arrivals;
    uint8_t bytes[LENGTH];
} inbox;

static int set_up(void **state)
{
    inbox *self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->link = (wb_link){
        .payload_bytes = LENGTH, .message = wb_payload_new(LENGTH), .tally = &self->tally};
    memcpy(self->bytes, self->link.message, LENGTH);
    wb_arrivals_start(&self->arrivals, 100);
    *state = self;
    return 0;
}

static int tear_down(void **state)
{
    free(((inbox *)*state)->link.message);
    free(*state);
    return 0;
}

/* Says whether it is a sample. */
static bool arrive(inbox *self, uint64_t sequence, size_t length)
{
    wb_payload_stamp(self->bytes, sequence, 0);
    const wb_message message = {self->bytes, length};
    return wb_arrivals_take_next(&self->arrivals, &self->link, message) ||
           wb_arrivals_take_other(&self->arrivals, &self->link, message);
}

static void an_overtaken_message_is_a_sample_once(void **state)
{
    inbox *self = *state;
    assert_true(arrive(self, 100, LENGTH));
    assert_true(arrive(self, 102, LENGTH));
    assert_true(arrive(self, 101, LENGTH));
    assert_false(arrive(self, 101, LENGTH));
    assert_false(arrive(self, 102, LENGTH));
    assert_false(arrive(self, 99, LENGTH));
    assert_int_equal(self->tally.received, 3);
    assert_int_equal(self->tally.reordered, 1);
    assert_int_equal(self->tally.duplicated, 3);
}

static void one_in_fifty_may_be_overtaken_by_half_a_million(void **state)
{
    enum { FIRST = 100, COUNT = 500000, EVERY = 50 };
    inbox *self = *state;
    for (uint64_t at = 0; at < COUNT; at++) {
        assert_true(at % EVERY == 0 || arrive(self, FIRST + at, LENGTH));
    }
    for (uint64_t at = 0; at < COUNT; at += EVERY) {
        assert_true(arrive(self, FIRST + at, LENGTH));
    }
    assert_int_equal(self->tally.received, COUNT);
    assert_int_equal(self->tally.reordered, COUNT / EVERY);
}

static void a_duplicate_cannot_make_up_for_a_loss_a_whole_span_earlier(void **state)
{
    inbox *self = *state;
    for (uint64_t sequence = 101; sequence <= 100 + WB_REORDER_SPAN; sequence++) {
        assert_true(arrive(self, sequence, LENGTH));
    }
    assert_false(arrive(self, 100 + WB_REORDER_SPAN, LENGTH));
    assert_false(arrive(self, 100, LENGTH));
    assert_int_equal(self->tally.received, WB_REORDER_SPAN);
}

static void a_flip_of_any_byte_of_the_fill_is_seen(void **state)
{
    inbox *self = *state;
    for (size_t at = WB_HEADER_BYTES; at < LENGTH; at++) {
        self->bytes[at] ^= 1;
        assert_false(arrive(self, self->arrivals.next, LENGTH));
        self->bytes[at] ^= 1;
    }
    assert_int_equal(self->tally.corrupt, LENGTH - WB_HEADER_BYTES);
    assert_int_equal(self->tally.received, 0);
}

static void strays_do_not_disturb_the_sequence(void **state)
{
    inbox *self = *state;
    assert_false(arrive(self, 7, 3));
    assert_false(arrive(self, 500, LENGTH - 1));
    assert_false(arrive(self, UINT64_MAX - 1, LENGTH));
    assert_true(arrive(self, 100, LENGTH));
    assert_int_equal(self->tally.stray, 3);
    assert_int_equal(self->tally.received, 1);
}

static void data_of_a_marks_length_is_no_mark(void **state)
{
    inbox *self = *state;
    wb_payload_stamp(self->bytes, WB_MAX_COUNT, -1);
    assert_int_equal(wb_mark_read((wb_message){self->bytes, WB_HEADER_BYTES}).kind, WB_MARK_NONE);
}

TEST(the_longest_message_has_more_time_before_it_counts_as_lost)
{
    assert_int_equal(wb_link_limit_ns(&(wb_link){.payload_bytes = 4 * WB_MIB}, WB_ANSWER_NS),
                     3 * WB_SECOND);
    assert_int_equal(wb_link_limit_ns(&(wb_link){.payload_bytes = 64 * WB_MIB}, WB_ANSWER_NS),
                     11 * WB_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_overtaken_message_is_a_sample_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(one_in_fifty_may_be_overtaken_by_half_a_million, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_duplicate_cannot_make_up_for_a_loss_a_whole_span_earlier,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_flip_of_any_byte_of_the_fill_is_seen, set_up, tear_down),
        cmocka_unit_test_setup_teardown(strays_do_not_disturb_the_sequence, set_up, tear_down),
        cmocka_unit_test_setup_teardown(data_of_a_marks_length_is_no_mark, set_up, tear_down),
        cmocka_unit_test(the_longest_message_has_more_time_before_it_counts_as_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
