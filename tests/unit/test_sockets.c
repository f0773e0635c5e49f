/* Addresses, and what the socket transports do about senders other than their far end. */
#include "transport/socket/datagram.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static wb_error error;
static wb_io_options io; /* of the pairs that are opened */

TEST(an_address_reads_back_in_its_standard_form)
{
    static const char *const cases[][2] = {{" 127.0.0.1:7400\r\n", "127.0.0.1:7400"},
                                           {"[0:0::1]:65535", "[::1]:65535"},
                                           {"LocalHost:0", "127.0.0.1:0"}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        wb_address address;
        assert_ok(wb_address_parse(cases[at][0], AF_UNSPEC, &address, &error));
        assert_string_equal(wb_address_format(&address).text, cases[at][1]);
        assert_true(wb_address_is_loopback(&address));
    }
}

TEST(a_bad_address_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"7400", "no port"},       {"[::1]", "no port"},         {"[::1:7400", "no port"},
        {"::1:7400", "brackets"},  {":7400", "no host"},         {"host:", "0 to 65535"},
        {"host:-1", "0 to 65535"}, {"host:65536", "0 to 65535"}, {"host:7400x", "0 to 65535"}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        char host[WB_ADDRESS_MAX];
        assert_int_equal(wb_address_split(cases[at][0], host, &(uint16_t){0}, &error),
                         WB_BAD_INPUT);
        assert_contains(error.text, cases[at][1]);
    }
}

typedef struct pair {
    wb_datagram *ends[2];
    char addresses[2][WB_ADDRESS_MAX];
} pair;

static pair open_pair(int family, wb_offload offload, size_t max_bytes, size_t buffer_bytes)
{
    pair opened;
    for (int end = 0; end < 2; end++) {
        wb_datagram_config config = {.min_bytes = 16,
                                     .max_bytes = max_bytes,
                                     .buffer_bytes = buffer_bytes,
                                     .batch = 100,
                                     .offload = offload,
                                     .io = io,
                                     .error = &error};
        char name[64];
        snprintf(name, sizeof name, "@wirebench-test-%d-%d", getpid(), end);
        assert_ok(family == AF_UNIX
                      ? wb_address_unix(name, &config.local, &error)
                      : wb_address_parse("127.0.0.1:0", family, &config.local, &error));
        assert_ok(wb_datagram_open(&config, &opened.ends[end], opened.addresses[end]));
    }
    return opened;
}

static void join(const pair *both)
{
    assert_ok(wb_datagram_connect(both->ends[0], both->addresses[1]));
    assert_ok(wb_datagram_connect(both->ends[1], both->addresses[0]));
}

static void close_pair(const pair *both)
{
    wb_datagram_close(both->ends[0]);
    wb_datagram_close(both->ends[1]);
}

static wb_message await(wb_datagram *end)
{
    wb_message message = {0};
    wb_status status = WB_AGAIN;
    for (int tries = 0; tries < 500 && status == WB_AGAIN; tries++) {
        status = wb_datagram_receive(end, &message, 10 * WB_MS);
    }
    assert_ok(status);
    return message;
}

static void ignore_text(void *context, const char *key, const char *value)
{
    (void)context, (void)key, (void)value;
}

static void ignore_number(void *context, const char *key, int64_t value)
{
    (void)context, (void)key, (void)value;
}

static void keep_strays(void *context, const char *key, uint64_t value)
{
    if (strcmp(key, "stray") == 0) {
        *(uint64_t *)context = value;
    }
}

static uint64_t strays(wb_datagram *end)
{
    uint64_t count = 0;
    wb_datagram_describe(end, &(wb_describer){&count, ignore_text, ignore_number, keep_strays});
    return count;
}

TEST(a_third_socket_gets_nothing_in_before_or_after_the_ends_join)
{
    static const int families[] = {AF_INET, AF_UNIX};
    for (size_t at = 0; at < WB_COUNT(families); at++) {
        const int family = families[at];
        const pair both = open_pair(family, WB_OFFLOAD_OFF, 64, 0);
        wb_address target;
        assert_ok(family == AF_UNIX ? wb_address_unix(both.addresses[1], &target, &error)
                                    : wb_address_parse(both.addresses[1], family, &target, &error));
        int third;
        assert_ok(wb_socket_open(family, SOCK_DGRAM, &third, &error));
        assert_ok(wb_socket_connect(third, &target, &error));
        assert_int_equal(send(third, "from a third one", 16, 0), 16);
        wb_socket_wait(wb_datagram_fd(both.ends[1]), POLLIN, 5 * WB_SECOND);
        join(&both);
        /* A Unix socket refuses these to their sender's face. */
        uint64_t sent = 1;
        for (int tries = 0; tries < 200; tries++) {
            sent += send(third, "from a third one", 16, 0) == 16;
        }
        assert_int_equal(sent, family == AF_UNIX ? 1 : 201);

        assert_ok(wb_datagram_send(both.ends[0], "from the far end", 16));
        assert_memory_equal(await(both.ends[1]).bytes, "from the far end", 16);
        for (int tries = 0; tries < 500 && strays(both.ends[1]) < sent; tries++) {
            wb_sleep_ns(10 * WB_MS);
        }
        assert_int_equal(strays(both.ends[1]), sent);
        assert_int_equal(wb_socket_drops(wb_datagram_fd(both.ends[1])), 0);
        close(third);
        close_pair(&both);
    }
}

TEST(no_other_socket_can_share_an_ends_port)
{
    const pair both = open_pair(AF_INET, WB_OFFLOAD_OFF, 64, 0);
    wb_address taken;
    assert_ok(wb_address_parse(both.addresses[1], AF_INET, &taken, &error));
    int third;
    assert_ok(wb_socket_open(AF_INET, SOCK_DGRAM, &third, &error));
    assert_true(wb_socket_set(third, SOL_SOCKET, SO_REUSEADDR, 1));
    assert_true(wb_socket_set(third, SOL_SOCKET, SO_REUSEPORT, 1));
    assert_int_equal(bind(third, &taken.any, taken.length), -1);
    assert_int_equal(errno, EADDRINUSE);
    close(third);
    close_pair(&both);
}

TEST(a_datagram_that_is_too_long_or_short_is_counted_and_never_cut)
{
    static const uint8_t bytes[65];
    for (wb_offload offload = WB_OFFLOAD_AUTO; offload <= WB_OFFLOAD_OFF; offload++) {
        const pair both = open_pair(AF_INET, offload, 64, 0);
        join(&both);
        assert_int_equal(wb_datagram_send(both.ends[0], bytes, 65), WB_FAILED);
        static const size_t lengths[] = {65, 0, 15, 20};
        for (size_t at = 0; at < WB_COUNT(lengths); at++) {
            send(wb_datagram_fd(both.ends[0]), bytes, lengths[at], 0);
        }
        assert_int_equal(await(both.ends[1]).length, 20);
        assert_int_equal(strays(both.ends[1]), 3);
        close_pair(&both);
    }
}

TEST(a_batch_of_mixed_lengths_keeps_its_bounds_and_its_order)
{
    enum { MESSAGES = 90, RUN = 70 }; /* a run is more than one GSO packet takes */
    for (wb_offload offload = WB_OFFLOAD_AUTO; offload <= WB_OFFLOAD_OFF; offload++) {
        const pair both = open_pair(AF_INET, offload, 64, 0);
        join(&both);
        uint8_t bytes[64];
        for (int at = 0; at < MESSAGES; at++) {
            memset(bytes, at, sizeof bytes);
            assert_ok(wb_datagram_send(both.ends[0], bytes, at < RUN ? 32 : 16 + (size_t)at / 3));
        }
        assert_ok(wb_datagram_flush(both.ends[0]));
        for (int at = 0; at < MESSAGES; at++) {
            const wb_message message = await(both.ends[1]);
            memset(bytes, at, sizeof bytes);
            assert_int_equal(message.length, at < RUN ? 32 : 16 + at / 3);
            assert_memory_equal(message.bytes, bytes, message.length);
        }
        close_pair(&both);
    }
}

TEST(a_whole_window_fits_the_receive_buffer_at_any_size)
{
    static const uint8_t bytes[61440];
    for (size_t length = 16; length <= sizeof bytes; length += length / 8) {
        const pair both = open_pair(AF_INET, WB_OFFLOAD_OFF, length, 100000);
        join(&both);
        const uint32_t window = wb_datagram_window(both.ends[1]);
        for (uint32_t sent = 0; sent < 3 * window; sent++) {
            if (sent >= window) {
                await(both.ends[1]);
            }
            assert_ok(wb_datagram_send(both.ends[0], bytes, length));
        }
        assert_int_equal(wb_socket_drops(wb_datagram_fd(both.ends[1])), 0);
        close_pair(&both);
    }
}

TEST(a_closed_end_gives_up_its_port_at_once)
{
    const pair both = open_pair(AF_INET, WB_OFFLOAD_OFF, 64, 0);
    join(&both);
    assert_int_equal(wb_datagram_receive(both.ends[1], &(wb_message){0}, 0), WB_AGAIN);
    close_pair(&both);
    wb_address freed;
    assert_ok(wb_address_parse(both.addresses[1], AF_INET, &freed, &error));
    int fd;
    assert_ok(wb_socket_open_bound(&freed, SOCK_DGRAM, &fd, &error));
    close(fd);
}

static int use_uring(__attribute__((unused)) void **state)
{
    io.uring = true;
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_reads_back_in_its_standard_form),
        cmocka_unit_test(a_bad_address_is_refused_with_its_cause),
        cmocka_unit_test(a_third_socket_gets_nothing_in_before_or_after_the_ends_join),
        cmocka_unit_test(no_other_socket_can_share_an_ends_port),
        cmocka_unit_test(a_datagram_that_is_too_long_or_short_is_counted_and_never_cut),
        cmocka_unit_test(a_batch_of_mixed_lengths_keeps_its_bounds_and_its_order),
        cmocka_unit_test(a_whole_window_fits_the_receive_buffer_at_any_size),
    };
    const struct CMUnitTest with_uring[] = {
        cmocka_unit_test(a_datagram_that_is_too_long_or_short_is_counted_and_never_cut),
        cmocka_unit_test(a_batch_of_mixed_lengths_keeps_its_bounds_and_its_order),
        cmocka_unit_test(a_whole_window_fits_the_receive_buffer_at_any_size),
        cmocka_unit_test(a_closed_end_gives_up_its_port_at_once),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed + cmocka_run_group_tests(with_uring, use_uring, NULL);
}
