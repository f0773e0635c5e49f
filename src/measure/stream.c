/* The unpaced stream. Its messages carry no time, so neither end reads the clock for each. */
#include "measure/phase.h"

#define LEAST_PAUSE_NS (50 * WB_US)
#define BYTES_PER_CLOCK_READING (64 * WB_KIB)

enum { MESSAGES_PER_CLOCK_READING = 256 };

wb_status wb_phase_settle(wb_link *link)
{
    wb_tally *tally = link->tally;
    const int64_t start = wb_now_ns();
    const int64_t limit_ns = wb_link_limit_ns(link, WB_ANSWER_NS);
    /* The question may have overtaken data, and late is not lost, so it is asked again for as long
     * as the count has grown lately. */
    for (int64_t grew_at = start;;) {
        const uint64_t before = tally->received;
        const int64_t asked_at = wb_now_ns();
        const wb_status status = wb_mark_ask(link, WB_MARK_COUNT, 0, &tally->received);
        if (status != WB_OK) {
            return status == WB_AGAIN ? WB_OK : status;
        }
        grew_at = tally->received > before ? wb_now_ns() : grew_at;
        if (tally->received >= tally->sent ||
            wb_link_gives_up(link, asked_at - grew_at - limit_ns)) {
            return WB_OK;
        }
        if (wb_link_beat(link)) {
            return wb_link_stopped(link);
        }
        /* The pause ends up in the stream's time, so it stays at 1% of the wait. */
        wb_sleep_ns(WB_MIN(WB_MAX((asked_at - start) / 100, LEAST_PAUSE_NS), WB_LONGEST_SLEEP_NS));
    }
}

void wb_phase_take_credit(const wb_link *link, wb_message message, uint64_t next,
                          uint64_t *credited)
{
    const wb_mark mark = wb_mark_read(message);
    if (mark.kind == WB_MARK_NONE) {
        link->tally->stray++;
    } else if (mark.kind == WB_MARK_CREDIT && mark.value > *credited && mark.value <= next) {
        *credited = mark.value;
    }
}

/* Waits until the window has room. WB_AGAIN when messages turn out to be lost. */
static wb_status await_credit(wb_link *link, uint64_t next, uint64_t window, uint64_t *credited)
{
    WB_TRY(wb_link_flush(link));
    wb_waiting waiting = {.timeout_ns = wb_phase_credit_timeout_ns(link, window)};
    while (next - *credited >= window) {
        wb_message message;
        const wb_status status = wb_link_await(link, &message, &waiting);
        if (status == WB_AGAIN) {
            WB_TRY(wb_phase_settle(link));
            *credited = next;
            return wb_tally_is_clean(link->tally) ? WB_OK : WB_AGAIN;
        }
        WB_TRY(status);
        wb_phase_take_credit(link, message, next, credited);
        wb_link_release(link);
    }
    return WB_OK;
}

/* Credits come over a network whether they are needed or not, and must not pile up. */
static wb_status take_credits(const wb_link *link, uint64_t next, uint64_t *credited)
{
    wb_message message;
    wb_status status;
    while ((status = link->ops.receive(link->endpoint, &message, 0)) == WB_OK) {
        wb_phase_take_credit(link, message, next, credited);
        wb_link_release(link);
    }
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status put_all(const wb_link *link, uint64_t from, uint64_t to)
{
    for (uint64_t sequence = from; sequence < to; sequence++) {
        WB_TRY(wb_link_put(link, sequence, 0));
    }
    return WB_OK;
}

WB_TIMED_LOOP wb_status wb_phase_stream(wb_link *link, const wb_phase *phase)
{
    wb_tally *tally = link->tally;
    const uint64_t stride =
        wb_clamp(BYTES_PER_CLOCK_READING / link->payload_bytes, 1, MESSAGES_PER_CLOCK_READING);
    uint64_t credited = phase->first;
    const int64_t start = wb_now_ns();
    int64_t listen_at = link->network != NULL ? start + WB_PROGRESS_NS : INT64_MAX;
    for (int64_t now = start;
         !wb_phase_is_over(phase, tally->sent, now - start) && !wb_phase_must_stop(phase, now);
         now = wb_now_ns()) {
        wb_phase_note_half(phase, tally, now - start);
        const uint64_t next = phase->first + tally->sent;
        if (WB_UNLIKELY(now >= listen_at)) {
            listen_at = now + WB_PROGRESS_NS;
            WB_TRY(take_credits(link, next, &credited));
        }
        if (next - credited >= phase->window) {
            const wb_status status = await_credit(link, next, phase->window, &credited);
            if (status != WB_OK) {
                tally->elapsed_ns = wb_now_ns() - start;
                return status == WB_AGAIN ? WB_OK : status;
            }
        }
        const uint64_t room = WB_MIN(phase->window - (next - credited), phase->most - tally->sent);
        const uint64_t count = WB_MIN(stride, room);
        WB_TRY(put_all(link, next, next + count));
        tally->sent += count;
        if (wb_link_beat(link)) {
            return wb_link_stopped(link);
        }
    }
    WB_TRY(wb_phase_settle(link));
    tally->elapsed_ns = wb_now_ns() - start;
    return WB_OK;
}
