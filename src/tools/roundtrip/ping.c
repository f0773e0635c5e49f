#include "tools/roundtrip/ping.h"

#include "base/memory.h"
#include "base/units.h"
#include "measure/phase.h"
#include "tools/roundtrip/poller.h"
#include "transport/socket/stray_counter.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_BYTES (4 * WB_MIB)
#define CLOSING_TIMEOUT_NS WB_SECOND
/* How long a port may refuse before it first answers, and how often it is tried. */
#define START_TIMEOUT_NS (2 * WB_SECOND)
#define START_RETRY_NS (20 * WB_MS)
/* The far end is taken as absent when this many pings in a row are lost, over at least so long. */
#define FIRST_SILENCE_NS (3 * WB_SECOND)
#define LATER_SILENCE_NS (10 * WB_SECOND)
enum { LOSSES_IN_SILENCE = 3 };

typedef struct pinger {
    const wb_ping_config *config;
    wb_ping_result *result;
    wb_error *error;
    wb_link link;
    wb_watch watch;
    wb_phase phase;
    int fd;
    wb_stray_counter strays;
    bool local_peer;
    bool answered; /* in the warm-up */
    bool refused;
    uint8_t *reply;
    uint32_t polls;    /* since the last look at the clock */
    uint32_t misses;   /* empty polls since the last ping left */
    uint64_t received; /* at that look */
    int64_t heard_ns;  /* the look at which that count last grew */
    uint64_t unheard;  /* pings sent since then */
    int64_t third_ns;  /* when the third of them left */
    int64_t sent_ns;   /* when the last one did */
    wb_arrivals echoes;
} pinger;

static bool was_answered(const pinger *self)
{
    return self->answered || self->result->tally.received > 0;
}

/* What errno means after a send or a receive. */
static wb_status socket_status(pinger *self)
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
    return was_answered(self)
               ? wb_fail(self->error, WB_FAILED, "the pong at %s has gone", remote.text)
               : wb_fail(self->error, WB_FAILED,
                         "nobody listens at %s; start `roundtrip-1us --role pong --addr %s` there",
                         remote.text, remote.text);
}

static wb_status send_ping(void *endpoint, const void *bytes, size_t length)
{
    pinger *self = endpoint;
    if (WB_UNLIKELY(send(self->fd, bytes, length, MSG_DONTWAIT) < 0)) {
        return socket_status(self);
    }
    self->misses = 0;
    self->sent_ns = wb_payload_time_ns(bytes);
    if (++self->unheard <= LOSSES_IN_SILENCE) {
        self->third_ns = self->sent_ns;
    }
    return WB_OK;
}

/* Ends the wait when the run is over, or the far end has been silent for too long. */
static wb_status check_clock(pinger *self)
{
    const wb_tally *tally = &self->result->tally;
    const int64_t now_ns = wb_now_ns();
    if (tally->received != self->received) {
        self->received = tally->received;
        self->heard_ns = now_ns;
        self->unheard = 0;
    }
    self->watch.stop =
        wb_phase_must_stop(&self->phase, now_ns) && now_ns - self->sent_ns >= CLOSING_TIMEOUT_NS;
    const int64_t silence_ns = now_ns - self->heard_ns;
    if (self->unheard < LOSSES_IN_SILENCE || now_ns - self->third_ns < self->config->timeout_ns ||
        silence_ns < (was_answered(self) ? LATER_SILENCE_NS : FIRST_SILENCE_NS)) {
        return WB_OK;
    }
    return wb_fail(self->error, WB_FAILED, "no answer from %s for %s; %s",
                   wb_address_format(&self->config->remote).text,
                   wb_format_ns((double)silence_ns).text,
                   tally->corrupt > 0 ? "replies came back cut or changed"
                                      : "check the pong and any firewall");
}

static WB_TIMED_LOOP wb_status receive_reply(void *endpoint, wb_message *message,
                                             int64_t timeout_ns)
{
    (void)timeout_ns;
    pinger *self = endpoint;
    wb_ping_result *result = self->result;
    if (++self->polls % WB_POLLS_PER_LOOK == 0) {
        WB_TRY(check_clock(self));
    }
    /* Of a longer datagram, one byte more is enough to show that it is no echo. */
    const ssize_t length = recv(self->fd, self->reply, self->link.payload_bytes + 1, MSG_DONTWAIT);
    if (length < 0) {
        const wb_status status = socket_status(self);
        if (++self->misses % WB_POLLS_PER_LOOK == 0 && self->local_peer &&
            result->tally.received < result->tally.sent) {
            sched_yield();
        }
        return status;
    }
    *message = (wb_message){self->reply, (size_t)length};
    if (WB_UNLIKELY(result->late < result->warmup_lost &&
                    wb_message_sequence(*message) < self->phase.first)) {
        result->late++;
        return WB_AGAIN;
    }
    return WB_OK;
}

static wb_status run_phase(pinger *self, wb_budget budget, double rate_hz)
{
    wb_tally *tally = &self->result->tally;
    const wb_phase last = self->phase;
    self->phase = wb_phase_of(budget, 0);
    self->phase.first = last.first + tally->sent;
    self->phase.policy = last.policy;
    self->phase.echoes = &self->echoes;
    wb_tally_restart(tally);
    self->received = 0;
    const wb_status status = rate_hz > 0 ? wb_phase_paced(&self->link, &self->phase, rate_hz, true)
                                         : wb_phase_ping(&self->link, &self->phase);
    return self->watch.stop ? WB_OK : status;
}

static wb_status warm_up_and_measure(pinger *self)
{
    const wb_ping_config *config = self->config;
    wb_ping_result *result = self->result;
    self->refused = false;
    self->unheard = result->warmup_lost = 0;
    self->heard_ns = wb_now_ns();
    const wb_status status = run_phase(self, config->warmup, 0);
    self->answered = result->tally.received > 0;
    result->warmup_sent = result->tally.sent;
    result->warmup_lost = result->tally.sent - result->tally.received;
    result->date_ns = wb_clock_ns(CLOCK_REALTIME);
    if (status != WB_OK) {
        run_phase(self, (wb_budget){0}, 0); /* which empties the tally */
        return status;
    }
    return run_phase(self, (wb_budget){.count = config->samples}, config->rate_hz);
}

/* A refusal proves that nothing was listening yet, so starting over hides no loss. */
static wb_status measure_with_retry(pinger *self)
{
    const wb_ping_config *config = self->config;
    const int64_t start_ns = wb_now_ns();
    self->phase.policy = (wb_policy){
        .timeout_ns = config->timeout_ns,
        .most_losses = WB_ANY_LOSS,
        .end_ns = config->max_runtime_ns > 0 ? start_ns + config->max_runtime_ns : INT64_MAX,
        .stop = config->stop};
    for (;;) {
        const wb_status status = warm_up_and_measure(self);
        if (!self->refused || was_answered(self)) {
            return status;
        }
        wb_sleep_ns(START_RETRY_NS);
        const int64_t now_ns = wb_now_ns();
        if (now_ns - start_ns >= START_TIMEOUT_NS || wb_phase_must_stop(&self->phase, now_ns)) {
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
    WB_TRY(wb_stray_counter_open_socket(&self->strays, &local, &self->fd, self->error));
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
    self->result->tally.stray += wb_stray_counter_read(&self->strays);
    self->result->kernel_drops = wb_socket_drops(self->fd);
    self->result->receive_buffer_bytes = wb_socket_buffer_bytes(self->fd, SO_RCVBUF);
}

wb_status wb_ping_run(wb_pool *pool, const wb_ping_config *config, wb_ping_result *result,
                      wb_error *error)
{
    pinger self = {.config = config,
                   .result = result,
                   .error = error,
                   .link = {.ops = {.send = send_ping, .receive = receive_reply},
                            .endpoint = &self,
                            .wait = WB_WAIT_SPIN,
                            .payload_bytes = config->payload_bytes,
                            .message = wb_payload_new(config->payload_bytes),
                            .tally = &result->tally,
                            .watch = &self.watch,
                            .error = error},
                   .fd = -1,
                   .strays = WB_NO_STRAY_COUNTER,
                   .reply = wb_alloc_resident(config->payload_bytes + 1)};
    const bool allocated = wb_tally_start(&result->tally, config->rate_hz > 0) &&
                           self.link.message != NULL && self.reply != NULL;
    wb_status status = allocated ? open_socket(&self) : wb_fail_memory(error);
    if (status == WB_OK) {
        const wb_cpu_wait before = wb_cpu_wait_start();
        status = measure_with_retry(&self);
        result->cpu = wb_cpu_wait_since(before);
        read_socket(&self);
    }
    if (allocated && (status == WB_OK || status == WB_FAILED)) {
        wb_ping_summarise(pool, config, result, status == WB_OK ? NULL : error);
        status = WB_OK;
    }
    wb_stray_counter_close(&self.strays);
    if (self.fd >= 0) {
        close(self.fd);
    }
    free(self.link.message);
    free(self.reply);
    return status;
}
