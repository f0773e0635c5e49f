/* Messages come out whole and in order, whichever of the mailbox and the ring each one takes. */
#include "base/memory.h"
#include "base/random.h"
#include "protocol/ring/mailbox.h"
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { SHORT_BYTES = 16, RING_BYTES = 1024 };

typedef struct side {
    wb_mailbox_end mailbox;
    wb_ring_producer producer;
    wb_ring_consumer consumer;
    uint64_t sent;
    uint64_t received;
    uint64_t letters;
    uint64_t wrong;
} side;

typedef struct pair {
    wb_mailbox box;
    side sides[2];
} pair;

static pair *make_pair(size_t length)
{
    pair *self = wb_alloc_resident(sizeof *self);
    assert_non_null(self);
    const wb_ring_shape shape = wb_ring_shape_for(length, RING_BYTES, WB_CACHE_LINE);
    for (int at = 0; at < 2; at++) {
        wb_ring *ring = wb_alloc_resident(wb_ring_bytes(shape));
        assert_non_null(ring);
        self->sides[at].mailbox = wb_mailbox_open(&self->box, length, at == 0);
        self->sides[at].producer = wb_ring_produce(ring, shape);
        self->sides[!at].consumer = wb_ring_consume(ring, shape);
    }
    return self;
}

static void free_pair(pair *self)
{
    free(self->sides[0].producer.at.ring);
    free(self->sides[1].producer.at.ring);
    free(self);
}

static wb_status send_bytes(side *self, const void *bytes, size_t length)
{
    if (wb_mailbox_put(&self->mailbox, bytes, length)) {
        self->letters++;
    } else {
        void *record;
        WB_TRY(wb_ring_claim(&self->producer, wb_mailbox_record_bytes(length), &record));
        memcpy(record, bytes, length);
        wb_mailbox_commit_record(&self->mailbox, &self->producer, record);
    }
    self->sent++;
    return WB_OK;
}

/* The first word is one of the two that an end can find in the line. Gives the length. */
static size_t make_message(const side *self, uint64_t number, uint64_t words[WB_MAILBOX_WORDS])
{
    wb_random random = {number};
    words[0] = wb_random_below(&random, 2) == 0 ? 0 : UINT64_MAX;
    for (size_t at = 1; at < WB_MAILBOX_WORDS; at++) {
        words[at] = wb_random_next(&random);
    }
    return wb_random_below(&random, 5) == 0 ? SHORT_BYTES : self->mailbox.length;
}

static void send_next(side *self)
{
    uint64_t words[WB_MAILBOX_WORDS];
    const size_t length = make_message(self, self->sent, words);
    send_bytes(self, words, length);
}

static wb_status receive_next(side *self)
{
    wb_message message;
    WB_TRY(wb_mailbox_receive(&self->mailbox, &self->consumer, &message));
    uint64_t words[WB_MAILBOX_WORDS];
    const size_t length = make_message(self, self->received++, words);
    self->wrong += message.length != length || memcmp(message.bytes, words, length) != 0;
    wb_mailbox_release(&self->mailbox, &self->consumer);
    return WB_OK;
}

static void assert_both_ways_were_taken(const side *self)
{
    assert_int_equal(self->wrong, 0);
    assert_in_range(self->letters, 1, self->sent - 1);
}

TEST(a_request_and_its_echo_need_no_ring_and_the_loan_outlasts_the_answer)
{
    pair *self = make_pair(WB_MAILBOX_MAX_LENGTH);
    side *near = &self->sides[0];
    side *far = &self->sides[1];
    const char request[WB_MAILBOX_MAX_LENGTH] = "the same request, again and again";
    const char other[WB_MAILBOX_MAX_LENGTH] = "an answer that overwrites the line";
    for (uint64_t count = 1; count <= 1000; count++) {
        wb_message asked = {request, 0};
        wb_message answered = {other, 0};
        assert_ok(send_bytes(near, request, sizeof request));
        assert_ok(wb_mailbox_receive(&far->mailbox, &far->consumer, &asked));
        assert_ok(send_bytes(far, count % 2 ? asked.bytes : other, asked.length));
        assert_memory_equal(asked.bytes, request, sizeof request);
        assert_ok(wb_mailbox_receive(&near->mailbox, &near->consumer, &answered));
        assert_memory_equal(answered.bytes, count % 2 ? request : other, sizeof request);
        assert_int_equal(near->letters + far->letters, 2 * count);
    }
    free_pair(self);
}

TEST(any_order_of_sends_and_receives_keeps_the_messages_in_order)
{
    static const size_t lengths[] = {16, 17, 56, 63, 64};
    for (size_t at = 0; at < WB_COUNT(lengths); at++) {
        pair *self = make_pair(lengths[at]);
        wb_random random = {at};
        for (int step = 0; step < 100000; step++) {
            const size_t who = wb_random_below(&random, 2);
            side *own = &self->sides[who];
            if (wb_random_below(&random, 5) < 2) {
                send_next(own);
            } else {
                const bool waiting = self->sides[!who].sent > own->received;
                assert_int_equal(receive_next(own), waiting ? WB_OK : WB_AGAIN);
            }
        }
        assert_both_ways_were_taken(&self->sides[0]);
        assert_both_ways_were_taken(&self->sides[1]);
        free_pair(self);
    }
}

TEST(a_record_that_is_empty_or_follows_a_letter_that_never_came_is_an_error)
{
    for (size_t length = 0; length <= 1; length++) {
        pair *self = make_pair(WB_MAILBOX_MAX_LENGTH);
        void *record = &(char){0};
        assert_ok(wb_ring_claim(&self->sides[0].producer, length, &record));
        memset(record, 1, length);
        wb_ring_commit(&self->sides[0].producer);
        assert_int_equal(receive_next(&self->sides[1]), WB_FAILED);
        free_pair(self);
    }
}

enum { THREADED_MESSAGES = 5000, MOST_AHEAD = 3 };

static void *exchange_all(void *context)
{
    side *self = context;
    while (self->sent < THREADED_MESSAGES || self->received < THREADED_MESSAGES) {
        const uint64_t before = self->sent;
        if (self->sent < WB_MIN(self->received + MOST_AHEAD, THREADED_MESSAGES)) {
            send_next(self);
        }
        const wb_status status = receive_next(self);
        if (status == WB_FAILED) {
            abort();
        }
        if (status == WB_AGAIN && self->sent == before) {
            sched_yield();
        }
    }
    return NULL;
}

TEST(two_threads_pass_every_message_intact_both_ways)
{
    pair *self = make_pair(WB_MAILBOX_MAX_LENGTH);
    pthread_t far;
    assert_int_equal(pthread_create(&far, NULL, exchange_all, &self->sides[1]), 0);
    exchange_all(&self->sides[0]);
    pthread_join(far, NULL);
    assert_both_ways_were_taken(&self->sides[0]);
    assert_both_ways_were_taken(&self->sides[1]);
    free_pair(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_and_its_echo_need_no_ring_and_the_loan_outlasts_the_answer),
        cmocka_unit_test(any_order_of_sends_and_receives_keeps_the_messages_in_order),
        cmocka_unit_test(a_record_that_is_empty_or_follows_a_letter_that_never_came_is_an_error),
        cmocka_unit_test(two_threads_pass_every_message_intact_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
