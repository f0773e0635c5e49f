/* Publish and subscribe for `shm`. A publisher makes one broadcast ring for each of its topics,
 * and its subscribers read it in place. Each node also makes a doorbell, on which it sleeps for
 * any message and for room. A node with a single source sleeps on that ring's event count instead,
 * so that a publisher wakes all such subscribers with one system call. */
#include "transport/shm_node.h"

#include "base/doorbell.h"
#include "base/event_count.h"
#include "base/numbers.h"
#include "base/shared.h"
#include "base/units.h"
#include "protocol/ring/broadcast.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_RING_BYTES (4096 * WB_MIB)
#define MOST_DEPTH_BYTES (256 * WB_MIB)

typedef struct door {
    wb_doorbell bell;
    bool sleeps;
    bool uses_bell; /* a node that sleeps for a single source and nothing else does not */
} door;

typedef struct neighbour {
    wb_shared door;
    wb_doorbell *bell; /* NULL unless it is alive and may sleep on it */
    bool known;        /* connected, or known to have ended */
} neighbour;

typedef struct publisher {
    wb_broadcast_writer writer;
    wb_shared memory;
    bool held_up; /* it said WB_AGAIN, and has had no room since */
} publisher;

/* One publisher of one topic, as its subscriber sees it. */
typedef struct source {
    wb_broadcast_reader reader;
    wb_shared memory; /* none until it is connected */
    uint32_t topic;
    uint32_t node;
} source;

typedef struct node {
    const wb_node_config *graph;
    wb_error *error;
    wb_shared door;
    neighbour *neighbours; /* by node */
    publisher *publishers; /* by topic */
    source *sources;
    uint32_t source_count;
    uint32_t turn; /* the source that lent the last message */
    uint32_t held_up_count;
    bool has_sleepers; /* among its neighbours */
} node;

/* Without a depth a ring holds a second's messages, within a budget that the topic's publishers
 * share, since a subscriber maps all their rings. */
static wb_broadcast_shape shape_of(const wb_topic *topic)
{
    const size_t slot_bytes = wb_broadcast_slot_bytes(topic->payload_bytes);
    const size_t least = slot_bytes <= WB_KIB ? 16 : slot_bytes <= 17 * WB_MIB ? 4 : 2;
    size_t kept = wb_clamp(256 * slot_bytes, 256 * WB_KIB, 8 * WB_MIB) / slot_bytes /
                  WB_MAX(topic->publisher_count, 1);
    if (topic->rate_hz > 0 && topic->rate_hz < (double)kept) {
        kept = (size_t)topic->rate_hz;
    }
    kept = WB_MAX(kept, least);
    if (topic->qos.depth > 0) {
        kept = wb_clamp(MOST_DEPTH_BYTES / slot_bytes, 1,
                        WB_MIN(topic->qos.depth, WB_BROADCAST_MAX_KEPT));
    }
    return (wb_broadcast_shape){.max_length = topic->payload_bytes,
                                .kept = (uint32_t)kept,
                                .seats = topic->subscriber_count,
                                .lossy = topic->qos.reliability == WB_BEST_EFFORT ||
                                         topic->qos.depth > 0};
}

/* A ring's memory starts with its event count. */
static size_t memory_bytes(wb_broadcast_shape shape)
{
    return sizeof(wb_event_count) + wb_broadcast_bytes(shape);
}

static void *ring_in(const wb_shared *memory)
{
    return (wb_event_count *)memory->bytes + 1;
}

static void node_close(void *opened)
{
    node *self = opened;
    for (uint32_t other = 0; self->neighbours != NULL && other < self->graph->node_count; other++) {
        wb_shared_release(&self->neighbours[other].door);
    }
    for (uint32_t topic = 0; self->publishers != NULL && topic < self->graph->topic_count;
         topic++) {
        wb_broadcast_writer_free(&self->publishers[topic].writer);
        wb_shared_release(&self->publishers[topic].memory);
    }
    for (uint32_t at = 0; at < self->source_count; at++) {
        wb_shared_release(&self->sources[at].memory);
    }
    wb_shared_release(&self->door);
    free(self->neighbours);
    free(self->publishers);
    free(self->sources);
    free(self);
}

static wb_status check_memory(const wb_topic *topic, wb_error *error)
{
    const size_t bytes = wb_broadcast_bytes(shape_of(topic));
    if (bytes > MOST_RING_BYTES) {
        return wb_fail(error, WB_UNSUPPORTED,
                       "the topic %s needs a slot of %s for each of its %u subscribers, which is "
                       "over the 4 GiB cap of a ring; a reliable topic with no depth needs none",
                       topic->name, wb_format_size(topic->payload_bytes).text,
                       topic->subscriber_count);
    }
    return WB_OK;
}

static wb_status allocate(node *self)
{
    const wb_node_config *graph = self->graph;
    size_t sources = 0;
    for (uint32_t topic = 0; topic < graph->topic_count; topic++) {
        WB_TRY(check_memory(graph->topics[topic], self->error));
        if (wb_topic_has_subscriber(graph->topics[topic], graph->node)) {
            sources += graph->topics[topic]->publisher_count;
        }
    }
    self->neighbours = calloc(graph->node_count, sizeof *self->neighbours);
    self->publishers = calloc(graph->topic_count + 1, sizeof *self->publishers);
    self->sources = calloc(sources + 1, sizeof *self->sources);
    return self->neighbours != NULL && self->publishers != NULL && self->sources != NULL
               ? WB_OK
               : wb_fail_memory(self->error);
}

/* The address is the process, the door's descriptor, and that of each ring in the topics' order. */
static wb_status furnish(node *self, char address[WB_NODE_ADDRESS_MAX])
{
    const wb_node_config *graph = self->graph;
    WB_TRY(allocate(self));
    WB_TRY(wb_shared_create_compact(sizeof(door), &self->door, self->error));
    door *own_door = self->door.bytes;
    own_door->sleeps = graph->common->wait == WB_WAIT_BLOCK;
    int used = snprintf(address, WB_NODE_ADDRESS_MAX, "%d %d", (int)getpid(), self->door.fd);
    for (uint32_t number = 0; number < graph->topic_count; number++) {
        const wb_topic *topic = graph->topics[number];
        if (wb_topic_has_subscriber(topic, graph->node)) {
            for (uint32_t at = 0; at < topic->publisher_count; at++) {
                self->sources[self->source_count++] =
                    (source){.topic = number, .node = topic->publishers[at]};
            }
        } else if (wb_topic_has_publisher(topic, graph->node)) {
            publisher *own = &self->publishers[number];
            const wb_broadcast_shape shape = shape_of(topic);
            WB_TRY(wb_shared_create_compact(memory_bytes(shape), &own->memory, self->error));
            if (!wb_broadcast_writer_init(&own->writer, ring_in(&own->memory), shape)) {
                return wb_fail_memory(self->error);
            }
            used += snprintf(address + used, (size_t)(WB_NODE_ADDRESS_MAX - used), " %d",
                             own->memory.fd);
            if (used >= WB_NODE_ADDRESS_MAX) {
                return wb_fail(self->error, WB_UNSUPPORTED, "a node publishes too many topics");
            }
            own_door->uses_bell = own_door->sleeps;
        }
    }
    own_door->uses_bell |= own_door->sleeps && self->source_count > 1;
    return WB_OK;
}

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    node *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(graph->common->error);
    }
    *self = (node){.graph = graph, .error = graph->common->error};
    const wb_status status = furnish(self, address);
    if (status != WB_OK) {
        node_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

/* What the ended node published stays readable until its successor connects. */
static void node_disconnect(void *opened, uint32_t other)
{
    node *self = opened;
    const wb_node_config *graph = self->graph;
    self->neighbours[other].bell = NULL;
    self->neighbours[other].known = true;
    for (uint32_t number = 0; number < graph->topic_count; number++) {
        const wb_topic *topic = graph->topics[number];
        const int seat = wb_node_place(topic->subscribers, topic->subscriber_count, other);
        if (seat >= 0 && self->publishers[number].memory.bytes != NULL) {
            wb_broadcast_dismiss(&self->publishers[number].writer, (uint32_t)seat);
        }
    }
}

static int next_number(const char **text)
{
    char *end;
    const long number = strtol(*text, &end, 10);
    *text = end;
    return (int)number;
}

static wb_status attach_source(node *self, uint32_t number, uint32_t other, int process, int fd)
{
    const wb_topic *topic = self->graph->topics[number];
    const int seat = wb_node_place(topic->subscribers, topic->subscriber_count, self->graph->node);
    for (uint32_t at = 0; seat >= 0 && at < self->source_count; at++) {
        source *from = &self->sources[at];
        if (from->topic == number && from->node == other) {
            const wb_broadcast_shape shape = shape_of(topic);
            const uint64_t overtaken = from->reader.overtaken;
            wb_shared_release(&from->memory);
            WB_TRY(wb_shared_attach_compact(process, fd, memory_bytes(shape), &from->memory,
                                            self->error));
            from->reader = wb_broadcast_read(ring_in(&from->memory), shape, (uint32_t)seat,
                                             (uint64_t)getpid());
            from->reader.overtaken = overtaken;
        }
    }
    return WB_OK;
}

static wb_status join(node *self, uint32_t other, int process, const char *descriptors)
{
    neighbour *peer = &self->neighbours[other];
    wb_shared_release(&peer->door);
    WB_TRY(wb_shared_attach_compact(process, next_number(&descriptors), sizeof(door), &peer->door,
                                    self->error));
    door *theirs = peer->door.bytes;
    self->has_sleepers |= theirs->sleeps;
    if (theirs->uses_bell) {
        peer->bell = &theirs->bell;
    } else {
        wb_shared_release(&peer->door);
    }
    for (uint32_t number = 0; number < self->graph->topic_count; number++) {
        const wb_topic *topic = self->graph->topics[number];
        const int seat = wb_node_place(topic->subscribers, topic->subscriber_count, other);
        if (wb_topic_has_publisher(topic, other)) {
            WB_TRY(attach_source(self, number, other, process, next_number(&descriptors)));
        } else if (seat >= 0 && self->publishers[number].memory.bytes != NULL) {
            wb_broadcast_admit(&self->publishers[number].writer, (uint32_t)seat, (uint64_t)process);
        }
    }
    return WB_OK;
}

static wb_status node_connect(void *opened, uint32_t other, const char *address)
{
    node *self = opened;
    node_disconnect(self, other);
    const int process = next_number(&address);
    const wb_status status = join(self, other, process, address);
    if (status != WB_AGAIN) {
        return status;
    }
    /* It has died since it gave its address, which is not this node's failure. */
    node_disconnect(self, other);
    self->neighbours[other].known = false;
    return WB_OK;
}

static wb_status node_ready(void *opened, uint32_t number)
{
    node *self = opened;
    const wb_topic *topic = self->graph->topics[number];
    if (self->publishers[number].memory.bytes != NULL) {
        for (uint32_t seat = 0; seat < topic->subscriber_count; seat++) {
            if (!self->neighbours[topic->subscribers[seat]].known) {
                return WB_AGAIN;
            }
        }
    }
    for (uint32_t at = 0; at < self->source_count; at++) {
        source *from = &self->sources[at];
        if (from->topic == number &&
            (from->memory.bytes != NULL ? !wb_broadcast_is_seated(&from->reader)
                                        : !self->neighbours[from->node].known)) {
            return WB_AGAIN;
        }
    }
    return WB_OK;
}

static void set_held_up(node *self, publisher *own, bool held_up)
{
    self->held_up_count += (uint32_t)held_up - (uint32_t)own->held_up;
    own->held_up = held_up;
}

static wb_status node_claim(void *opened, uint32_t topic, size_t length, void **bytes)
{
    node *self = opened;
    publisher *own = &self->publishers[topic];
    const wb_status status = wb_broadcast_claim(&own->writer, length, bytes);
    if (WB_UNLIKELY(status == WB_BAD_INPUT)) {
        return wb_fail(self->error, WB_FAILED, "%zu bytes do not fit the ring", length);
    }
    set_held_up(self, own, status == WB_AGAIN);
    return status;
}

static void wake(const node *self, uint32_t other)
{
    if (self->neighbours[other].bell != NULL) {
        wb_doorbell_ring(self->neighbours[other].bell);
    }
}

static wb_status node_commit(void *opened, uint32_t number)
{
    node *self = opened;
    const wb_topic *topic = self->graph->topics[number];
    wb_broadcast_commit(&self->publishers[number].writer);
    if (!self->has_sleepers) {
        return WB_OK;
    }
    wb_event_count_ring(self->publishers[number].memory.bytes);
    for (uint32_t seat = 0; seat < topic->subscriber_count; seat++) {
        wake(self, topic->subscribers[seat]);
    }
    return WB_OK;
}

static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    void *slot;
    WB_TRY(node_claim(opened, topic, length, &slot));
    memcpy(slot, bytes, length);
    return node_commit(opened, topic);
}

static wb_status take_turns(node *self, uint32_t *topic, wb_message *message)
{
    for (uint32_t left = self->source_count; left > 0; left--) {
        self->turn = self->turn + 1 < self->source_count ? self->turn + 1 : 0;
        source *from = &self->sources[self->turn];
        const wb_status status =
            from->memory.bytes != NULL ? wb_broadcast_peek(&from->reader, message) : WB_AGAIN;
        if (status == WB_OK) {
            *topic = from->topic;
            return WB_OK;
        }
        if (WB_UNLIKELY(status == WB_FAILED)) {
            return wb_fail(self->error, WB_FAILED, "the ring of the topic %s is corrupt",
                           self->graph->topics[from->topic]->name);
        }
    }
    return WB_AGAIN;
}

/* Whether a publisher that was held up has room again. The others ask to be woken. */
static bool regains_room(node *self)
{
    const uint32_t before = self->held_up_count;
    for (uint32_t topic = 0; before > 0 && topic < self->graph->topic_count; topic++) {
        publisher *own = &self->publishers[topic];
        if (own->held_up) {
            set_held_up(self, own, !wb_broadcast_has_room(&own->writer, true));
        }
    }
    return self->held_up_count < before;
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    node *self = opened;
    wb_status status = take_turns(self, topic, message);
    if (status != WB_AGAIN || timeout_ns == 0) {
        return status;
    }
    if (self->source_count == 1 && self->held_up_count == 0 &&
        self->sources->memory.bytes != NULL) {
        wb_event_count *event = self->sources->memory.bytes;
        const uint32_t key = wb_event_count_arm(event);
        status = take_turns(self, topic, message);
        if (status != WB_AGAIN) {
            return status;
        }
        wb_event_count_sleep(event, key, timeout_ns);
        return take_turns(self, topic, message);
    }
    wb_doorbell *bell = &((door *)self->door.bytes)->bell;
    wb_doorbell_arm(bell);
    status = take_turns(self, topic, message);
    if (status != WB_AGAIN || regains_room(self)) {
        return status;
    }
    wb_doorbell_sleep(bell, timeout_ns);
    return take_turns(self, topic, message);
}

static void node_release(void *opened)
{
    node *self = opened;
    source *from = &self->sources[self->turn];
    if (wb_broadcast_release(&from->reader)) {
        wake(self, from->node);
    }
}

static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    const node *self = opened;
    if (qos->depth > 0) {
        qos->depth = shape_of(self->graph->topics[topic]).kept;
    }
}

static void node_describe(void *opened, const wb_describer *describer)
{
    const node *self = opened;
    size_t ring_bytes = 0;
    for (uint32_t number = 0; number < self->graph->topic_count; number++) {
        const wb_topic *topic = self->graph->topics[number];
        ring_bytes += topic->publisher_count * wb_broadcast_bytes(shape_of(topic));
    }
    uint64_t overtaken = 0;
    for (uint32_t at = 0; at < self->source_count; at++) {
        overtaken += self->sources[at].reader.overtaken;
    }
    describer->number(describer->context, "all_rings_bytes", (int64_t)ring_bytes);
    describer->counter(describer->context, "overtaken", overtaken);
}

const wb_pubsub wb_shm_pubsub = {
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
