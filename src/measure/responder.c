/* The responder's round: it echoes or counts, and answers marks. */
#include "base/wait.h"
#include "measure/ends.h"
#include "measure/phase.h"

#define FOR_EVER_NS (INT64_MAX / 2)
#define MOST_DRIFT 2e-4

enum { CREDITS_PER_WINDOW = 4, MESSAGES_PER_BEAT = 64, NETWORK_MESSAGES_PER_BEAT = 8 };

typedef struct responder {
    wb_link *link;
    uint64_t window;           /* 0 for none */
    uint64_t credit_at;        /* the sequence number that earns the next credit */
    uint64_t started;          /* number of the mark that began this phase */
    const wb_clock_map *clock; /* NULL unless messages are timed */
    uint64_t per_beat;         /* messages that are counted in one go */
    int64_t progress_at;       /* over a network: when the next credit is due at the latest */
    uint64_t half_count;       /* of a paced stream's messages */
    int64_t lag_ns;
    wb_cpu_meter meter;

    /* For a timeline: */
    double period_ns;  /* 0 when unpaced */
    uint64_t observed; /* number of the latest mark of that kind */
    int64_t origin_ns; /* when the first message would have come, had it been as quick as any */
    wb_usual delay;

    wb_arrivals arrivals;
} responder;

static void plan_credit(responder *self)
{
    if (self->link->network != NULL) {
        self->progress_at = wb_now_ns() + WB_PROGRESS_NS;
    }
    self->credit_at = self->window == 0
                          ? UINT64_MAX
                          : self->arrivals.next + WB_MAX(self->window / CREDITS_PER_WINDOW, 1);
}

/* WB_AGAIN when the round is over. */
static wb_status answer(responder *self, wb_mark mark)
{
    wb_tally *tally = self->link->tally;
    if (mark.kind == WB_MARK_END) {
        wb_cpu_meter_read(self->meter, tally);
        return WB_AGAIN;
    }
    if (mark.kind == WB_MARK_START && mark.number > self->started) {
        self->started = mark.number;
        wb_tally_restart(tally);
        wb_arrivals_start(&self->arrivals, mark.value);
        plan_credit(self);
        if (self->observed > 0) {
            wb_tally_start_recording(tally);
        }
        self->meter = wb_cpu_meter_start();
    }
    if (mark.kind == WB_MARK_OBSERVE && mark.number > self->observed) {
        self->observed = mark.number;
        if (tally->recording) {
            wb_observer_read(tally->observer, (int64_t)mark.value);
        }
    }
    mark.value = mark.kind == WB_MARK_START ? self->window : tally->received;
    return wb_mark_send(self->link, mark);
}

static inline wb_status await_message(const wb_link *link, wb_message *message)
{
    wb_waiting waiting = {.timeout_ns = FOR_EVER_NS};
    return wb_link_await(link, message, &waiting);
}

/* A paced message shows by its number when it was due, so this end needs no common clock to see
 * that one is late. The origin creeps on, in case this host's clock is the faster. */
static void observe_echo(responder *self, uint64_t sequence)
{
    wb_observer *observer = self->link->tally->observer;
    if (sequence - self->arrivals.first > WB_MAX_COUNT) {
        return;
    }
    const int64_t now = wb_now_ns();
    const int64_t t_ns = wb_phase_timeline_ns(sequence - self->arrivals.first, self->period_ns);
    const int64_t creep_ns = (int64_t)(self->period_ns * MOST_DRIFT) + 1;
    self->origin_ns = WB_MIN(self->origin_ns + creep_ns, now - t_ns);
    const int64_t delay_ns = now - self->origin_ns - t_ns;
    const int64_t excess_ns = wb_usual_add(&self->delay, t_ns, delay_ns);
    wb_observer_note_delay(observer, t_ns, excess_ns);
    wb_observer_poll(observer, t_ns + delay_ns, (double)excess_ns < self->period_ns / 2);
}

/* Sending a message back reads all of it; the initiator checks it. `paced_timeline` is a constant,
 * so the plain loop has none of that work. */
static WB_ALWAYS_INLINE wb_status echo(responder *self, bool paced_timeline)
{
    const wb_link *link = self->link;
    while (!wb_link_beat(link)) {
        wb_message message;
        WB_TRY(await_message(link, &message));
        const wb_mark mark =
            WB_UNLIKELY(message.length == WB_HEADER_BYTES) ? wb_mark_read(message) : (wb_mark){0};
        if (WB_UNLIKELY(mark.kind != WB_MARK_NONE)) {
            wb_link_release(link);
            WB_TRY(answer(self, mark));
        } else if (WB_UNLIKELY(message.length < WB_HEADER_BYTES ||
                               message.length > link->payload_bytes)) {
            link->tally->stray++;
            wb_link_release(link);
        } else {
            WB_TRY(wb_link_send(link, message.bytes, message.length));
            WB_TRY(wb_link_flush(link));
            const uint64_t sequence = paced_timeline ? wb_payload_sequence(message.bytes) : 0;
            wb_link_release(link);
            if (paced_timeline && link->tally->recording) {
                observe_echo(self, sequence);
            }
        }
    }
    return WB_OK;
}

static WB_TIMED_LOOP wb_status echo_plainly(responder *self)
{
    return echo(self, false);
}

static WB_TIMED_LOOP wb_status echo_and_observe(responder *self)
{
    return echo(self, true);
}

static wb_status echo_all(responder *self)
{
    return self->link->tally->observer != NULL && self->period_ns > 0 ? echo_and_observe(self)
                                                                      : echo_plainly(self);
}

static void record_arrival(const responder *self, uint64_t sequence, int64_t latency_ns)
{
    const wb_tally *tally = self->link->tally;
    const int64_t t_ns = wb_phase_timeline_ns(sequence - self->arrivals.first, self->period_ns);
    const int64_t excess_ns = wb_recorder_add(tally->recorder, t_ns, latency_ns);
    wb_observer_note_delay(tally->observer, t_ns, excess_ns);
    wb_observer_poll(tally->observer, t_ns + latency_ns, (double)excess_ns < self->period_ns / 2);
}

static inline wb_status count_one(responder *self, wb_message message)
{
    const wb_link *link = self->link;
    bool sample = wb_arrivals_take_next(&self->arrivals, link, message);
    if (WB_UNLIKELY(!sample)) {
        const wb_mark mark = wb_mark_read(message);
        if (mark.kind != WB_MARK_NONE) {
            wb_link_release(link);
            return answer(self, mark);
        }
        sample = wb_arrivals_take_other(&self->arrivals, link, message);
    }
    /* The first warm-up is unpaced, and its messages carry no time. */
    if (self->clock != NULL && sample && wb_payload_time_ns(message.bytes) > 0) {
        const int64_t now =
            self->clock->far_ns == 0 ? wb_now_ns() : wb_clock_map_near_ns(self->clock, wb_now_ns());
        /* The error of two clocks can make it seem to have come before it left. */
        const int64_t latency_ns = WB_MAX(now - wb_payload_time_ns(message.bytes), 1);
        wb_tally_record_paced(link->tally, latency_ns, link->tally->received > self->half_count);
        if (WB_UNLIKELY(link->tally->recording)) {
            record_arrival(self, wb_payload_sequence(message.bytes), latency_ns);
        }
    }
    wb_link_release(link);
    if (WB_UNLIKELY(self->arrivals.next >= self->credit_at ||
                    (link->network != NULL && wb_now_ns() >= self->progress_at))) {
        plan_credit(self);
        return wb_mark_send(link, (wb_mark){.kind = WB_MARK_CREDIT, .value = self->arrivals.next});
    }
    return WB_OK;
}

/* The usual case, in as few instructions as can be: messages that come in order and need nothing
 * but checking and counting. Gives the first one that is otherwise, or WB_AGAIN. */
static wb_status count_in_order(responder *self, wb_message *message)
{
    const wb_link *link = self->link;
    void *const endpoint = link->endpoint;
    const int64_t timeout_ns = link->wait == WB_WAIT_BLOCK ? WB_LONGEST_SLEEP_NS : 0;
    uint64_t next = self->arrivals.next;
    const uint64_t last = WB_MIN(self->credit_at - 1, next + self->per_beat);
    wb_status status;
    while ((status = link->ops.receive(endpoint, message, timeout_ns)) == WB_OK && next < last &&
           wb_link_is_intact(link, *message) && wb_payload_sequence(message->bytes) == next) {
        wb_link_release(link);
        next++;
    }
    link->tally->received += next - self->arrivals.next;
    self->arrivals.next = next;
    return status;
}

static void pause_for(int64_t span_ns)
{
    for (const int64_t end = wb_now_ns() + span_ns; wb_now_ns() < end;) {
        wb_cpu_relax();
    }
}

static WB_TIMED_LOOP wb_status count_all(responder *self)
{
    while (!wb_link_beat(self->link)) {
        wb_message message;
        wb_status status = count_in_order(self, &message);
        if (status == WB_AGAIN) {
            if (self->lag_ns > 0) {
                pause_for(self->lag_ns);
            }
            status = await_message(self->link, &message);
        }
        WB_TRY(status);
        WB_TRY(count_one(self, message));
    }
    return WB_OK;
}

/* What this end can hold, and no more than the network needs to stay full. */
static uint64_t default_window(const wb_link *link, const wb_spec *spec)
{
    const uint64_t own = link->traits.window_messages;
    const bool lossy = own > 0 && link->traits.medium == WB_MEDIUM_UDP;
    const uint64_t needed = wb_network_window(link->network, link->payload_bytes, lossy);
    const uint64_t enough = WB_MAX(needed, 2 * (uint64_t)spec->batch);
    return needed == 0 || (own > 0 && own < enough) ? own : enough;
}

wb_status wb_measure_respond(wb_link *link, const wb_spec *spec, wb_budget budget,
                             const wb_clock_map *clock)
{
    const wb_phase timed = wb_phase_of(budget, 1);
    responder self = {.link = link,
                      .clock = clock,
                      .per_beat = clock != NULL           ? 0
                                  : link->network != NULL ? NETWORK_MESSAGES_PER_BEAT
                                                          : MESSAGES_PER_BEAT,
                      .half_count = wb_phase_scheduled(&timed, spec->rate_hz) / 2,
                      .period_ns = spec->rate_hz > 0 ? 1e9 / spec->rate_hz : 0,
                      .origin_ns = FOR_EVER_NS,
                      .credit_at = UINT64_MAX};
    if (spec->window != WB_WINDOW_OFF) {
        self.window = spec->window > 0 ? spec->window : default_window(link, spec);
    }
    if (spec->wait == WB_WAIT_SPIN && spec->rate_hz == 0 && self.window == 0) {
        self.lag_ns = link->traits.lag_ns;
    }
    self.meter = wb_cpu_meter_start();
    const wb_status status = link->pattern == WB_PATTERN_RTT ? echo_all(&self) : count_all(&self);
    if (link->tally->cpu_span_ns == 0) {
        wb_cpu_meter_read(self.meter, link->tally);
    }
    return status == WB_AGAIN || wb_link_beat(link) ? WB_OK : status;
}
