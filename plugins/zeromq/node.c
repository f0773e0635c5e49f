/* A node's address is a number for each topic that it publishes, in order, then '|' and what comes
 * before those numbers in an endpoint, as in "40211,39007,|tcp://127.0.0.1:". */
#include "zeromq/node.h"

#include "zeromq/socket.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The node's publisher or subscriber on one topic. */
typedef struct port {
    void *socket;
    void *monitor; /* of a subscriber, until it is matched */
    uint32_t matched;
    bool holds; /* `message` is a publisher's, and ZeroMQ has had no room for it yet */
    zmq_msg_t message;
} port;

typedef struct node {
    const wb_node_config *graph;
    zeromq_context context;
    graph_turns turns;
    char *addresses[WB_MAX_NODES];
    uint32_t held_count;
    bool has_new_room; /* flush() has freed a publisher, so the next wait is cut short */
    struct pollfd files[WB_MAX_TOPICS]; /* the subscribers' by place, then held publishers' */
    port ports[];                       /* by topic */
} node;

/* A full queue either holds up the publisher or drops the newest message, so no depth is reliable.
 * A subscriber can keep the newest one message of each publisher, but not the newest few. */
static wb_qos given(const wb_topic *topic)
{
    if (topic->qos.depth == 0) {
        return topic->qos;
    }
    return (wb_qos){WB_BEST_EFFORT, topic->qos.depth == 1 ? topic->publisher_count : 0};
}

static wb_status take(void *opened, uint32_t place, wb_message *message)
{
    node *self = opened;
    port *own = &self->ports[self->turns.topics[place]];
    if (zmq_msg_recv(&own->message, own->socket, ZMQ_DONTWAIT) < 0) {
        return zeromq_again_or_fail(&self->context, "receive");
    }
    *message = (wb_message){zmq_msg_data(&own->message), zmq_msg_size(&own->message)};
    return WB_OK;
}

static wb_status hand_over(node *self, port *own)
{
    if (!own->holds) {
        return WB_OK;
    }
    if (zmq_msg_send(&own->message, own->socket, ZMQ_DONTWAIT) < 0) {
        /* Sending reads the I/O thread's news of room only once a millisecond. This reads it now.
         */
        zeromq_get(own->socket, ZMQ_EVENTS);
        if (zmq_msg_send(&own->message, own->socket, ZMQ_DONTWAIT) < 0) {
            return zeromq_again_or_fail(&self->context, "send");
        }
    }
    own->holds = false;
    self->held_count--;
    return WB_OK;
}

static wb_status node_flush(void *opened)
{
    node *self = opened;
    const uint32_t held_before = self->held_count;
    for (uint32_t at = 0; self->held_count > 0 && at < self->graph->topic_count; at++) {
        if (hand_over(self, &self->ports[at]) == WB_FAILED) {
            return WB_FAILED;
        }
    }
    self->has_new_room = self->has_new_room || self->held_count < held_before;
    return self->held_count > 0 ? WB_AGAIN : WB_OK;
}

/* zmq_poll() counts in milliseconds, which is too coarse for a node that also paces publishers. */
static void look(void *opened, int64_t timeout_ns)
{
    node *self = opened;
    nfds_t count = self->turns.count;
    for (uint32_t at = 0; self->held_count > 0 && at < self->graph->topic_count; at++) {
        if (self->ports[at].holds) {
            self->files[count++] =
                (struct pollfd){.fd = zeromq_get(self->ports[at].socket, ZMQ_FD), .events = POLLIN};
        }
    }
    if (timeout_ns > 0 && self->has_new_room) {
        self->has_new_room = false;
        timeout_ns = 0;
    }
    const struct timespec span = plugin_timespec(timeout_ns);
    if ((count == 0 && timeout_ns == 0) || ppoll(self->files, count, &span, NULL) <= 0) {
        return;
    }
    for (uint32_t place = 0; place < self->turns.count; place++) {
        if (self->files[place].revents != 0) {
            graph_turns_mark(&self->turns, place);
        }
    }
    node_flush(self);
    self->has_new_room = self->has_new_room && timeout_ns == 0;
}

static wb_status make_publisher(node *self, uint32_t topic, char endpoint[WB_ADDRESS_MAX])
{
    const wb_topic *asked = self->graph->topics[topic];
    const bool drops = given(asked).reliability != WB_RELIABLE;
    void *socket = zeromq_make_socket(&self->context, ZMQ_XPUB, asked->payload_bytes);
    self->ports[topic].socket = socket;
    if (socket == NULL || !zeromq_set(socket, ZMQ_XPUB_NODROP, !drops) ||
        !zeromq_set(socket, ZMQ_XPUB_VERBOSER, 1) ||
        !zeromq_set(socket, ZMQ_BACKLOG, WB_MAX_NODES)) {
        return zeromq_fail(&self->context, "make a socket");
    }
    char name[32];
    snprintf(name, sizeof name, "%d_%u", getpid(), topic);
    return zeromq_bind(&self->context, socket, name, endpoint);
}

static wb_status make_subscriber(node *self, uint32_t place)
{
    const uint32_t topic = self->turns.topics[place];
    const wb_topic *asked = self->graph->topics[topic];
    port *own = &self->ports[topic];
    char name[32];
    snprintf(name, sizeof name, "inproc://%u", topic);
    own->socket = zeromq_make_socket(&self->context, ZMQ_SUB, asked->payload_bytes);
    own->monitor = zmq_socket(self->context.handle, ZMQ_PAIR);
    if (own->socket == NULL || own->monitor == NULL ||
        !zeromq_set(own->socket, ZMQ_CONFLATE, asked->qos.depth == 1) ||
        zmq_setsockopt(own->socket, ZMQ_SUBSCRIBE, "", 0) != 0 ||
        zmq_socket_monitor(own->socket, name, ZMQ_EVENT_HANDSHAKE_SUCCEEDED) != 0 ||
        zmq_connect(own->monitor, name) != 0) {
        return zeromq_fail(&self->context, "make a socket");
    }
    self->files[place] = (struct pollfd){.fd = zeromq_get(own->socket, ZMQ_FD), .events = POLLIN};
    return WB_OK;
}

static wb_status make_ports(node *self, char address[WB_NODE_ADDRESS_MAX])
{
    /* A subscriber takes three sockets at first, and every socket and connection is an open file.
     */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    zmq_ctx_set(self->context.handle, ZMQ_MAX_SOCKETS, 3 * WB_MAX_TOPICS);
    wb_status status = WB_OK;
    for (uint32_t place = 0; status == WB_OK && place < self->turns.count; place++) {
        status = make_subscriber(self, place);
    }
    char endpoint[WB_ADDRESS_MAX] = "";
    size_t used = 0;
    for (uint32_t at = 0; status == WB_OK && at < self->graph->topic_count; at++) {
        if (!wb_topic_has_publisher(self->graph->topics[at], self->graph->node)) {
            continue;
        }
        status = make_publisher(self, at, endpoint);
        if (status == WB_OK) {
            char *number = strrchr(endpoint, self->context.over_tcp ? ':' : '_') + 1;
            used += (size_t)snprintf(address + used, WB_NODE_ADDRESS_MAX - used, "%lu,",
                                     strtoul(number, NULL, 10));
            *number = '\0';
        }
    }
    snprintf(address + used, WB_NODE_ADDRESS_MAX - used, "|%s", endpoint);
    return status;
}

static void stop_monitor(port *own)
{
    if (own->monitor != NULL) {
        zmq_socket_monitor(own->socket, NULL, 0);
        zmq_close(own->monitor);
    }
    own->monitor = NULL;
}

static void node_close(void *opened)
{
    node *self = opened;
    for (uint32_t at = 0; at < self->graph->topic_count; at++) {
        stop_monitor(&self->ports[at]);
        zmq_msg_close(&self->ports[at].message);
        zmq_close(self->ports[at].socket);
    }
    zmq_ctx_term(self->context.handle);
    for (uint32_t other = 0; other < self->graph->node_count; other++) {
        free(self->addresses[other]);
    }
    free(self);
}

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    node *self = calloc(1, sizeof *self + graph->topic_count * sizeof(port));
    if (self == NULL) {
        return plugin_fail(graph->common, WB_FAILED, "out of memory");
    }
    self->graph = graph;
    self->turns = (graph_turns){.node = self, .take = take, .look = look};
    graph_turns_start(&self->turns, graph);
    for (uint32_t at = 0; at < graph->topic_count; at++) {
        zmq_msg_init(&self->ports[at].message);
    }
    wb_status status = zeromq_start(&self->context, graph->common);
    if (status == WB_OK) {
        status = make_ports(self, address);
    }
    if (status != WB_OK) {
        node_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

/* Has each subscriber connect to, or disconnect from, its publisher in that node. */
static bool for_each_endpoint(node *self, uint32_t other, int (*action)(void *, const char *))
{
    char *numbers = self->addresses[other];
    const char *stem = strchr(numbers, '|');
    for (uint32_t at = 0; stem != NULL && at < self->graph->topic_count; at++) {
        const wb_topic *topic = self->graph->topics[at];
        if (!wb_topic_has_publisher(topic, other)) {
            continue;
        }
        char endpoint[WB_ADDRESS_MAX];
        snprintf(endpoint, sizeof endpoint, "%s%lu%s", stem + 1, strtoul(numbers, &numbers, 10),
                 self->context.over_tcp ? "" : ".zmq");
        numbers += *numbers == ',';
        if (wb_topic_has_subscriber(topic, self->graph->node) &&
            action(self->ports[at].socket, endpoint) != 0) {
            return false;
        }
    }
    return stem != NULL;
}

static wb_status node_connect(void *opened, uint32_t other, const char *address)
{
    node *self = opened;
    if (self->addresses[other] != NULL) {
        for_each_endpoint(self, other, zmq_disconnect);
        free(self->addresses[other]);
    }
    self->addresses[other] = strdup(address);
    if (self->addresses[other] == NULL || !for_each_endpoint(self, other, zmq_connect)) {
        return zeromq_fail(&self->context, "connect");
    }
    /* Any call on a socket may use up the signal that a message has come. */
    graph_turns_look_blindly(&self->turns, 0);
    return WB_OK;
}

/* A publisher reads 1 for each subscriber that comes, and 0 for each that goes. */
static wb_status node_ready(void *opened, uint32_t topic)
{
    node *self = opened;
    const wb_topic *asked = self->graph->topics[topic];
    port *own = &self->ports[topic];
    uint8_t first;
    if (wb_topic_has_publisher(asked, self->graph->node)) {
        while (zmq_recv(own->socket, &first, 1, ZMQ_DONTWAIT) > 0) {
            own->matched = first == 1 ? own->matched + 1 : own->matched - 1;
        }
        hand_over(self, own);
        return own->matched >= asked->subscriber_count ? WB_OK : WB_AGAIN;
    }
    /* An event is two frames. */
    while (own->monitor != NULL && zmq_recv(own->monitor, &first, 1, ZMQ_DONTWAIT) >= 0) {
        own->matched += zeromq_get(own->monitor, ZMQ_RCVMORE) == 0;
    }
    if (own->matched < asked->publisher_count) {
        return WB_AGAIN;
    }
    stop_monitor(own);
    return WB_OK;
}

/* ZeroMQ cannot be asked for room, so a message that finds none is held, and the next refused. */
static wb_status node_claim(void *opened, uint32_t topic, size_t length, void **bytes)
{
    node *self = opened;
    port *own = &self->ports[topic];
    const wb_status status = hand_over(self, own);
    if (status != WB_OK) {
        return status;
    }
    if (zmq_msg_init_size(&own->message, length) != 0) {
        zmq_msg_init(&own->message);
        return plugin_fail(self->graph->common, WB_FAILED, "out of memory");
    }
    *bytes = zmq_msg_data(&own->message);
    return WB_OK;
}

static wb_status node_commit(void *opened, uint32_t topic)
{
    node *self = opened;
    self->ports[topic].holds = true;
    self->held_count++;
    return hand_over(self, &self->ports[topic]) == WB_FAILED ? WB_FAILED : WB_OK;
}

static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    void *slot = NULL;
    const wb_status status = node_claim(opened, topic, length, &slot);
    if (slot == NULL) {
        return status;
    }
    memcpy(slot, bytes, length);
    return node_commit(opened, topic);
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    return graph_turns_receive(&((node *)opened)->turns, topic, message, timeout_ns);
}

static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    *qos = given(((node *)opened)->graph->topics[topic]);
}

static void node_traits(void *opened, wb_traits *traits)
{
    traits->medium = ((node *)opened)->context.over_tcp ? WB_MEDIUM_TCP : WB_MEDIUM_UNIX_STREAM;
}

static void node_describe(void *opened, const wb_describer *describer)
{
    zeromq_describe_context(&((node *)opened)->context, describer);
}

const wb_pubsub zeromq_pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .ready = node_ready,
    .publish = node_publish,
    .claim = node_claim,
    .commit = node_commit,
    .flush = node_flush,
    .receive = node_receive,
    .given_qos = node_given_qos,
    .traits = node_traits,
    .describe = node_describe,
    .close = node_close,
};
