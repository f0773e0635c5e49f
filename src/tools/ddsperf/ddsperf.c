#include "tools/ddsperf/ddsperf.h"

#include "base/units.h"
#include "base/wait.h"
#include "measure/phase.h"
#include "measure/worker_context.h"
#include "transport/rtps/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_PING_TIMEOUT_NS (100 * WB_MS)
#define WARM_UP_NS (20 * WB_MS)
#define LINGER_NS (100 * WB_MS)

/* The standard's port numbers, for as many participants as Cyclone DDS looks for by default. */
enum { FIRST_DISCOVERY_PORT = 7410, PORTS_PER_DOMAIN = 250, PARTICIPANTS = 10 };
enum { WRITES_PER_POLL = 256, PACKETS_PER_RECEIVE = 16 };

typedef struct source {
    wb_rtps_guid guid;
    uint32_t next_counter;
} source;

typedef struct session {
    const wb_ddsperf_config *config;
    wb_rtps_node node;
    wb_phase phase; /* of the warm-up, then of the timed part */
    wb_tally *tally;
    uint64_t sent_before; /* in the warm-up */
    uint64_t received_bytes;
    wb_error *error;
    uint8_t *octets;
    size_t length;
    uint32_t misses;
    size_t source_count;
    source sources[WB_RTPS_MAX_WRITERS];
    uint8_t header[WB_HEADER_BYTES]; /* of the ping in flight */
    wb_arrivals echoes;
    char user_data[96];
    char partition[40];
} session;

static uint16_t discovery_port(const session *self, uint32_t index)
{
    return (uint16_t)(FIRST_DISCOVERY_PORT + PORTS_PER_DOMAIN * self->config->domain + 2 * index);
}

/* ddsperf answers the pings of a participant that looks like one of its own, in a partition that
 * is named after it. */
static void set_ddsperf_names(session *self, const wb_rtps_prefix *prefix)
{
    char host[65] = "";
    gethostname(host, sizeof host - 1);
    snprintf(self->user_data, sizeof self->user_data, "DDSPerf:0:%d:%s", (int)getpid(), host);
    snprintf(self->partition, sizeof self->partition, "%08x_%08x_%08x_%08x",
             wb_load_be32(prefix->bytes), wb_load_be32(prefix->bytes + 4),
             wb_load_be32(prefix->bytes + 8), (unsigned)WB_RTPS_PARTICIPANT);
}

static wb_status open_node(session *self)
{
    const wb_ddsperf_config *config = self->config;
    const bool reliable = config->settings.reliable;
    wb_rtps_node_config node = {.settings = config->settings,
                                .local = config->local,
                                .domain = config->domain,
                                .batch = config->batch,
                                .error = self->error};
    WB_TRY(wb_rtps_new_prefix(&node.prefix, self->error));
    if (config->mode == WB_DDSPERF_PING) {
        set_ddsperf_names(self, &node.prefix);
        node.user_data = self->user_data;
        node.out = (wb_rtps_flow){reliable ? "DDSPerfRPingKS" : "DDSPerfUPingKS", NULL,
                                  self->length, true};
        node.in = (wb_rtps_flow){reliable ? "DDSPerfRPongKS" : "DDSPerfUPongKS", self->partition,
                                 self->length, true};
    } else {
        *(config->mode == WB_DDSPERF_PUB ? &node.out : &node.in) = (wb_rtps_flow){
            reliable ? "DDSPerfRDataKS" : "DDSPerfUDataKS", NULL, self->length, false};
    }
    wb_status status = WB_BAD_INPUT;
    for (uint32_t index = 0; index < PARTICIPANTS && status == WB_BAD_INPUT; index++) {
        wb_address_set_port(&node.local, discovery_port(self, index));
        status = wb_rtps_node_open(&self->node, &node);
    }
    return status;
}

/* Takes in a packet, or waits a little for one. */
static wb_status poll_once(session *self, int64_t deadline_ns)
{
    const wb_wait wait = self->config->wait;
    const int64_t left_ns = WB_MIN(deadline_ns - wb_now_ns(), WB_LONGEST_SLEEP_NS);
    const wb_status status = wb_rtps_node_pump(&self->node, wait == WB_WAIT_BLOCK ? left_ns : 0);
    self->misses = status == WB_AGAIN ? self->misses + 1 : 0;
    if (status == WB_AGAIN && wait != WB_WAIT_BLOCK) {
        wb_wait_idle(wait, self->misses, left_ns);
    }
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status find_partner(session *self)
{
    static const char *const partners[] = {"sub", "pub", "pong"};
    const wb_ddsperf_config *config = self->config;
    wb_address first = config->peer;
    wb_address_set_port(&first, discovery_port(self, 0));
    WB_TRY(wb_rtps_node_seek(&self->node, &first, PARTICIPANTS));
    const int64_t deadline_ns = wb_now_ns() + config->timeout_ns;
    while (!wb_rtps_node_matched(&self->node)) {
        if (*config->stop) {
            return wb_fail(self->error, WB_FAILED, "interrupted before anything matched");
        }
        if (wb_now_ns() >= deadline_ns) {
            const bool no_peer = wb_rtps_participant_peer_count(self->node.participant) == 0;
            return wb_fail(self->error, WB_FAILED,
                           "%s within %s, at %s or the next %d even ports; start `ddsperf -i %u "
                           "%s%s` with unicast discovery, as docs/rtps.md shows",
                           no_peer ? "no participant answered" : "no participant had the topic",
                           wb_format_ns((double)config->timeout_ns).text,
                           wb_address_format(&first).text, PARTICIPANTS - 1, config->domain,
                           config->settings.reliable ? "" : "-u ", partners[config->mode]);
        }
        WB_TRY(poll_once(self, deadline_ns));
    }
    return WB_OK;
}

static bool is_over(const session *self, uint64_t count, int64_t elapsed_ns)
{
    return *self->config->stop || wb_phase_is_over(&self->phase, count, elapsed_ns);
}

static wb_status fail_silent(const session *self, const char *what)
{
    return wb_fail(self->error, WB_FAILED, "no %s came for %s", what,
                   wb_format_ns((double)self->config->timeout_ns).text);
}

/* A reader that has left holds nothing back, so its going must not count as acknowledgement. */
static wb_status note_acknowledged(session *self)
{
    if (self->node.writer->reader_count == 0) {
        return wb_fail(self->error, WB_FAILED, "the subscriber left before the end");
    }
    self->tally->received =
        (uint64_t)wb_rtps_writer_unacked(self->node.writer) - 1 - self->sent_before;
    return WB_OK;
}

static wb_status await_acknowledgement(session *self)
{
    const uint64_t before = self->tally->received;
    const int64_t deadline_ns = wb_now_ns() + self->config->timeout_ns;
    WB_TRY(note_acknowledged(self));
    while (self->tally->received == before) {
        if (wb_now_ns() >= deadline_ns) {
            return fail_silent(self, "acknowledgement");
        }
        WB_TRY(poll_once(self, deadline_ns));
        WB_TRY(note_acknowledged(self));
    }
    return WB_OK;
}

static wb_status publish(session *self)
{
    wb_tally *tally = self->tally;
    const int64_t start_ns = wb_now_ns();
    while (!is_over(self, tally->sent, wb_now_ns() - start_ns)) {
        if (!wb_rtps_node_write(&self->node, self->octets, self->length)) {
            WB_TRY(await_acknowledgement(self));
        } else if (++tally->sent % WRITES_PER_POLL == 0) {
            WB_TRY(poll_once(self, 0));
            WB_TRY(note_acknowledged(self));
        }
    }
    wb_rtps_node_flush(&self->node);
    while (tally->received < tally->sent) {
        WB_TRY(await_acknowledgement(self));
    }
    tally->elapsed_ns = wb_now_ns() - start_ns;
    return WB_OK;
}

/* Gives how many samples this writer's counter has skipped. */
static uint32_t follow_counter(session *self, const wb_rtps_guid *writer, uint32_t counter)
{
    size_t at = 0;
    while (at < self->source_count &&
           !wb_rtps_guid_is(&self->sources[at].guid, &writer->prefix, writer->entity)) {
        at++;
    }
    if (at == self->source_count) {
        /* When the table is full, the newest writer takes the place of the one before. */
        at = self->source_count < WB_COUNT(self->sources) ? self->source_count++ : at - 1;
        self->sources[at] = (source){*writer, counter};
    }
    const uint32_t skipped = counter - self->sources[at].next_counter;
    self->sources[at].next_counter = counter + 1;
    self->tally->reordered += skipped > INT32_MAX;
    return skipped > INT32_MAX ? 0 : skipped;
}

static void count_sample(session *self, const wb_rtps_sample *sample)
{
    wb_keyed_seq value;
    if (wb_keyed_seq_decode(sample, &value)) {
        self->tally->sent += 1 + (uint64_t)follow_counter(
                                     self, wb_rtps_reader_source(self->node.reader), value.counter);
        self->tally->received++;
        self->received_bytes += WB_KEYED_SEQ_FIXED_BYTES + value.length;
    } else {
        self->tally->corrupt += sample->content == WB_RTPS_VALUE;
    }
}

/* Keeps acknowledging for a moment, so that a publisher with the same count can finish. */
static wb_status linger(session *self)
{
    wb_rtps_reader *reader = self->node.reader;
    const int64_t deadline_ns = wb_now_ns() + LINGER_NS;
    while (reader->writer_count > 0 && wb_now_ns() < deadline_ns) {
        WB_TRY(poll_once(self, deadline_ns));
        while (wb_rtps_reader_peek(reader) != NULL) {
            wb_rtps_reader_release(reader);
        }
    }
    return WB_OK;
}

/* The time runs from the first sample to the last. */
static wb_status subscribe(session *self)
{
    wb_tally *tally = self->tally;
    wb_rtps_reader *reader = self->node.reader;
    int64_t first_ns = 0;
    int64_t last_ns = wb_now_ns();
    for (int64_t now_ns = last_ns;
         reader->writer_count > 0 &&
         !is_over(self, tally->received, first_ns ? now_ns - first_ns : 0);
         now_ns = wb_now_ns()) {
        const wb_rtps_sample *sample = wb_rtps_reader_peek(reader);
        if (sample != NULL) {
            count_sample(self, sample);
            wb_rtps_reader_release(reader);
            first_ns = first_ns != 0 ? first_ns : now_ns;
            last_ns = now_ns;
            tally->elapsed_ns = last_ns - first_ns;
        } else if (reader->outcomes[WB_RTPS_OVERSIZED] > 0) {
            return wb_fail(self->error, WB_FAILED, "a sample is over %s; raise --size",
                           wb_format_size(self->config->sample_bytes).text);
        } else if (now_ns - last_ns >= self->config->timeout_ns) {
            /* Every ddsperf has a writer that matches, whether it publishes or not. */
            return fail_silent(self, first_ns != 0 ? "sample" : "sample from a `ddsperf pub`");
        } else {
            WB_TRY(poll_once(self, last_ns + self->config->timeout_ns));
        }
    }
    if (tally->received < self->phase.least && !*self->config->stop) {
        return wb_fail(self->error, WB_FAILED, "the publisher left after %s samples",
                       wb_format_count(tally->received).text);
    }
    return WB_OK;
}

/* A sample of 12 bytes has no room for the closed loop's header. So that stays here, and the
 * sample's counter tells which pong answers it. */
static wb_status send_ping(void *endpoint, const void *header, size_t length)
{
    (void)header;
    (void)length;
    session *self = endpoint;
    if (wb_rtps_node_write(&self->node, self->octets, self->length)) {
        return WB_OK;
    }
    WB_TRY(poll_once(self, wb_now_ns() + WB_MS));
    return WB_AGAIN;
}

/* Passes over other pongs: every ddsperf that runs answers every ping. */
static bool take_pong(session *self)
{
    const wb_rtps_sample *sample;
    bool answered = false;
    while (!answered && (sample = wb_rtps_reader_peek(self->node.reader)) != NULL) {
        wb_keyed_seq value;
        if (wb_keyed_seq_decode(sample, &value) && value.counter == self->node.written - 1) {
            answered = true;
            self->tally->corrupt += value.length != self->length ||
                                    memcmp(value.octets, self->octets, self->length) != 0;
        }
        wb_rtps_reader_release(self->node.reader);
    }
    return answered;
}

static wb_status receive_pong(void *endpoint, wb_message *message, int64_t timeout_ns)
{
    session *self = endpoint;
    *message = (wb_message){self->header, sizeof self->header};
    for (int packets = 0; !take_pong(self); packets++) {
        if (self->node.reader->writer_count == 0) {
            return wb_fail(self->error, WB_FAILED, "ddsperf left before the end; raise its -D");
        }
        WB_TRY(packets < PACKETS_PER_RECEIVE ? wb_rtps_node_pump(&self->node, timeout_ns)
                                             : WB_AGAIN);
    }
    return WB_OK;
}

static wb_status ping_with_timeout(session *self, int64_t timeout_ns)
{
    wb_link link = {.ops = {.send = send_ping, .receive = receive_pong},
                    .endpoint = self,
                    .wait = self->config->wait,
                    .payload_bytes = sizeof self->header,
                    .message = self->header,
                    .tally = self->tally,
                    .watch = &(wb_watch){0},
                    .error = self->error};
    self->phase.policy = (wb_policy){timeout_ns, 1, INT64_MAX, self->config->stop};
    self->phase.echoes = &self->echoes;
    return wb_phase_ping(&link, &self->phase);
}

static wb_status ping(session *self)
{
    WB_TRY(ping_with_timeout(self, self->config->timeout_ns));
    return self->tally->received < self->tally->sent ? fail_silent(self, "pong") : WB_OK;
}

static void start_phase(session *self, wb_budget budget)
{
    self->sent_before = self->tally->sent;
    self->received_bytes = 0;
    wb_tally_restart(self->tally);
    self->phase = wb_phase_of(budget, 0);
}

/* The first pings may come before ddsperf has matched the writer of its pongs. Each waits twice as
 * long as the one before, because the round trip may be long. */
static wb_status await_first_pong(session *self)
{
    const int64_t deadline_ns = wb_now_ns() + self->config->timeout_ns;
    for (int64_t wait_ns = FIRST_PING_TIMEOUT_NS;
         self->tally->received == 0 && !*self->config->stop; wait_ns *= 2) {
        const int64_t left_ns = deadline_ns - wb_now_ns();
        start_phase(self, (wb_budget){.count = 1});
        WB_TRY(left_ns > 0 ? ping_with_timeout(self, WB_MIN(wait_ns, left_ns))
                           : fail_silent(self, "pong"));
    }
    return WB_OK;
}

static wb_status warm_up_and_measure(session *self, wb_cpu_wait *cpu)
{
    static wb_status (*const loops[])(session *) = {publish, subscribe, ping};
    const wb_ddsperf_config *config = self->config;
    const bool pings = config->mode == WB_DDSPERF_PING;
    WB_TRY(find_partner(self));
    WB_TRY(pings ? await_first_pong(self) : WB_OK);
    const wb_cpu_wait before = wb_cpu_wait_start();
    const int64_t warmup_ns = pings && config->warmup_ns == 0 ? WARM_UP_NS : config->warmup_ns;
    start_phase(self, (wb_budget){.duration_ns = warmup_ns});
    wb_status status = warmup_ns > 0 ? loops[config->mode](self) : WB_OK;
    start_phase(self, config->budget);
    status = status == WB_OK ? loops[config->mode](self) : status;
    *cpu = wb_cpu_wait_since(before);
    return status == WB_OK && config->mode == WB_DDSPERF_SUB ? linger(self) : status;
}

/* Why a run that came to its end is no result, if it is none. */
static wb_status check_counts(const wb_tally *tally, wb_error *error)
{
    if (tally->received < tally->sent) {
        return wb_fail(error, WB_FAILED, "%s of %s samples were lost",
                       wb_format_count(tally->sent - tally->received).text,
                       wb_format_count(tally->sent).text);
    }
    if (tally->corrupt + tally->reordered > 0) {
        return wb_fail(error, WB_FAILED, "%s samples were damaged or out of order",
                       wb_format_count(tally->corrupt + tally->reordered).text);
    }
    return tally->received > 0 ? WB_OK : wb_fail(error, WB_FAILED, "no sample arrived");
}

/* A point with its settings and counters, which the node adds to if it is open. */
static wb_point describe(wb_pool *pool, const session *self, bool opened)
{
    const wb_ddsperf_config *config = self->config;
    wb_worker_context context = {.pool = pool, .report.warnings.pool = pool};
    wb_fields *found = &context.report.settings;
    wb_fields_set_number(pool, found, "domain", config->domain);
    wb_fields_set_text(pool, found, "reliability",
                       config->settings.reliable ? "reliable" : "best_effort");
    if (!wb_address_is_loopback(&config->peer)) {
        wb_fields_set_text(pool, found, "remote", config->peer_name);
    }
    if (opened) {
        const wb_describer describer = wb_worker_describer(&context);
        wb_rtps_node_describe(&self->node, &describer);
    }
    wb_point point = {.id = "",
                      .spec = wb_spec_blank(),
                      .found = *found,
                      .counters = context.report.counters,
                      .warnings = context.report.warnings};
    point.spec.batch = config->batch;
    point.spec.warmup_ns = config->warmup_ns;
    wb_spec_set(&point.spec, WB_SETTING_wait, (wb_value){.number = config->wait});
    return point;
}

static wb_status summarise(wb_pool *pool, const session *self, wb_status ran,
                           wb_tool_point *figures)
{
    const wb_ddsperf_config *config = self->config;
    const wb_tally *tally = self->tally;
    wb_point *point = &figures->point;
    const bool sub = config->mode == WB_DDSPERF_SUB;
    const double sample_bytes =
        sub ? (double)self->received_bytes / (double)WB_MAX(tally->received, 1)
            : (double)config->sample_bytes;
    wb_spec_set(&point->spec, WB_SETTING_payload_bytes, (wb_value){.number = sample_bytes});
    figures->mode = wb_pool_text(pool, "%s", wb_format_choice(WB_DDSPERF_MODES, config->mode).text);
    figures->unacknowledged = config->mode == WB_DDSPERF_PUB && !config->settings.reliable;
    const wb_status status = ran == WB_OK ? check_counts(tally, self->error) : ran;
    point->status = status == WB_OK ? WB_POINT_OK
                    : ran == WB_OK  ? WB_POINT_INVALID
                                    : WB_POINT_FAILED;
    if (status != WB_OK) {
        point->reason = wb_pool_text(pool, "%s", self->error->text);
    } else if (config->mode == WB_DDSPERF_PING) {
        point->latency = wb_latency_of(pool, tally->latency, 1, tally->received);
    } else if (!figures->unacknowledged && tally->elapsed_ns > 0) {
        /* A subscriber's time starts when its first sample is already there. */
        point->messages_per_sec = (double)(tally->received - sub) * 1e9 / (double)tally->elapsed_ns;
        point->bytes_per_sec = point->messages_per_sec * sample_bytes;
    }
    return status;
}

wb_status wb_ddsperf_run(wb_pool *pool, const wb_ddsperf_config *config, wb_ddsperf_result *result,
                         wb_error *error)
{
    session self = {.config = config,
                    .tally = &result->tally,
                    .error = error,
                    .length = config->sample_bytes - WB_KEYED_SEQ_FIXED_BYTES};
    self.octets = wb_payload_new(WB_MAX(self.length, WB_HEADER_BYTES));
    wb_status status = wb_tally_start(self.tally, false) && self.octets != NULL
                           ? open_node(&self)
                           : wb_fail_memory(error);
    const bool opened = status == WB_OK;
    status = opened ? warm_up_and_measure(&self, &result->cpu) : status;
    result->figures = wb_tool_point_of(describe(pool, &self, opened), self.tally, result->cpu);
    if (opened) {
        wb_rtps_node_close(&self.node);
    }
    free(self.octets);
    return summarise(pool, &self, status, &result->figures);
}
