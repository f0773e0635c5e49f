/* The open loop: each message has a time when it is due, whatever became of the others. */
#include "base/wait.h"
#include "measure/phase.h"

/* A sender that is behind goes on for twice its time and this, then leaves the rest unsent. */
#define OVERRUN_NS (200 * WB_MS)
#define CREDIT_SLEEP_NS (50 * WB_MS)

enum { SENDS_PER_LOOK = 256 };

typedef struct pacer {
    wb_link *link;
    const wb_phase *phase;
    bool echoed;
    double period_ns;
    uint64_t count; /* of the messages that are due */
    int64_t start;
    int64_t now;
    int64_t moved_at;  /* when a message last left or arrived */
    uint64_t credited; /* all below this sequence number are out of flight */
    bool unflushed;
    bool recording;
    wb_usual lateness;
} pacer;

static int64_t due_time(const pacer *self, uint64_t sequence)
{
    return self->start + (int64_t)((double)(sequence - self->phase->first + 1) * self->period_ns);
}

static uint64_t next_sequence(const pacer *self)
{
    return self->phase->first + self->link->tally->sent;
}

static int64_t timeline_ns(const pacer *self, uint64_t sequence)
{
    return wb_phase_timeline_ns(sequence - self->phase->first, self->period_ns);
}

static void record_echo(const pacer *self, uint64_t sequence)
{
    const wb_tally *tally = self->link->tally;
    const int64_t t_ns = timeline_ns(self, sequence);
    const int64_t latency_ns = self->now - due_time(self, sequence);
    wb_observer_note_delay(tally->observer, t_ns,
                           wb_recorder_add(tally->recorder, t_ns, latency_ns));
}

static void record_send(pacer *self, int64_t due)
{
    const wb_tally *tally = self->link->tally;
    const int64_t t_ns = timeline_ns(self, next_sequence(self));
    const int64_t now = wb_now_ns();
    wb_recorder_count_sent(tally->recorder, t_ns);
    wb_observer_note_send(tally->observer, now - self->now);
    if (!self->echoed) {
        wb_observer_note_delay(tally->observer, t_ns,
                               wb_usual_add(&self->lateness, t_ns, now - due));
    }
}

/* Reads the counters when no echo is awaited and no message is about to be due. */
static void observe(pacer *self, int64_t due)
{
    const wb_tally *tally = self->link->tally;
    const bool calm = !self->unflushed && due - self->now > 2 * tally->observer->cost_ns &&
                      (!self->echoed || tally->received == tally->sent);
    if (wb_observer_poll(tally->observer, self->now - due_time(self, self->phase->first), calm)) {
        self->now = wb_now_ns();
    }
}

static void take_echo(pacer *self, wb_message message)
{
    const wb_link *link = self->link;
    const wb_phase *phase = self->phase;
    const uint64_t sequence = wb_message_sequence(message);
    const bool sample = wb_phase_take_echo(link, phase, message, self->start, self->now);
    wb_link_release(link);
    self->now = wb_now_ns();
    if (sample) {
        wb_tally_record_paced(link->tally, self->now - due_time(self, sequence),
                              2 * (sequence - phase->first) >= self->count);
        self->moved_at = self->now;
        if (WB_UNLIKELY(self->recording)) {
            record_echo(self, sequence);
        }
    }
    self->credited = phase->echoes->next;
}

/* Takes one message that came back, or says WB_AGAIN. */
static wb_status receive_one(pacer *self, int64_t timeout_ns)
{
    const wb_link *link = self->link;
    wb_message message;
    WB_TRY(link->ops.receive(link->endpoint, &message, timeout_ns));
    if (self->echoed) {
        take_echo(self, message);
    } else {
        wb_phase_take_credit(link, message, next_sequence(self), &self->credited);
        wb_link_release(link);
    }
    return WB_OK;
}

/* Sends the message that is due, or says WB_AGAIN. */
static wb_status send_due(pacer *self, int64_t due)
{
    wb_tally *tally = self->link->tally;
    if (next_sequence(self) - self->credited >= self->phase->window) {
        return WB_AGAIN;
    }
    const int64_t time_ns = self->echoed && !self->link->carries_due_time ? self->now : due;
    WB_TRY(wb_link_offer(self->link, next_sequence(self), time_ns));
    wb_histogram_record(tally->lateness, self->now - due);
    if (WB_UNLIKELY(self->recording)) {
        record_send(self, due);
    }
    tally->sent++;
    tally->pacing_ns = self->now - self->start;
    self->moved_at = self->now;
    self->unflushed = self->link->ops.flush != NULL;
    return WB_OK;
}

/* Never waits for a flush, because the far end may be waiting for its echoes to be taken. */
static wb_status flush_some(pacer *self)
{
    const wb_status status = self->unflushed ? self->link->ops.flush(self->link->endpoint) : WB_OK;
    self->unflushed = status == WB_AGAIN;
    return status == WB_AGAIN ? WB_OK : status;
}

/* With nothing to send for `free_ns`: takes what comes back, or waits for some of that time. */
static wb_status idle(pacer *self, int64_t free_ns, uint32_t *misses)
{
    const wb_link *link = self->link;
    WB_TRY(flush_some(self));
    const int64_t limit_ns = self->unflushed ? 0 : WB_MIN(free_ns, WB_LONGEST_SLEEP_NS);
    const wb_status status = receive_one(self, link->wait == WB_WAIT_BLOCK ? limit_ns : 0);
    if (status != WB_AGAIN) {
        *misses = 0;
        return status;
    }
    if (link->wait != WB_WAIT_BLOCK) {
        wb_wait_idle(link->wait, (*misses)++, limit_ns);
    }
    return WB_OK;
}

/* After a send: takes the echoes that are there, so that none waits for a sender in a hurry. */
static wb_status receive_waiting(pacer *self)
{
    if (!self->echoed) {
        /* Credits come over a network whether they are needed or not, and must not pile up. */
        const bool looks =
            self->link->network != NULL && self->link->tally->sent % SENDS_PER_LOOK == 0;
        return looks && receive_one(self, 0) > WB_AGAIN ? WB_FAILED : WB_OK;
    }
    WB_TRY(flush_some(self));
    wb_status status = WB_OK;
    while (status == WB_OK && self->credited < next_sequence(self)) {
        status = receive_one(self, 0);
    }
    return status == WB_AGAIN ? WB_OK : status;
}

/* A message is due but cannot leave. WB_AGAIN when that is because messages are lost. */
static wb_status wait_for_room(pacer *self, int64_t due, uint32_t *misses)
{
    wb_link *link = self->link;
    const int64_t held_ns = self->now - WB_MAX(self->moved_at, due);
    if (next_sequence(self) - self->credited < self->phase->window) {
        return wb_link_gives_up(link, held_ns - wb_link_stall_ns(link)) ? wb_link_stalled(link)
                                                                        : idle(self, 0, misses);
    }
    if (self->echoed ? !wb_link_gives_up(link, held_ns - self->phase->policy.timeout_ns)
                     : held_ns < wb_phase_credit_timeout_ns(link, self->phase->window)) {
        return idle(self, CREDIT_SLEEP_NS, misses);
    }
    if (self->echoed) {
        return receive_one(self, 0);
    }
    WB_TRY(wb_phase_settle(link));
    self->moved_at = wb_now_ns();
    self->credited = next_sequence(self);
    return wb_tally_is_clean(link->tally) ? WB_OK : WB_AGAIN;
}

static WB_TIMED_LOOP wb_status send_on_schedule(pacer *self, int64_t give_up_at)
{
    const wb_link *link = self->link;
    uint32_t misses = 0;
    while (link->tally->sent < self->count) {
        if (wb_link_beat(link)) {
            return wb_link_stopped(link);
        }
        const int64_t due = due_time(self, next_sequence(self));
        self->now = wb_now_ns();
        if (wb_phase_must_stop(self->phase, self->now)) {
            break;
        }
        if (WB_UNLIKELY(self->recording)) {
            observe(self, due);
        }
        if (self->now < due) {
            WB_TRY(idle(self, due - self->now, &misses));
            continue;
        }
        if (self->now > give_up_at && link->tally->sent > 0) {
            break;
        }
        const wb_status status = send_due(self, due);
        if (status > WB_AGAIN) {
            return status;
        }
        misses = status == WB_OK ? 0 : misses;
        WB_TRY(status == WB_OK ? receive_waiting(self) : wait_for_room(self, due, &misses));
    }
    return WB_OK;
}

static wb_status await_last_echoes(pacer *self)
{
    const wb_link *link = self->link;
    uint32_t misses = 0;
    for (bool last_try = false; link->tally->received < link->tally->sent &&
                                !wb_phase_has_damage(self->phase, link->tally);) {
        if (wb_link_beat(link)) {
            return wb_link_stopped(link);
        }
        const bool late =
            wb_link_gives_up(link, wb_now_ns() - self->moved_at - self->phase->policy.timeout_ns);
        if (late && last_try) {
            break;
        }
        last_try = late;
        WB_TRY(idle(self, WB_LONGEST_SLEEP_NS, &misses));
    }
    return WB_OK;
}

wb_status wb_phase_paced(wb_link *link, const wb_phase *phase, double rate_hz, bool echoed)
{
    pacer self = {.link = link,
                  .phase = phase,
                  .echoed = echoed,
                  .period_ns = 1e9 / rate_hz,
                  .count = wb_phase_scheduled(phase, rate_hz),
                  .credited = phase->first,
                  .recording = link->tally->recording};
    wb_arrivals_start(phase->echoes, phase->first);
    const bool counted = phase->most != UINT64_MAX;
    const int64_t span_ns = counted ? 0 : (int64_t)((double)self.count * self.period_ns);
    self.start = self.moved_at = wb_now_ns();

    wb_status status =
        send_on_schedule(&self, counted ? INT64_MAX : self.start + 2 * span_ns + OVERRUN_NS);
    if (status == WB_OK) {
        status = echoed ? await_last_echoes(&self) : wb_phase_settle(link);
    }
    link->tally->elapsed_ns = (echoed ? self.moved_at : wb_now_ns()) - self.start;
    return status == WB_AGAIN ? WB_OK : status;
}
