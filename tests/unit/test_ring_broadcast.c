#include "base/doorbell.h"
#include "base/event_count.h"
#include "base/memory.h"
#include "base/payload.h"
#include "base/random.h"
#include "protocol/ring/broadcast.h"
#include "unit.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { SEATS = 3, LENGTH = 600 };

typedef struct fixture {
    void *memory;
    wb_broadcast_writer writer;
    wb_broadcast_reader readers[SEATS];
} fixture;

static fixture make_ring(uint32_t kept, bool lossy)
{
    const wb_broadcast_shape shape = {LENGTH, kept, SEATS, lossy};
    fixture made = {.memory = wb_alloc_resident(wb_broadcast_bytes(shape))};
    assert_true(wb_broadcast_writer_init(&made.writer, made.memory, shape));
    for (uint32_t seat = 0; seat < SEATS; seat++) {
        wb_broadcast_admit(&made.writer, seat, 1);
        made.readers[seat] = wb_broadcast_read(made.memory, shape, seat, 1);
    }
    return made;
}

static void free_ring(fixture *self)
{
    wb_broadcast_writer_free(&self->writer);
    free(self->memory);
}

static wb_status put(fixture *self, uint64_t number)
{
    void *bytes;
    WB_TRY(wb_broadcast_claim(&self->writer, LENGTH - number % 9, &bytes));
    memset(bytes, (int)(number % 251), LENGTH - number % 9);
    wb_store_le64(bytes, number);
    wb_broadcast_commit(&self->writer);
    return WB_OK;
}

/* The message's number, or UINT64_MAX if it is torn. */
static uint64_t number_of(wb_message message)
{
    const uint64_t number = wb_load_le64(message.bytes);
    bool whole = message.length == LENGTH - number % 9;
    for (size_t at = sizeof number; whole && at < message.length; at++) {
        whole = ((const uint8_t *)message.bytes)[at] == number % 251;
    }
    return whole ? number : UINT64_MAX;
}

static bool expect(wb_broadcast_reader *reader, uint64_t number)
{
    wb_message message;
    assert_ok(wb_broadcast_peek(reader, &message));
    assert_int_equal(number_of(message), number);
    return wb_broadcast_release(reader);
}

TEST(all_readers_borrow_the_very_bytes_that_were_claimed)
{
    for (int lossy = 0; lossy < 2; lossy++) {
        fixture self = make_ring(4, lossy);
        void *bytes;
        wb_message message;
        assert_int_equal(wb_broadcast_claim(&self.writer, LENGTH + 1, &bytes), WB_BAD_INPUT);
        assert_ok(wb_broadcast_claim(&self.writer, LENGTH, &bytes));
        assert_int_equal(wb_broadcast_peek(&self.readers[0], &message), WB_AGAIN);
        wb_broadcast_commit(&self.writer);
        for (uint32_t seat = 0; seat < SEATS; seat++) {
            assert_ok(wb_broadcast_peek(&self.readers[seat], &message));
            assert_ptr_equal(message.bytes, bytes);
        }
        free_ring(&self);
    }
}

TEST(the_slowest_reader_holds_the_writer_up_until_it_reads_or_is_dismissed)
{
    fixture self = make_ring(4, false);
    for (uint64_t number = 0; number < 4; number++) {
        assert_ok(put(&self, number));
        assert_false(expect(&self.readers[0], number));
    }
    assert_int_equal(put(&self, 4), WB_AGAIN);
    assert_false(wb_broadcast_has_room(&self.writer, true));
    assert_false(expect(&self.readers[1], 0));
    assert_true(expect(&self.readers[2], 0));
    assert_ok(put(&self, 4));
    assert_false(expect(&self.readers[2], 1));
    assert_int_equal(put(&self, 5), WB_AGAIN);
    wb_broadcast_dismiss(&self.writer, 1);
    assert_ok(put(&self, 5));
    free_ring(&self);
}

TEST(a_successor_gets_nothing_until_it_is_admitted_and_then_only_new_messages)
{
    for (int lossy = 0; lossy < 2; lossy++) {
        fixture self = make_ring(4, lossy);
        wb_broadcast_reader successor =
            wb_broadcast_read(self.memory, self.writer.ring.shape, 1, 2);
        wb_message message;
        assert_ok(put(&self, 0));
        assert_int_equal(wb_broadcast_peek(&successor, &message), WB_AGAIN);
        wb_broadcast_admit(&self.writer, 1, 2);
        assert_int_equal(wb_broadcast_peek(&successor, &message), WB_AGAIN);
        assert_ok(put(&self, 1));
        expect(&successor, 1);
        free_ring(&self);
    }
}

/* Each reader borrows and releases at random, beside a model of which message is due. */
static void walk(uint32_t kept, bool lossy)
{
    fixture self = make_ring(kept, lossy);
    wb_random random = {kept};
    uint64_t written = 0;
    uint64_t due[SEATS] = {0};
    uint64_t skipped[SEATS] = {0};
    wb_message loans[SEATS] = {{0}};
    for (int step = 0; step < 5000; step++) {
        const uint64_t seat = wb_random_below(&random, SEATS + 1);
        if (seat == SEATS) {
            for (uint64_t burst = wb_random_below(&random, kept + 3); burst > 0; burst--) {
                const wb_status status = put(&self, written);
                const bool idle = due[0] == written && due[1] == written && due[2] == written;
                assert_true(status == WB_OK || (!lossy && !idle));
                written += status == WB_OK;
            }
        } else if (loans[seat].bytes != NULL) {
            assert_int_equal(number_of(loans[seat]), due[seat]++);
            wb_broadcast_release(&self.readers[seat]);
            loans[seat].bytes = NULL;
        } else {
            if (lossy && written > due[seat] + kept) {
                skipped[seat] += written - kept - due[seat];
                due[seat] = written - kept;
            }
            assert_int_equal(wb_broadcast_peek(&self.readers[seat], &loans[seat]),
                             due[seat] < written ? WB_OK : WB_AGAIN);
            assert_int_equal(self.readers[seat].overtaken, skipped[seat]);
        }
    }
    assert_true(written > 100);
    free_ring(&self);
}

TEST(a_loan_stays_whole_and_a_reader_gets_all_messages_or_the_newest)
{
    const uint32_t depths[] = {1, 2, 7, 33};
    for (size_t at = 0; at < WB_COUNT(depths); at++) {
        walk(depths[at], false);
        walk(depths[at], true);
    }
}

TEST(scribbled_memory_never_leads_outside_the_ring)
{
    int refusals = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        fixture self = make_ring(3, seed % 2 == 1);
        const size_t bytes = wb_broadcast_bytes(self.writer.ring.shape);
        const uint8_t *end = (uint8_t *)self.memory + bytes;
        assert_true(wb_broadcast_is_seated(&self.readers[0]));
        wb_random random = {seed};
        for (size_t at = 0; at < bytes / sizeof(uint64_t); at++) {
            ((uint64_t *)self.memory)[at] =
                wb_random_next(&random) >> (40 + wb_random_below(&random, 24));
        }
        wb_message message;
        const wb_status status = wb_broadcast_peek(&self.readers[0], &message);
        refusals += status == WB_FAILED;
        assert_true(status != WB_OK || (const uint8_t *)message.bytes + message.length <= end);
        void *slot;
        assert_true(wb_broadcast_claim(&self.writer, LENGTH, &slot) != WB_OK ||
                    (uint8_t *)slot + LENGTH <= end);
        free_ring(&self);
    }
    assert_true(refusals > 0);
}

enum { THREADED_MESSAGES = 20000, SLEEP_SECONDS = 30 };

typedef struct listener {
    wb_broadcast_reader *reader;
    wb_doorbell *writers_bell;
    wb_event_count *news;
    uint64_t received;
    uint64_t faults;
} listener;

static void *listen_to_the_end(void *context)
{
    listener *self = context;
    for (uint64_t due = 0; due < THREADED_MESSAGES;) {
        wb_message message;
        const uint32_t key = wb_event_count_arm(self->news);
        if (wb_broadcast_peek(self->reader, &message) != WB_OK) {
            const time_t before = time(NULL);
            wb_event_count_sleep(self->news, key, SLEEP_SECONDS * WB_SECOND);
            self->faults += time(NULL) - before >= SLEEP_SECONDS - 1;
            continue;
        }
        const uint64_t number = number_of(message);
        self->faults += number < due || number >= THREADED_MESSAGES;
        self->received++;
        due = self->reader->next + 1;
        if (wb_broadcast_release(self->reader)) {
            wb_doorbell_ring(self->writers_bell);
        }
    }
    return NULL;
}

static void race(uint32_t kept, bool lossy)
{
    fixture self = make_ring(kept, lossy);
    wb_doorbell bell = {0};
    wb_event_count news = {0};
    listener listeners[SEATS];
    pthread_t threads[SEATS];
    for (uint32_t seat = 0; seat < SEATS; seat++) {
        listeners[seat] =
            (listener){.reader = &self.readers[seat], .writers_bell = &bell, .news = &news};
        assert_int_equal(pthread_create(&threads[seat], NULL, listen_to_the_end, &listeners[seat]),
                         0);
    }
    for (uint64_t number = 0; number < THREADED_MESSAGES; number++) {
        while (put(&self, number) == WB_AGAIN) {
            wb_doorbell_arm(&bell);
            const time_t before = time(NULL);
            if (!wb_broadcast_has_room(&self.writer, true)) {
                wb_doorbell_sleep(&bell, SLEEP_SECONDS * WB_SECOND);
            }
            assert_true(time(NULL) - before < SLEEP_SECONDS - 1);
        }
        wb_event_count_ring(&news);
    }
    for (uint32_t seat = 0; seat < SEATS; seat++) {
        pthread_join(threads[seat], NULL);
        assert_int_equal(listeners[seat].faults, 0);
        assert_int_equal(listeners[seat].received + self.readers[seat].overtaken,
                         THREADED_MESSAGES);
    }
    free_ring(&self);
}

TEST(threads_get_every_message_and_nobody_loses_a_wake_up)
{
    race(128, false);
}

TEST(threads_that_are_overtaken_see_no_torn_message)
{
    race(1, true);
    race(5, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_readers_borrow_the_very_bytes_that_were_claimed),
        cmocka_unit_test(the_slowest_reader_holds_the_writer_up_until_it_reads_or_is_dismissed),
        cmocka_unit_test(a_successor_gets_nothing_until_it_is_admitted_and_then_only_new_messages),
        cmocka_unit_test(a_loan_stays_whole_and_a_reader_gets_all_messages_or_the_newest),
        cmocka_unit_test(scribbled_memory_never_leads_outside_the_ring),
        cmocka_unit_test(threads_get_every_message_and_nobody_loses_a_wake_up),
        cmocka_unit_test(threads_that_are_overtaken_see_no_torn_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
