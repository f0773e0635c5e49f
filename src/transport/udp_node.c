/* Publish and subscribe for `udp`. Each subscriber has a socket of its own, so a datagram is the
 * message with nothing added, and one topic's flood costs no other its buffer. A publisher sends to
 * each subscriber's port with one sendmmsg(), or once to the topic's multicast group.
 *
 * Nothing says whether a network carries multicast. So publishers send their node's number to the
 * group, in a probe that is shorter than any message, and a subscriber is ready once it has heard
 * them all. */
#include "transport/udp_node.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "transport/socket/io.h"
#include "transport/socket/multicast.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PROBE_EVERY_NS (50 * WB_MS)
#define PROBE_PATIENCE_NS (5 * WB_SECOND)

enum { PROBE_BYTES = 4 };

/* What a node has of one topic. */
typedef struct topic_end {
    wb_address *targets; /* a publisher's: the group, or each subscriber's port while it lives */
    uint32_t target_count;
    int64_t probed_ns;
    int fd;      /* a subscriber's, or 0 */
    bool *heard; /* a multicast subscriber's, by publisher */
} topic_end;

typedef struct node {
    const wb_node_config *graph;
    const wb_config *config;
    bool multicast;
    wb_io_options io;
    wb_address local;
    topic_end *ends;        /* by topic */
    bool *known;            /* by node: connected, or known to have ended */
    int64_t first_ready_ns; /* or 0 */

    struct pollfd *polls; /* the subscribers' sockets, then the one that sends */
    uint32_t *poll_topics;
    uint32_t subscriber_count;
    uint32_t turn; /* the next of `polls` to look at */
    uint8_t *received;
    uint64_t stray;

    int fd;                  /* sends for all publishers */
    struct mmsghdr *packets; /* one message, for each of its targets */
    uint32_t packet_count;
    uint32_t next_packet;
    struct iovec message;
    uint8_t *held; /* a copy of a message that has yet to go to some of its targets */
    uint64_t unroutable;
} node;

static void node_close(void *opened)
{
    node *self = opened;
    for (uint32_t topic = 0; self->ends != NULL && topic < self->graph->topic_count; topic++) {
        if (self->ends[topic].fd > 0) {
            close(self->ends[topic].fd);
        }
        free(self->ends[topic].targets);
        free(self->ends[topic].heard);
    }
    if (self->fd > 0) {
        close(self->fd);
    }
    free(self->ends);
    free(self->known);
    free(self->polls);
    free(self->poll_topics);
    free(self->received);
    free(self->packets);
    free(self->held);
    free(self);
}

static size_t buffer_bytes(const node *self)
{
    return (size_t)self->config->options[WB_UDP_BUFFER].number;
}

static wb_status find_group(const node *self, uint32_t topic, wb_address *group)
{
    return wb_multicast_group(self->config->run_id, topic, &self->local, group,
                              self->config->error);
}

static wb_status add_publisher(node *self, uint32_t topic)
{
    topic_end *end = &self->ends[topic];
    end->target_count = self->multicast ? 1 : self->graph->topics[topic]->subscriber_count;
    end->targets = calloc(end->target_count + 1, sizeof *end->targets);
    if (end->targets == NULL) {
        return wb_fail_memory(self->config->error);
    }
    if (!self->multicast) {
        return WB_OK;
    }
    WB_TRY(find_group(self, topic, end->targets));
    return wb_multicast_send_from(self->fd, &self->local, self->config->error);
}

static wb_status add_subscriber(node *self, uint32_t topic, wb_address *bound)
{
    topic_end *end = &self->ends[topic];
    wb_error *error = self->config->error;
    if (self->multicast) {
        WB_TRY(find_group(self, topic, bound));
        WB_TRY(wb_multicast_join(bound, &self->local, &end->fd, error));
        end->heard = calloc(self->graph->topics[topic]->publisher_count + 1, sizeof *end->heard);
        if (end->heard == NULL) {
            return wb_fail_memory(error);
        }
    } else {
        *bound = self->local;
        wb_address_set_port(bound, 0);
        WB_TRY(wb_socket_open_bound(bound, SOCK_DGRAM, &end->fd, error));
    }
    wb_socket_ask_buffer(end->fd, SO_RCVBUF, buffer_bytes(self));
    self->poll_topics[self->subscriber_count] = topic;
    self->polls[self->subscriber_count++] = (struct pollfd){.fd = end->fd, .events = POLLIN};
    return wb_io_options_apply(self->io, end->fd, error);
}

static wb_status open_sender(node *self)
{
    const wb_node_config *graph = self->graph;
    wb_config own = *self->config;
    own.local_host = graph->hosts != NULL ? graph->hosts[graph->node] : own.local_host;
    WB_TRY(wb_socket_local_address(&own, &own.options[WB_UDP_IP], &self->local, own.error));
    WB_TRY(wb_socket_open_bound(&self->local, SOCK_DGRAM, &self->fd, own.error));
    wb_socket_ask_buffer(self->fd, SO_SNDBUF, buffer_bytes(self));
    return WB_OK;
}

/* The address is that of the sending socket, then each subscriber's port in the topics' order. */
static wb_status furnish(node *self, char address[WB_NODE_ADDRESS_MAX])
{
    const wb_node_config *graph = self->graph;
    WB_TRY(wb_io_options_read(self->config, &self->config->options[WB_UDP_IO], &self->io));
    if (self->io.uring) {
        return wb_fail(self->config->error, WB_UNSUPPORTED,
                       "udp has io=uring for pairs only, not in fanout and scenarios");
    }
    self->ends = calloc(graph->topic_count + 1, sizeof *self->ends);
    self->known = calloc(graph->node_count, sizeof *self->known);
    self->polls = calloc(graph->topic_count + 1, sizeof *self->polls);
    self->poll_topics = calloc(graph->topic_count + 1, sizeof *self->poll_topics);
    self->packets = wb_alloc_resident(graph->node_count * sizeof *self->packets);
    self->received = wb_alloc_resident(self->config->max_payload_bytes);
    self->held = wb_alloc_resident(self->config->max_payload_bytes);
    if (self->ends == NULL || self->known == NULL || self->polls == NULL ||
        self->poll_topics == NULL || self->packets == NULL || self->received == NULL ||
        self->held == NULL) {
        return wb_fail_memory(self->config->error);
    }
    WB_TRY(open_sender(self));
    _Static_assert(WB_ADDRESS_MAX + WB_MAX_TOPICS * sizeof " 65535" <= WB_NODE_ADDRESS_MAX,
                   "every port must fit the address");
    int used = snprintf(address, WB_ADDRESS_MAX, "%s", wb_address_format(&self->local).text);
    for (uint32_t topic = 0; topic < graph->topic_count; topic++) {
        if (wb_topic_has_publisher(graph->topics[topic], graph->node)) {
            WB_TRY(add_publisher(self, topic));
        } else if (wb_topic_has_subscriber(graph->topics[topic], graph->node)) {
            wb_address bound;
            WB_TRY(add_subscriber(self, topic, &bound));
            used += snprintf(address + used, sizeof " 65535", " %u", wb_address_port(&bound));
        }
    }
    self->polls[self->subscriber_count] = (struct pollfd){.fd = self->fd, .events = POLLOUT};
    return WB_OK;
}

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    node *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(graph->common->error);
    }
    *self = (node){.graph = graph,
                   .config = graph->common,
                   .multicast = graph->common->options[WB_UDP_MULTICAST].number > 0};
    const wb_status status = furnish(self, address);
    if (status != WB_OK) {
        node_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

static void probe(node *self, topic_end *end)
{
    uint8_t bytes[PROBE_BYTES];
    wb_store_le32(bytes, self->graph->node);
    sendto(self->fd, bytes, sizeof bytes, MSG_DONTWAIT, &end->targets->any, end->targets->length);
    end->probed_ns = wb_now_ns();
}

static wb_status node_connect(void *opened, uint32_t other, const char *address)
{
    node *self = opened;
    char sender[WB_ADDRESS_MAX];
    snprintf(sender, sizeof sender, "%.*s", (int)strcspn(address, " "), address);
    wb_address peer;
    WB_TRY(wb_address_parse(sender, self->local.any.sa_family, &peer, self->config->error));
    const char *ports = address + strlen(sender);
    for (uint32_t number = 0; number < self->graph->topic_count; number++) {
        const wb_topic *topic = self->graph->topics[number];
        const int place = wb_node_place(topic->subscribers, topic->subscriber_count, other);
        if (place < 0) {
            continue;
        }
        char *rest;
        wb_address_set_port(&peer, (uint16_t)strtoul(ports, &rest, 10));
        ports = rest;
        topic_end *end = &self->ends[number];
        if (end->targets != NULL && !self->multicast) {
            end->targets[place] = peer;
        } else if (end->targets != NULL && self->first_ready_ns != 0) {
            probe(self, end);
        }
    }
    self->known[other] = true;
    return WB_OK;
}

/* The port of a node that has ended may become someone else's. */
static void node_disconnect(void *opened, uint32_t other)
{
    node *self = opened;
    for (uint32_t number = 0; number < self->graph->topic_count; number++) {
        const wb_topic *topic = self->graph->topics[number];
        topic_end *end = &self->ends[number];
        const int reader = wb_node_place(topic->subscribers, topic->subscriber_count, other);
        const int writer = wb_node_place(topic->publishers, topic->publisher_count, other);
        if (reader >= 0 && end->targets != NULL && !self->multicast) {
            end->targets[reader].length = 0;
        } else if (writer >= 0 && end->heard != NULL) {
            end->heard[writer] = true;
        }
    }
    self->known[other] = true;
}

static wb_status hear_probes(node *self, uint32_t number)
{
    const wb_topic *topic = self->graph->topics[number];
    topic_end *end = &self->ends[number];
    uint8_t bytes[PROBE_BYTES];
    ssize_t length;
    while ((length = recv(end->fd, bytes, sizeof bytes, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC)) >=
           0) {
        if (length != PROBE_BYTES) {
            return WB_OK; /* messages flow already */
        }
        recv(end->fd, bytes, sizeof bytes, MSG_DONTWAIT);
        const int place =
            wb_node_place(topic->publishers, topic->publisher_count, wb_load_le32(bytes));
        if (place >= 0) {
            end->heard[place] = true;
        }
    }
    for (uint32_t place = 0; place < topic->publisher_count; place++) {
        if (end->heard[place]) {
            continue;
        }
        if (wb_now_ns() - self->first_ready_ns < PROBE_PATIENCE_NS) {
            return WB_AGAIN;
        }
        wb_address group;
        WB_TRY(find_group(self, number, &group));
        return wb_fail(self->config->error, WB_UNSUPPORTED,
                       "no multicast to %s arrived in 5 s: the host or the network does not carry "
                       "it; look at the firewall, or use multicast=off",
                       wb_address_format(&group).text);
    }
    return WB_OK;
}

static wb_status node_ready(void *opened, uint32_t number)
{
    node *self = opened;
    const wb_topic *topic = self->graph->topics[number];
    topic_end *end = &self->ends[number];
    if (self->first_ready_ns == 0) {
        self->first_ready_ns = wb_now_ns();
    }
    if (end->heard != NULL) {
        return hear_probes(self, number);
    }
    for (uint32_t place = 0; end->targets != NULL && place < topic->subscriber_count; place++) {
        if (!self->known[topic->subscribers[place]]) {
            return WB_AGAIN;
        }
    }
    if (self->multicast && end->targets != NULL && wb_now_ns() - end->probed_ns > PROBE_EVERY_NS) {
        probe(self, end);
    }
    return WB_OK;
}

static wb_status node_flush(void *opened)
{
    node *self = opened;
    while (self->next_packet < self->packet_count) {
        const int sent = sendmmsg(self->fd, self->packets + self->next_packet,
                                  self->packet_count - self->next_packet, MSG_DONTWAIT);
        if (sent > 0) {
            self->next_packet += (uint32_t)sent;
        } else if (wb_socket_would_block()) {
            return WB_AGAIN;
        } else if (errno == EHOSTUNREACH || errno == ENETUNREACH || errno == ENETDOWN ||
                   errno == EPERM) {
            /* One subscriber's link is down, or filtered. That is loss. */
            self->next_packet++;
            self->unroutable++;
        } else {
            return wb_fail_errno(self->config->error, WB_FAILED, "cannot send a datagram");
        }
    }
    return WB_OK;
}

static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    node *self = opened;
    WB_TRY(node_flush(self));
    if (WB_UNLIKELY(length > self->config->max_payload_bytes)) {
        return wb_fail(self->config->error, WB_FAILED, "%zu bytes are more than any topic's",
                       length);
    }
    const topic_end *end = &self->ends[topic];
    self->message = (struct iovec){(void *)bytes, length};
    self->packet_count = self->next_packet = 0;
    for (wb_address *to = end->targets; to < end->targets + end->target_count; to++) {
        if (to->length > 0) {
            self->packets[self->packet_count++].msg_hdr = (struct msghdr){.msg_name = &to->any,
                                                                          .msg_namelen = to->length,
                                                                          .msg_iov = &self->message,
                                                                          .msg_iovlen = 1};
        }
    }
    const wb_status status = node_flush(self);
    if (status != WB_AGAIN) {
        return status;
    }
    self->message.iov_base = memcpy(self->held, bytes, length);
    return WB_OK;
}

static wb_status take(node *self, uint32_t at, int flags, uint32_t *topic, wb_message *message)
{
    *topic = self->poll_topics[at];
    const size_t most = self->graph->topics[*topic]->payload_bytes;
    const ssize_t length = recv(self->polls[at].fd, self->received, most, flags | MSG_TRUNC);
    if (length < 0) {
        return wb_socket_would_block()
                   ? WB_AGAIN
                   : wb_fail_errno(self->config->error, WB_FAILED, "cannot receive a datagram");
    }
    if (WB_UNLIKELY(length < WB_MIN_PAYLOAD_BYTES || (size_t)length > most)) {
        self->stray += !(self->multicast && length == PROBE_BYTES);
        return WB_AGAIN;
    }
    *message = (wb_message){self->received, (size_t)length};
    return WB_OK;
}

/* Takes one message from each socket that the last poll found readable, before it polls again. */
static wb_status take_turns(node *self, uint32_t *topic, wb_message *message)
{
    wb_status status = WB_AGAIN;
    for (; status == WB_AGAIN && self->turn < self->subscriber_count; self->turn++) {
        if (self->polls[self->turn].revents != 0) {
            status = take(self, self->turn, MSG_DONTWAIT, topic, message);
        }
    }
    return status;
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    node *self = opened;
    if (WB_UNLIKELY(self->next_packet < self->packet_count)) {
        const wb_status flushed = node_flush(self);
        if (flushed == WB_FAILED) {
            return flushed;
        }
        timeout_ns = flushed == WB_OK ? 0 : timeout_ns;
    }
    const bool needs_room = self->next_packet < self->packet_count;
    if (self->subscriber_count == 1 && !needs_room) {
        return take(self, 0, wb_socket_receive_flags(self->polls->fd, timeout_ns), topic, message);
    }
    const wb_status status = take_turns(self, topic, message);
    if (status != WB_AGAIN || (self->subscriber_count == 0 && timeout_ns == 0)) {
        return status;
    }
    const struct timespec span = wb_timespec(timeout_ns);
    if (ppoll(self->polls, self->subscriber_count + needs_room, &span, NULL) <= 0) {
        return WB_AGAIN;
    }
    self->turn = 0;
    return take_turns(self, topic, message);
}

static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    (void)opened;
    (void)topic;
    *qos = (wb_qos){.reliability = WB_BEST_EFFORT};
}

static void node_describe(void *opened, const wb_describer *describer)
{
    const node *self = opened;
    void *context = describer->context;
    describer->text(context, "delivery", self->multicast ? "multicast" : "unicast");
    describer->number(context, "ip_version", self->local.any.sa_family == AF_INET6 ? 6 : 4);
    describer->number(context, "send_buffer_bytes",
                      (int64_t)wb_socket_buffer_bytes(self->fd, SO_SNDBUF));
    uint64_t drops = 0;
    for (uint32_t at = 0; at < self->subscriber_count; at++) {
        drops += wb_socket_drops(self->polls[at].fd);
    }
    if (self->subscriber_count > 0) {
        describer->number(context, "receive_buffer_bytes",
                          (int64_t)wb_socket_buffer_bytes(self->polls->fd, SO_RCVBUF));
        wb_io_options_describe(self->io, self->polls->fd, describer);
    }
    describer->counter(context, "kernel_drops", drops);
    describer->counter(context, "stray", self->stray);
    describer->counter(context, "unroutable", self->unroutable);
    if (self->config->batch > 1 || self->config->options[WB_UDP_OFFLOAD].number > 0) {
        describer->text(context, "warning_ignored",
                        "udp publishes each message at once: --batch and offload apply to pairs");
    }
}

const wb_pubsub wb_udp_pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .disconnect = node_disconnect,
    .ready = node_ready,
    .publish = node_publish,
    .flush = node_flush,
    .receive = node_receive,
    .given_qos = node_given_qos,
    .describe = node_describe,
    .close = node_close,
};
