/* A node is one Zenoh session, with a publisher or a subscriber for each of its topics. */
#include "zenoh/node.h"

#include "common/graph.h"
#include "zenoh/inbox.h"
#include "zenoh/peers.h"
#include "zenoh/shm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PACED_MESSAGES = 4096, UNPACED_MESSAGES = 32768, POOL_MESSAGES = 256, DEPTH_MAX = 1 << 16 };

typedef struct port {
    z_owned_publisher_t publisher;
    zenoh_pool *pool;
    zenoh_queue queue;
} port;

typedef struct node {
    const wb_node_config *graph;
    zenoh_settings settings;
    zenoh_peers peers;
    z_owned_session_t session;
    z_owned_liveliness_token_t token;
    zenoh_inbox inbox;
    graph_turns turns;
    z_owned_bytes_t lent;
    uint8_t *joined; /* where the fragments of a message are put together */
    size_t joined_bytes;
    uint64_t shm_messages;
    uint64_t shm_fallbacks;
    port ports[]; /* by topic */
} node;

static bool holds_up(const wb_topic *topic)
{
    return topic->qos.reliability == WB_RELIABLE && topic->qos.depth == 0;
}

uint32_t zenoh_node_window(const void *opened, const wb_topic *topic)
{
    return ((const node *)opened)->settings.over_shm
               ? plugin_messages_in(topic->payload_bytes, 8 * PLUGIN_MIB, 2, POOL_MESSAGES)
               : plugin_messages_in(topic->payload_bytes, 16 * PLUGIN_MIB, 4,
                                    topic->rate_hz > 0 ? PACED_MESSAGES : UNPACED_MESSAGES);
}

static uint32_t given_depth(const wb_topic *topic)
{
    return topic->qos.depth < DEPTH_MAX ? topic->qos.depth : DEPTH_MAX;
}

static bool start_queue(node *self, const wb_topic *topic, zenoh_queue *queue)
{
    if (topic->qos.depth > 0) {
        return zenoh_queue_start(queue, &self->inbox, given_depth(topic), ZENOH_DROP_OLDEST);
    }
    size_t capacity = zenoh_node_window(self, topic);
    if (holds_up(topic) && self->settings.over_shm) {
        /* The pools fill first, so that no buffer waits in a socket for Zenoh's watchdog. */
        capacity =
            topic->publisher_count *
            (zenoh_pool_bytes(topic->payload_bytes, (uint32_t)capacity) / topic->payload_bytes);
    }
    return zenoh_queue_start(queue, &self->inbox, (uint32_t)capacity,
                             holds_up(topic) ? ZENOH_WAIT : ZENOH_DROP_NEWEST);
}

static wb_status prepare_ports(node *self)
{
    const wb_node_config *graph = self->graph;
    wb_status status = WB_OK;
    bool has_memory = true;
    for (uint32_t at = 0; status == WB_OK && at < graph->topic_count; at++) {
        const wb_topic *topic = graph->topics[at];
        if (wb_topic_has_subscriber(topic, graph->node)) {
            has_memory = has_memory && start_queue(self, topic, &self->ports[at].queue);
            if (topic->payload_bytes > self->joined_bytes) {
                self->joined_bytes = topic->payload_bytes;
            }
        } else if (wb_topic_has_publisher(topic, graph->node) && self->settings.over_shm) {
            status = zenoh_pool_open(&self->ports[at].pool, graph->common, topic->payload_bytes,
                                     zenoh_node_window(self, topic));
        }
    }
    self->joined = malloc(self->joined_bytes + 1);
    if (self->joined == NULL || !has_memory) {
        return plugin_fail(graph->common, WB_FAILED, "out of memory");
    }
    explicit_bzero(self->joined, self->joined_bytes); /* faults the pages in */
    return status;
}

static z_result_t declare(node *self, uint32_t number)
{
    const wb_topic *topic = self->graph->topics[number];
    const wb_config *config = self->graph->common;
    char text[ZENOH_KEY_MAX];
    z_view_keyexpr_t key;
    snprintf(text, sizeof text, "wirebench/%s/topic/%u", config->run_id, number);
    z_view_keyexpr_from_str_unchecked(&key, text);
    if (wb_topic_has_subscriber(topic, self->graph->node)) {
        z_owned_closure_sample_t callback;
        z_closure_sample(&callback, zenoh_queue_put, NULL, &self->ports[number].queue);
        return z_declare_background_subscriber(z_loan(self->session), z_loan(key), z_move(callback),
                                               NULL);
    }
    if (!wb_topic_has_publisher(topic, self->graph->node)) {
        return Z_OK;
    }
    z_publisher_options_t options;
    z_publisher_options_default(&options);
    options.congestion_control = topic->qos.reliability == WB_RELIABLE ? Z_CONGESTION_CONTROL_BLOCK
                                                                       : Z_CONGESTION_CONTROL_DROP;
    options.is_express = self->settings.tuned && topic->rate_hz > 0;
    return z_declare_publisher(z_loan(self->session), &self->ports[number].publisher, z_loan(key),
                               &options);
}

static wb_status join(node *self)
{
    const wb_config *config = self->graph->common;
    wb_status status = zenoh_peers_join(&self->peers, &self->settings, &self->session);
    if (status == WB_OK && self->settings.over_shm) {
        status = zenoh_sweep_segments(config);
    }
    for (uint32_t at = 0; status == WB_OK && at < self->graph->topic_count; at++) {
        status = zenoh_check(config, declare(self, at), "declare a publisher or subscriber");
    }
    return status == WB_OK ? zenoh_peers_announce(&self->peers, z_loan(self->session), &self->token)
                           : status;
}

static wb_status take(void *opened, uint32_t place, wb_message *message)
{
    node *self = opened;
    if (!zenoh_queue_take(&self->ports[self->turns.topics[place]].queue, &self->lent)) {
        return WB_AGAIN;
    }
    const z_loaned_bytes_t *payload = z_loan(self->lent);
    self->shm_messages += self->settings.over_shm && zenoh_is_in_shm(payload);
    const size_t length = z_bytes_len(payload);
    z_bytes_slice_iterator_t slices = z_bytes_get_slice_iterator(payload);
    z_view_slice_t first;
    if (z_bytes_slice_iterator_next(&slices, &first) && z_slice_len(z_loan(first)) == length) {
        *message = (wb_message){z_slice_data(z_loan(first)), length};
        return WB_OK;
    }
    z_bytes_reader_t reader = z_bytes_get_reader(payload);
    *message =
        (wb_message){self->joined, z_bytes_reader_read(&reader, self->joined, self->joined_bytes)};
    return message->length == length ? WB_OK
                                     : plugin_fail(self->graph->common, WB_FAILED,
                                                   "a message of %zu bytes is too long", length);
}

static void look(void *opened, int64_t timeout_ns)
{
    node *self = opened;
    zenoh_inbox_wait(&self->inbox, timeout_ns);
    for (uint32_t place = 0; self->inbox.waiting > 0 && place < self->turns.count; place++) {
        if (self->ports[self->turns.topics[place]].queue.count > 0) {
            graph_turns_mark(&self->turns, place);
        }
    }
}

static void node_close(void *opened)
{
    node *self = opened;
    zenoh_inbox_close(&self->inbox);
    z_drop(z_move(self->lent));
    /* A publisher that outlives its session is leaked. */
    z_drop(z_move(self->token));
    for (uint32_t at = 0; at < self->graph->topic_count; at++) {
        z_drop(z_move(self->ports[at].publisher));
    }
    z_drop(z_move(self->session));
    for (uint32_t at = 0; at < self->graph->topic_count; at++) {
        zenoh_queue_free(&self->ports[at].queue);
        zenoh_pool_close(self->ports[at].pool);
    }
    zenoh_peers_close(&self->peers);
    zenoh_settings_free(&self->settings);
    free(self->joined);
    free(self);
}

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    node *self = calloc(1, sizeof *self + graph->topic_count * sizeof *self->ports);
    if (self == NULL) {
        return plugin_fail(graph->common, WB_FAILED, "out of memory");
    }
    plugin_keep_freed_memory(graph->common);
    self->graph = graph;
    self->peers.reserved = -1;
    z_internal_null(&self->session);
    z_internal_null(&self->token);
    z_internal_null(&self->lent);
    for (uint32_t at = 0; at < graph->topic_count; at++) {
        z_internal_null(&self->ports[at].publisher);
    }
    zenoh_inbox_start(&self->inbox);
    self->turns = (graph_turns){.node = self, .take = take, .look = look};
    graph_turns_start(&self->turns, graph);
    wb_status status = zenoh_settings_read(&self->settings, graph->common);
    if (status == WB_OK) {
        status = prepare_ports(self);
    }
    if (status == WB_OK && self->settings.over_shm) {
        status = zenoh_sweep_segments(graph->common); /* the session may never be made */
    }
    if (status == WB_OK) {
        status = zenoh_peers_open(&self->peers, graph, address);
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
    return zenoh_peers_add(&((node *)opened)->peers, other, address);
}

/* A token says that a node has subscribed, but a publisher drops all until it knows that too. */
static bool knows_a_subscriber(const port *out)
{
    z_matching_status_t status = {0};
    return z_publisher_get_matching_status(z_loan(out->publisher), &status) == Z_OK &&
           status.matching;
}

static wb_status node_ready(void *opened, uint32_t number)
{
    node *self = opened;
    const wb_status status = self->peers.joined ? WB_OK : join(self);
    if (status != WB_OK) {
        return status;
    }
    const wb_topic *topic = self->graph->topics[number];
    const bool matched =
        wb_topic_has_publisher(topic, self->graph->node)
            ? zenoh_peers_are_alive(&self->peers, topic->subscribers, topic->subscriber_count) &&
                  (topic->subscriber_count == 0 || knows_a_subscriber(&self->ports[number]))
            : zenoh_peers_are_alive(&self->peers, topic->publishers, topic->publisher_count);
    return matched ? WB_OK : WB_AGAIN;
}

static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    node *self = opened;
    const port *out = &self->ports[topic];
    z_owned_bytes_t payload;
    if (out->pool == NULL || !zenoh_pool_copy(out->pool, bytes, length, &payload)) {
        if (out->pool != NULL && holds_up(self->graph->topics[topic])) {
            return WB_AGAIN;
        }
        self->shm_fallbacks += out->pool != NULL;
        /* The put copies the bytes into Zenoh's batches before it returns. */
        z_bytes_from_static_buf(&payload, (uint8_t *)bytes, length);
    }
    return zenoh_check(self->graph->common,
                       z_publisher_put(z_loan(out->publisher), z_move(payload), NULL), "publish");
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    return graph_turns_receive(&((node *)opened)->turns, topic, message, timeout_ns);
}

static void node_release(void *opened)
{
    z_drop(z_move(((node *)opened)->lent));
}

static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    qos->depth = given_depth(((node *)opened)->graph->topics[topic]);
}

static void node_traits(void *opened, wb_traits *traits)
{
    traits->medium = ((node *)opened)->settings.over_shm ? WB_MEDIUM_MEMORY : WB_MEDIUM_TCP;
}

static void node_describe(void *opened, const wb_describer *describer)
{
    const node *self = opened;
    zenoh_settings_describe(&self->settings, describer);
    if (self->settings.over_shm) {
        describer->counter(describer->context, "shm_messages", self->shm_messages);
        describer->counter(describer->context, "shm_fallbacks", self->shm_fallbacks);
    }
    for (uint32_t at = 0; self->graph->hosts != NULL && at < self->graph->topic_count; at++) {
        if (self->graph->topics[at]->qos.reliability == WB_BEST_EFFORT) {
            describer->text(describer->context, "warning_qos",
                            "Zenoh's best effort drops only under congestion: it runs over TCP, "
                            "which repairs what the link loses");
            break;
        }
    }
}

const wb_pubsub zenoh_pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .ready = node_ready,
    .publish = node_publish,
    .receive = node_receive,
    .release = node_release,
    .given_qos = node_given_qos,
    .traits = node_traits,
    .describe = node_describe,
    .close = node_close,
};
