/* One participant for each node of a graph, with a writer or a reader for each of its topics. */
#include "transport/rtps/pubsub.h"

#include "transport/rtps/inbox.h"
#include "transport/rtps/sizing.h"
#include "transport/socket/gso.h"
#include "transport/socket/multicast.h"

#include <stdio.h>
#include <stdlib.h>

/* The least that the kernel charges a receive buffer for a packet, beyond its bytes. */
enum { PACKET_OVERHEAD_BYTES = 256 };

/* This node's writer or reader on a topic. */
typedef struct endpoint {
    wb_rtps_writer *writer;
    wb_rtps_reader *reader;
    uint32_t topic;
    bool held_up; /* its last publish() found the history full */
    char name[WB_RTPS_NAME_MAX];
} endpoint;

typedef struct member {
    wb_rtps_node node;
    wb_rtps_inbox inbox;
    const wb_node_config *graph;
    wb_error *error;
    wb_rtps_limits limits;
    endpoint *endpoints; /* the readers, then the writers */
    uint32_t turn;       /* the reader whose message is, or was last, on loan */
    uint32_t held_up_count;
    bool bulk;
    /* With one keep-all reader, the socket's order is the right one. A backlog stays there, and
     * each sample is read while it is still in the cache. */
    bool reads_on_demand;
    size_t round_bytes; /* what the sockets hold, and so the most to read in one call */
    endpoint *by_topic[WB_MAX_TOPICS];
    bool ended[WB_MAX_NODES];
} member;

static endpoint *writers_of(const member *self)
{
    return self->endpoints + self->limits.readers;
}

static void pubsub_close(void *context)
{
    member *self = context;
    wb_rtps_inbox_close(&self->inbox);
    wb_rtps_node_close(&self->node);
    free(self->endpoints);
    free(self);
}

/* Counts this node's endpoints and the nodes that it meets, and sees whether it needs offload. */
static void survey(member *self, const wb_rtps_settings *settings)
{
    const wb_node_config *graph = self->graph;
    bool meets[WB_MAX_NODES] = {0};
    self->limits = (wb_rtps_limits){.scopes = graph->node_count,
                                    .description_bytes = WB_RTPS_DESCRIPTION_BYTES};
    self->bulk = graph->common->batch > 1;
    for (uint32_t number = 0; number < graph->topic_count; number++) {
        const wb_topic *topic = graph->topics[number];
        const bool writes = wb_topic_has_publisher(topic, graph->node);
        if (!writes && !wb_topic_has_subscriber(topic, graph->node)) {
            continue;
        }
        self->limits.writers += writes;
        self->limits.readers += !writes;
        self->bulk |= wb_keyed_seq_bytes(topic->payload_bytes) > settings->fragment_bytes;
        const uint32_t *others = writes ? topic->subscribers : topic->publishers;
        for (uint32_t at = 0; at < (writes ? topic->subscriber_count : topic->publisher_count);
             at++) {
            self->limits.peers += !meets[others[at]];
            meets[others[at]] = true;
        }
    }
    self->limits.peers = WB_MAX(self->limits.peers, 1);
}

static wb_status open_node(member *self)
{
    const wb_config *common = self->graph->common;
    wb_rtps_node_config wanted = {.domain = WB_RTPS_NO_DOMAIN,
                                  .batch = common->batch,
                                  .limits = &self->limits,
                                  .error = self->error};
    WB_TRY(wb_rtps_settings_read(common->options, &wanted.settings, self->error));
    wanted.settings.seed = WB_MAX_NODES * wanted.settings.seed + self->graph->node;
    WB_TRY(wb_rtps_new_prefix(&wanted.prefix, self->error));
    WB_TRY(wb_socket_local_address(common, &common->options[WB_RTPS_OPTION_IP], &wanted.local,
                                   self->error));
    wb_rtps_settings_fit(&wanted.settings, wb_rtps_interface_datagram_bytes(&wanted.local));
    survey(self, &wanted.settings);
    WB_TRY(wb_rtps_node_open(&self->node, &wanted));
    return wb_rtps_inbox_open(&self->inbox, wb_rtps_port_fd(self->node.port), self->limits.readers,
                              self->bulk ? WB_UDP_MAX_BYTES : wanted.settings.datagram_bytes,
                              self->error);
}

/* A writer learns the group that it may send to, and a reader joins it. */
static wb_status use_group(member *self, uint32_t topic, bool writes, wb_rtps_sizing *sizing)
{
    const wb_rtps_settings *settings = &self->node.config.settings;
    const wb_address *local = wb_rtps_port_address(self->node.port);
    wb_address group;
    WB_TRY(wb_multicast_group(self->graph->common->run_id, topic, local, &group, self->error));
    sizing->writing.group = sizing->reading.group = wb_rtps_locator_of(&group);
    if (writes) {
        return wb_multicast_send_from(wb_rtps_port_fd(self->node.port), local, self->error);
    }
    int fd;
    WB_TRY(wb_multicast_join(&group, local, &fd, self->error));
    WB_TRY(wb_rtps_inbox_add(&self->inbox, fd));
    wb_socket_ask_buffer(fd, SO_RCVBUF, settings->buffer_bytes);
    if (self->bulk &&
        (settings->offload == WB_OFFLOAD_AUTO || settings->offload == WB_OFFLOAD_GSO)) {
        wb_gso_enable(fd);
    }
    return WB_OK;
}

static wb_status add_endpoint(member *self, endpoint *end, uint32_t number, bool writes,
                              const uint32_t floods[WB_MAX_NODES])
{
    const wb_topic *topic = self->graph->topics[number];
    if (snprintf(end->name, sizeof end->name, "wirebench_%s_%s", self->graph->common->run_id,
                 topic->name) >= (int)sizeof end->name) {
        return wb_fail(self->error, WB_UNSUPPORTED,
                       "the name of topic %.40s... is too long for RTPS", topic->name);
    }
    wb_rtps_sizing sizing = wb_rtps_size_topic(&self->node, topic, floods);
    if (self->node.config.settings.multicast) {
        WB_TRY(use_group(self, number, writes, &sizing));
    }
    const wb_qos qos = wb_rtps_given_qos(&self->node.config.settings, topic);
    const wb_rtps_topic named = {end->name, WB_KEYED_SEQ_TYPE, NULL,
                                 qos.reliability == WB_RELIABLE};
    if (writes) {
        end->writer =
            wb_rtps_participant_add_writer(self->node.participant, &named, &sizing.writing);
    } else {
        end->reader =
            wb_rtps_participant_add_reader(self->node.participant, &named, &sizing.reading);
    }
    end->topic = number;
    self->by_topic[number] = end;
    return end->writer != NULL || end->reader != NULL ? WB_OK : wb_fail_memory(self->error);
}

static wb_status add_endpoints(member *self)
{
    const wb_node_config *graph = self->graph;
    self->endpoints = calloc(self->limits.readers + self->limits.writers + 1, sizeof(endpoint));
    if (self->endpoints == NULL) {
        return wb_fail_memory(self->error);
    }
    uint32_t floods[WB_MAX_NODES];
    wb_rtps_count_floods(graph, floods);
    endpoint *reader = self->endpoints;
    endpoint *writer = writers_of(self);
    bool keeps_all = true;
    for (uint32_t number = 0; number < graph->topic_count; number++) {
        if (wb_topic_has_publisher(graph->topics[number], graph->node)) {
            WB_TRY(add_endpoint(self, writer++, number, true, floods));
        } else if (wb_topic_has_subscriber(graph->topics[number], graph->node)) {
            WB_TRY(add_endpoint(self, reader++, number, false, floods));
            keeps_all &= graph->topics[number]->qos.depth == 0;
        }
    }
    self->reads_on_demand = self->limits.readers == 1 && keeps_all && self->inbox.socket_count == 1;
    self->round_bytes = 2 * wb_rtps_port_buffer_bytes(self->node.port) * self->inbox.socket_count;
    return WB_OK;
}

static wb_status pubsub_open(const wb_node_config *config, void **opened,
                             char address[WB_NODE_ADDRESS_MAX])
{
    member *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->common->error);
    }
    self->graph = config;
    self->error = config->common->error;
    wb_status status = open_node(self);
    status = status == WB_OK ? add_endpoints(self) : status;
    if (status != WB_OK) {
        pubsub_close(self);
        return status;
    }
    snprintf(address, WB_NODE_ADDRESS_MAX, "%s",
             wb_address_format(wb_rtps_port_address(self->node.port)).text);
    *opened = self;
    return WB_OK;
}

/* Takes in what has arrived, or what comes within the timeout, and sends what is due. */
static wb_status pump(member *self, int64_t timeout_ns)
{
    WB_TRY(wb_rtps_port_check(self->node.port));
    if (timeout_ns > 0) {
        const int64_t now_ns = wb_now_ns();
        const int64_t due_ns = wb_rtps_participant_advance(self->node.participant, false, now_ns);
        timeout_ns = WB_MIN(timeout_ns, due_ns - now_ns);
    }
    wb_rtps_inbox_wait(&self->inbox, timeout_ns);
    wb_status status = WB_OK;
    wb_rtps_packet packet;
    for (size_t bytes = 0;
         bytes < self->round_bytes && (status = wb_rtps_inbox_next(&self->inbox, &packet)) == WB_OK;
         bytes += packet.length + PACKET_OVERHEAD_BYTES) {
        wb_rtps_node_take(&self->node, &packet, wb_now_ns());
        if (self->reads_on_demand && self->endpoints[0].reader->ready_count > 0) {
            break;
        }
    }
    wb_rtps_participant_advance(self->node.participant, status == WB_AGAIN, wb_now_ns());
    return status == WB_AGAIN ? WB_OK : status;
}

/* Whether that node subscribes where this one publishes, or the other way round. */
static bool is_partner(const member *self, uint32_t other)
{
    for (uint32_t at = 0; at < self->limits.readers + self->limits.writers; at++) {
        const wb_topic *topic = self->graph->topics[self->endpoints[at].topic];
        if (at < self->limits.readers ? wb_topic_has_publisher(topic, other)
                                      : wb_topic_has_subscriber(topic, other)) {
            return true;
        }
    }
    return false;
}

static wb_status pubsub_connect(void *context, uint32_t other, const char *address)
{
    member *self = context;
    wb_rtps_node *node = &self->node;
    if (!is_partner(self, other)) {
        return WB_OK;
    }
    wb_address peer;
    WB_TRY(wb_address_parse(address, wb_rtps_port_address(node->port)->any.sa_family, &peer,
                            self->error));
    WB_TRY(
        wb_rtps_port_connect(node->port, &peer, node->config.settings.datagram_bytes, self->bulk));
    wb_rtps_participant_seek(node->participant, other,
                             &(wb_rtps_scope){wb_rtps_locator_of(&peer), 1});
    self->ended[other] = false;
    return WB_OK;
}

static void pubsub_disconnect(void *context, uint32_t other)
{
    member *self = context;
    /* What it sent before it ended is still delivered. A failure shows again at the next call. */
    const bool on_demand = self->reads_on_demand;
    self->reads_on_demand = false;
    pump(self, 0);
    self->reads_on_demand = on_demand;
    wb_rtps_participant_seek(self->node.participant, other, &(wb_rtps_scope){0});
    self->ended[other] = true;
}

static uint32_t count_living(const member *self, const uint32_t *nodes, uint32_t count)
{
    uint32_t living = 0;
    for (uint32_t at = 0; at < count; at++) {
        living += !self->ended[nodes[at]];
    }
    return living;
}

static wb_status pubsub_ready(void *context, uint32_t number)
{
    member *self = context;
    WB_TRY(pump(self, 0));
    const wb_topic *topic = self->graph->topics[number];
    const endpoint *end = self->by_topic[number];
    const bool matched = end->writer != NULL
                             ? wb_rtps_writer_audience(end->writer) ==
                                   count_living(self, topic->subscribers, topic->subscriber_count)
                             : wb_rtps_reader_sources(end->reader) ==
                                   count_living(self, topic->publishers, topic->publisher_count);
    return matched ? WB_OK : WB_AGAIN;
}

static void set_held_up(member *self, endpoint *end, bool held_up)
{
    self->held_up_count += (uint32_t)held_up - end->held_up;
    end->held_up = held_up;
}

static wb_status pubsub_publish(void *context, uint32_t topic, const void *bytes, size_t length)
{
    member *self = context;
    endpoint *end = self->by_topic[topic];
    if (WB_UNLIKELY(length > self->graph->topics[topic]->payload_bytes)) {
        return wb_fail(self->error, WB_FAILED,
                       "a message of %zu bytes is over the %zu of its topic", length,
                       self->graph->topics[topic]->payload_bytes);
    }
    set_held_up(self, end, !wb_rtps_node_write_to(&self->node, end->writer, bytes, length));
    return end->held_up ? WB_AGAIN : wb_rtps_port_check(self->node.port);
}

static wb_status pubsub_flush(void *context)
{
    member *self = context;
    for (uint32_t at = 0; self->node.config.batch > 1 && at < self->limits.writers; at++) {
        wb_rtps_writer *writer = writers_of(self)[at].writer;
        if (wb_rtps_writer_holds_back(writer)) {
            wb_rtps_writer_flush(writer, wb_now_ns());
        }
    }
    return WB_OK;
}

/* Whether a publisher that was held up has got room since this was last asked. */
static bool room_was_made(member *self)
{
    const uint32_t before = self->held_up_count;
    for (uint32_t at = 0; self->held_up_count > 0 && at < self->limits.writers; at++) {
        endpoint *end = &writers_of(self)[at];
        set_held_up(self, end, end->held_up && wb_rtps_writer_is_full(end->writer));
    }
    return self->held_up_count < before;
}

/* The next reader in turn that has a sample, or NULL. */
static endpoint *next_in_turn(const member *self)
{
    uint32_t at = self->turn;
    for (uint32_t tried = 0; tried < self->limits.readers; tried++) {
        at = at + 1 < self->limits.readers ? at + 1 : 0;
        if (self->endpoints[at].reader->ready_count > 0) {
            return &self->endpoints[at];
        }
    }
    return NULL;
}

static wb_status pubsub_receive(void *context, uint32_t *topic, wb_message *message,
                                int64_t timeout_ns)
{
    member *self = context;
    const endpoint *end = next_in_turn(self);
    /* What waits in the socket may be another topic's turn, or newer than what is ready. */
    if (end == NULL || !self->reads_on_demand) {
        const bool sleeps = timeout_ns > 0 && end == NULL && !room_was_made(self);
        WB_TRY(pump(self, sleeps ? timeout_ns : 0));
        end = next_in_turn(self);
    }
    if (end == NULL || !wb_rtps_node_lend(&self->node, end->reader, message)) {
        return WB_AGAIN;
    }
    self->turn = (uint32_t)(end - self->endpoints);
    *topic = end->topic;
    return WB_OK;
}

static void pubsub_release(void *context)
{
    member *self = context;
    wb_rtps_reader *reader = self->endpoints[self->turn].reader;
    wb_rtps_reader_release(reader);
    if (reader->owes_answers) {
        wb_rtps_reader_advance(reader, false, wb_now_ns());
    }
}

static void pubsub_given_qos(void *context, uint32_t topic, wb_qos *qos)
{
    const member *self = context;
    *qos = wb_rtps_given_qos(&self->node.config.settings, self->graph->topics[topic]);
}

static void pubsub_describe(void *context, const wb_describer *describer)
{
    const member *self = context;
    wb_rtps_node_describe(&self->node, describer);
    describer->counter(describer->context, "undecodable", self->node.undecodable);
    if (self->inbox.socket_count > 1) {
        describer->counter(describer->context, "kernel_drops",
                           wb_rtps_inbox_group_drops(&self->inbox));
    }
}

const wb_pubsub wb_rtps_pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = pubsub_open,
    .connect = pubsub_connect,
    .disconnect = pubsub_disconnect,
    .ready = pubsub_ready,
    .publish = pubsub_publish,
    .flush = pubsub_flush,
    .receive = pubsub_receive,
    .release = pubsub_release,
    .given_qos = pubsub_given_qos,
    .describe = pubsub_describe,
    .close = pubsub_close,
};
