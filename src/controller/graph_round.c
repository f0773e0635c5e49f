/* One round of a graph, which gives a round to the point of each of its topics. */
#include "controller/clocks.h"
#include "controller/graph_exchange.h"
#include "controller/graph_plan.h"
#include "controller/libraries.h"
#include "controller/session_internal.h"
#include "controller/timeline_rounds.h"
#include "controller/topic.h"

/* Beyond what --warmup asks for. A paced topic needs a few periods to warm its path. */
#define FANOUT_WARM_UP_NS (10 * WB_MS)
#define SCENARIO_WARM_UP_NS (100 * WB_MS)

typedef struct graph_round {
    wb_session *session;
    wb_pool *pool;
    const wb_transport_info *transport;
    wb_graph graph;
    wb_graph reachable; /* what the nodes are told: no topic has a subscriber on a lost host */
    wb_graph_placement placement;
    wb_job job; /* what all nodes' jobs share */
    wb_texts addresses;
    wb_graph_exchange steps;
} graph_round;

static void add_node(graph_round *self, uint32_t number, bool service)
{
    const wb_graph_node *node = &self->graph.nodes[number];
    const size_t host = self->placement.hosts[node->host];
    wb_graph_job *in_graph = wb_pool_alloc(self->pool, 1, sizeof *in_graph);
    *in_graph =
        (wb_graph_job){.graph = &self->reachable, .node = number, .addresses = self->addresses};
    in_graph->link_delay_ns = wb_links_delay_ns(self->session->links, self->job.spec.payload_bytes);
    wb_exchange *exchange = &self->steps.exchange;
    wb_round_node *added = WB_APPEND(self->pool, exchange->nodes, exchange->node_count);
    *added = (wb_round_node){.name = service ? "the service" : node->name,
                             .agent = wb_session_agent(self->session, host),
                             .job = self->job};
    if (added->agent->lost != NULL) {
        added->failure = wb_pool_text(self->pool, "was lost: %s", added->agent->lost);
    }
    added->job.in_graph = in_graph;
    added->job.host = (uint32_t)host;
    added->job.service = service;
    added->job.cpus =
        service ? added->agent->placed->placement->graph_cpus : self->placement.cpus[number];
    if (self->addresses.count > 0) {
        added->job.initiator_address = added->job.responder_address = self->addresses.items[number];
    }
}

static void add_nodes(graph_round *self)
{
    const wb_graph *graph = &self->graph;
    for (uint32_t at = 0; at < graph->node_count; at++) {
        const char *address =
            wb_session_host_address(self->session, self->placement.hosts[graph->nodes[at].host]);
        if (address != NULL) {
            wb_texts_add(self->pool, &self->addresses, address);
        }
    }
    bool *served = wb_pool_alloc(self->pool, graph->host_count, sizeof *served);
    for (uint32_t at = 0; self->transport->has_service && at < graph->node_count; at++) {
        if (!served[graph->nodes[at].host]) {
            served[graph->nodes[at].host] = true;
            add_node(self, at, true);
        }
    }
    for (uint32_t at = 0; at < graph->node_count; at++) {
        add_node(self, at, false);
    }
}

static uint32_t member_of(const wb_topic *topic, uint32_t at)
{
    return at < topic->publisher_count ? topic->publishers[at]
                                       : topic->subscribers[at - topic->publisher_count];
}

static void add_flows(graph_round *self)
{
    wb_exchange *exchange = &self->steps.exchange;
    const size_t count = self->graph.node_count;
    const size_t services = exchange->node_count - count;
    bool *added = wb_pool_alloc(self->pool, count * count, sizeof *added);
    for (size_t at = 0; at < self->graph.topic_count; at++) {
        const wb_topic *topic = &self->reachable.topics[at].topic;
        const uint32_t members = topic->publisher_count + topic->subscriber_count;
        for (uint32_t both = 0; both < members * members; both++) {
            const uint32_t from = member_of(topic, both / members);
            const uint32_t to = member_of(topic, both % members);
            if (from < to && !added[from * count + to]) {
                added[from * count + to] = true;
                *WB_APPEND(self->pool, exchange->flows, exchange->flow_count) =
                    (wb_flow){services + from, services + to};
            }
        }
    }
}

static void plan_job(graph_round *self, const wb_measurement *first)
{
    wb_job *job = &self->job;
    *job = wb_job_of(&first->point.spec);
    job->spec.payload_bytes = wb_graph_largest_payload(&self->graph);
    job->round = first->point.round_count;
    job->spec.rt_priority = self->session->config.where.rt_priority;
    job->ports = self->session->config.ports;
    job->plugin = self->transport->named_by_path ? self->transport->path : "";
    job->lists_libraries = !self->transport->builtin && job->round == 0;
    /* A scenario's topics share their rounds, so no one rate may round their length. */
    wb_spec whole = job->spec;
    whole.rate_hz = whole.scenario != NULL ? 0 : whole.rate_hz;
    job->budget = wb_round_budget(&whole, first->point.round_count);
    job->budget.warmup_ns += whole.scenario != NULL ? SCENARIO_WARM_UP_NS : FANOUT_WARM_UP_NS;
}

static void note_conditions(const graph_round *self, wb_measurement *topic)
{
    const wb_session *session = self->session;
    wb_point *point = &topic->point;
    wb_spec_copy(&point->spec, &session->config.where, WB_PLACES);
    point->spec.cpu_relation = self->graph.host_count > 1 ? "network" : "";
    point->plugin = self->transport->path;
    topic->shares_cpu = self->placement.shared;
    wb_fields_set_text(topic->pool, &point->found, "node_cpus",
                       wb_session_host(session, 0)->placement->graph_cpus);
    wb_fields_set(topic->pool, &point->found,
                  (wb_field){"shared_cpus", WB_FIELD_FLAG, topic->shares_cpu ? "true" : "false",
                             .number = topic->shares_cpu});
    if (self->transport->has_pubsub) {
        wb_fields_set_text(topic->pool, &point->found, "pubsub", "native");
    } else {
        wb_warn(&point->warnings, "pairs",
                "%s has no publish and subscribe, so it ran as one pair for each subscription",
                point->spec.transport);
    }
    if (topic->shares_cpu) {
        wb_warn(&point->warnings, "shared_cpu",
                "its %zu nodes shared CPUs, so the latencies include waiting for one",
                self->graph.node_count);
    }
}

/* Nodes only tell each other their own addresses, and any of them may send first. */
static wb_status check_links(const graph_round *self, wb_error *error)
{
    bool has_local = false;
    for (size_t at = 0; at < self->graph.host_count; at++) {
        has_local |= self->placement.hosts[at] == 0;
    }
    for (size_t at = 0; has_local && at < self->graph.host_count; at++) {
        const size_t host = self->placement.hosts[at];
        const wb_network *network = host > 0 ? self->session->links.items[host - 1].network : NULL;
        const wb_medium medium = self->transport->medium;
        if (network != NULL && wb_network_passage(network, medium) != WB_PASSES_BOTH_WAYS) {
            return wb_fail(error, WB_FAILED, "%s and this host must reach each other, but %s",
                           self->session->config.far_hosts[host - 1].name,
                           wb_network_obstacle(network, medium, 0).text);
        }
    }
    return WB_OK;
}

/* In the first node's own words, if it has some. */
static void name_failed_node(const wb_exchange *exchange, wb_error *error)
{
    for (const wb_round_node *node = exchange->nodes; node < exchange->nodes + exchange->node_count;
         node++) {
        const wb_control *fault =
            node->worker != NULL ? node->worker->mailbox[WB_CONTROL_ERROR] : NULL;
        if (fault != NULL && strcmp(fault->text, error->text) == 0) {
            if (strncmp(error->text, node->name, strlen(node->name)) != 0) {
                wb_error_prefix(error, "%s", node->name);
            }
            return;
        }
    }
}

static wb_status run(graph_round *self, wb_error *error)
{
    wb_emulation *emulation = &self->steps.emulation;
    const wb_exchange *exchange = &self->steps.exchange;
    WB_TRY(check_links(self, error));
    WB_TRY(wb_emulation_start(emulation, self->pool, &self->job, &self->graph, error));
    for (size_t at = 0; at < exchange->node_count; at++) {
        wb_job *job = &exchange->nodes[at].job;
        wb_emulation_place(emulation, self->pool, self->graph.nodes[job->in_graph->node].host, job);
    }
    const wb_status status =
        wb_graph_exchange_measure(&self->session->agents, self->pool, &self->steps, error);
    if (status == WB_FAILED || status == WB_BAD_INPUT) {
        name_failed_node(exchange, error);
    }
    return wb_emulation_stop(emulation, status, error);
}

static size_t count_lost_hosts(const wb_session *session)
{
    size_t count = 0;
    for (size_t host = 0; host < wb_session_host_count(session); host++) {
        count += wb_session_host_loss(session, host) != NULL;
    }
    return count;
}

/* WB_AGAIN when a lost host kept the round from starting. */
static wb_status attempt(graph_round *self, wb_measurement *first, wb_error *error)
{
    wb_session *session = self->session;
    const size_t lost = count_lost_hosts(session);
    plan_job(self, first);
    wb_timeline_plan_graph(first, &self->graph, &self->job);
    add_nodes(self);
    add_flows(self);
    self->steps.graph = &self->graph;
    self->steps.links = session->links;
    self->steps.addresses_change = !self->transport->has_pubsub;
    session->agents.outlives_far_hosts = true;
    const wb_status status = run(self, error);
    if (status == WB_FAILED && !session->agents.broken) {
        /* It finds a link that went down while the nodes were joining. */
        wb_clocks_begin(&session->agents, session->links, &(wb_error){0});
    }
    session->agents.outlives_far_hosts = false;
    return status == WB_FAILED && !session->agents.broken && count_lost_hosts(session) > lost
               ? WB_AGAIN
               : status;
}

/* The points keep the rounds that they have. */
static void end_early(wb_measurement *first, const char *cause)
{
    for (wb_measurement *topic = first; topic != NULL; topic = topic->next_topic) {
        wb_point *point = &topic->point;
        if (point->round_count == 0) {
            wb_measurement_close(topic, WB_POINT_FAILED, cause);
        } else {
            wb_warn(&point->warnings, "host_lost", "it has only %zu of its %u rounds, since %s",
                    point->round_count, point->spec.rounds, cause);
            point->spec.rounds = (uint32_t)point->round_count;
        }
    }
}

static wb_status measure(wb_session *session, wb_pool *pool, wb_measurement *first, wb_error *error)
{
    const wb_spec *spec = &first->point.spec;
    graph_round round = {
        .session = session, .pool = pool, .graph = wb_spec_graph(pool, session, spec)};
    WB_TRY(wb_session_transport(session, 0, spec->transport, &round.transport, error));
    wb_graph_place(pool, session, &round.graph, &round.placement);
    if (wb_graph_leave_out_lost(pool, session, &round.graph, &round.placement, &round.reachable,
                                error) != WB_OK) {
        end_early(first, error->text);
        return WB_OK;
    }
    const wb_status status = attempt(&round, first, error);
    if (status == WB_AGAIN) {
        return WB_AGAIN;
    }
    if (status == WB_BAD_INPUT) {
        wb_error_prefix(error, "%s", wb_spec_graph_id(spec).text);
        return status;
    }
    for (wb_measurement *topic = first; topic != NULL; topic = topic->next_topic) {
        note_conditions(&round, topic);
        if (status == WB_OK) {
            wb_libraries_record(session, &round.steps.exchange, topic);
        }
        if (status != WB_OK && !session->agents.broken) {
            topic->point.unjoined = status == WB_FAILED && !round.steps.exchange.joined;
            wb_measurement_close(
                topic, status == WB_UNSUPPORTED ? WB_POINT_SKIPPED : WB_POINT_FAILED, error->text);
        }
    }
    if (status == WB_OK) {
        wb_topics_add_round(first, pool, &round.steps, &round.job.budget);
    }
    return session->agents.broken ? wb_fail(error, WB_FAILED, "%s", session->agents.cause.text)
                                  : WB_OK;
}

wb_status wb_graph_round_measure(wb_session *session, wb_pool *pool, wb_measurement *measurement,
                                 wb_error *error)
{
    wb_status status = WB_AGAIN;
    while (status == WB_AGAIN) {
        status = measure(session, pool, measurement->first_topic, error);
    }
    return status;
}
