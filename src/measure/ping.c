/* The closed loop: one message in flight. */
#include "measure/marks.h"
#include "measure/phase.h"

/* The point is invalid from the first, but a few more show how bad it is. */
enum { MOST_LOSSES = 2 };

/* Counts what is not the awaited echo. WB_AGAIN when it is that echo, but damaged. */
static wb_status pass_over(const wb_link *link, wb_message message, uint64_t sequence)
{
    wb_tally *tally = link->tally;
    const uint64_t found =
        message.length >= WB_HEADER_BYTES ? wb_payload_sequence(message.bytes) : UINT64_MAX;
    if (found == sequence) {
        tally->corrupt++;
        return WB_AGAIN;
    }
    if (found < sequence && wb_link_is_intact(link, message)) {
        tally->duplicated++;
    } else if (wb_mark_read(message).kind == WB_MARK_NONE) {
        tally->stray++;
    }
    return WB_OK;
}

/* WB_AGAIN when the echo is lost. */
static inline wb_status await_echo(const wb_link *link, uint64_t sequence, int64_t sent_at)
{
    wb_waiting waiting = {.patience_ns = WB_ANSWER_NS};
    for (;;) {
        wb_message message;
        WB_TRY(wb_link_await(link, &message, &waiting));
        if (WB_LIKELY(wb_link_is_intact(link, message) &&
                      wb_payload_sequence(message.bytes) == sequence &&
                      wb_payload_time_ns(message.bytes) == sent_at)) {
            wb_link_release(link);
            return WB_OK;
        }
        const wb_status status = pass_over(link, message, sequence);
        wb_link_release(link);
        if (status != WB_OK || wb_now_ns() - sent_at > WB_ANSWER_NS) {
            return WB_AGAIN;
        }
    }
}

/* One reading of the clock ends a sample and starts the next, and a sample is recorded while the
 * next message is on its way. */
WB_TIMED_LOOP wb_status wb_phase_ping(wb_link *link, const wb_phase *phase)
{
    wb_tally *tally = link->tally;
    const int64_t start = wb_now_ns();
    int64_t now = start;
    int64_t sample_ns = -1;
    while (!wb_phase_is_over(phase, tally->sent, now - start) &&
           tally->sent - tally->received < MOST_LOSSES) {
        const uint64_t sequence = phase->first + tally->sent;
        const int64_t sent_at = now;
        WB_TRY(wb_link_put(link, sequence, sent_at));
        WB_TRY(wb_link_flush(link));
        tally->sent++;
        if (WB_LIKELY(sample_ns >= 0)) {
            wb_histogram_record(tally->latency, sample_ns);
        }
        wb_phase_note_half(phase, tally, now - start);
        if (WB_UNLIKELY(wb_link_beat(link))) {
            return wb_link_stopped(link);
        }
        const wb_status status = await_echo(link, sequence, sent_at);
        now = wb_now_ns();
        if (WB_UNLIKELY(status > WB_AGAIN)) {
            return status;
        }
        tally->received += status == WB_OK;
        sample_ns = status == WB_OK ? now - sent_at : -1;
    }
    if (sample_ns >= 0) {
        wb_histogram_record(tally->latency, sample_ns);
    }
    tally->elapsed_ns = now - start;
    return WB_OK;
}
