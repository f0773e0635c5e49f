/* `postcard`: a wirebench transport with both tables, over UDP on loopback. A node has one socket,
 * and a datagram is the number of a topic and then the message.
 *
 *   cc -O2 -shared -fPIC -D_GNU_SOURCE postcard.c -o postcard.so
 *   wirebench check ./postcard.so
 *   WIREBENCH_PLUGIN_PATH=$PWD wirebench run --transport postcard --bench fanout --size 128
 */
#include <wirebench/pubsub.h>

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST = 1024 };

typedef struct card {
    uint32_t topic;
    char bytes[LARGEST];
} card;

/* A node, or an endpoint, whose far end is node 0. */
typedef struct box {
    const wb_config *config;
    const wb_node_config *graph;
    int fd;
    uint16_t ports[WB_MAX_NODES];
    card out;
    card in;
} box;

static wb_status fail(const wb_config *config, const char *action)
{
    snprintf(config->error->text, WB_ERROR_MAX, "cannot %s: %s", action, strerror(errno));
    return WB_FAILED;
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static void close_box(void *opened)
{
    box *self = opened;
    close(self->fd);
    free(self);
}

static wb_status open_box(const wb_config *config, const wb_node_config *graph, void **opened,
                          char *address)
{
    box *self = malloc(sizeof *self);
    if (self == NULL) {
        return fail(config, "allocate");
    }
    *self = (box){.config = config, .graph = graph, .fd = socket(AF_INET, SOCK_DGRAM, 0)};
    struct sockaddr_in own = loopback(0);
    if (self->fd < 0 || bind(self->fd, (struct sockaddr *)&own, sizeof own) != 0 ||
        getsockname(self->fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0) {
        const wb_status status = fail(config, "bind a socket");
        close_box(self);
        return status;
    }
    snprintf(address, WB_ADDRESS_MAX, "%u", ntohs(own.sin_port));
    *opened = self;
    return WB_OK;
}

static wb_status post(box *self, const uint32_t *nodes, uint32_t count, const void *bytes,
                      size_t length)
{
    memcpy(self->out.bytes, bytes, length);
    for (uint32_t at = 0; at < count; at++) {
        /* On loopback this never waits: a full receiver drops the datagram. */
        const struct sockaddr_in to = loopback(self->ports[nodes[at]]);
        if (sendto(self->fd, &self->out, offsetof(card, bytes) + length, 0,
                   (const struct sockaddr *)&to, sizeof to) < 0) {
            return fail(self->config, "send");
        }
    }
    return WB_OK;
}

/* The table of publish and subscribe. */

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    return open_box(graph->common, graph, opened, address);
}

/* A restarted node comes here again, with its new port. */
static wb_status node_connect(void *opened, uint32_t other, const char *address)
{
    box *self = opened;
    self->ports[other] = (uint16_t)strtoul(address, NULL, 10);
    return WB_OK;
}

/* There is nothing to discover, since every connect() has come by now. */
static wb_status node_ready(void *opened, uint32_t topic)
{
    (void)opened;
    (void)topic;
    return WB_OK;
}

static wb_status node_publish(void *opened, uint32_t number, const void *bytes, size_t length)
{
    box *self = opened;
    const wb_topic *topic = self->graph->topics[number];
    self->out.topic = number;
    return post(self, topic->subscribers, topic->subscriber_count, bytes, length);
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    box *self = opened;
    if (timeout_ns > 0) {
        const struct timespec timeout = {timeout_ns / 1000000000, timeout_ns % 1000000000};
        ppoll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, &timeout, NULL);
    }
    const ssize_t length = recv(self->fd, &self->in, sizeof self->in, MSG_DONTWAIT);
    if (length < (ssize_t)offsetof(card, bytes)) {
        return length >= 0 || errno == EAGAIN ? WB_AGAIN : fail(self->config, "receive");
    }
    *topic = self->in.topic;
    *message = (wb_message){self->in.bytes, (size_t)length - offsetof(card, bytes)};
    return WB_OK;
}

/* Whatever a topic asks for, this is what it gets, and results will say so. */
static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    (void)opened;
    (void)topic;
    *qos = (wb_qos){.reliability = WB_BEST_EFFORT, .depth = 0};
}

static const wb_pubsub pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .ready = node_ready,
    .publish = node_publish,
    .receive = node_receive,
    .given_qos = node_given_qos,
    .close = close_box,
};

/* The table of a pair, which every transport has. */

static wb_status pair_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_box(config, NULL, opened, address);
}

static wb_status pair_connect(void *opened, const char *address)
{
    return node_connect(opened, 0, address);
}

static wb_status pair_send(void *opened, const void *bytes, size_t length)
{
    return post(opened, &(uint32_t){0}, 1, bytes, length);
}

static wb_status pair_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    return node_receive(opened, &(uint32_t){0}, message, timeout_ns);
}

static void pair_traits(void *opened, wb_traits *traits)
{
    (void)opened;
    traits->window_messages = 32; /* what the default receive buffer is sure to hold */
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "postcard",
    .summary = "UDP on loopback, with a topic's number in front",
    .flags = WB_CAN_BLOCK,
    .medium = WB_MEDIUM_UDP,
    .max_payload_bytes = LARGEST,
    .open = pair_open,
    .connect = pair_connect,
    .send = pair_send,
    .receive = pair_receive,
    .traits = pair_traits,
    .close = close_box,
    .pubsub = &pubsub,
};
