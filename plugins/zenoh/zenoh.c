/* `zenoh`: a pair is a graph of two nodes, each with a topic to the other. A node's number, and
 * that of the topic which it publishes, is its role. */
#include "zenoh/node.h"
#include "zenoh/settings.h"

#include <stdlib.h>
#include <string.h>

static const uint32_t roles[] = {WB_INITIATOR, WB_RESPONDER};

typedef struct endpoint {
    wb_topic topics[2];
    const wb_topic *listed[2];
    wb_node_config graph;
    void *node;
} endpoint;

static wb_status pair_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    for (uint32_t at = 0; at < 2; at++) {
        /* Only a stream's data comes as fast as it can; the rest is waited for, one by one. */
        const bool streams = config->pattern == WB_PATTERN_STREAM && at == WB_INITIATOR;
        self->topics[at] = (wb_topic){.name = at == WB_INITIATOR ? "there" : "back",
                                      .payload_bytes = config->max_payload_bytes,
                                      .rate_hz = streams ? config->rate_hz : 1,
                                      .publishers = &roles[at],
                                      .publisher_count = 1,
                                      .subscribers = &roles[1 - at],
                                      .subscriber_count = 1};
        self->listed[at] = &self->topics[at];
    }
    self->graph = (wb_node_config){.struct_size = sizeof self->graph,
                                   .common = config,
                                   .node = config->role,
                                   .node_count = 2,
                                   .topics = self->listed,
                                   .topic_count = 2};
    char own[WB_NODE_ADDRESS_MAX] = "";
    const wb_status status = zenoh_pubsub.open(&self->graph, &self->node, own);
    if (status != WB_OK) {
        free(self);
        return status;
    }
    memcpy(address, own, WB_ADDRESS_MAX);
    *opened = self;
    return WB_OK;
}

static wb_status pair_connect(void *opened, const char *address)
{
    const endpoint *self = opened;
    return zenoh_pubsub.connect(self->node, 1 - self->graph.node, address);
}

static wb_status pair_ready(void *opened)
{
    const endpoint *self = opened;
    return zenoh_pubsub.ready(self->node, self->graph.node);
}

static wb_status pair_send(void *opened, const void *bytes, size_t length)
{
    const endpoint *self = opened;
    return zenoh_pubsub.publish(self->node, self->graph.node, bytes, length);
}

static wb_status pair_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    uint32_t topic;
    return zenoh_pubsub.receive(((endpoint *)opened)->node, &topic, message, timeout_ns);
}

static void pair_release(void *opened)
{
    zenoh_pubsub.release(((endpoint *)opened)->node);
}

static void pair_traits(void *opened, wb_traits *traits)
{
    const endpoint *self = opened;
    zenoh_pubsub.traits(self->node, traits);
    /* A put cannot say "not now", so the window keeps it from waiting for a stalled receiver. */
    traits->window_messages = zenoh_node_window(self->node, &self->topics[WB_INITIATOR]);
}

static void pair_describe(void *opened, const wb_describer *describer)
{
    zenoh_pubsub.describe(((endpoint *)opened)->node, describer);
    describer->text(describer->context, "reliability", "reliable");
}

static void pair_close(void *opened)
{
    zenoh_pubsub.close(((endpoint *)opened)->node);
    free(opened);
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "zenoh",
    .summary = "Eclipse Zenoh: peers over tcp or shared memory",
    .flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK,
    .medium = WB_MEDIUM_TCP,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = "a put only hands the message to Zenoh's sending thread",
    .options = zenoh_options,
    .option_count = ZENOH_OPTIONS,
    .open = pair_open,
    .connect = pair_connect,
    .ready = pair_ready,
    .send = pair_send,
    .receive = pair_receive,
    .release = pair_release,
    .traits = pair_traits,
    .describe = pair_describe,
    .close = pair_close,
    .pubsub = &zenoh_pubsub,
};
