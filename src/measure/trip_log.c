#include "measure/trip_log.h"

#include "base/memory.h"
#include "base/random.h"
#include "measure/marks.h"
#include "model/trip.h"
#include "transport/builtin.h"
#include "transport/socket/stamps.h"

#include <stdlib.h>

/* Slewing moves both of a host's clocks alike. A gap that changes by more than this was a step. */
#define CLOCK_STEP_NS (2 * WB_US)
#define NO_MESSAGE UINT64_MAX

/* What one end saw of one message. A time that it never had is 0. */
typedef struct record {
    uint64_t sequence;
    uint32_t sent;      /* as in wb_departure */
    int64_t started_ns; /* the time in the message, or when its echo was begun */
    wb_stamp left;
    wb_stamp arrived;
    int64_t read_ns;
} record;

struct wb_trip_log {
    wb_link *link;
    wb_transport ops; /* the link's own, as is the next */
    void *endpoint;
    wb_stamps *stamps;
    bool initiates;
    bool echoed;
    wb_clock_map clock;
    int64_t clock_gap_ns; /* by which the stamps' clock is ahead of wb_now_ns() */
    uint64_t phase;       /* the number of the mark that began it */
    record loan;          /* the message that was received last */
    uint64_t thinning;    /* a message is kept if its hash has none of these bits */
    size_t count;
    record records[WB_MAX_TRIP_SHARES]; /* by sequence number */
};

/* From the quickest of a few readings, since any one may be interrupted. */
static int64_t read_clock_gap(void)
{
    int64_t gap_ns = 0;
    int64_t quickest_ns = INT64_MAX;
    for (int reading = 0; reading < 8; reading++) {
        const int64_t before = wb_now_ns();
        const int64_t real = wb_clock_ns(CLOCK_REALTIME);
        const int64_t took_ns = wb_now_ns() - before;
        if (took_ns < quickest_ns) {
            quickest_ns = took_ns;
            gap_ns = real - before - took_ns / 2;
        }
    }
    return gap_ns;
}

/* By a hash, because every n-th message could keep step with something periodic. */
static bool is_kept(const wb_trip_log *self, uint64_t sequence)
{
    return (wb_random_next(&(wb_random){sequence}) & self->thinning) == 0;
}

static void thin_out(wb_trip_log *self)
{
    self->thinning = 2 * self->thinning + 1;
    size_t kept = 0;
    for (size_t at = 0; at < self->count; at++) {
        if (is_kept(self, self->records[at].sequence)) {
            self->records[kept++] = self->records[at];
        }
    }
    self->count = kept;
}

static void add(wb_trip_log *self, const record *next)
{
    if (is_kept(self, next->sequence) &&
        (self->count == 0 || next->sequence > self->records[self->count - 1].sequence)) {
        self->records[self->count++] = *next;
    }
    while (self->count == WB_MAX_TRIP_SHARES) {
        thin_out(self);
    }
}

/* A repair is stamped again, but a message left when it first left. */
static void add_departure(wb_trip_log *self, wb_departure departure)
{
    size_t at = self->count;
    while (at > 0 && (int32_t)(self->records[at - 1].sent - departure.sent) > 0) {
        at--;
    }
    if (at > 0 && self->records[at - 1].sent == departure.sent) {
        wb_stamp *left = &self->records[at - 1].left;
        left->kernel_ns = left->kernel_ns != 0 ? left->kernel_ns : departure.left.kernel_ns;
        left->card_ns = left->card_ns != 0 ? left->card_ns : departure.left.card_ns;
    }
}

static void take_departures(wb_trip_log *self)
{
    wb_departure found[WB_DEPARTURES_AT_ONCE];
    for (size_t count = WB_DEPARTURES_AT_ONCE; count == WB_DEPARTURES_AT_ONCE;) {
        count = wb_stamps_take_departures(self->stamps, found);
        for (size_t at = 0; at < count; at++) {
            add_departure(self, found[at]);
        }
    }
}

/* The sequence number of a message. A mark has none, and may begin a phase. */
static uint64_t look_at(wb_trip_log *self, wb_message message)
{
    const wb_mark mark = wb_mark_read(message);
    if (mark.kind == WB_MARK_START && mark.number > self->phase) {
        self->phase = mark.number;
        self->count = 0;
        self->thinning = 0;
        self->clock_gap_ns = read_clock_gap();
    }
    return mark.kind == WB_MARK_NONE ? wb_message_sequence(message) : NO_MESSAGE;
}

/* All the bookkeeping is done once the message is on its way. */
static wb_status log_send(void *log, const void *bytes, size_t length)
{
    wb_trip_log *self = log;
    if (!self->initiates && self->loan.read_ns == 0) {
        self->loan.started_ns = self->loan.read_ns = wb_now_ns();
    }
    const wb_status status = self->ops.send(self->endpoint, bytes, length);
    const uint64_t sequence =
        status == WB_OK ? look_at(self, (wb_message){bytes, length}) : NO_MESSAGE;
    if (sequence != NO_MESSAGE) {
        record sent = self->initiates
                          ? (record){.sequence = sequence, .started_ns = wb_payload_time_ns(bytes)}
                          : self->loan;
        sent.sent = self->stamps->sent;
        add(self, &sent);
    }
    take_departures(self);
    return status;
}

static wb_status log_receive(void *log, wb_message *message, int64_t timeout_ns)
{
    wb_trip_log *self = log;
    const wb_status status = self->ops.receive(self->endpoint, message, timeout_ns);
    if (status == WB_OK) {
        const uint64_t sequence = look_at(self, *message);
        self->loan =
            (record){.sequence = sequence,
                     .started_ns = sequence != NO_MESSAGE ? wb_payload_time_ns(message->bytes) : 0,
                     .arrived = self->stamps->followed ? (wb_stamp){0} : self->stamps->arrived};
    } else if (status == WB_AGAIN && timeout_ns > 0) {
        take_departures(self); /* they may be what woke it */
    }
    return status;
}

/* A trip ends when its message has been read and checked. */
static void log_release(void *log)
{
    wb_trip_log *self = log;
    record *loan = &self->loan;
    if (loan->sequence == NO_MESSAGE || (self->echoed && !self->initiates)) {
        return;
    }
    loan->read_ns = wb_now_ns();
    if (!self->initiates) {
        add(self, loan);
        return;
    }
    size_t at = self->count;
    while (at > 0 && self->records[at - 1].sequence > loan->sequence) {
        at--;
    }
    record *own = &self->records[at > 0 ? at - 1 : 0];
    if (at > 0 && own->sequence == loan->sequence && own->read_ns == 0) {
        own->arrived = loan->arrived;
        own->read_ns = loan->read_ns;
    }
}

/* Each write of a long message is stamped, and stamps that wait take up the receive buffer. */
static wb_status log_flush(void *log)
{
    wb_trip_log *self = log;
    const wb_status status = self->ops.flush(self->endpoint);
    if (status == WB_AGAIN) {
        take_departures(self);
    }
    return status;
}

static wb_status log_progress(void *log)
{
    const wb_trip_log *self = log;
    return self->ops.progress != NULL ? self->ops.progress(self->endpoint) : WB_OK;
}

static void log_describe(void *log, const wb_describer *describer)
{
    const wb_trip_log *self = log;
    self->ops.describe(self->endpoint, describer);
}

wb_status wb_trip_log_start(wb_link *link, const wb_job *job, wb_trip_log **log)
{
    wb_stamps *stamps = link->ops.open == wb_udp_transport.open   ? wb_udp_stamps(link->endpoint)
                        : link->ops.open == wb_tcp_transport.open ? wb_tcp_stamps(link->endpoint)
                                                                  : NULL;
    *log = NULL;
    if (stamps == NULL) {
        return WB_OK;
    }
    WB_TRY(wb_stamps_start(stamps, link->error));
    wb_trip_log *self = *log = wb_alloc_resident(sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(link->error);
    }
    self->link = link;
    self->ops = link->ops;
    self->endpoint = link->endpoint;
    self->stamps = stamps;
    self->initiates = !job->responder;
    self->echoed = link->pattern == WB_PATTERN_RTT;
    self->clock = job->clock;
    link->carries_due_time = true;
    link->endpoint = self;
    link->ops = (wb_transport){.send = log_send,
                               .flush = log_flush,
                               .receive = log_receive,
                               .release = log_release,
                               .progress = log_progress,
                               .describe = log_describe};
    return WB_OK;
}

/* A card's clock is its own, so only its time from one stamp to the other can be used. The
 * initiator's card sees less of a round trip than its kernel does, and the responder's sees more of
 * the echo. */
static int64_t card_ns_of(const record *seen)
{
    if (seen->left.card_ns == 0 || seen->arrived.card_ns == 0) {
        return 0;
    }
    const int64_t kernel_span_ns = seen->arrived.kernel_ns - seen->left.kernel_ns;
    return WB_MAX(kernel_span_ns - (seen->arrived.card_ns - seen->left.card_ns), 0);
}

/* False when a stamp is missing, or is not this message's. */
static bool share_of(const wb_trip_log *self, const record *seen, wb_trip_share *share)
{
    const bool sends = self->initiates || self->echoed;
    const bool receives = !self->initiates || self->echoed;
    if ((sends && seen->left.kernel_ns == 0) || (receives && seen->arrived.kernel_ns == 0)) {
        return false;
    }
    *share = (wb_trip_share){.sequence = (int64_t)seen->sequence, .card_ns = card_ns_of(seen)};
    if (sends) {
        share->sending_ns = seen->left.kernel_ns - self->clock_gap_ns - seen->started_ns;
    }
    if (receives) {
        share->receiving_ns = seen->read_ns - (seen->arrived.kernel_ns - self->clock_gap_ns);
    }
    if (self->initiates && self->echoed) {
        share->trip_ns = seen->read_ns - seen->started_ns;
    } else if (!self->initiates && !self->echoed) {
        share->trip_ns = wb_clock_map_near_ns(&self->clock, seen->read_ns) - seen->started_ns;
    }
    return share->sending_ns >= 0 && share->receiving_ns >= 0;
}

void wb_trip_log_finish(wb_trip_log *log, wb_pool *pool, wb_node_report *report)
{
    if (log == NULL) {
        return;
    }
    take_departures(log);
    log->link->ops = log->ops;
    log->link->endpoint = log->endpoint;
    const bool stepped = llabs(read_clock_gap() - log->clock_gap_ns) > CLOCK_STEP_NS;
    report->trips = wb_pool_alloc(pool, log->count + 1, sizeof(wb_trip_share));
    for (size_t at = 0; at < log->count && !stepped; at++) {
        wb_trip_share share;
        if (share_of(log, &log->records[at], &share)) {
            memcpy(report->trips + report->trip_value_count, &share, sizeof share);
            report->trip_value_count += WB_TRIP_SHARE_VALUES;
        }
    }
    free(log);
}
