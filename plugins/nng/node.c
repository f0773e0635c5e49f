/* A PUB or SUB socket for each topic, since NNG filters only at the subscriber. A node's address is
 * what its URLs begin with, and then their last numbers, as in "tcp://127.0.0.1:|40211|39007". */
#include "common/graph.h"
#include "nng/socket.h"

#include <nng/protocol/pubsub0/pub.h>
#include <nng/protocol/pubsub0/sub.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct port {
    sp_socket socket;
    nng_dialer *dialers; /* of a subscriber, by the publisher's place */
} port;

typedef struct node {
    const wb_node_config *graph;
    graph_turns turns;
    nng_msg *lent;
    struct pollfd files[WB_MAX_TOPICS]; /* by the subscriber's place */
    port ports[];                       /* by topic */
} node;

/* A publisher never waits, and a full queue drops its oldest message. */
static void given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    const uint32_t depth = ((node *)opened)->graph->topics[topic]->qos.depth;
    *qos = (wb_qos){WB_BEST_EFFORT, depth < SP_LONGEST_QUEUE ? depth : SP_LONGEST_QUEUE};
}

static wb_status take(void *opened, uint32_t place, wb_message *message)
{
    node *self = opened;
    return sp_receive(self->graph->common, &self->ports[self->turns.topics[place]].socket,
                      NNG_FLAG_NONBLOCK, &self->lent, message);
}

static void look(void *opened, int64_t timeout_ns)
{
    node *self = opened;
    const struct timespec span = plugin_timespec(timeout_ns);
    const int ready = ppoll(self->files, self->turns.count, &span, NULL);
    for (uint32_t place = 0; ready > 0 && place < self->turns.count; place++) {
        if (self->files[place].revents != 0) {
            graph_turns_mark(&self->turns, place);
        }
    }
}

static wb_status open_subscriber(node *self, uint32_t place)
{
    const wb_config *config = self->graph->common;
    const uint32_t topic = self->turns.topics[place];
    const wb_topic *asked = self->graph->topics[topic];
    port *own = &self->ports[topic];
    const wb_status status = sp_open(config, nng_sub0_open, asked->payload_bytes, &own->socket);
    if (status != WB_OK) {
        return status;
    }
    const nng_socket handle = own->socket.handle;
    wb_qos qos;
    given_qos(self, topic, &qos);
    own->dialers = calloc(asked->publisher_count, sizeof *own->dialers);
    int result =
        own->dialers != NULL ? nng_socket_set(handle, NNG_OPT_SUB_SUBSCRIBE, "", 0) : NNG_ENOMEM;
    if (result == 0 && qos.depth > 0) {
        result = nng_socket_set_int(handle, NNG_OPT_RECVBUF, (int)qos.depth);
    }
    if (result == 0) {
        self->files[place].events = POLLIN;
        result = nng_socket_get_int(handle, NNG_OPT_RECVFD, &self->files[place].fd);
    }
    return sp_conclude(config, "subscribe", result);
}

static wb_status open_publisher(node *self, uint32_t topic, char address[WB_NODE_ADDRESS_MAX])
{
    const wb_config *config = self->graph->common;
    sp_socket *socket = &self->ports[topic].socket;
    char url[WB_ADDRESS_MAX];
    wb_status status =
        sp_open(config, nng_pub0_open, self->graph->topics[topic]->payload_bytes, socket);
    status = status == WB_OK ? sp_listen(config, socket, topic, url) : status;
    if (status == WB_OK) {
        const char *number = strrchr(url, sp_over_tcp(config) ? ':' : '_') + 1;
        const size_t used = strlen(address);
        snprintf(address + used, WB_NODE_ADDRESS_MAX - used, "%.*s|%s",
                 used == 0 ? (int)(number - url) : 0, url, number);
    }
    return status;
}

static void node_close(void *opened)
{
    node *self = opened;
    nng_msg_free(self->lent);
    for (uint32_t topic = 0; topic < self->graph->topic_count; topic++) {
        nng_close(self->ports[topic].socket.handle);
        free(self->ports[topic].dialers);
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
    *self = (node){.graph = graph, .turns = {.node = self, .take = take, .look = look}};
    graph_turns_start(&self->turns, graph);
    address[0] = '\0';
    wb_status status = sp_start(graph->common);
    for (uint32_t topic = 0; status == WB_OK && topic < graph->topic_count; topic++) {
        if (wb_topic_has_publisher(graph->topics[topic], graph->node)) {
            status = open_publisher(self, topic, address);
        }
    }
    for (uint32_t place = 0; status == WB_OK && place < self->turns.count; place++) {
        status = open_subscriber(self, place);
    }
    if (status != WB_OK) {
        node_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

static wb_status node_connect(void *opened, uint32_t other, const char *address)
{
    node *self = opened;
    const int stem_length = (int)strcspn(address, "|");
    char *rest = (char *)address + stem_length;
    int result = 0;
    for (uint32_t topic = 0; result == 0 && *rest == '|' && topic < self->graph->topic_count;
         topic++) {
        const wb_topic *asked = self->graph->topics[topic];
        const port *own = &self->ports[topic];
        const int place = wb_node_place(asked->publishers, asked->publisher_count, other);
        const unsigned long number = place >= 0 ? strtoul(rest + 1, &rest, 10) : 0;
        if (place >= 0 && own->dialers != NULL) {
            char url[WB_ADDRESS_MAX];
            snprintf(url, sizeof url, "%.*s%lu", stem_length, address, number);
            nng_dialer_close(own->dialers[place]); /* that of its last life */
            result = nng_dial(own->socket.handle, url, &own->dialers[place], NNG_FLAG_NONBLOCK);
        }
    }
    return sp_conclude(self->graph->common, "dial", result);
}

static wb_status node_ready(void *opened, uint32_t topic)
{
    node *self = opened;
    const wb_topic *asked = self->graph->topics[topic];
    port *own = &self->ports[topic];
    const uint32_t due = own->dialers != NULL ? asked->publisher_count : asked->subscriber_count;
    return own->socket.peers >= due ? WB_OK : WB_AGAIN;
}

/* A PUB socket never blocks, so it needs no flag. */
static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    const node *self = opened;
    return sp_conclude(self->graph->common, "send",
                       nng_send(self->ports[topic].socket.handle, (void *)bytes, length, 0));
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    return graph_turns_receive(&((node *)opened)->turns, topic, message, timeout_ns);
}

static void node_traits(void *opened, wb_traits *traits)
{
    traits->medium = sp_medium(((node *)opened)->graph->common);
}

static void node_describe(void *opened, const wb_describer *describer)
{
    sp_describe(((node *)opened)->graph->common, describer);
}

const wb_pubsub sp_pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .ready = node_ready,
    .publish = node_publish,
    .receive = node_receive,
    .given_qos = given_qos,
    .traits = node_traits,
    .describe = node_describe,
    .close = node_close,
};
