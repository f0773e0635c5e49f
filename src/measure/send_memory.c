/* `send` through memory, where nothing is sent until it has been copied out again. */
#include "base/memory.h"
#include "base/shared.h"
#include "measure/marks.h"
#include "measure/phase.h"
#include "measure/send.h"

#include <stdlib.h>

#define BYTES_PER_SAMPLE (64 * WB_KIB)
/* A slice is long enough that the samples which find the caches cold do not reach the median. */
enum { MOST_PER_SAMPLE = 256, SAMPLES_PER_SLICE = 16, SLOTS = 4 };

typedef struct side {
    wb_pair pair;
    wb_tally *tally;
    uint64_t batch;
    uint64_t next;
    uint8_t *copy;  /* where messages are copied out to */
    uint8_t *slots; /* the floor's; NULL for the transport */
    size_t stride;
} side;

/* Makes the compiler do the copies that it has been given. */
static inline void keep(const void *bytes)
{
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

/* Both count the messages that came out with the number that they went in with. */
static wb_status pass_through_transport(const side *self, uint64_t count, uint64_t *arrived)
{
    const wb_link *sender = self->pair.sender;
    const wb_link *receiver = self->pair.receiver;
    for (uint64_t sequence = self->next; sequence < self->next + count; sequence++) {
        WB_TRY(wb_link_put(sender, sequence, 0));
        WB_TRY(wb_link_flush(sender));
        wb_message message;
        wb_status status = receiver->ops.receive(receiver->endpoint, &message, 0);
        if (WB_UNLIKELY(status == WB_AGAIN)) {
            status = wb_link_await(receiver, &message, &(wb_waiting){.timeout_ns = WB_SECOND});
        }
        if (WB_UNLIKELY(status != WB_OK)) {
            self->tally->sent += sequence - self->next + 1;
            return status;
        }
        if (WB_LIKELY(message.length == sender->payload_bytes)) {
            memcpy(self->copy, message.bytes, message.length);
            *arrived += wb_payload_sequence(message.bytes) == sequence;
        }
        wb_link_release(receiver);
    }
    return WB_OK;
}

static void pass_through_slots(const side *self, uint64_t count, uint64_t *arrived)
{
    const wb_link *sender = self->pair.sender;
    for (uint64_t sequence = self->next; sequence < self->next + count; sequence++) {
        uint8_t *slot = self->slots + sequence % SLOTS * self->stride;
        memcpy(slot, sender->message, sender->payload_bytes);
        wb_payload_stamp(slot, sequence, 0);
        keep(slot);
        memcpy(self->copy, slot, sender->payload_bytes);
        keep(self->copy);
        *arrived += wb_payload_sequence(slot) == sequence;
    }
}

static wb_status run_slice(void *context, uint64_t count)
{
    side *self = context;
    const wb_link *link = self->pair.sender;
    wb_tally *tally = self->tally;
    for (uint64_t done = 0; done < count; done += self->batch) {
        const uint64_t batch = WB_MIN(self->batch, count - done);
        uint64_t arrived = 0;
        wb_status status = WB_OK;
        const int64_t start = wb_now_ns();
        if (self->slots != NULL) {
            pass_through_slots(self, batch, &arrived);
        } else {
            status = pass_through_transport(self, batch, &arrived);
        }
        const int64_t span_ns = wb_now_ns() - start;
        tally->received += arrived;
        WB_TRY(status);
        tally->sent += batch;
        self->next += batch;
        if (batch == self->batch) {
            wb_tally_record(tally, start, span_ns);
        }
        if (arrived == batch &&
            !wb_payload_intact(link->message, self->copy, link->payload_bytes)) {
            tally->received--;
        }
        if (tally->received < tally->sent) {
            tally->corrupt += tally->sent - tally->received;
            return WB_AGAIN;
        }
    }
    return WB_OK;
}

wb_status wb_measure_memory_send(wb_pair transport, wb_tally *floor, wb_budget budget)
{
    const wb_link *link = transport.sender;
    const size_t stride = wb_round_up(link->payload_bytes, WB_CACHE_LINE) + WB_CACHE_LINE;
    wb_shared slots;
    char address[WB_ADDRESS_MAX];
    WB_TRY(wb_shared_create(SLOTS * stride + WB_PAGE, &slots, address, link->error));
    uint8_t *copy = wb_alloc_resident(link->payload_bytes);
    if (copy == NULL) {
        wb_shared_release(&slots);
        return wb_fail_memory(link->error);
    }
    uint64_t batch = wb_clamp(BYTES_PER_SAMPLE / link->payload_bytes, 1, MOST_PER_SAMPLE);
    batch = budget.count > 0 ? WB_MIN(batch, budget.count) : batch;
    side sides[2] = {{.pair = transport, .tally = link->tally, .batch = batch, .copy = copy},
                     {.pair = transport,
                      .tally = floor,
                      .batch = batch,
                      .copy = copy,
                      .slots = (uint8_t *)slots.bytes + 7 * WB_CACHE_LINE,
                      .stride = stride}};
    link->tally->timed_batch = floor->timed_batch = (uint32_t)batch;
    const wb_slices slices = {.slice = run_slice,
                              .contexts = {&sides[0], &sides[1]},
                              .tallies = {link->tally, floor},
                              .count = batch * SAMPLES_PER_SLICE,
                              .link = link};
    const wb_status status = wb_slices_run(&slices, budget);
    free(copy);
    wb_shared_release(&slots);
    return status;
}

WB_TIMED_LOOP wb_status wb_measure_own_echo_floor(const wb_link *link, wb_tally *floor,
                                                  wb_budget budget)
{
    uint8_t *slot = wb_alloc_resident(link->payload_bytes);
    if (slot == NULL) {
        return wb_fail_memory(link->error);
    }
    const wb_phase phase = wb_phase_of(budget, SAMPLES_PER_SLICE);
    const int64_t start = wb_now_ns();
    for (int64_t now = start; !wb_phase_is_over(&phase, floor->sent, now - start) &&
                              !wb_link_beat(link) &&
                              (!link->watch->interrupted || floor->sent < SAMPLES_PER_SLICE);) {
        const int64_t before = now;
        memcpy(slot, link->message, link->payload_bytes);
        wb_payload_stamp(slot, floor->sent++, before);
        keep(slot);
        floor->received += wb_payload_intact(link->message, slot, link->payload_bytes);
        now = wb_now_ns();
        wb_histogram_record(floor->latency, now - before);
    }
    free(slot);
    return WB_OK;
}
