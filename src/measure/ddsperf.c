#include "measure/ddsperf.h"

#include "base/payload.h"
#include "base/units.h"
#include "base/wait.h"
#include "transport/rtps/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_SLEEP_NS (100 * WB_MS)
#define FIRST_PING_PATIENCE_NS (100 * WB_MS)
#define WARM_UP_NS (20 * WB_MS)
#define LINGER_NS (100 * WB_MS)

/* The standard's port numbers, for as many participants as Cyclone DDS looks for by default. */
enum { FIRST_DISCOVERY_PORT = 7410, PORTS_PER_DOMAIN = 250, PARTICIPANTS = 10 };
enum { WRITES_PER_POLL = 256 };

typedef struct source {
    wb_rtps_guid guid;
    uint32_t next_counter;
} source;

typedef struct session {
    const wb_ddsperf_request *request;
    wb_rtps_node node;
    wb_tally *tally;
    uint64_t received_bytes;
    wb_error *error;
    uint8_t *octets;
    size_t length;
    uint32_t misses;
    size_t source_count;
    source sources[WB_RTPS_MAX_WRITERS];
    char user_data[96];
    char partition[40];
} session;

static uint16_t discovery_port(const session *self, uint32_t index)
{
    return (uint16_t)(FIRST_DISCOVERY_PORT + PORTS_PER_DOMAIN * self->request->domain + 2 * index);
}

/* ddsperf answers the pings of a participant that looks like one of its own, in a partition that
 * is named after it. */
static void pose_as_ddsperf(session *self, const wb_rtps_prefix *prefix)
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
    const wb_ddsperf_request *request = self->request;
    const bool reliable = request->settings.reliable;
    wb_rtps_node_config config = {.settings = request->settings,
                                  .local = request->local,
                                  .domain = request->domain,
                                  .batch = request->batch,
                                  .error = self->error};
    WB_TRY(wb_rtps_new_prefix(&config.prefix, self->error));
    if (request->mode == WB_DDSPERF_PING) {
        pose_as_ddsperf(self, &config.prefix);
        config.user_data = self->user_data;
        config.out = (wb_rtps_flow){reliable ? "DDSPerfRPingKS" : "DDSPerfUPingKS", NULL,
                                    self->length, true};
        config.in = (wb_rtps_flow){reliable ? "DDSPerfRPongKS" : "DDSPerfUPongKS", self->partition,
                                   self->length, true};
    } else {
        *(request->mode == WB_DDSPERF_PUB ? &config.out : &config.in) = (wb_rtps_flow){
            reliable ? "DDSPerfRDataKS" : "DDSPerfUDataKS", NULL, self->length, false};
    }
    wb_status status = WB_BAD_INPUT;
    for (uint32_t index = 0; index < PARTICIPANTS && status == WB_BAD_INPUT; index++) {
        wb_address_set_port(&config.local, discovery_port(self, index));
        status = wb_rtps_node_open(&self->node, &config);
    }
    return status;
}

/* Takes in a packet, or waits a little for one. */
static wb_status poll_once(session *self, int64_t deadline_ns)
{
    const wb_wait wait = self->request->wait;
    const int64_t left_ns = WB_MIN(deadline_ns - wb_now_ns(), LONGEST_SLEEP_NS);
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
    const wb_ddsperf_request *request = self->request;
    wb_address first = request->peer;
    wb_address_set_port(&first, discovery_port(self, 0));
    WB_TRY(wb_rtps_node_seek(&self->node, &first, PARTICIPANTS));
    const int64_t deadline_ns = wb_now_ns() + request->patience_ns;
    while (!wb_rtps_node_matched(&self->node)) {
        if (*request->interrupted) {
            return wb_fail(self->error, WB_FAILED, "interrupted before anything matched");
        }
        if (wb_now_ns() >= deadline_ns) {
            const bool alone = wb_rtps_participant_peer_count(self->node.participant) == 0;
            return wb_fail(self->error, WB_FAILED,
                           "%s within %s, at %s or the next %d even ports; start `ddsperf -i %u "
                           "%s%s` with unicast discovery, as docs/rtps.md shows",
                           alone ? "no participant answered" : "no participant had the topic",
                           wb_format_ns((double)request->patience_ns).text,
                           wb_address_format(&first).text, PARTICIPANTS - 1, request->domain,
                           request->settings.reliable ? "" : "-u ", partners[request->mode]);
        }
        WB_TRY(poll_once(self, deadline_ns));
    }
    return WB_OK;
}

static bool is_spent(const session *self, uint64_t count, int64_t elapsed_ns)
{
    const wb_budget budget = self->request->budget;
    return *self->request->interrupted ||
           (budget.count > 0 ? count >= budget.count : elapsed_ns >= budget.duration_ns);
}

static wb_status fail_silent(const session *self, const char *what)
{
    return wb_fail(self->error, WB_FAILED, "no %s came for %s", what,
                   wb_format_ns((double)self->request->patience_ns).text);
}

/* A reader that has left holds nothing back, so its going must not count as acknowledgement. */
static wb_status note_acknowledged(session *self)
{
    if (self->node.writer->reader_count == 0) {
        return wb_fail(self->error, WB_FAILED, "the subscriber left before the end");
    }
    self->tally->received = (uint64_t)wb_rtps_writer_unacked(self->node.writer) - 1;
    self->received_bytes = self->tally->received * self->request->sample_bytes;
    return WB_OK;
}

static wb_status await_acknowledgement(session *self)
{
    const uint64_t before = self->tally->received;
    const int64_t deadline_ns = wb_now_ns() + self->request->patience_ns;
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
    while (!is_spent(self, tally->sent, wb_now_ns() - start_ns)) {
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
         !is_spent(self, tally->received, first_ns ? now_ns - first_ns : 0);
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
                           wb_format_size(self->request->sample_bytes).text);
        } else if (now_ns - last_ns >= self->request->patience_ns) {
            /* Every ddsperf has a writer that matches, whether it publishes or not. */
            return fail_silent(self, first_ns != 0 ? "sample" : "sample from a `ddsperf pub`");
        } else {
            WB_TRY(poll_once(self, last_ns + self->request->patience_ns));
        }
    }
    if (tally->received < self->request->budget.count && !*self->request->interrupted) {
        return wb_fail(self->error, WB_FAILED, "the publisher left after %s samples",
                       wb_format_count(tally->received).text);
    }
    return linger(self);
}

/* Passes over other pongs: every ddsperf that runs answers every ping. */
static bool take_pong(session *self, uint32_t counter)
{
    const wb_rtps_sample *sample;
    bool answered = false;
    while (!answered && (sample = wb_rtps_reader_peek(self->node.reader)) != NULL) {
        wb_keyed_seq value;
        if (wb_keyed_seq_decode(sample, &value) && value.counter == counter) {
            answered = true;
            self->tally->corrupt += value.length != self->length ||
                                    memcmp(value.octets, self->octets, self->length) != 0;
        }
        wb_rtps_reader_release(self->node.reader);
    }
    return answered;
}

/* WB_AGAIN when no pong came in time. */
static wb_status exchange(session *self, int64_t deadline_ns)
{
    const uint32_t counter = self->node.written;
    while (!take_pong(self, counter)) {
        if (self->node.reader->writer_count == 0) {
            return wb_fail(self->error, WB_FAILED, "ddsperf left before the end; raise its -D");
        }
        if (self->node.written == counter) {
            wb_rtps_node_write(&self->node, self->octets, self->length);
        }
        if (wb_now_ns() >= deadline_ns) {
            return WB_AGAIN;
        }
        WB_TRY(poll_once(self, deadline_ns));
    }
    return WB_OK;
}

/* The first pings may come before ddsperf has matched the writer of its pongs. */
static wb_status warm_up(session *self)
{
    const int64_t deadline_ns = wb_now_ns() + self->request->patience_ns;
    wb_status status;
    do {
        status = exchange(self, wb_now_ns() + FIRST_PING_PATIENCE_NS);
    } while (status == WB_AGAIN && wb_now_ns() < deadline_ns && !*self->request->interrupted);
    const int64_t warm_ns = wb_now_ns() + WARM_UP_NS;
    while (status == WB_OK && wb_now_ns() < warm_ns) {
        status = exchange(self, wb_now_ns() + self->request->patience_ns);
    }
    return status;
}

static wb_status ping(session *self)
{
    wb_tally *tally = self->tally;
    wb_status status = warm_up(self);
    const int64_t start_ns = wb_now_ns();
    while (status == WB_OK && !is_spent(self, tally->sent, tally->elapsed_ns)) {
        tally->sent++;
        const int64_t before_ns = wb_now_ns();
        status = exchange(self, before_ns + self->request->patience_ns);
        const int64_t after_ns = wb_now_ns();
        tally->elapsed_ns = after_ns - start_ns;
        if (status == WB_OK) {
            wb_histogram_record(tally->latency, after_ns - before_ns);
            tally->received++;
            self->received_bytes += self->request->sample_bytes;
        }
    }
    return status == WB_AGAIN ? fail_silent(self, "pong") : status;
}

wb_status wb_measure_ddsperf(const wb_ddsperf_request *request, wb_tally *tally, uint64_t *bytes,
                             const wb_describer *describer, wb_error *error)
{
    static wb_status (*const plays[])(session *) = {publish, subscribe, ping};
    session self = {.request = request,
                    .tally = tally,
                    .error = error,
                    .length = request->sample_bytes - WB_KEYED_SEQ_FIXED_BYTES};
    self.octets = wb_payload_new(WB_MAX(self.length, WB_HEADER_BYTES));
    wb_status status = self.octets != NULL ? open_node(&self) : wb_fail_memory(error);
    if (status == WB_OK) {
        status = find_partner(&self);
        status = status == WB_OK ? plays[request->mode](&self) : status;
        wb_rtps_node_describe(&self.node, describer);
        wb_rtps_node_close(&self.node);
    }
    *bytes = self.received_bytes;
    free(self.octets);
    return status;
}
