/* `shm` never sleeps through a message or through room. Both ends run in one thread, and the
 * doorbell here replaces the real one, which test_ring.c covers. It lets the other end act at an
 * exact moment of each wait, so every wait meets the race. */
#include "base/clock.h"
#include "base/doorbell.h"
#include "base/error.h"
#include "transport/builtin.h"
#include "unit.h"

#include <string.h>

enum { WAITS = 30000, SHORT_BYTES = 64, LONG_BYTES = 200000 };

typedef enum moment { BEFORE_ARMING, BEFORE_SLEEPING, WHILE_ASLEEP, MOMENTS } moment;

static struct {
    wb_config configs[2];
    void *ends[2];
    size_t length;
    void (*act)(void); /* what the other end does, once; NULL when it has */
    moment when;
    int overslept;
} pair;

static void act_if(moment now)
{
    void (*const act)(void) = pair.act;
    if (act != NULL && now == pair.when) {
        pair.act = NULL;
        act();
    }
}

void wb_doorbell_arm(wb_doorbell *bell)
{
    act_if(BEFORE_ARMING);
    bell->armed = 1;
}

void wb_doorbell_sleep(wb_doorbell *bell, int64_t timeout_ns)
{
    (void)timeout_ns;
    act_if(BEFORE_SLEEPING);
    /* As a futex does, it sleeps only on an armed bell. */
    if (bell->armed != 0) {
        act_if(WHILE_ASLEEP);
        pair.overslept += bell->armed != 0;
    } else {
        assert_null(pair.act); /* Nobody rang, so the caller would spin. */
    }
}

void wb_doorbell_ring(wb_doorbell *bell)
{
    bell->armed = 0;
}

static void open_pair(wb_pattern pattern, size_t length)
{
    static wb_error error;
    char addresses[2][WB_ADDRESS_MAX];
    pair.length = length;
    pair.overslept = 0;
    for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
        pair.configs[role] = (wb_config){.struct_size = sizeof(wb_config),
                                         .role = role,
                                         .pattern = pattern,
                                         .wait = WB_WAIT_BLOCK,
                                         .batch = 1,
                                         .max_payload_bytes = length,
                                         .error = &error};
        assert_ok(wb_shm_transport.open(&pair.configs[role], &pair.ends[role], addresses[role]));
    }
    assert_ok(wb_shm_transport.connect(pair.ends[WB_INITIATOR], addresses[WB_RESPONDER]));
    assert_ok(wb_shm_transport.connect(pair.ends[WB_RESPONDER], addresses[WB_INITIATOR]));
}

static void close_pair(void)
{
    wb_shm_transport.close(pair.ends[WB_INITIATOR]);
    wb_shm_transport.close(pair.ends[WB_RESPONDER]);
}

static void send_one(void)
{
    void *slot;
    assert_ok(wb_shm_transport.claim(pair.ends[WB_INITIATOR], pair.length, &slot));
    assert_ok(wb_shm_transport.commit(pair.ends[WB_INITIATOR]));
}

static void receive_all(void)
{
    wb_message message;
    while (wb_shm_transport.receive(pair.ends[WB_RESPONDER], &message, 0) == WB_OK) {
        wb_shm_transport.release(pair.ends[WB_RESPONDER]);
    }
}

TEST(a_reader_never_sleeps_through_a_message)
{
    for (wb_pattern pattern = WB_PATTERN_RTT; pattern <= WB_PATTERN_STREAM; pattern++) {
        open_pair(pattern, SHORT_BYTES);
        for (unsigned wait = 0; wait < WAITS; wait++) {
            wb_message message;
            pair.act = send_one;
            pair.when = wait % MOMENTS;
            assert_ok(wb_shm_transport.receive(pair.ends[WB_RESPONDER], &message, WB_SECOND));
            wb_shm_transport.release(pair.ends[WB_RESPONDER]);
        }
        assert_int_equal(pair.overslept, 0);
        close_pair();
    }
}

TEST(a_writer_never_sleeps_through_room)
{
    open_pair(WB_PATTERN_STREAM, LONG_BYTES);
    for (unsigned wait = 0; wait < WAITS; wait++) {
        pair.act = receive_all;
        pair.when = wait % MOMENTS;
        for (size_t sent = 0; pair.act != NULL; sent++) {
            assert_in_range(sent, 0, 1000);
            send_one();
        }
    }
    assert_int_equal(pair.overslept, 0);
    close_pair();
}

TEST(short_messages_keep_their_bytes_and_order_in_turn_and_out_of_it)
{
    static const size_t lengths[] = {SHORT_BYTES, SHORT_BYTES, 16, SHORT_BYTES};
    open_pair(WB_PATTERN_RTT, SHORT_BYTES);
    for (size_t turn = 0; turn < 4; turn++) {
        uint8_t bytes[SHORT_BYTES];
        for (size_t at = 0; at < WB_COUNT(lengths); at++) {
            void *slot = bytes;
            assert_ok(wb_shm_transport.claim(pair.ends[turn % 2], lengths[at], &slot));
            memset(slot, (int)(turn + at), lengths[at]);
            assert_ok(wb_shm_transport.commit(pair.ends[turn % 2]));
        }
        for (size_t at = 0; at < WB_COUNT(lengths); at++) {
            wb_message message;
            assert_ok(wb_shm_transport.receive(pair.ends[1 - turn % 2], &message, 0));
            assert_int_equal(message.length, lengths[at]);
            assert_memory_equal(message.bytes, memset(bytes, (int)(turn + at), sizeof bytes),
                                lengths[at]);
            wb_shm_transport.release(pair.ends[1 - turn % 2]);
        }
    }
    close_pair();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_never_sleeps_through_a_message),
        cmocka_unit_test(a_writer_never_sleeps_through_room),
        cmocka_unit_test(short_messages_keep_their_bytes_and_order_in_turn_and_out_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
