/* The closed loop: one message in flight. */
#include "measure/phase.h"

bool wb_phase_take_echo(const wb_link *link, const wb_phase *phase, wb_message message,
                        int64_t earliest_ns, int64_t latest_ns)
{
    wb_tally *tally = link->tally;
    const uint64_t sequence = wb_message_sequence(message);
    const bool sent = sequence < phase->first + tally->sent;
    if (sent && wb_link_is_intact(link, message) &&
        (sequence < phase->first || (wb_payload_time_ns(message.bytes) >= earliest_ns &&
                                     wb_payload_time_ns(message.bytes) <= latest_ns))) {
        return wb_arrivals_count(phase->echoes, tally, sequence);
    }
    if (wb_mark_read(message).kind == WB_MARK_NONE) {
        *(sent && sequence >= phase->echoes->next ? &tally->corrupt : &tally->stray) += 1;
    }
    return false;
}

/* WB_AGAIN when the echo does not come in time. Late echoes of earlier messages are recorded. */
static inline wb_status await_echo(const wb_link *link, const wb_phase *phase, uint64_t sequence,
                                   int64_t start, int64_t sent_at)
{
    wb_waiting waiting = {.timeout_ns = phase->policy.timeout_ns, .lenient = true};
    for (;;) {
        wb_message message;
        WB_TRY(wb_link_await(link, &message, &waiting));
        if (WB_LIKELY(wb_link_is_intact(link, message) &&
                      wb_payload_sequence(message.bytes) == sequence &&
                      wb_payload_time_ns(message.bytes) == sent_at)) {
            wb_link_release(link);
            return WB_OK;
        }
        const int64_t now = wb_now_ns();
        const int64_t earliest = wb_message_sequence(message) == sequence ? sent_at : start;
        if (wb_phase_take_echo(link, phase, message, earliest, sent_at)) {
            wb_histogram_record(link->tally->latency, now - wb_payload_time_ns(message.bytes));
        }
        wb_link_release(link);
        if (wb_phase_has_damage(phase, link->tally) ||
            wb_link_gives_up(link, now - sent_at - phase->policy.timeout_ns)) {
            return WB_AGAIN;
        }
    }
}

/* One reading of the clock ends a sample and starts the next, and a sample is recorded while the
 * next message is on its way. */
WB_TIMED_LOOP wb_status wb_phase_ping(wb_link *link, const wb_phase *phase)
{
    wb_tally *tally = link->tally;
    wb_arrivals_start(phase->echoes, phase->first);
    const int64_t start = wb_now_ns();
    int64_t now = start;
    int64_t sample_ns = -1;
    wb_status status = WB_OK;
    while (status <= WB_AGAIN && !wb_phase_is_over(phase, tally->sent, now - start) &&
           !wb_phase_must_stop(phase, now) &&
           tally->sent - tally->received < phase->policy.most_losses) {
        const uint64_t sequence = phase->first + tally->sent;
        const int64_t sent_at = now;
        status = wb_link_put(link, sequence, sent_at);
        if (WB_UNLIKELY(status != WB_OK || (status = wb_link_flush(link)) != WB_OK)) {
            break;
        }
        tally->sent++;
        if (WB_LIKELY(sample_ns >= 0)) {
            wb_histogram_record(tally->latency, sample_ns);
        }
        wb_phase_note_half(phase, tally, now - start);
        status = WB_UNLIKELY(wb_link_beat(link))
                     ? wb_link_stopped(link)
                     : await_echo(link, phase, sequence, start, sent_at);
        now = wb_now_ns();
        const bool sample = status == WB_OK && wb_arrivals_count(phase->echoes, tally, sequence);
        sample_ns = sample ? now - sent_at : -1;
    }
    if (sample_ns >= 0) {
        wb_histogram_record(tally->latency, sample_ns);
    }
    tally->elapsed_ns = now - start;
    return status == WB_AGAIN ? WB_OK : status;
}
