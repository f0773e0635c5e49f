/* `send` on a transport that hands its bytes to the kernel. */
#include "measure/arrivals.h"
#include "measure/marks.h"
#include "measure/send.h"

enum { SAMPLES_PER_SLICE = 32 };

typedef struct side {
    wb_pair pair;
    uint64_t batch;
    uint64_t next;
    wb_arrivals arrivals;
} side;

static wb_status drive(const wb_link *link)
{
    const wb_status status =
        link->ops.progress != NULL ? link->ops.progress(link->endpoint) : WB_OK;
    return status == WB_AGAIN ? WB_OK : status;
}

/* WB_AGAIN when a message is lost or damaged. */
static wb_status drain(side *self)
{
    const wb_link *receiver = self->pair.receiver;
    const wb_tally *tally = receiver->tally;
    wb_waiting waiting = {.timeout_ns = WB_ANSWER_NS};
    while (tally->received + tally->corrupt < tally->sent) {
        wb_message message;
        WB_TRY(wb_link_await(receiver, &message, &waiting));
        if (!wb_arrivals_take_next(&self->arrivals, receiver, message)) {
            wb_arrivals_take_other(&self->arrivals, receiver, message);
        }
        wb_link_release(receiver);
    }
    WB_TRY(drive(receiver));
    WB_TRY(drive(self->pair.sender));
    return wb_tally_is_clean(tally) ? WB_OK : WB_AGAIN;
}

/* WB_AGAIN when the transport took nothing. */
static wb_status time_batch(side *self, uint64_t count)
{
    const wb_link *link = self->pair.sender;
    wb_status status = WB_OK;
    uint64_t taken = 0;
    const int64_t start = wb_now_ns();
    while (taken < count && (status = wb_link_offer(link, self->next + taken, 0)) == WB_OK) {
        taken++;
    }
    if (status == WB_OK && link->ops.flush != NULL) {
        status = link->ops.flush(link->endpoint);
    }
    const int64_t span_ns = wb_now_ns() - start;
    if (status == WB_AGAIN && taken > 0) {
        return wb_fail(link->error, WB_UNSUPPORTED,
                       "its buffers do not hold this much, so a send would wait for the receiver");
    }
    WB_TRY(status);
    /* The rest of a count that the batch does not divide is sent, but is no sample. */
    if (count == self->batch) {
        wb_tally_record(link->tally, start, span_ns);
    }
    link->tally->sent += count;
    self->next += count;
    return WB_OK;
}

static wb_status run_slice(void *context, uint64_t count)
{
    side *self = context;
    for (uint64_t done = 0; done < count; done += self->batch) {
        wb_waiting waiting = {.timeout_ns = WB_STALL_NS};
        wb_status status;
        while ((status = time_batch(self, WB_MIN(self->batch, count - done))) == WB_AGAIN) {
            WB_TRY(drive(self->pair.receiver));
            WB_TRY(wb_link_retry(self->pair.sender, &waiting));
        }
        WB_TRY(status);
        WB_TRY(drain(self));
    }
    return WB_OK;
}

static uint64_t within_window(uint64_t batch, const wb_link *receiver)
{
    const uint64_t window = receiver->traits.window_messages;
    return window > 0 ? WB_MIN(batch, window) : batch;
}

wb_status wb_measure_socket_send(wb_pair transport, wb_pair floor, uint32_t batch, wb_budget budget)
{
    uint64_t held = within_window(within_window(batch, transport.receiver), floor.receiver);
    held = budget.count > 0 ? WB_MIN(held, budget.count) : held;
    side sides[2] = {{.pair = transport, .batch = held}, {.pair = floor, .batch = held}};
    const wb_slices slices = {.slice = run_slice,
                              .contexts = {&sides[0], &sides[1]},
                              .tallies = {transport.sender->tally, floor.sender->tally},
                              .count = held * SAMPLES_PER_SLICE,
                              .link = transport.sender};
    slices.tallies[0]->timed_batch = slices.tallies[1]->timed_batch = (uint32_t)held;
    return wb_slices_run(&slices, budget);
}
