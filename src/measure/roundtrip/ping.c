#include "measure/roundtrip/ping.h"

#include "base/memory.h"
#include "base/payload.h"
#include "base/units.h"
#include "measure/roundtrip/poller.h"
#include "transport/socket/stray_counter.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_BYTES (4 * WB_MIB)
#define CLOSING_TIMEOUT_NS WB_SECOND
/* How long a port may refuse before it first answers, and how often it is tried. */
#define START_PATIENCE_NS (2 * WB_SECOND)
#define START_RETRY_NS (20 * WB_MS)
/* The far end is taken as absent when this many pings in a row are lost, over at least so long. */
#define FIRST_SILENCE_NS (3 * WB_SECOND)
#define LATER_SILENCE_NS (10 * WB_SECOND)
enum { LOSSES_IN_SILENCE = 3 };
/* More than the buffer holds, so only a flood gets there. */
enum { READS_PER_POLL = 1 << 14 };

typedef struct pinger {
    const wb_ping_config *config;
    wb_ping_result *result;
    wb_error *error;
    int fd;
    wb_stray_counter stray_counter;
    bool local_peer;
    bool answered; /* ever */
    bool refused;
    uint8_t *request;
    uint8_t *reply;
    wb_flight flight;
    int64_t end_ns;
    int64_t heard_ns;
    uint64_t lost_when_heard;
    uint32_t polls;  /* that came back empty */
    uint32_t misses; /* those since the last ping left */
} pinger;

/* The warm-up, or the timed part. */
typedef struct phase {
    uint64_t first; /* sequence number */
    uint64_t end;
    double period_ns; /* 0 for one ping in flight */
    int64_t start_ns;
} phase;

static int64_t due_time(const phase *part, uint64_t sequence)
{
    return part->start_ns + (int64_t)((double)(sequence - part->first + 1) * part->period_ns);
}

/* What errno means after a send or a receive. */
static wb_status explain(pinger *self)
{
    /* EMSGSIZE is a router's news of a smaller MTU. That ping is lost, and later ones fit. */
    if (wb_socket_would_block() || errno == EMSGSIZE) {
        return WB_AGAIN;
    }
    self->refused = errno == ECONNREFUSED;
    const char *cause = strerror(errno);
    const wb_address_text remote = wb_address_format(&self->config->remote);
    if (!self->refused) {
        return wb_fail(self->error, WB_FAILED, "cannot reach %s: %s", remote.text, cause);
    }
    return self->answered
               ? wb_fail(self->error, WB_FAILED, "the pong at %s has gone", remote.text)
               : wb_fail(self->error, WB_FAILED,
                         "nobody listens at %s; start `roundtrip-1us --role pong --addr %s` there",
                         remote.text, remote.text);
}

static wb_status send_ping(pinger *self, const phase *part, int64_t now_ns)
{
    const uint64_t sequence = self->flight.next;
    wb_payload_stamp(self->request, sequence, now_ns);
    if (WB_UNLIKELY(send(self->fd, self->request, self->config->payload_bytes, MSG_DONTWAIT) < 0)) {
        return explain(self);
    }
    wb_flight_launch(&self->flight, now_ns);
    self->misses = 0;
    if (part->period_ns > 0) {
        wb_histogram_record(self->result->lateness, now_ns - due_time(part, sequence));
        self->result->pacing_ns = now_ns - part->start_ns;
    }
    return WB_OK;
}

/* Takes one datagram, or says WB_AGAIN. */
static wb_status take_reply(pinger *self, const phase *part)
{
    const size_t bytes = self->config->payload_bytes;
    const ssize_t length = recv(self->fd, self->reply, bytes, MSG_DONTWAIT | MSG_TRUNC);
    if (length < 0) {
        return explain(self);
    }
    if (WB_UNLIKELY((size_t)length != bytes ||
                    !wb_payload_intact(self->request, self->reply, bytes))) {
        const bool ours =
            length >= WB_HEADER_BYTES && wb_payload_sequence(self->reply) < self->flight.next;
        self->result->replies[ours ? WB_REPLY_CORRUPT : WB_REPLY_STRAY]++;
        return WB_OK;
    }
    const int64_t now_ns = wb_now_ns();
    const uint64_t sequence = wb_payload_sequence(self->reply);
    const int64_t sent_ns = wb_payload_time_ns(self->reply);
    const wb_reply kind = wb_flight_land(&self->flight, sequence, sent_ns);
    self->result->replies[kind]++;
    if (WB_LIKELY(kind == WB_REPLY_FIRST || kind == WB_REPLY_REORDERED)) {
        wb_histogram_record(self->result->latency,
                            now_ns - (part->period_ns > 0 ? due_time(part, sequence) : sent_ns));
        self->answered = true;
        self->heard_ns = now_ns;
        self->lost_when_heard = self->flight.lost;
    }
    return WB_OK;
}

static bool is_closing(const pinger *self, int64_t now_ns)
{
    return *self->config->stop != 0 || now_ns >= self->end_ns;
}

static wb_status fail_silent(const pinger *self, int64_t silence_ns)
{
    const uint64_t *replies = self->result->replies;
    const char *hint = replies[WB_REPLY_LATE] > 0      ? "replies came late, so raise --timeout"
                       : replies[WB_REPLY_CORRUPT] > 0 ? "replies came back cut or changed"
                                                       : "check the pong and any firewall";
    return wb_fail(self->error, WB_FAILED, "no answer from %s for %s; %s",
                   wb_address_format(&self->config->remote).text,
                   wb_format_ns((double)silence_ns).text, hint);
}

/* Gives up the pings that are overdue, and the run if that is all that happens. */
static wb_status check_timeouts(pinger *self)
{
    const int64_t now_ns = wb_now_ns();
    const int64_t timeout_ns = self->config->timeout_ns;
    wb_flight_expire(
        &self->flight,
        now_ns - (is_closing(self, now_ns) ? WB_MIN(timeout_ns, CLOSING_TIMEOUT_NS) : timeout_ns));
    const int64_t silence_ns = now_ns - self->heard_ns;
    if (self->flight.lost - self->lost_when_heard >= LOSSES_IN_SILENCE &&
        silence_ns >= (self->answered ? LATER_SILENCE_NS : FIRST_SILENCE_NS)) {
        return fail_silent(self, silence_ns);
    }
    return WB_OK;
}

/* Reads until nothing is left or nothing is awaited. Timeouts are checked only after that, so a
 * reply that was waiting while this process was held up is a sample and no loss. */
static wb_status poll_replies(pinger *self, const phase *part)
{
    wb_status status;
    uint32_t reads = 0;
    while ((status = take_reply(self, part)) == WB_OK) {
        if (wb_flight_is_empty(&self->flight)) {
            return WB_OK;
        }
        if (++reads == READS_PER_POLL) {
            return check_timeouts(self);
        }
    }
    if (status != WB_AGAIN) {
        return status;
    }
    if (++self->polls % WB_POLLS_PER_LOOK == 0) {
        WB_TRY(check_timeouts(self));
    }
    if (++self->misses % WB_POLLS_PER_LOOK == 0 && self->local_peer &&
        !wb_flight_is_empty(&self->flight)) {
        sched_yield();
    }
    return WB_OK;
}

static WB_TIMED_LOOP wb_status run_phase(pinger *self, uint64_t count, double rate_hz)
{
    wb_flight *flight = &self->flight;
    const phase part = {.first = flight->next,
                        .end = flight->next + count,
                        .period_ns = rate_hz > 0 ? 1e9 / rate_hz : 0,
                        .start_ns = wb_now_ns()};
    for (bool sending = count > 0; sending || !wb_flight_is_empty(flight);) {
        if (sending && (rate_hz > 0 || wb_flight_is_empty(flight))) {
            const int64_t now_ns = wb_now_ns();
            sending = !is_closing(self, now_ns);
            if (sending && (rate_hz == 0 || now_ns >= due_time(&part, flight->next))) {
                if (send_ping(self, &part, now_ns) == WB_FAILED) {
                    return WB_FAILED;
                }
                sending = flight->next < part.end;
            }
        }
        WB_TRY(poll_replies(self, &part));
    }
    return WB_OK;
}

static wb_status warm_up_and_measure(pinger *self)
{
    wb_ping_result *result = self->result;
    wb_flight *flight = &self->flight;
    const uint64_t lost_before = self->lost_when_heard = flight->lost;
    self->heard_ns = wb_now_ns();
    wb_status status = run_phase(self, self->config->warmup, 0);
    result->warmup_lost = flight->lost - lost_before;
    wb_histogram_clear(result->latency);
    wb_histogram_clear(result->lateness);

    const uint64_t first = flight->next;
    result->date_ns = wb_clock_ns(CLOCK_REALTIME);
    const int64_t start_ns = wb_now_ns();
    if (status == WB_OK) {
        status = run_phase(self, self->config->samples, self->config->rate_hz);
    }
    result->elapsed_ns = wb_now_ns() - start_ns;
    result->sent = flight->next - first;
    wb_flight_expire(flight, INT64_MAX);
    return status;
}

/* A refusal proves that nothing was listening yet, so starting over hides no loss. */
static wb_status measure_once_heard(pinger *self)
{
    const int64_t start_ns = wb_now_ns();
    const int64_t limit_ns = self->config->max_runtime_ns;
    self->end_ns = limit_ns > 0 ? start_ns + limit_ns : INT64_MAX;
    for (;;) {
        self->refused = false;
        const wb_status status = warm_up_and_measure(self);
        if (!self->refused || self->answered) {
            return status;
        }
        wb_sleep_ns(START_RETRY_NS);
        const int64_t now_ns = wb_now_ns();
        if (now_ns - start_ns >= START_PATIENCE_NS || is_closing(self, now_ns)) {
            return status;
        }
    }
}

/* The address that the kernel sends from towards `remote`, with any port. */
static wb_status find_source(const wb_address *remote, wb_address *source, wb_error *error)
{
    int fd;
    WB_TRY(wb_socket_open(remote->any.sa_family, SOCK_DGRAM, &fd, error));
    const wb_status status = wb_socket_connect(fd, remote, error);
    source->length = sizeof source->v6;
    getsockname(fd, &source->any, &source->length);
    wb_address_set_port(source, 0);
    close(fd);
    return status;
}

static wb_status open_socket(pinger *self)
{
    const wb_address *remote = &self->config->remote;
    wb_address local = self->config->local;
    if (local.length == 0) {
        WB_TRY(find_source(remote, &local, self->error));
    }
    WB_TRY(wb_stray_counter_open_socket(&self->stray_counter, &local, &self->fd, self->error));
    wb_socket_ask_buffer(self->fd, SO_RCVBUF, BUFFER_BYTES);
    wb_socket_ask_buffer(self->fd, SO_SNDBUF, BUFFER_BYTES);
    WB_TRY(wb_socket_connect(self->fd, remote, self->error));
    /* Both as the kernel completed them, since a wildcard stands for loopback. */
    wb_address peer = {.length = sizeof peer.v6};
    local.length = sizeof local.v6;
    getsockname(self->fd, &local.any, &local.length);
    getpeername(self->fd, &peer.any, &peer.length);
    if (wb_address_same_host(&local, &peer) && wb_address_port(&local) == wb_address_port(&peer)) {
        return wb_fail(self->error, WB_BAD_INPUT,
                       "%s is the ping's own address, so it would time its own packets",
                       wb_address_format(remote).text);
    }
    self->local_peer = wb_peer_is_local(&local, &peer);
    return WB_OK;
}

static void read_socket(pinger *self)
{
    int sender_cpu = -1;
    getsockopt(self->fd, SOL_SOCKET, SO_INCOMING_CPU, &sender_cpu, &(socklen_t){sizeof sender_cpu});
    self->result->shared_cpu = self->local_peer && sender_cpu == sched_getcpu();
    self->result->replies[WB_REPLY_STRAY] += wb_stray_counter_read(&self->stray_counter);
    self->result->kernel_drops = wb_socket_drops(self->fd);
    self->result->receive_buffer_bytes = wb_socket_buffer_bytes(self->fd, SO_RCVBUF);
}

wb_status wb_ping_run(const wb_ping_config *config, wb_ping_result *result, wb_error *error)
{
    pinger self = {.config = config,
                   .result = result,
                   .error = error,
                   .fd = -1,
                   .stray_counter = WB_NO_STRAY_COUNTER,
                   .request = wb_payload_new(config->payload_bytes),
                   .reply = wb_alloc_resident(config->payload_bytes)};
    const bool allocated =
        wb_flight_init(&self.flight, config->rate_hz > 0 ? config->samples : 1) &&
        self.request != NULL && self.reply != NULL;
    wb_status status = allocated ? open_socket(&self) : wb_fail_memory(error);
    if (status == WB_OK) {
        status = measure_once_heard(&self);
        read_socket(&self);
    }
    wb_stray_counter_close(&self.stray_counter);
    if (self.fd >= 0) {
        close(self.fd);
    }
    wb_flight_free(&self.flight);
    free(self.request);
    free(self.reply);
    return status;
}
