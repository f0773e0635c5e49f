/* The floors carry every byte, in order, with marks in between. Both ends run in this thread. */
#include "base/payload.h"
#include "measure/floor/floor.h"
#include "unit.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MARK (UINT64_C(0xb5e7) << 48)

enum { MESSAGES_PER_MARK = 7 };

static wb_error error;

typedef struct pair {
    wb_transport floor;
    wb_config configs[2]; /* by wb_role, as the next two are */
    void *ends[2];
    char addresses[2][WB_ADDRESS_MAX];
    size_t length;
    uint8_t *message;
} pair;

static void open_ends(pair *self, wb_medium medium, wb_pattern pattern, size_t length,
                      uint32_t batch)
{
    const wb_spec spec = {.payload_bytes = length, .batch = batch};
    *self = (pair){.floor = wb_floor_for(medium, pattern, &spec),
                   .length = length,
                   .message = wb_payload_new(length)};
    for (int role = 0; role < 2; role++) {
        self->configs[role] = (wb_config){.role = (wb_role)role,
                                          .pattern = pattern,
                                          .batch = batch,
                                          .max_payload_bytes = length,
                                          .error = &error};
        assert_ok(self->floor.open(&self->configs[role], &self->ends[role], self->addresses[role]));
    }
}

static void connect_ends(const pair *self)
{
    for (int role = 0; role < 2; role++) {
        assert_ok(self->floor.connect(self->ends[role], self->addresses[!role]));
    }
    if (self->floor.ready != NULL) {
        assert_ok(self->floor.ready(self->ends[WB_RESPONDER]));
    }
}

static void close_ends(const pair *self)
{
    self->floor.close(self->ends[WB_INITIATOR]);
    self->floor.close(self->ends[WB_RESPONDER]);
    free(self->message);
}

static size_t length_of(const pair *self, uint64_t sequence)
{
    return sequence >= MARK ? WB_HEADER_BYTES : self->length;
}

static wb_status offer(const pair *self, uint64_t sequence)
{
    wb_payload_stamp(self->message, sequence, 1);
    return self->floor.send(self->ends[WB_INITIATOR], self->message, length_of(self, sequence));
}

static void flush(const pair *self)
{
    assert_ok(self->floor.flush != NULL ? self->floor.flush(self->ends[WB_INITIATOR]) : WB_OK);
}

/* Gives where the message was lent. */
static const void *expect(const pair *self, uint64_t sequence)
{
    wb_message found;
    wb_status status = WB_AGAIN;
    for (int tries = 0; tries < 10000 && status == WB_AGAIN; tries++) {
        status = self->floor.receive(self->ends[WB_RESPONDER], &found, 1000000);
    }
    assert_ok(status);
    assert_int_equal(found.length, length_of(self, sequence));
    wb_payload_stamp(self->message, sequence, 1);
    assert_memory_equal(found.bytes, self->message, found.length);
    if (self->floor.release != NULL) {
        self->floor.release(self->ends[WB_RESPONDER]);
    }
    return found.bytes;
}

static void pass_messages_and_marks(const pair *self)
{
    for (uint64_t count = 0; count <= MESSAGES_PER_MARK; count++) {
        for (uint64_t at = 0; at < count; at++) {
            assert_ok(offer(self, at));
        }
        assert_ok(offer(self, MARK + count));
        flush(self);
        for (uint64_t at = 0; at < count; at++) {
            expect(self, at);
        }
        expect(self, MARK + count);
    }
    assert_int_equal(self->floor.receive(self->ends[WB_RESPONDER], &(wb_message){0}, 0), WB_AGAIN);
}

TEST(every_floor_delivers_messages_and_marks_whole_and_in_order)
{
    static const size_t lengths[] = {16, 17, 64, 1000, 4096};
    static const uint32_t batches[] = {1, 2, 3, 1000};
    for (wb_medium medium = WB_MEDIUM_UDP; medium <= WB_MEDIUM_MEMORY; medium++) {
        for (size_t at = 0; at < WB_COUNT(lengths) * WB_COUNT(batches); at++) {
            pair ends;
            open_ends(&ends, medium, WB_PATTERN_STREAM, lengths[at / WB_COUNT(batches)],
                      batches[at % WB_COUNT(batches)]);
            connect_ends(&ends);
            pass_messages_and_marks(&ends);
            close_ends(&ends);
        }
    }
}

TEST(a_batch_of_unix_datagrams_is_held_until_the_flush)
{
    pair ends;
    open_ends(&ends, WB_MEDIUM_UNIX_DATAGRAM, WB_PATTERN_STREAM, 64, 8);
    connect_ends(&ends);
    assert_ok(offer(&ends, 0));
    assert_int_equal(ends.floor.receive(ends.ends[WB_RESPONDER], &(wb_message){0}, 0), WB_AGAIN);
    flush(&ends);
    expect(&ends, 0);
    close_ends(&ends);
}

/* Three times over, so that slots wrap round and a batch is cut short by a full socket. */
TEST(a_full_floor_pushes_back_and_loses_nothing)
{
    static const struct {
        wb_medium medium;
        size_t length;
        uint32_t batch;
    } cases[] = {{WB_MEDIUM_MEMORY, 100, 1},
                 {WB_MEDIUM_MEMORY, 1024, 1},
                 {WB_MEDIUM_MEMORY, 300000, 1},
                 {WB_MEDIUM_UNIX_DATAGRAM, 8000, 61}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        pair ends;
        open_ends(&ends, cases[at].medium, WB_PATTERN_STREAM, cases[at].length, cases[at].batch);
        connect_ends(&ends);
        uint64_t sent = 0;
        uint64_t received = 0;
        for (int lap = 0; lap < 3; lap++) {
            while (offer(&ends, sent) == WB_OK) {
                assert_in_range(++sent - received, 1, 100000);
            }
            assert_true(sent > received);
            while (received < sent) {
                if (ends.floor.flush != NULL) {
                    assert_in_range(ends.floor.flush(ends.ends[WB_INITIATOR]), WB_OK, WB_AGAIN);
                }
                expect(&ends, received++);
            }
        }
        close_ends(&ends);
    }
}

TEST(short_round_trips_and_their_marks_come_back_whole)
{
    static const size_t lengths[] = {16, 17, 64};
    static const uint64_t sequences[] = {MARK, 0, 1, MARK + 1, 2};
    for (size_t at = 0; at < WB_COUNT(lengths); at++) {
        pair ends;
        open_ends(&ends, WB_MEDIUM_MEMORY, WB_PATTERN_RTT, lengths[at], 1);
        connect_ends(&ends);
        for (size_t turn = 0; turn < WB_COUNT(sequences); turn++) {
            const size_t length = length_of(&ends, sequences[turn]);
            wb_message echo;
            assert_ok(offer(&ends, sequences[turn]));
            assert_int_equal(ends.floor.receive(ends.ends[WB_INITIATOR], &echo, 0), WB_AGAIN);
            assert_ok(
                ends.floor.send(ends.ends[WB_RESPONDER], expect(&ends, sequences[turn]), length));
            assert_ok(ends.floor.receive(ends.ends[WB_INITIATOR], &echo, 0));
            assert_int_equal(echo.length, length);
            assert_memory_equal(echo.bytes, ends.message, length);
        }
        close_ends(&ends);
    }
}

TEST(round_trips_of_middling_size_move_from_slot_to_slot)
{
    for (size_t at = 1; at < WB_AXIS_POINTS; at++) {
        pair ends;
        open_ends(&ends, WB_MEDIUM_MEMORY, WB_PATTERN_RTT, wb_axis[at], 1);
        connect_ends(&ends);
        assert_ok(offer(&ends, 0));
        const void *first = expect(&ends, 0);
        assert_ok(offer(&ends, 1));
        assert_int_equal(expect(&ends, 1) != first,
                         wb_axis[at] == 16 * WB_KIB || wb_axis[at] == 64 * WB_KIB);
        close_ends(&ends);
    }
}

/* How many bytes one mark takes, as a plain socket reads them whose address has this ending. */
static size_t mark_bytes_on_tcp(const char *ending)
{
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(listener, (struct sockaddr *)&own, sizeof own), 0);
    assert_int_equal(listen(listener, 1), 0);
    getsockname(listener, (struct sockaddr *)&own, &(socklen_t){sizeof own});
    char address[WB_ADDRESS_MAX];
    snprintf(address, sizeof address, "%d 127.0.0.1%s", ntohs(own.sin_port), ending);
    pair ends;
    open_ends(&ends, WB_MEDIUM_TCP, WB_PATTERN_RTT, 1024, 1);
    assert_contains(ends.addresses[WB_INITIATOR], " pads");
    assert_ok(ends.floor.connect(ends.ends[WB_INITIATOR], address));
    assert_ok(offer(&ends, MARK));
    close_ends(&ends);
    const int fd = accept(listener, NULL, NULL);
    uint8_t bytes[256];
    const ssize_t count = recv(fd, bytes, sizeof bytes, MSG_WAITALL);
    close(fd);
    close(listener);
    return (size_t)count;
}

TEST(a_mark_keeps_a_tcp_stream_aligned_unless_the_far_end_is_an_older_release)
{
    assert_int_equal(mark_bytes_on_tcp(" pads"), 64);
    assert_int_equal(mark_bytes_on_tcp(""), WB_HEADER_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_floor_delivers_messages_and_marks_whole_and_in_order),
        cmocka_unit_test(a_batch_of_unix_datagrams_is_held_until_the_flush),
        cmocka_unit_test(a_full_floor_pushes_back_and_loses_nothing),
        cmocka_unit_test(short_round_trips_and_their_marks_come_back_whole),
        cmocka_unit_test(round_trips_of_middling_size_move_from_slot_to_slot),
        cmocka_unit_test(a_mark_keeps_a_tcp_stream_aligned_unless_the_far_end_is_an_older_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
