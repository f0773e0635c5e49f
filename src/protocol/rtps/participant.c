#include "protocol/rtps/participant.h"

#include "base/memory.h"

#include <stdlib.h>

#define SEDP_HEARTBEAT_NS (2 * WB_MS)

/* Readers and writers are each one array: the two of SEDP, then the user's. */
enum { PUBLICATIONS, SUBSCRIPTIONS, FIRST_USERS };

/* Each description is read as soon as it is ready. */
enum { SEDP_READER_DEPTH = 1 };

/* Type information makes some vendors' descriptions long. */
static const wb_rtps_limits default_limits = {.scopes = 1,
                                              .peers = WB_RTPS_MAX_PEERS,
                                              .writers = 4,
                                              .readers = 4,
                                              .description_bytes = 32 * 1024};

static const uint32_t sedp_writers[] = {WB_RTPS_PUBLICATIONS_WRITER, WB_RTPS_SUBSCRIPTIONS_WRITER};
static const uint32_t sedp_readers[] = {WB_RTPS_PUBLICATIONS_READER, WB_RTPS_SUBSCRIPTIONS_READER};

struct wb_rtps_participant {
    size_t writer_count;
    size_t reader_count;
    uint64_t stray;
    uint64_t corrupt;
    wb_rtps_limits limits;
    wb_rtps_writer *writers;
    wb_rtps_reader *readers;
    wb_rtps_endpoint_data *writer_data;
    wb_rtps_endpoint_data *reader_data;
    wb_rtps_peers peers;
    wb_rtps_outbox outbox;
};

static bool add_sedp_endpoints(wb_rtps_participant *self)
{
    const wb_rtps_limits *limits = &self->limits;
    const wb_rtps_reader_config reading = {.depth = SEDP_READER_DEPTH,
                                           .max_sample_bytes = limits->description_bytes,
                                           .max_writers = limits->peers};
    for (size_t at = 0; at < FIRST_USERS; at++) {
        const uint32_t endpoints = at == PUBLICATIONS ? limits->writers : limits->readers;
        const wb_rtps_writer_config writing = {
            .keep = WB_RTPS_KEEP_FOREVER,
            .depth = WB_MAX(endpoints, 1),
            .batch = 1,
            .max_readers = limits->peers,
            .fragment_bytes = (self->outbox.datagram_bytes - WB_RTPS_FRAGMENT_HEAD_BYTES) & ~3U,
            .max_sample_bytes = WB_RTPS_DESCRIPTION_BYTES,
            .heartbeat_ns = SEDP_HEARTBEAT_NS};
        self->writer_count = self->reader_count = at + 1;
        wb_rtps_reader_init(&self->readers[at], sedp_readers[at], &reading, &self->outbox);
        if (!wb_rtps_writer_init(&self->writers[at], sedp_writers[at], &writing, &self->outbox)) {
            return false;
        }
    }
    return true;
}

wb_rtps_participant *wb_rtps_participant_create(const wb_rtps_participant_config *config)
{
    wb_rtps_participant *self = wb_alloc_resident(sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    wb_rtps_outbox_init(&self->outbox, &config->prefix, config->datagram_bytes, config->sink);
    const wb_rtps_participant_data data = {
        .prefix = config->prefix,
        .domain = config->domain,
        .lease_ns = WB_RTPS_LEASE_NS,
        .discovery = config->locator,
        .data = config->locator,
        .user_data = (const uint8_t *)config->user_data,
        .user_data_bytes = config->user_data != NULL ? strlen(config->user_data) : 0};
    const wb_rtps_limits *limits = config->limits != NULL ? config->limits : &default_limits;
    self->limits = *limits;
    self->writers = calloc(FIRST_USERS + limits->writers, sizeof *self->writers);
    self->readers = calloc(FIRST_USERS + limits->readers, sizeof *self->readers);
    self->writer_data = calloc(FIRST_USERS + limits->writers, sizeof *self->writer_data);
    self->reader_data = calloc(FIRST_USERS + limits->readers, sizeof *self->reader_data);
    if (!wb_rtps_peers_init(&self->peers, &data, limits->scopes, limits->peers, &self->outbox) ||
        self->writers == NULL || self->readers == NULL || self->writer_data == NULL ||
        self->reader_data == NULL || !add_sedp_endpoints(self)) {
        wb_rtps_participant_destroy(self);
        return NULL;
    }
    return self;
}

void wb_rtps_participant_destroy(wb_rtps_participant *participant)
{
    if (participant == NULL) {
        return;
    }
    wb_rtps_peers_destroy(&participant->peers);
    for (size_t at = 0; at < participant->writer_count; at++) {
        wb_rtps_writer_destroy(&participant->writers[at]);
    }
    for (size_t at = 0; at < participant->reader_count; at++) {
        wb_rtps_reader_destroy(&participant->readers[at]);
    }
    free(participant->writers);
    free(participant->readers);
    free(participant->writer_data);
    free(participant->reader_data);
    free(participant);
}

static uint32_t user_entity(size_t slot, uint32_t kind)
{
    return (uint32_t)slot << 8 | kind;
}

/* Where our writer of that name is, if there is one. */
static size_t writer_slot(uint32_t entity)
{
    for (size_t at = 0; at < FIRST_USERS; at++) {
        if (entity == sedp_writers[at]) {
            return at;
        }
    }
    return entity >> 8;
}

static wb_rtps_endpoint_data publish(wb_rtps_participant *self, size_t sedp, uint32_t entity,
                                     const wb_rtps_topic *topic, wb_rtps_locator group)
{
    const wb_rtps_endpoint_data data = {.guid = {self->outbox.self, entity},
                                        .topic = topic->name,
                                        .type = topic->type,
                                        .reliable = topic->reliable,
                                        .partition_count = topic->partition != NULL,
                                        .partitions = {topic->partition},
                                        .group = group};
    uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES];
    const wb_rtps_payload payload = {bytes, 0, bytes, wb_rtps_endpoint_encode(&data, bytes)};
    wb_rtps_writer_write(&self->writers[sedp], &payload, 0, 0);
    return data;
}

wb_rtps_writer *wb_rtps_participant_add_writer(wb_rtps_participant *participant,
                                               const wb_rtps_topic *topic,
                                               const wb_rtps_writer_config *config)
{
    const size_t slot = participant->writer_count;
    if (slot == FIRST_USERS + participant->limits.writers) {
        return NULL;
    }
    wb_rtps_writer *writer = &participant->writers[slot];
    const uint32_t entity = user_entity(slot, WB_RTPS_KEYED_WRITER);
    if (!wb_rtps_writer_init(writer, entity, config, &participant->outbox)) {
        wb_rtps_writer_destroy(writer);
        return NULL;
    }
    participant->writer_count++;
    participant->writer_data[slot] =
        publish(participant, PUBLICATIONS, entity, topic, (wb_rtps_locator){0});
    return writer;
}

wb_rtps_reader *wb_rtps_participant_add_reader(wb_rtps_participant *participant,
                                               const wb_rtps_topic *topic,
                                               const wb_rtps_reader_config *config)
{
    const size_t slot = participant->reader_count;
    if (slot == FIRST_USERS + participant->limits.readers) {
        return NULL;
    }
    const uint32_t entity = user_entity(slot, WB_RTPS_KEYED_READER);
    wb_rtps_reader_init(&participant->readers[slot], entity, config, &participant->outbox);
    participant->reader_count++;
    participant->reader_data[slot] =
        publish(participant, SUBSCRIPTIONS, entity, topic, config->group);
    return &participant->readers[slot];
}

static void unmatch(wb_rtps_participant *self, const wb_rtps_prefix *prefix, uint32_t entity,
                    size_t first_slot)
{
    for (size_t at = first_slot; at < self->writer_count; at++) {
        wb_rtps_writer_unmatch(&self->writers[at], prefix, entity);
    }
    for (size_t at = first_slot; at < self->reader_count; at++) {
        wb_rtps_reader_unmatch(&self->readers[at], prefix, entity);
    }
}

static void forget_peer(wb_rtps_participant *self, wb_rtps_peer *peer)
{
    unmatch(self, &peer->prefix, WB_RTPS_ANY_ENTITY, 0);
    wb_rtps_peers_remove(&self->peers, peer);
}

void wb_rtps_participant_seek(wb_rtps_participant *participant, uint32_t index,
                              const wb_rtps_scope *scope)
{
    for (size_t at = participant->peers.count; at-- > 0;) {
        if (participant->peers.known[at].scope == index) {
            forget_peer(participant, &participant->peers.known[at]);
        }
    }
    wb_rtps_peers_seek(&participant->peers, index, scope);
}

static void take_announcement(wb_rtps_participant *self, const wb_rtps_submessage *data,
                              int64_t now_ns)
{
    wb_rtps_peer *peer;
    const wb_rtps_news news = wb_rtps_peers_receive(&self->peers, data, now_ns, &peer);
    self->stray += news == WB_RTPS_OUTSIDER;
    self->corrupt += news == WB_RTPS_GARBLED;
    if (news == WB_RTPS_LEAVING) {
        forget_peer(self, peer);
    }
    for (size_t at = 0; news == WB_RTPS_JOINED && at < FIRST_USERS; at++) {
        wb_rtps_writer_match(&self->writers[at], &(wb_rtps_guid){peer->prefix, sedp_readers[at]},
                             &peer->discovery, true);
        wb_rtps_reader_match(&self->readers[at], &(wb_rtps_guid){peer->prefix, sedp_writers[at]},
                             &peer->discovery, true);
    }
}

/* Links spare a datagram the search through all readers. Those that have ended are dropped here. */
static void link_writer(wb_rtps_peer *peer, const wb_rtps_guid *writer, wb_rtps_reader *reader)
{
    uint32_t kept = 0;
    for (uint32_t at = 0; at < peer->link_count; at++) {
        const wb_rtps_link link = peer->links[at];
        if ((link.writer != writer->entity || link.reader != reader) &&
            wb_rtps_reader_is_matched(link.reader, &(wb_rtps_guid){peer->prefix, link.writer})) {
            peer->links[kept++] = link;
        }
    }
    peer->link_count = kept;
    wb_rtps_link *links = reallocarray(peer->links, kept + 1, sizeof *links);
    if (links == NULL) {
        wb_rtps_reader_unmatch(reader, &writer->prefix, writer->entity);
        return;
    }
    peer->links = links;
    links[peer->link_count++] = (wb_rtps_link){writer->entity, reader};
}

/* A description may come again with other partitions, so it can also end a match. */
static void match(wb_rtps_participant *self, wb_rtps_peer *peer, bool is_writer,
                  const wb_rtps_endpoint_data *remote)
{
    const wb_rtps_locator at =
        remote->locator.kind != 0 ? wb_rtps_at_port(&peer->data, remote->locator.port) : peer->data;
    for (size_t slot = FIRST_USERS; is_writer && slot < self->reader_count; slot++) {
        const wb_rtps_endpoint_data *local = &self->reader_data[slot];
        if (wb_rtps_endpoints_match(remote, local)) {
            wb_rtps_reader_match(&self->readers[slot], &remote->guid, &at, local->reliable);
            link_writer(peer, &remote->guid, &self->readers[slot]);
        } else {
            wb_rtps_reader_unmatch(&self->readers[slot], &peer->prefix, remote->guid.entity);
        }
    }
    for (size_t slot = FIRST_USERS; !is_writer && slot < self->writer_count; slot++) {
        if (wb_rtps_endpoints_match(&self->writer_data[slot], remote)) {
            wb_rtps_writer_match(&self->writers[slot], &remote->guid, &at, remote->reliable);
            wb_rtps_writer_set_group(&self->writers[slot], &remote->guid, &remote->group);
        } else {
            wb_rtps_writer_unmatch(&self->writers[slot], &peer->prefix, remote->guid.entity);
        }
    }
}

/* A peer speaks for its own endpoints only. */
static void read_descriptions(wb_rtps_participant *self, size_t sedp, wb_rtps_peer *peer)
{
    const wb_rtps_sample *sample;
    while ((sample = wb_rtps_reader_peek(&self->readers[sedp])) != NULL) {
        wb_rtps_endpoint_data remote;
        const bool alive = sample->content == WB_RTPS_VALUE;
        const bool sound = alive
                               ? wb_rtps_endpoint_decode(sample->bytes, sample->length, &peer->data,
                                                         sedp == PUBLICATIONS, &remote)
                               : wb_rtps_endpoint_decode_key(sample->bytes, sample->length,
                                                             sample->content, &remote.guid);
        if (!sound || !wb_rtps_same_prefix(&remote.guid.prefix, &peer->prefix)) {
            self->corrupt++;
        } else if (alive) {
            match(self, peer, sedp == PUBLICATIONS, &remote);
        } else {
            unmatch(self, &peer->prefix, remote.guid.entity, FIRST_USERS);
        }
        wb_rtps_reader_release(&self->readers[sedp]);
    }
}

static void route(wb_rtps_participant *self, wb_rtps_peer *peer,
                  const wb_rtps_submessage *submessage, int64_t now_ns)
{
    enum { BUILTIN = 0xc0 };
    if (submessage->kind == WB_RTPS_ACKNACK || submessage->kind == WB_RTPS_NACK_FRAG ||
        submessage->kind == WB_RTPS_ECHO) {
        const size_t at = writer_slot(submessage->writer);
        if (at < self->writer_count && self->writers[at].history.writer == submessage->writer) {
            wb_rtps_writer_receive(&self->writers[at], submessage, now_ns);
        }
    } else if ((submessage->writer & BUILTIN) == BUILTIN) {
        for (size_t at = 0; at < FIRST_USERS; at++) {
            if (wb_rtps_reader_receive(&self->readers[at], submessage, now_ns)) {
                read_descriptions(self, at, peer);
            }
        }
    } else {
        for (uint32_t at = 0; at < peer->link_count; at++) {
            const wb_rtps_link *link = &peer->links[at];
            if (link->writer == submessage->writer &&
                (submessage->reader == WB_RTPS_ANY_ENTITY ||
                 submessage->reader == link->reader->entity)) {
                wb_rtps_reader_receive(link->reader, submessage, now_ns);
            }
        }
    }
}

void wb_rtps_participant_receive(wb_rtps_participant *participant, const uint8_t *bytes,
                                 size_t length, int64_t now_ns)
{
    wb_rtps_parser parser;
    if (!wb_rtps_parser_start(&parser, &participant->outbox.self, bytes, length)) {
        participant->stray++;
        return;
    }
    bool from_stranger = false;
    wb_rtps_submessage submessage;
    wb_status status;
    while ((status = wb_rtps_parser_next(&parser, &submessage)) == WB_OK) {
        wb_rtps_peer *peer = wb_rtps_peers_find(&participant->peers, submessage.source);
        if (peer != NULL) {
            peer->heard_ns = now_ns;
        }
        if (submessage.writer == WB_RTPS_SPDP_WRITER && submessage.kind == WB_RTPS_DATA) {
            take_announcement(participant, &submessage, now_ns);
        } else if (peer != NULL) {
            wb_rtps_peers_note_informed(&participant->peers, peer);
            route(participant, peer, &submessage, now_ns);
        } else {
            from_stranger = true;
        }
    }
    participant->corrupt += status != WB_AGAIN;
    participant->stray += status == WB_AGAIN && (from_stranger || !parser.for_self);
}

int64_t wb_rtps_participant_advance(wb_rtps_participant *participant, bool drained, int64_t now_ns)
{
    int64_t due_ns = wb_rtps_peers_advance(&participant->peers, now_ns);
    wb_rtps_peer *expired;
    while (drained && due_ns <= now_ns &&
           (expired = wb_rtps_peers_find_expired(&participant->peers, now_ns)) != NULL) {
        forget_peer(participant, expired);
    }
    for (size_t at = 0; at < participant->reader_count; at++) {
        const int64_t next_ns = wb_rtps_reader_advance(&participant->readers[at], drained, now_ns);
        due_ns = WB_MIN(due_ns, next_ns);
    }
    for (size_t at = 0; at < participant->writer_count; at++) {
        const int64_t next_ns = wb_rtps_writer_advance(&participant->writers[at], now_ns);
        due_ns = WB_MIN(due_ns, next_ns);
    }
    return due_ns;
}

size_t wb_rtps_participant_peer_count(const wb_rtps_participant *participant)
{
    return participant->peers.count;
}

wb_rtps_counters wb_rtps_participant_counters(const wb_rtps_participant *participant)
{
    wb_rtps_counters counters = {.stray = participant->stray, .corrupt = participant->corrupt};
    for (size_t at = FIRST_USERS; at < participant->writer_count; at++) {
        counters.repairs += participant->writers[at].repairs;
    }
    for (size_t at = FIRST_USERS; at < participant->reader_count; at++) {
        const uint64_t *outcomes = participant->readers[at].outcomes;
        counters.corrupt += outcomes[WB_RTPS_CONTRADICTS];
        counters.reordered += participant->readers[at].reordered;
        counters.duplicates += outcomes[WB_RTPS_DUPLICATE];
        counters.overflows += outcomes[WB_RTPS_NO_ROOM];
        counters.oversized += outcomes[WB_RTPS_OVERSIZED];
    }
    return counters;
}
