#include "base/bytes.h"
#include "base/error.h"
#include "base/random.h"
#include "protocol/pulse/flow.h"
#include "protocol/pulse/frame.h"
#include "transport/pulse/channel.h"
#include "unit.h"

#include <unistd.h>

enum { EXAMPLE_BYTES = 221 };

/* The worked example of docs/transports.md. */
static void encode_example(uint8_t bytes[EXAMPLE_BYTES])
{
    uint8_t envelope[64];
    for (size_t at = 0; at < sizeof envelope; at++) {
        envelope[at] = (uint8_t)at;
    }
    const wb_pulse_frame frame = {.sequence = 7,
                                  .sent_ns = 1000,
                                  .pulse = {.created_ns = 1000, .instruction = WB_PULSE_DATA},
                                  .envelope = envelope,
                                  .envelope_bytes = sizeof envelope};
    wb_pulse_encode(&frame, bytes);
}

TEST(the_worked_example_has_its_stated_crc_and_decodes)
{
    uint8_t bytes[EXAMPLE_BYTES];
    encode_example(bytes);
    assert_int_equal(wb_load_le32(bytes + EXAMPLE_BYTES - 4), 0xDB2371E8);
    wb_pulse_frame frame;
    assert_int_equal(wb_pulse_decode(bytes, sizeof bytes, &frame), WB_PULSE_SOUND);
    assert_int_equal(frame.sequence, 7);
    assert_int_equal(frame.sent_ns, 1000);
    assert_int_equal(frame.pulse.instruction, WB_PULSE_DATA);
    assert_int_equal(frame.envelope_bytes, 64);
    assert_int_equal(frame.envelope[63], 63);
}

TEST(every_flipped_bit_and_every_other_length_is_refused)
{
    uint8_t bytes[EXAMPLE_BYTES + 1] = {0};
    encode_example(bytes);
    wb_pulse_frame frame;
    for (size_t bit = 0; bit < 8 * EXAMPLE_BYTES; bit++) {
        const size_t at = bit / 8;
        const wb_pulse_verdict expected = at < 4                  ? WB_PULSE_BAD_MAGIC
                                          : at == 4               ? WB_PULSE_BAD_VERSION
                                          : at >= 149 && at < 153 ? WB_PULSE_BAD_LENGTH
                                                                  : WB_PULSE_BAD_CRC;
        bytes[at] ^= (uint8_t)(1U << (bit % 8));
        assert_int_equal(wb_pulse_decode(bytes, EXAMPLE_BYTES, &frame), expected);
        bytes[at] ^= (uint8_t)(1U << (bit % 8));
    }
    for (size_t length = 0; length <= sizeof bytes; length++) {
        assert_int_equal(wb_pulse_decode(bytes, length, &frame),
                         length == EXAMPLE_BYTES ? WB_PULSE_SOUND : WB_PULSE_BAD_LENGTH);
    }
}

TEST(the_envelope_runs_from_nothing_to_1315_bytes)
{
    static const uint8_t envelope[1316];
    static const size_t lengths[] = {0, 1315, 1316};
    for (size_t at = 0; at < WB_COUNT(lengths); at++) {
        uint8_t bytes[WB_PULSE_OVERHEAD_BYTES + sizeof envelope];
        wb_pulse_frame frame = {.envelope = envelope, .envelope_bytes = lengths[at]};
        wb_pulse_encode(&frame, bytes);
        assert_int_equal(wb_pulse_decode(bytes, WB_PULSE_OVERHEAD_BYTES + lengths[at], &frame),
                         lengths[at] <= 1315 ? WB_PULSE_SOUND : WB_PULSE_BAD_LENGTH);
    }
}

TEST(the_lock_is_ignored_and_an_unknown_instruction_is_null)
{
    uint8_t bytes[WB_PULSE_OVERHEAD_BYTES];
    wb_pulse_frame frame = {.pulse = {.lock = 9, .instruction = 0x77, .scope = 5},
                            .envelope = (const uint8_t *)""};
    wb_pulse_encode(&frame, bytes);
    assert_int_equal(bytes[21 + 44], 5);
    assert_int_equal(wb_pulse_decode(bytes, sizeof bytes, &frame), WB_PULSE_SOUND);
    assert_int_equal(frame.pulse.lock, 0);
    assert_int_equal(frame.pulse.instruction, WB_PULSE_NULL);
}

TEST(an_acknowledgement_is_its_magic_and_a_number)
{
    uint8_t bytes[WB_PULSE_ACK_BYTES];
    wb_pulse_encode_ack(0x0102, bytes);
    assert_memory_equal(bytes, "PMSA\2\1\0\0\0\0\0\0", sizeof bytes);
    uint64_t next = 0;
    assert_true(wb_pulse_decode_ack(bytes, sizeof bytes, &next));
    assert_int_equal(next, 0x0102);
    assert_false(wb_pulse_decode_ack(bytes, sizeof bytes - 1, &next));
    bytes[3] = 'W';
    assert_false(wb_pulse_decode_ack(bytes, sizeof bytes, &next));
}

TEST(the_window_is_never_overrun_and_lost_acknowledgements_only_delay)
{
    for (uint64_t window = 1; window <= 64; window *= 4) {
        wb_random random = {window};
        wb_pulse_sender sender = {.window = window};
        wb_pulse_receiver receiver = {.window = window};
        for (int64_t now_ns = 0; receiver.next_sequence < 1000; now_ns += 10000) {
            if (wb_pulse_has_room(&sender)) {
                sender.next_sequence++;
            } else {
                assert_false(wb_pulse_has_stalled(&sender, now_ns));
            }
            assert_true(sender.next_sequence - receiver.next_sequence <= window);
            if (receiver.next_sequence < sender.next_sequence && wb_random_below(&random, 3) == 0) {
                wb_pulse_note_frame(&receiver, receiver.next_sequence);
            }
            if (wb_pulse_take_ack(&receiver, now_ns) && wb_random_below(&random, 2) == 0) {
                wb_pulse_acknowledge(&sender, receiver.next_sequence);
            }
        }
    }
}

TEST(only_progress_saves_a_sender_from_failing_after_five_seconds)
{
    wb_pulse_sender sender = {.window = 4, .next_sequence = 6, .acknowledged = 2};
    assert_false(wb_pulse_has_stalled(&sender, 0));
    wb_pulse_acknowledge(&sender, 2);
    wb_pulse_acknowledge(&sender, 7);
    assert_false(wb_pulse_has_room(&sender));
    assert_false(wb_pulse_has_stalled(&sender, 4999999999));
    assert_true(wb_pulse_has_stalled(&sender, 5000000000));
    wb_pulse_acknowledge(&sender, 3);
    assert_true(wb_pulse_has_room(&sender));
    assert_false(wb_pulse_has_stalled(&sender, 5000000001));
}

TEST(a_sent_pulse_is_zero_but_for_its_origin_time_and_instruction)
{
    wb_error error;
    wb_datagram_config config = {.max_bytes = 16, .batch = 1, .error = &error};
    assert_ok(wb_address_parse("127.0.0.1:0", AF_INET, &config.local, &error));
    wb_address reader = config.local;
    int fd;
    assert_ok(wb_socket_open_bound(&reader, SOCK_DGRAM, &fd, &error));
    wb_pulse_channel *channel = NULL;
    char address[WB_ADDRESS_MAX];
    assert_ok(wb_pulse_channel_open(&config, false, &channel, address));
    assert_ok(wb_pulse_channel_connect(channel, wb_address_format(&reader).text));
    for (uint64_t sequence = 0; sequence < 3; sequence++) {
        assert_ok(wb_pulse_channel_send(channel, "sixteen letters.", 16));
        uint8_t frame[200];
        wb_socket_wait(fd, POLLIN, 30 * WB_SECOND);
        assert_int_equal(recv(fd, frame, sizeof frame, MSG_DONTWAIT), 157 + 16);
        assert_int_equal(wb_load_le64(frame + 5), sequence);
        static const uint8_t from_chain_step[96] = {[8] = 0x10};
        assert_memory_equal(frame + 21 + 32, from_chain_step, sizeof from_chain_step);
    }
    wb_pulse_channel_close(channel);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worked_example_has_its_stated_crc_and_decodes),
        cmocka_unit_test(every_flipped_bit_and_every_other_length_is_refused),
        cmocka_unit_test(the_envelope_runs_from_nothing_to_1315_bytes),
        cmocka_unit_test(the_lock_is_ignored_and_an_unknown_instruction_is_null),
        cmocka_unit_test(an_acknowledgement_is_its_magic_and_a_number),
        cmocka_unit_test(the_window_is_never_overrun_and_lost_acknowledgements_only_delay),
        cmocka_unit_test(only_progress_saves_a_sender_from_failing_after_five_seconds),
        cmocka_unit_test(a_sent_pulse_is_zero_but_for_its_origin_time_and_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
