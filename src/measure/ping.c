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
static WB_ALWAYS_INLINE wb_status await_echo(const wb_link *link, const wb_phase *phase,
                                             uint64_t sequence, int64_t start, int64_t sent_at)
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
            const int64_t left_at = wb_payload_time_ns(message.bytes);
            wb_tally_record(link->tally, left_at, now - left_at);
        }
        wb_link_release(link);
        if (wb_phase_has_damage(phase, link->tally) ||
            wb_link_gives_up(link, now - sent_at - phase->policy.timeout_ns)) {
            return WB_AGAIN;
        }
    }
}

/* Both ends read their counters while no message is on its way, so that no sample includes that.
 * Sets `now` to the time from which the next sample counts.
 *
 * A stall in this pause would have hit a message without it. That is no rare case, since asking for
 * its CPU time makes the kernel check a thread's quota. So a long stall goes to the next sample.
 * After a short one the ends read again, or the next spike would be blamed on it. */
static wb_status observe(wb_link *link, int64_t start, int64_t *now)
{
    enum { MOST_TRIES = 3, COSTS_UNDISTURBED = 4 };
    wb_observer *observer = link->tally->observer;
    for (int tries = 1;; tries++) {
        const int64_t began = *now;
        uint64_t unused;
        wb_observer_read(observer, began - start);
        WB_TRY(wb_mark_ask(link, WB_MARK_OBSERVE, (uint64_t)(began - start), &unused));
        const int64_t ended = wb_now_ns();
        /* The question makes a round trip too, and in a slow transport that is no stall. */
        const int64_t stall_ns = ended - began - COSTS_UNDISTURBED * observer->cost_ns -
                                 wb_spike_threshold_ns(wb_recorder_usual_ns(link->tally->recorder));
        *now = stall_ns >= WB_MS ? began + observer->cost_ns : ended;
        if (stall_ns < 0 || stall_ns >= WB_MS || tries == MOST_TRIES) {
            return WB_OK;
        }
    }
}

static WB_ALWAYS_INLINE void record(wb_tally *tally, int64_t sent_at, int64_t ns, bool recording)
{
    if (WB_LIKELY(ns >= 0) && recording) {
        wb_tally_record(tally, sent_at, ns);
    } else if (WB_LIKELY(ns >= 0)) {
        wb_histogram_record(tally->latency, ns);
    }
}

/* One reading of the clock ends a sample and starts the next, and a sample is recorded while the
 * next message is on its way. `recording` is a constant, so the plain loop has none of that work.
 */
static WB_ALWAYS_INLINE wb_status ping(wb_link *link, const wb_phase *phase, bool recording)
{
    wb_tally *tally = link->tally;
    wb_arrivals_start(phase->echoes, phase->first);
    const int64_t start = tally->origin_ns = wb_now_ns();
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
        /* An end that never sleeps needs no clock to tell that the transport did. */
        if (recording && link->wait != WB_WAIT_SPIN) {
            wb_observer_note_send(tally->observer, wb_now_ns() - sent_at);
        }
        record(tally, sent_at - sample_ns, sample_ns, recording);
        if (recording) {
            wb_recorder_count_sent(tally->recorder, sent_at - start);
        }
        wb_phase_note_half(phase, tally, now - start);
        status = WB_UNLIKELY(wb_link_beat(link))
                     ? wb_link_stopped(link)
                     : await_echo(link, phase, sequence, start, sent_at);
        now = wb_now_ns();
        const bool sample = status == WB_OK && wb_arrivals_count(phase->echoes, tally, sequence);
        sample_ns = sample ? now - sent_at : -1;
        if (recording && WB_UNLIKELY(now - start >= tally->observer->due_ns) &&
            tally->received == tally->sent) {
            record(tally, sent_at, sample_ns, recording);
            sample_ns = -1;
            status = observe(link, start, &now);
        }
    }
    record(tally, now - sample_ns, sample_ns, recording);
    tally->elapsed_ns = now - start;
    return status == WB_AGAIN ? WB_OK : status;
}

static WB_TIMED_LOOP wb_status ping_plainly(wb_link *link, const wb_phase *phase)
{
    return ping(link, phase, false);
}

static WB_TIMED_LOOP wb_status ping_and_record(wb_link *link, const wb_phase *phase)
{
    return ping(link, phase, true);
}

wb_status wb_phase_ping(wb_link *link, const wb_phase *phase)
{
    return link->tally->recording ? ping_and_record(link, phase) : ping_plainly(link, phase);
}
