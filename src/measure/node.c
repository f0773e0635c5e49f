/* A node outside its timed loop: opening, joining the others, and reporting. */
#include "measure/node_internal.h"

#include "base/clock.h"
#include "base/payload.h"
#include "transport/pairs.h"

#include <stdlib.h>

static bool is_on(const wb_topic *topic, uint32_t node)
{
    return wb_topic_has_publisher(topic, node) || wb_topic_has_subscriber(topic, node);
}

bool wb_nodes_share_topic(const wb_graph *graph, uint32_t one, uint32_t other)
{
    for (size_t at = 0; one != other && at < graph->topic_count; at++) {
        if (is_on(&graph->topics[at].topic, one) && is_on(&graph->topics[at].topic, other)) {
            return true;
        }
    }
    return false;
}

/* Finds the restarts that begin and end this life. */
static void find_life(wb_node *self)
{
    const wb_graph *graph = self->plan.graph;
    self->restarts = self->plan.earlier != NULL ? self->plan.earlier->restarts + 1 : 0;
    self->born_ns = -1;
    self->life_end_ns = WB_NEVER;
    uint32_t seen = 0;
    for (size_t at = 0; at < graph->event_count; at++) {
        const wb_graph_event *event = &graph->events[at];
        if (event->kind == WB_EVENT_RESTART && event->target == self->plan.node) {
            if (seen++ == self->restarts) {
                self->life_end_ns = event->at_ns;
                break;
            }
            self->born_ns = event->at_ns;
        }
    }
    self->rejoined_ns = wb_pool_alloc(self->pool, graph->node_count, sizeof(int64_t));
    self->prepared_ns = wb_pool_alloc(self->pool, graph->node_count, sizeof(int64_t));
    for (uint32_t other = 0; other < graph->node_count; other++) {
        const bool matters =
            graph->event_count > 0 && wb_nodes_share_topic(graph, self->plan.node, other);
        self->rejoined_ns[other] = matters ? -1 : WB_NEVER;
        self->prepared_ns[other] = self->born_ns;
    }
}

/* How often each node has been restarted up to and at that time. */
static const uint32_t *restarts_until(wb_node *self, int64_t time_ns)
{
    const wb_graph *graph = self->plan.graph;
    uint32_t *restarts = wb_pool_alloc(self->pool, graph->node_count, sizeof *restarts);
    for (size_t at = 0; at < graph->event_count; at++) {
        if (graph->events[at].kind == WB_EVENT_RESTART && graph->events[at].at_ns <= time_ns) {
            restarts[graph->events[at].target]++;
        }
    }
    return restarts;
}

static wb_status make_config(wb_node *self)
{
    const wb_node_plan *plan = &self->plan;
    const wb_graph *graph = plan->graph;
    self->common = *plan->common;
    self->common.max_payload_bytes = wb_graph_largest_payload(graph);
    for (size_t at = 0; at < graph->topic_count; at++) {
        const size_t bytes = graph->topics[at].topic.payload_bytes;
        if (bytes < WB_HEADER_BYTES) {
            return wb_fail(self->common.error, WB_BAD_INPUT,
                           "%s has messages of %zu bytes, and the least is %d",
                           graph->topics[at].title, bytes, WB_HEADER_BYTES);
        }
        if (bytes > plan->transport->max_payload_bytes) {
            const char *limit = plan->transport->limit_name;
            return wb_fail(self->common.error, WB_UNSUPPORTED, "the messages of %s are over the %s",
                           graph->topics[at].title, limit != NULL ? limit : "transport's limit");
        }
    }
    self->config = wb_graph_node_config(self->pool, graph, plan->node, plan->hosts, &self->common);
    return WB_OK;
}

static void add_publication(wb_node *self, uint32_t topic, uint32_t place)
{
    const wb_node_plan *plan = &self->plan;
    const wb_publication_report *earlier = wb_report_publication(plan->earlier, topic);
    *WB_APPEND(self->pool, self->publications, self->publication_count) =
        (wb_publication){.counts = {.topic = topic, .sent = earlier != NULL ? earlier->sent : 0},
                         .place = place,
                         .payload_bytes = self->config.topics[topic]->payload_bytes,
                         .cadence = wb_cadence_of(plan->graph, &plan->schedule, topic, place)};
}

static wb_status make_counts(wb_node *self)
{
    const wb_node_plan *plan = &self->plan;
    const uint32_t topic_count = self->config.topic_count;
    /* Checking a message of any length takes no more of the fill than this. */
    size_t message_bytes = WB_HEADER_BYTES + WB_FILL_PERIOD;
    self->subscriptions = wb_pool_alloc(self->pool, topic_count, sizeof(wb_subscription));
    self->subscription_of = wb_pool_alloc(self->pool, topic_count, sizeof(wb_subscription *));
    for (uint32_t at = 0; at < topic_count; at++) {
        const wb_topic *topic = self->config.topics[at];
        const int place = wb_node_place(topic->publishers, topic->publisher_count, plan->node);
        if (place >= 0) {
            add_publication(self, at, (uint32_t)place);
            message_bytes = WB_MAX(message_bytes, topic->payload_bytes);
        } else if (wb_topic_has_subscriber(topic, plan->node)) {
            self->subscription_of[at] = &self->subscriptions[self->subscription_count++];
            WB_TRY(wb_subscription_start(
                self->subscription_of[at], plan->graph, &plan->schedule, at, self->life_end_ns,
                wb_report_subscription(plan->earlier, at), self->common.error));
        }
    }
    if (plan->earlier != NULL) {
        self->cpu_ns = plan->earlier->cpu_ns;
        self->cpu_span_ns = plan->earlier->cpu_span_ns;
        self->late_start_ns = plan->earlier->late_start_ns;
    }
    self->message = wb_payload_new(message_bytes);
    return self->message != NULL ? WB_OK : wb_fail_memory(self->common.error);
}

static wb_qos given_qos(const wb_node *self, uint32_t topic)
{
    wb_qos qos = self->config.topics[topic]->qos;
    if (self->ops.given_qos != NULL) {
        self->ops.given_qos(self->handle, topic, &qos);
    }
    return qos;
}

static wb_status open_transport(wb_node *self)
{
    const wb_transport *transport = self->plan.transport;
    self->paired = transport->pubsub == NULL;
    self->opened_ns = wb_now_ns();
    if (self->paired) {
        self->ops = wb_pairs;
        WB_TRY(wb_pairs_open(transport, &self->config, restarts_until(self, self->born_ns),
                             &self->handle));
    } else {
        memcpy(&self->ops, transport->pubsub,
               WB_MIN(transport->pubsub->struct_size, sizeof self->ops));
        self->address = wb_pool_alloc(self->pool, WB_NODE_ADDRESS_MAX, 1);
        WB_TRY(self->ops.open(&self->config, &self->handle, self->address));
        self->address[WB_NODE_ADDRESS_MAX - 1] = '\0';
    }
    wb_traits traits = {.medium = transport->medium};
    if (self->ops.traits != NULL) {
        self->ops.traits(self->handle, &traits);
    }
    self->over_tcp = traits.medium == WB_MEDIUM_TCP;
    for (size_t at = 0; at < self->publication_count; at++) {
        wb_publication_report *counts = &self->publications[at].counts;
        counts->given = given_qos(self, counts->topic);
    }
    for (size_t at = 0; at < self->subscription_count; at++) {
        wb_subscription_report *counts = &self->subscriptions[at].counts;
        counts->given = given_qos(self, counts->topic);
    }
    return WB_OK;
}

static void free_node(wb_node *self)
{
    for (size_t at = 0; at < self->subscription_count; at++) {
        wb_subscription_free(&self->subscriptions[at]);
    }
    free(self->message);
    wb_pool_free(self->pool);
}

wb_status wb_node_open(const wb_node_plan *plan, wb_node **opened)
{
    wb_pool *pool = wb_pool_new();
    wb_node *self = wb_pool_alloc(pool, 1, sizeof *self);
    self->plan = *plan;
    self->pool = pool;
    find_life(self);
    wb_status status = make_config(self);
    status = status == WB_OK ? make_counts(self) : status;
    status = status == WB_OK ? open_transport(self) : status;
    if (status != WB_OK) {
        free_node(self);
        return status;
    }
    if (plan->timeline.interval_ns > 0) {
        const wb_observer_plan observing = {.describe = self->ops.describe,
                                            .endpoint = self->handle,
                                            .may_sleep =
                                                wb_wait_sleeps(plan->common->wait) ||
                                                plan->graph->nodes[plan->node].work_ns > 0};
        self->recorder =
            wb_node_recorder_new(pool, plan->graph, plan->node, plan->timeline, observing);
    }
    *opened = self;
    return WB_OK;
}

void wb_node_close(wb_node *node)
{
    node->ops.close(node->handle);
    free_node(node);
}

const char *wb_node_address(const wb_node *node)
{
    return node->paired ? wb_pairs_address(node->handle) : node->address;
}

wb_status wb_node_connect(wb_node *node, uint32_t other, const char *address)
{
    node->rejoined_ns[other] = WB_MAX(node->rejoined_ns[other], node->prepared_ns[other]);
    return node->ops.connect(node->handle, other, address);
}

void wb_node_disconnect(wb_node *node, uint32_t other)
{
    if (node->ops.disconnect != NULL) {
        node->ops.disconnect(node->handle, other);
    }
}

wb_status wb_node_prepare_restart(wb_node *node, size_t event)
{
    const wb_graph_event *restart = &node->plan.graph->events[event];
    if (restart->at_ns <= node->prepared_ns[restart->target]) {
        return WB_OK; /* this life began no earlier, so it never knew the other's last */
    }
    node->prepared_ns[restart->target] = restart->at_ns;
    const uint32_t other = (uint32_t)restart->target;
    wb_node_disconnect(node, other);
    return node->paired
               ? wb_pairs_renew(node->handle, other, restarts_until(node, restart->at_ns)[other])
               : WB_OK;
}

wb_status wb_node_match(wb_node *node)
{
    const char *unmatched = NULL;
    for (uint32_t topic = 0; topic < node->config.topic_count; topic++) {
        if (!is_on(node->config.topics[topic], node->plan.node)) {
            continue;
        }
        const wb_status status = node->ops.ready(node->handle, topic);
        wb_subscription *subscription = node->subscription_of[topic];
        if (status > WB_AGAIN) {
            return status;
        }
        if (status == WB_AGAIN) {
            unmatched = node->plan.graph->topics[topic].title;
        } else if (subscription != NULL && subscription->counts.match_ns == WB_NO_TIME) {
            subscription->counts.match_ns = wb_now_ns() - node->opened_ns;
        }
    }
    if (unmatched != NULL) {
        return wb_fail(node->common.error, WB_AGAIN, "%s has not found all the others on %s",
                       node->plan.graph->nodes[node->plan.node].name, unmatched);
    }
    /* A pair has no counters until it has joined. */
    if (node->paired && !node->matched && node->recorder != NULL) {
        wb_observer_calibrate(node->recorder->observer);
    }
    node->matched = true;
    return WB_OK;
}

wb_node_stage wb_node_stage_of(const wb_node *node)
{
    return node->stage;
}

uint64_t wb_node_sent(const wb_node *node, uint32_t topic)
{
    for (size_t at = 0; at < node->publication_count; at++) {
        if (node->publications[at].counts.topic == topic) {
            return node->publications[at].counts.sent;
        }
    }
    return 0;
}

void wb_node_expect(wb_node *node, const uint64_t *sent)
{
    for (size_t at = 0; at < node->subscription_count; at++) {
        node->subscriptions[at].expected = sent[node->subscriptions[at].counts.topic];
    }
    node->expecting = true;
}

void wb_node_cut_short(wb_node *node, int64_t cut_ns)
{
    node->cut_ns = cut_ns;
    node->life_end_ns = node->life_end_ns > cut_ns ? WB_NEVER : node->life_end_ns;
}

wb_node_timeline *wb_node_finish_timeline(wb_node *node)
{
    return node->recorder != NULL ? wb_node_recorder_finish(node->recorder, node->pool) : NULL;
}

void wb_node_finish(wb_node *node)
{
    node->finished = true;
}

wb_status wb_node_make_report(const wb_node *node, wb_pool *pool, wb_graph_report *report)
{
    *report = (wb_graph_report){.restarts = node->restarts,
                                .cpu_ns = node->cpu_ns,
                                .cpu_span_ns = node->cpu_span_ns,
                                .late_start_ns = node->late_start_ns};
    for (size_t at = 0; at < node->publication_count; at++) {
        *WB_APPEND(pool, report->publications, report->publication_count) =
            node->publications[at].counts;
    }
    for (size_t at = 0; at < node->subscription_count; at++) {
        WB_TRY(wb_subscription_make_report(
            &node->subscriptions[at], pool,
            WB_APPEND(pool, report->subscriptions, report->subscription_count),
            node->common.error));
    }
    return WB_OK;
}

void wb_node_describe(const wb_node *node, const wb_describer *describer)
{
    if (node->ops.describe != NULL) {
        node->ops.describe(node->handle, describer);
    }
}
