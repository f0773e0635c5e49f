/* The framing of `tcp`: short, padded and bare messages in any order. */
#include "base/clock.h"
#include "transport/builtin.h"
#include "transport/options.h"
#include "unit.h"

#include <string.h>
#include <sys/socket.h>

enum { LONGEST = 5000, LONG = 4096, PADDED_PREFIX_BYTES = 64 };

static const wb_transport *const tcp = &wb_tcp_transport;
static wb_error error;
static wb_options options;
static wb_config configs[2];
static void *ends[2];

static void open_ends(uint32_t batch)
{
    assert_ok(wb_options_resolve(tcp, NULL, 0, &options, &error));
    char addresses[2][WB_ADDRESS_MAX];
    for (int end = 0; end < 2; end++) {
        configs[end] = (wb_config){.struct_size = sizeof(wb_config),
                                   .role = end == 0 ? WB_INITIATOR : WB_RESPONDER,
                                   .pattern = WB_PATTERN_STREAM,
                                   .wait = WB_WAIT_BLOCK,
                                   .batch = batch,
                                   .max_payload_bytes = LONGEST,
                                   .options = options.values,
                                   .error = &error};
        assert_ok(tcp->open(&configs[end], &ends[end], addresses[end]));
    }
    for (int end = 0; end < 2; end++) {
        assert_ok(tcp->connect(ends[end], addresses[1 - end]));
    }
    for (int end = 0; end < 2; end++) {
        wb_status status;
        while ((status = tcp->ready(ends[end])) == WB_AGAIN) {
        }
        assert_ok(status);
    }
}

static void close_ends(void)
{
    tcp->close(ends[0]);
    tcp->close(ends[1]);
}

static void assert_arrives(const uint8_t *bytes, size_t length)
{
    wb_message message = {0};
    wb_status status = WB_AGAIN;
    for (int tries = 0; tries < 500 && status == WB_AGAIN; tries++) {
        status = tcp->receive(ends[1], &message, 10 * WB_MS);
    }
    assert_ok(status);
    assert_int_equal(message.length, length);
    assert_memory_equal(message.bytes, bytes, length);
}

static void send_now(const uint8_t *bytes, size_t length)
{
    assert_ok(tcp->send(ends[0], bytes, length));
    assert_ok(tcp->flush(ends[0]));
}

static void peek(uint8_t *wire, size_t length)
{
    assert_int_equal(recv(tcp->descriptor(ends[1]), wire, length, MSG_PEEK | MSG_WAITALL), length);
}

TEST(messages_keep_their_lengths_when_long_and_short_ones_mix)
{
    static const size_t lengths[] = {16, LONG, LONG, 16, LONG, 2047, 2047, 4999, 4999, 17, 4999};
    uint8_t bytes[LONGEST + WB_COUNT(lengths)];
    for (size_t at = 0; at < sizeof bytes; at++) {
        bytes[at] = (uint8_t)(at % 251);
    }
    for (uint32_t batch = 1; batch <= 4; batch += 3) {
        open_ends(batch);
        for (size_t at = 0; at < WB_COUNT(lengths); at++) {
            assert_ok(tcp->send(ends[0], bytes + at, lengths[at]));
        }
        assert_ok(tcp->flush(ends[0]));
        for (size_t at = 0; at < WB_COUNT(lengths); at++) {
            assert_arrives(bytes + at, lengths[at]);
        }
        close_ends();
    }
}

TEST(a_repeated_length_is_left_out_unless_the_message_could_pass_for_one)
{
    uint8_t plain[LONG];
    uint8_t lookalike[LONG];
    uint8_t wire[LONG];
    memset(plain, 7, LONG);
    open_ends(1);
    send_now(plain, LONG);
    peek(lookalike, LONG);
    assert_memory_equal(lookalike + PADDED_PREFIX_BYTES, plain, LONG - PADDED_PREFIX_BYTES);
    assert_arrives(plain, LONG);

    send_now(plain, LONG);
    peek(wire, LONG);
    assert_memory_equal(wire, plain, LONG);
    assert_arrives(plain, LONG);

    send_now(lookalike, LONG);
    send_now(plain, LONG);
    assert_arrives(lookalike, LONG);
    assert_arrives(plain, LONG);
    close_ends();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_keep_their_lengths_when_long_and_short_ones_mix),
        cmocka_unit_test(a_repeated_length_is_left_out_unless_the_message_could_pass_for_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
