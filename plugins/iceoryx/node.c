/* To lose nothing, iceoryx has a publisher spin inside its call until a full queue has room, and it
 * cannot be asked beforehand. That would stop the node's other topics, and two nodes could stop
 * each other for good. So a node keeps a count for each of its queues in a page that its publishers
 * map, and they refuse a message while one is full. A node's address is the path of that page. */
#include "iceoryx/node.h"

#include "common/roudi.h"
#include "iceoryx/ports.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Messages that were published to a node and that it has not released, by topic. */
typedef struct backlog {
    _Atomic uint32_t messages[WB_MAX_TOPICS];
} backlog;

typedef struct node {
    const wb_node_config *graph;
    graph_turns turns;
    iox_ws_t wait_set; /* only when blocking: being attached makes every publish dearer */
    iox_ws_storage_t wait_set_storage;
    int backlog_file;
    backlog *backlogs[WB_MAX_NODES]; /* its own, and those of the live nodes that it publishes to */
    uint32_t windows[WB_MAX_TOPICS]; /* these are by topic */
    iceoryx_publisher publishers[WB_MAX_TOPICS];
    iceoryx_subscriber subscribers[WB_MAX_TOPICS];
} node;

/* The backlog at which a publisher is held up, or 0 if it never is. Publishers that look at the
 * same moment may each add one more. */
static uint32_t window_of(const wb_topic *topic)
{
    if (topic->qos.reliability != WB_RELIABLE || topic->qos.depth != 0 ||
        topic->publisher_count >= ICEORYX_MAX_QUEUE) {
        return 0;
    }
    return plugin_messages_in(topic->payload_bytes, 32 * PLUGIN_MIB, 2,
                              ICEORYX_MAX_QUEUE + 1 - topic->publisher_count);
}

static uint32_t capacity_of(const wb_topic *topic)
{
    if (window_of(topic) != 0) {
        return window_of(topic) + topic->publisher_count - 1;
    }
    return topic->qos.depth != 0
               ? MIN(topic->qos.depth, ICEORYX_MAX_QUEUE)
               : plugin_messages_in(topic->payload_bytes, 32 * PLUGIN_MIB, 2, ICEORYX_MAX_QUEUE);
}

/* All queues hold the newest of the same chunks. Beside those, a publisher has a loan and the chunk
 * that it sent last, a subscriber that is overtaken has an older one, and a node that was killed
 * keeps its own until RouDi notices. */
wb_status iceoryx_describe_roudi(const wb_node_config *graph, wb_service *service)
{
    roudi_pool needs[WB_MAX_TOPICS];
    for (uint32_t at = 0; at < graph->topic_count; at++) {
        const wb_topic *topic = graph->topics[at];
        const uint32_t overtaken = window_of(topic) != 0 ? 0 : topic->subscriber_count;
        needs[at] = (roudi_pool){topic->payload_bytes,
                                 capacity_of(topic) + 2 * topic->publisher_count + overtaken + 3};
    }
    return roudi_describe_for_graph(graph, needs, service);
}

static wb_status take(void *opened, uint32_t place, wb_message *message)
{
    node *self = opened;
    return iceoryx_take(&self->subscribers[self->turns.topics[place]], message);
}

static void look(void *opened, int64_t timeout_ns)
{
    node *self = opened;
    /* Asking each subscriber costs less than asking the wait set. */
    if (self->wait_set == NULL || timeout_ns == 0) {
        graph_turns_look_blindly(&self->turns, timeout_ns);
        return;
    }
    iox_notification_info_t woken[WB_MAX_TOPICS];
    uint64_t missed;
    const uint64_t count = iox_ws_timed_wait(self->wait_set, plugin_timespec(timeout_ns), woken,
                                             WB_MAX_TOPICS, &missed);
    for (uint64_t at = 0; at < count; at++) {
        graph_turns_mark(&self->turns,
                         (uint32_t)iox_notification_info_get_notification_id(woken[at]));
    }
}

static void node_disconnect(void *opened, uint32_t other)
{
    node *self = opened;
    if (self->backlogs[other] != NULL) {
        munmap(self->backlogs[other], sizeof(backlog));
    }
    self->backlogs[other] = NULL;
}

static wb_status map_backlog(node *self, uint32_t of, int fd)
{
    void *mapped =
        fd >= 0 && ftruncate(fd, sizeof(backlog)) == 0
            ? mmap(NULL, sizeof(backlog), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0)
            : MAP_FAILED;
    if (mapped == MAP_FAILED) {
        return plugin_fail(self->graph->common, WB_FAILED, "cannot map the backlog of node %u: %s",
                           of, strerror(errno));
    }
    self->backlogs[of] = mapped;
    return WB_OK;
}

static wb_status make_ports(node *self)
{
    const wb_node_config *graph = self->graph;
    if (graph->common->wait == WB_WAIT_BLOCK && self->turns.count > 0) {
        self->wait_set = iox_ws_init(&self->wait_set_storage);
    }
    wb_status status = WB_OK;
    for (uint32_t at = 0, place = 0; status == WB_OK && at < graph->topic_count; at++) {
        const wb_topic *topic = graph->topics[at];
        char event[16];
        snprintf(event, sizeof event, "%u", at);
        self->windows[at] = window_of(topic);
        if (wb_topic_has_publisher(topic, graph->node)) {
            iceoryx_publisher_open(&self->publishers[at], graph->common, event);
        } else if (wb_topic_has_subscriber(topic, graph->node)) {
            status = iceoryx_subscriber_open(&self->subscribers[at], graph->common, event,
                                             capacity_of(topic), self->wait_set, place++);
        }
    }
    return status;
}

static void node_close(void *opened)
{
    node *self = opened;
    if (self->wait_set != NULL) {
        iox_ws_deinit(self->wait_set);
    }
    for (uint32_t at = 0; at < self->graph->topic_count; at++) {
        if (self->subscribers[at].port != NULL) {
            iox_sub_deinit(self->subscribers[at].port);
        }
        if (self->publishers[at].port != NULL) {
            iox_pub_deinit(self->publishers[at].port);
        }
    }
    for (uint32_t other = 0; other < self->graph->node_count; other++) {
        node_disconnect(self, other);
    }
    close(self->backlog_file);
    free(self);
}

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    wb_status status = iceoryx_start_runtime(graph->common, "node");
    if (status != WB_OK) {
        return status;
    }
    node *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(graph->common, WB_FAILED, "out of memory");
    }
    self->graph = graph;
    self->turns = (graph_turns){.node = self, .take = take, .look = look};
    graph_turns_start(&self->turns, graph);
    self->backlog_file = memfd_create("wirebench-backlog", MFD_CLOEXEC);
    status = map_backlog(self, graph->node, self->backlog_file);
    if (status == WB_OK) {
        status = make_ports(self);
    }
    if (status != WB_OK) {
        node_close(self);
        return status;
    }
    snprintf(address, WB_NODE_ADDRESS_MAX, "/proc/%d/fd/%d", getpid(), self->backlog_file);
    *opened = self;
    return WB_OK;
}

/* RouDi has joined the ports already, when the later of them was made. */
static wb_status node_connect(void *opened, uint32_t other, const char *address)
{
    node_disconnect(opened, other);
    const int fd = open(address, O_RDWR | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        return WB_OK; /* it has ended since */
    }
    const wb_status status = map_backlog(opened, other, fd);
    if (fd >= 0) {
        close(fd);
    }
    return status;
}

static wb_status node_ready(void *opened, uint32_t topic)
{
    const node *self = opened;
    iox_pub_t publisher = self->publishers[topic].port;
    const bool matched = publisher != NULL
                             ? self->graph->topics[topic]->subscriber_count == 0 ||
                                   iox_pub_has_subscribers(publisher)
                             : iox_sub_get_subscription_state(self->subscribers[topic].port) ==
                                   SubscribeState_SUBSCRIBED;
    return matched ? WB_OK : WB_AGAIN;
}

static bool has_room(const node *self, uint32_t topic)
{
    const wb_topic *asked = self->graph->topics[topic];
    for (uint32_t at = 0; self->windows[topic] != 0 && at < asked->subscriber_count; at++) {
        backlog *theirs = self->backlogs[asked->subscribers[at]];
        if (theirs != NULL && atomic_load(&theirs->messages[topic]) >= self->windows[topic]) {
            return false;
        }
    }
    return true;
}

static wb_status node_claim(void *opened, uint32_t topic, size_t length, void **bytes)
{
    node *self = opened;
    return has_room(self, topic) ? iceoryx_loan(&self->publishers[topic], length, bytes) : WB_AGAIN;
}

static wb_status node_commit(void *opened, uint32_t topic)
{
    const node *self = opened;
    const wb_topic *asked = self->graph->topics[topic];
    for (uint32_t at = 0; self->windows[topic] != 0 && at < asked->subscriber_count; at++) {
        backlog *theirs = self->backlogs[asked->subscribers[at]];
        if (theirs != NULL) {
            atomic_fetch_add(&theirs->messages[topic], 1);
        }
    }
    iox_pub_publish_chunk(self->publishers[topic].port, self->publishers[topic].claimed);
    return WB_OK;
}

static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    void *chunk = NULL;
    const wb_status status = node_claim(opened, topic, length, &chunk);
    if (status != WB_OK || chunk == NULL) {
        return status;
    }
    memcpy(chunk, bytes, length);
    return node_commit(opened, topic);
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    return graph_turns_receive(&((node *)opened)->turns, topic, message, timeout_ns);
}

static void node_release(void *opened)
{
    const node *self = opened;
    const uint32_t topic = self->turns.topics[self->turns.lent];
    iox_sub_release_chunk(self->subscribers[topic].port, self->subscribers[topic].taken);
    /* What a restarted node got before its publishers knew of it was never counted. */
    _Atomic uint32_t *messages = &self->backlogs[self->graph->node]->messages[topic];
    if (atomic_load(messages) > 0) {
        atomic_fetch_sub(messages, 1);
    }
}

static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    qos->depth = MIN(qos->depth, ICEORYX_MAX_QUEUE);
    if (qos->depth == 0 && ((node *)opened)->windows[topic] == 0) {
        qos->reliability = WB_BEST_EFFORT;
    }
}

static void node_describe(void *opened, const wb_describer *describer)
{
    iceoryx_describe_library(((node *)opened)->graph->common, describer);
}

const wb_pubsub iceoryx_pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .disconnect = node_disconnect,
    .ready = node_ready,
    .publish = node_publish,
    .claim = node_claim,
    .commit = node_commit,
    .receive = node_receive,
    .release = node_release,
    .given_qos = node_given_qos,
    .describe = node_describe,
    .close = node_close,
};
