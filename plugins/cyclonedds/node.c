#include "cyclonedds/node.h"

#include "cyclonedds/ports.h"

#include <stdlib.h>

typedef struct node {
    link_plan plan;
    dds_entity_t domain;
    dds_entity_t wait_set;
    graph_turns turns;
    cyclone_reader *readers;               /* by their place in the turns */
    dds_entity_t reader_of[WB_MAX_TOPICS]; /* the rest are by topic, and 0 where there is none */
    cyclone_writer writers[WB_MAX_TOPICS];
    bool throttled[WB_MAX_TOPICS];
    dds_entity_t refused; /* the writer to wait for, in a node that has no readers */
} node;

static wb_status take(void *opened, uint32_t place, wb_message *message)
{
    return cyclone_take(&((node *)opened)->readers[place], message);
}

static void look(void *opened, int64_t timeout_ns)
{
    node *self = opened;
    graph_turns *turns = &self->turns;
    if (turns->count == 0 && self->refused != 0 && timeout_ns > 0) {
        dds_wait_for_acks(self->refused, timeout_ns);
        self->refused = 0;
        return;
    }
    if (self->wait_set == 0) {
        graph_turns_look_blindly(turns, timeout_ns);
        return;
    }
    dds_attach_t places[WB_MAX_TOPICS];
    const dds_return_t count = dds_waitset_wait(self->wait_set, places, turns->count, timeout_ns);
    for (dds_return_t at = 0; at < count; at++) {
        graph_turns_mark(turns, (uint32_t)places[at]);
    }
}

static wb_status join(node *self)
{
    const link_plan *plan = &self->plan;
    dds_entity_t participant;
    wb_status status = cyclone_join(&self->plan, &self->domain, &participant);
    if (status == WB_OK && plan->config->wait == WB_WAIT_BLOCK && self->turns.count > 0) {
        self->wait_set = dds_create_waitset(participant);
    }
    for (uint32_t at = 0, place = 0; status == WB_OK && at < plan->graph->topic_count; at++) {
        const link_topic topic = link_graph_topic(plan, at);
        if (wb_topic_has_publisher(plan->graph->topics[at], plan->graph->node)) {
            status = cyclone_writer_open(&self->writers[at], plan, participant, &topic);
        } else if (wb_topic_has_subscriber(plan->graph->topics[at], plan->graph->node)) {
            status = cyclone_reader_open(&self->readers[place], plan, participant, &topic,
                                         self->wait_set, place);
            self->reader_of[at] = self->readers[place++].entity;
        }
    }
    return status;
}

static void node_close(void *opened)
{
    node *self = opened;
    for (uint32_t place = 0; self->readers != NULL && place < self->turns.count; place++) {
        cyclone_reader_close(&self->readers[place]);
    }
    if (self->domain > 0) {
        dds_delete(self->domain);
    }
    link_close(&self->plan);
    free(self->readers);
    free(self);
}

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    node *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(graph->common, WB_FAILED, "out of memory");
    }
    self->turns = (graph_turns){.node = self, .take = take, .look = look};
    graph_turns_start(&self->turns, graph);
    self->readers = calloc(self->turns.count + 1, sizeof *self->readers);
    wb_status status = cyclone_prepare(&self->plan, graph->common, graph, address);
    if (status == WB_OK && self->readers == NULL) {
        status = plugin_fail(graph->common, WB_FAILED, "out of memory");
    }
    if (status != WB_OK) {
        node_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

static wb_status node_connect(void *opened, __attribute__((unused)) uint32_t other,
                              const char *address)
{
    node *self = opened;
    return link_connect(&self->plan, address);
}

static wb_status node_ready(void *opened, uint32_t topic)
{
    node *self = opened;
    const wb_topic *asked = self->plan.graph->topics[topic];
    if (self->domain == 0) {
        const wb_status status = join(self);
        if (status != WB_OK) {
            return status;
        }
    }
    const dds_entity_t writer = self->writers[topic].entity;
    const bool matched =
        writer != 0
            ? dds_get_matched_subscriptions(writer, NULL, 0) >= (int32_t)asked->subscriber_count
            : dds_get_matched_publications(self->reader_of[topic], NULL, 0) >=
                  (int32_t)asked->publisher_count;
    return matched ? WB_OK : WB_AGAIN;
}

/* A writer that Cyclone throttles goes on when all is acknowledged. Asking that, rather than
 * writing again, saves serialising the message in vain. */
static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    node *self = opened;
    cyclone_writer *writer = &self->writers[topic];
    const wb_status status =
        self->throttled[topic] && dds_wait_for_acks(writer->entity, 0) != DDS_RETCODE_OK
            ? WB_AGAIN
            : cyclone_write(writer, bytes, length);
    self->throttled[topic] = status == WB_AGAIN;
    self->refused = status == WB_AGAIN ? writer->entity : 0;
    return status;
}

static wb_status node_flush(void *opened)
{
    node *self = opened;
    for (uint32_t at = 0; self->plan.config->batch > 1 && at < self->plan.graph->topic_count;
         at++) {
        cyclone_writer_flush(&self->writers[at]);
    }
    return WB_OK;
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    node *self = opened;
    return self->domain > 0 ? graph_turns_receive(&self->turns, topic, message, timeout_ns)
                            : WB_AGAIN;
}

static void node_release(void *opened)
{
    node *self = opened;
    cyclone_reader_release(&self->readers[self->turns.lent]);
}

static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    link_given_qos(&((node *)opened)->plan, topic, qos);
}

static void node_traits(void *opened, wb_traits *traits)
{
    traits->medium = ((node *)opened)->plan.over_shm ? WB_MEDIUM_MEMORY : WB_MEDIUM_UDP;
}

static void node_describe(void *opened, const wb_describer *describer)
{
    cyclone_describe_domain(&((node *)opened)->plan, describer);
}

const wb_pubsub cyclone_pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .ready = node_ready,
    .publish = node_publish,
    .flush = node_flush,
    .receive = node_receive,
    .release = node_release,
    .given_qos = node_given_qos,
    .traits = node_traits,
    .describe = node_describe,
    .close = node_close,
};
