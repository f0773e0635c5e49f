#include "base/error.h"
#include "base/payload.h"
#include "unit.h"

#include <stdlib.h>

TEST(every_flipped_byte_after_the_header_is_found)
{
    static const size_t lengths[] = {17, 64, WB_FILL_PERIOD, WB_FILL_PERIOD + 1,
                                     2 * WB_FILL_PERIOD + 100};
    for (size_t turn = 0; turn < WB_COUNT(lengths); turn++) {
        const size_t length = lengths[turn];
        uint8_t *reference = wb_payload_new(length);
        uint8_t *message = wb_payload_new(length);
        wb_payload_stamp(reference, 1, 2);
        for (size_t at = 0; at < length; at++) {
            message[at] ^= 1;
            assert_int_equal(wb_payload_intact(reference, message, length), at < WB_HEADER_BYTES);
            message[at] ^= 1;
        }
        free(reference);
        free(message);
    }
}

TEST(a_page_of_zeros_or_a_misplaced_page_is_not_the_fill)
{
    enum { PAGE = 4096, LENGTH = 8 * PAGE };
    uint8_t *reference = wb_payload_new(LENGTH);
    uint8_t *message = wb_payload_new(LENGTH);
    for (size_t page = 2; page < LENGTH / PAGE; page++) {
        memcpy(message + PAGE, reference + page * PAGE, PAGE);
        assert_false(wb_payload_intact(reference, message, LENGTH));
    }
    memset(message + PAGE, 0, PAGE);
    assert_false(wb_payload_intact(reference, message, LENGTH));
    free(reference);
    free(message);
}

TEST(the_header_is_sequence_then_time_in_little_endian)
{
    uint8_t message[WB_HEADER_BYTES];
    wb_payload_stamp(message, 0x0102, 0x0304);
    assert_memory_equal(message, "\2\1\0\0\0\0\0\0\4\3\0\0\0\0\0\0", sizeof message);
    assert_int_equal(wb_payload_sequence(message), 0x0102);
    assert_int_equal(wb_payload_time_ns(message), 0x0304);
}

TEST(the_axis_runs_from_32_bytes_to_4_mib_and_leaves_out_64)
{
    assert_true(wb_on_axis(32) && wb_on_axis(4 * WB_MIB));
    assert_false(wb_on_axis(64));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_flipped_byte_after_the_header_is_found),
        cmocka_unit_test(a_page_of_zeros_or_a_misplaced_page_is_not_the_fill),
        cmocka_unit_test(the_header_is_sequence_then_time_in_little_endian),
        cmocka_unit_test(the_axis_runs_from_32_bytes_to_4_mib_and_leaves_out_64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
