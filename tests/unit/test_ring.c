#include "base/doorbell.h"
#include "base/memory.h"
#include "base/random.h"
#include "protocol/ring/ring.h"
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LONG_RECORD_BYTES (4 * WB_MIB)

typedef struct fixture {
    wb_ring *ring;
    wb_ring_shape shape;
    wb_ring_producer producer;
    wb_ring_consumer consumer;
} fixture;

static fixture make_ring(size_t longest, size_t alignment)
{
    fixture made = {.shape = wb_ring_shape_for(longest, 0, alignment)};
    made.ring = wb_alloc_resident(wb_ring_bytes(made.shape));
    assert_non_null(made.ring);
    made.producer = wb_ring_produce(made.ring, made.shape);
    made.consumer = wb_ring_consume(made.ring, made.shape);
    return made;
}

static size_t length_of(uint64_t number, size_t longest)
{
    wb_random random = {number};
    return wb_random_below(&random, longest + 1);
}

static wb_status put(fixture *self, uint64_t number, size_t length)
{
    void *bytes;
    if (number % 3 == 0) {
        wb_ring_rewind(&self->producer, length);
    }
    WB_TRY(wb_ring_claim(&self->producer, length, &bytes));
    memset(bytes, (int)(number % 251), length);
    wb_ring_commit(&self->producer);
    return WB_OK;
}

/* WB_FAILED unless the next record is that one. */
static wb_status take(fixture *self, uint64_t number, size_t length)
{
    wb_message record;
    WB_TRY(wb_ring_peek(&self->consumer, &record));
    bool same = record.length == length;
    for (size_t at = 0; same && at < length; at++) {
        same = ((const uint8_t *)record.bytes)[at] == number % 251;
    }
    wb_ring_release(&self->consumer);
    return same ? WB_OK : WB_FAILED;
}

TEST(a_claim_is_invisible_until_committed_and_lends_the_same_bytes)
{
    fixture self = make_ring(64, 8);
    void *bytes = NULL;
    wb_message record = {0};
    assert_ok(wb_ring_claim(&self.producer, 64, &bytes));
    assert_int_equal(wb_ring_peek(&self.consumer, &record), WB_AGAIN);
    wb_ring_commit(&self.producer);
    assert_ok(wb_ring_peek(&self.consumer, &record));
    assert_ptr_equal(record.bytes, bytes);
    free(self.ring);
}

TEST(four_of_the_longest_records_fit_and_a_fifth_must_wait)
{
    fixture self = make_ring(LONG_RECORD_BYTES, 64);
    for (uint64_t number = 0; number < 4; number++) {
        assert_ok(put(&self, number, LONG_RECORD_BYTES));
    }
    assert_int_equal(put(&self, 4, LONG_RECORD_BYTES), WB_AGAIN);
    assert_ok(take(&self, 0, LONG_RECORD_BYTES));
    assert_ok(put(&self, 4, LONG_RECORD_BYTES));
    assert_int_equal(put(&self, 5, 2 * LONG_RECORD_BYTES), WB_BAD_INPUT);
    free(self.ring);
}

TEST(records_of_any_length_come_out_in_order_and_an_empty_ring_always_has_room)
{
    for (size_t alignment = 8; alignment <= 64; alignment *= 8) {
        const size_t longest = 700;
        fixture self = make_ring(longest, alignment);
        wb_random random = {alignment};
        uint64_t made = 0;
        for (uint64_t taken = 0; taken < 50000;) {
            if (wb_random_below(&random, 2) == 0) {
                const wb_status status = put(&self, made, length_of(made, longest));
                assert_true(status == WB_OK || (status == WB_AGAIN && made > taken));
                made += status == WB_OK;
            } else {
                assert_int_equal(take(&self, taken, length_of(taken, longest)),
                                 made > taken ? WB_OK : WB_AGAIN);
                taken += made > taken;
            }
        }
        free(self.ring);
    }
}

TEST(an_empty_ring_rewinds_and_one_that_holds_a_record_does_not)
{
    fixture self = make_ring(1024, 64);
    assert_ok(put(&self, 1, 1024));
    const size_t one_record = self.producer.at.offset;
    wb_ring_rewind(&self.producer, 1024);
    assert_int_equal(self.producer.at.offset, one_record);
    assert_ok(take(&self, 1, 1024));
    assert_ok(put(&self, 3, 1024));
    assert_int_equal(self.producer.at.offset, one_record);
    assert_ok(take(&self, 3, 1024));
    free(self.ring);
}

TEST(old_bytes_that_look_like_a_header_are_no_record)
{
    fixture self = make_ring(256, 8);
    wb_message record;
    for (uint64_t number = 0; number < 5000; number++) {
        const size_t length = 8 * (1 + length_of(number, 31));
        void *bytes = NULL;
        assert_ok(wb_ring_claim(&self.producer, length, &bytes));
        const uint64_t forged = (uint64_t)(self.producer.at.lap + 1) << 32 | 8;
        for (size_t at = 0; bytes != NULL && at < length; at += 8) {
            memcpy((char *)bytes + at, &forged, 8);
        }
        wb_ring_commit(&self.producer);
        assert_ok(wb_ring_peek(&self.consumer, &record));
        wb_ring_release(&self.consumer);
        assert_int_equal(wb_ring_peek(&self.consumer, &record), WB_AGAIN);
    }
    free(self.ring);
}

TEST(a_scribbled_length_is_an_error)
{
    const uint32_t lengths[] = {1000, 1u << 31, WB_RING_WRAP - 1, WB_RING_WRAP};
    for (size_t at = 0; at < WB_COUNT(lengths); at++) {
        fixture self = make_ring(64, 8);
        wb_message record;
        assert_ok(put(&self, 0, 64));
        atomic_store((_Atomic uint64_t *)self.ring->records, UINT64_C(1) << 32 | lengths[at]);
        assert_int_equal(wb_ring_peek(&self.consumer, &record), WB_FAILED);
        free(self.ring);
    }
}

enum { THREADED_RECORDS = 100000, THREADED_LONGEST = 600 };

static void *produce_all(void *context)
{
    for (uint64_t number = 0; number < THREADED_RECORDS; number++) {
        while (put(context, number, length_of(number, THREADED_LONGEST)) == WB_AGAIN) {
            sched_yield();
        }
    }
    return NULL;
}

TEST(two_threads_pass_every_record_intact)
{
    fixture self = make_ring(16 * THREADED_LONGEST, 8);
    pthread_t producer;
    assert_int_equal(pthread_create(&producer, NULL, produce_all, &self), 0);
    uint64_t intact = 0;
    for (uint64_t number = 0; number < THREADED_RECORDS; number++) {
        wb_status status;
        while ((status = take(&self, number, length_of(number, THREADED_LONGEST))) == WB_AGAIN) {
            sched_yield();
        }
        intact += status == WB_OK;
    }
    pthread_join(producer, NULL);
    assert_int_equal(intact, THREADED_RECORDS);
    free(self.ring);
}

enum { TURNS = 10000, SLEEP_SECONDS = 30 };

typedef struct rally {
    wb_doorbell bells[2];
    _Atomic uint64_t turn;
    _Atomic int overslept;
} rally;

static void play(rally *self, uint64_t side)
{
    for (uint64_t turn = side; turn < TURNS; turn += 2) {
        while (atomic_load_explicit(&self->turn, memory_order_acquire) != turn) {
            if (self->overslept > 0) {
                return;
            }
            wb_doorbell_arm(&self->bells[side]);
            const time_t before = time(NULL);
            if (atomic_load_explicit(&self->turn, memory_order_acquire) != turn) {
                wb_doorbell_sleep(&self->bells[side], SLEEP_SECONDS * INT64_C(1000000000));
            }
            self->overslept += time(NULL) - before >= SLEEP_SECONDS - 1;
        }
        atomic_store_explicit(&self->turn, turn + 1, memory_order_release);
        wb_doorbell_ring(&self->bells[!side]);
    }
}

static void *play_second(void *context)
{
    play(context, 1);
    return NULL;
}

TEST(a_doorbell_loses_no_wake_up)
{
    static rally self;
    pthread_t second;
    assert_int_equal(pthread_create(&second, NULL, play_second, &self), 0);
    play(&self, 0);
    pthread_join(second, NULL);
    assert_int_equal(self.overslept, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_claim_is_invisible_until_committed_and_lends_the_same_bytes),
        cmocka_unit_test(four_of_the_longest_records_fit_and_a_fifth_must_wait),
        cmocka_unit_test(records_of_any_length_come_out_in_order_and_an_empty_ring_always_has_room),
        cmocka_unit_test(an_empty_ring_rewinds_and_one_that_holds_a_record_does_not),
        cmocka_unit_test(old_bytes_that_look_like_a_header_are_no_record),
        cmocka_unit_test(a_scribbled_length_is_an_error),
        cmocka_unit_test(two_threads_pass_every_record_intact),
        cmocka_unit_test(a_doorbell_loses_no_wake_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
