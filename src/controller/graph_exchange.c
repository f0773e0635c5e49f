#include "controller/graph_exchange.h"

#include "base/clock.h"
#include "controller/clocks.h"
#include "model/graph_schedule.h"

/* For the order to reach every node before the round starts. */
#define LEAD_NS (10 * WB_MS)
#define LEAD_NS_PER_NODE (500 * WB_US)

typedef struct conductor {
    wb_agent_pool *agents;
    wb_exchange *exchange;
    const wb_graph *graph;
    wb_emulation *emulation;
    wb_round_node *nodes; /* the graph's, after the services */
    size_t count;
    bool *neighbours; /* count times count */
    bool addresses_change;
    int64_t start_ns;
    wb_far_links links;
    wb_error *error;
} conductor;

static const wb_control *mail(const wb_round_node *node, wb_control_type type)
{
    return node->worker->mailbox[type];
}

/* One that has reported is done with this life. */
static bool is_running(const wb_round_node *node)
{
    return node->failure == NULL && mail(node, WB_CONTROL_REPORT) == NULL;
}

static bool is_running_neighbour(const conductor *self, size_t of, size_t other)
{
    return self->neighbours[of * self->count + other] && is_running(&self->nodes[other]);
}

static void tell_neighbours(const conductor *self, size_t of, wb_control message)
{
    for (size_t other = 0; other < self->count; other++) {
        if (is_running_neighbour(self, of, other)) {
            wb_agents_tell(self->agents, self->nodes[other].worker, message);
        }
    }
}

static void tell_running(const conductor *self, wb_control message)
{
    for (size_t at = 0; at < self->count; at++) {
        if (is_running(&self->nodes[at])) {
            wb_agents_tell(self->agents, self->nodes[at].worker, message);
        }
    }
}

/* NULL while it has not failed. */
static const char *failure_of(const conductor *self, const wb_round_node *node)
{
    const wb_control *ended = mail(node, WB_CONTROL_ENDED);
    if (node->agent->lost) {
        return wb_pool_text(self->agents->pool, "was lost: %s", node->agent->lost);
    }
    if (mail(node, WB_CONTROL_ERROR) != NULL) {
        return wb_pool_text(self->agents->pool, "failed: %s", mail(node, WB_CONTROL_ERROR)->text);
    }
    return ended == NULL ? NULL : ended->crash[0] != '\0' ? ended->crash : "exited before its time";
}

/* Waits for news, and takes the nodes that have failed out of the round. */
static wb_status tend(const conductor *self)
{
    WB_TRY(wb_agents_listen(self->agents, self->error));
    for (wb_round_node *node = self->exchange->nodes; node < self->nodes + self->count; node++) {
        if (is_running(node) && (node->failure = failure_of(self, node)) != NULL) {
            wb_agents_dismiss(self->agents, node->worker, true);
            if (node >= self->nodes) {
                const uint32_t gone = (uint32_t)(node - self->nodes);
                tell_neighbours(self, gone,
                                (wb_control){.type = WB_CONTROL_DISCONNECT, .subject = gone});
            }
        }
    }
    return WB_OK;
}

/* It ends too when the node fails or reports. */
static wb_status await(const conductor *self, const wb_round_node *node, wb_control_type type)
{
    while (is_running(node) && mail(node, type) == NULL) {
        WB_TRY(tend(self));
    }
    return WB_OK;
}

static wb_status await_all(const conductor *self, wb_control_type type)
{
    for (size_t at = 0; at < self->count; at++) {
        WB_TRY(await(self, &self->nodes[at], type));
    }
    return WB_OK;
}

static void tell_start(const conductor *self, const wb_round_node *node)
{
    const int64_t start_ns = wb_clock_map_far_ns(&node->job.clock, self->start_ns);
    wb_agents_tell(self->agents, node->worker,
                   (wb_control){.type = WB_CONTROL_GO, .time_ns = start_ns});
}

static wb_status reconnect(const conductor *self, size_t target)
{
    const wb_round_node *node = &self->nodes[target];
    wb_peer restarted = {(uint32_t)target, mail(node, WB_CONTROL_OPENED)->address};
    wb_control order = {.type = WB_CONTROL_CONNECT};
    for (size_t other = 0; other < self->count; other++) {
        const wb_round_node *neighbour = &self->nodes[other];
        if (is_running_neighbour(self, target, other) && self->addresses_change) {
            WB_TRY(await(self, neighbour, WB_CONTROL_OPENED));
        }
        if (is_running_neighbour(self, target, other)) {
            const wb_control *opened =
                self->addresses_change ? mail(neighbour, WB_CONTROL_OPENED) : neighbour->opened;
            *WB_APPEND(self->agents->pool, order.peers, order.peer_count) =
                (wb_peer){(uint32_t)other, opened->address};
        }
    }
    tell_neighbours(self, target,
                    (wb_control){.type = WB_CONTROL_CONNECT, .peers = &restarted, .peer_count = 1});
    wb_agents_tell(self->agents, node->worker, order);
    tell_start(self, node);
    return WB_OK;
}

static bool is_cut_off(const conductor *self, uint32_t event)
{
    return self->agents->cut_ns > 0 && self->graph->events[event].at_ns > self->agents->cut_ns;
}

/* The node ends by itself at the event's time, and leaves a report for its next life. */
static wb_status restart(const conductor *self, uint32_t event)
{
    const size_t target = self->graph->events[event].target;
    wb_round_node *node = &self->nodes[target];
    while (is_running(node) && !is_cut_off(self, event)) {
        WB_TRY(tend(self));
    }
    if (node->failure != NULL || is_cut_off(self, event)) {
        return WB_OK;
    }
    wb_agents_dismiss(self->agents, node->worker, true);
    while (mail(node, WB_CONTROL_ENDED) == NULL && !node->agent->lost) {
        WB_TRY(tend(self));
    }
    node->report = &mail(node, WB_CONTROL_REPORT)->report;
    *WB_APPEND(self->agents->pool, node->earlier_lives, node->earlier_life_count) =
        node->report->timeline;
    node->earlier_peak_rss_bytes =
        WB_MAX(node->earlier_peak_rss_bytes, node->report->peak_rss_bytes);
    for (size_t other = 0; other < self->count; other++) {
        if (is_running_neighbour(self, target, other)) {
            self->nodes[other].worker->mailbox[WB_CONTROL_OPENED] = NULL;
        }
    }
    tell_neighbours(self, target, (wb_control){.type = WB_CONTROL_RESTART, .subject = event});
    wb_graph_job again = *node->job.in_graph;
    wb_job job = node->job;
    again.earlier = node->report->graph;
    job.in_graph = &again;
    node->worker = wb_agents_start_worker(self->agents, node->agent, node->name, &job);
    wb_exchange_tell_open(self->agents, self->exchange, node);
    WB_TRY(await(self, node, WB_CONTROL_OPENED));
    node->opened = mail(node, WB_CONTROL_OPENED);
    if (self->agents->cut_ns > 0) {
        wb_agents_tell(self->agents, node->worker,
                       (wb_control){.type = WB_CONTROL_INTERRUPT, .time_ns = self->agents->cut_ns});
    }
    return is_running(node) ? reconnect(self, target) : WB_OK;
}

static void tell_what_to_expect(const conductor *self)
{
    const size_t topics = self->graph->topic_count;
    uint64_t *sums = wb_pool_alloc(self->agents->pool, topics, sizeof *sums);
    for (size_t at = 0; at < topics; at++) {
        const wb_topic *topic = &self->graph->topics[at].topic;
        for (uint32_t place = 0; place < topic->publisher_count && sums[at] != WB_ANY_NUMBER;
             place++) {
            const wb_control *told =
                mail(&self->nodes[topic->publishers[place]], WB_CONTROL_PUBLISHED);
            sums[at] = told != NULL && told->sent_count == topics ? sums[at] + told->sent[at]
                                                                  : WB_ANY_NUMBER;
        }
    }
    tell_running(self, (wb_control){.type = WB_CONTROL_EXPECT, .sent = sums, .sent_count = topics});
}

static wb_status collect(const conductor *self)
{
    tell_running(self, (wb_control){.type = WB_CONTROL_COLLECT});
    WB_TRY(await_all(self, WB_CONTROL_REPORT));
    for (wb_round_node *node = self->exchange->nodes; node < self->nodes + self->count; node++) {
        if (node->job.service && is_running(node)) {
            wb_agents_tell(self->agents, node->worker, (wb_control){.type = WB_CONTROL_FINISH});
            WB_TRY(await(self, node, WB_CONTROL_REPORT));
        }
        if (mail(node, WB_CONTROL_REPORT) != NULL) {
            node->report = &mail(node, WB_CONTROL_REPORT)->report;
        }
    }
    return WB_OK;
}

/* All at once. Trouble in closing is named, but the figures stand. */
static wb_status close_nodes(const conductor *self)
{
    for (size_t at = 0; at < self->count; at++) {
        wb_agents_dismiss(self->agents, self->nodes[at].worker, false);
    }
    for (wb_round_node *node = self->nodes; node < self->nodes + self->count; node++) {
        while (mail(node, WB_CONTROL_ENDED) == NULL && !node->agent->lost) {
            WB_TRY(wb_agents_listen(self->agents, self->error));
        }
        const wb_control *ended = mail(node, WB_CONTROL_ENDED);
        if (node->failure == NULL && ended != NULL && (ended->crash[0] != '\0' || ended->killed)) {
            node->failure = wb_pool_text(self->agents->pool, "%s while closing",
                                         ended->crash[0] != '\0' ? ended->crash : "hung");
        }
    }
    return WB_OK;
}

/* How long a word to every node and back takes, on these hosts as busy as they are. */
static wb_status call_roll(const conductor *self, int64_t *took_ns)
{
    const int64_t began_ns = wb_now_ns();
    for (size_t at = 0; at < self->count; at++) {
        self->nodes[at].worker->mailbox[WB_CONTROL_READY] = NULL;
    }
    tell_running(self, (wb_control){.type = WB_CONTROL_READY});
    for (size_t at = 0; at < self->count; at++) {
        WB_TRY(
            wb_agents_await(self->agents, self->nodes[at].worker, WB_CONTROL_READY, self->error));
    }
    *took_ns = wb_now_ns() - began_ns;
    return WB_OK;
}

static wb_status conduct(conductor *self)
{
    wb_agent_pool *agents = self->agents;
    WB_TRY(wb_exchange_join(agents, self->exchange, self->error));
    int64_t roll_ns;
    WB_TRY(call_roll(self, &roll_ns));
    const int64_t lead_ns = LEAD_NS + (int64_t)self->count * LEAD_NS_PER_NODE +
                            2 * WB_MAX(roll_ns, wb_clocks_control_trip_ns(self->links));
    self->start_ns = wb_now_ns() + lead_ns;
    agents->timed_from_ns = self->start_ns + self->nodes->job.budget.warmup_ns;
    wb_emulation_time_cuts(self->emulation, agents->timed_from_ns);
    for (wb_round_node *node = self->exchange->nodes; node < self->nodes + self->count; node++) {
        tell_start(self, node);
    }
    for (uint32_t event = 0; event < self->graph->event_count; event++) {
        if (self->graph->events[event].kind == WB_EVENT_RESTART) {
            WB_TRY(restart(self, event));
        }
    }
    WB_TRY(await_all(self, WB_CONTROL_PUBLISHED));
    tell_what_to_expect(self);
    WB_TRY(await_all(self, WB_CONTROL_DRAINED));
    WB_TRY(collect(self));
    WB_TRY(wb_clocks_ask_agents(agents, self->links, self->error));
    return close_nodes(self);
}

static wb_status map_clocks(wb_agent_pool *agents, wb_graph_exchange *self, wb_error *error)
{
    WB_TRY(wb_clocks_begin(agents, self->links, error));
    for (size_t at = 0; at < self->exchange.node_count; at++) {
        wb_round_node *node = &self->exchange.nodes[at];
        if (node->agent->launched) {
            node->job.clock = self->links.items[node->agent - agents->agents - 1].map;
        }
    }
    return WB_OK;
}

wb_status wb_graph_exchange_measure(wb_agent_pool *agents, wb_pool *pool, wb_graph_exchange *self,
                                    wb_error *error)
{
    wb_exchange *exchange = &self->exchange;
    const size_t count = self->graph->node_count;
    const size_t services = exchange->node_count - count;
    conductor round = {.agents = agents,
                       .exchange = exchange,
                       .graph = self->graph,
                       .emulation = &self->emulation,
                       .nodes = exchange->nodes + services,
                       .count = count,
                       .neighbours = wb_pool_alloc(pool, count * count, sizeof(bool)),
                       .addresses_change = self->addresses_change,
                       .links = self->links,
                       .error = error};
    for (const wb_flow *flow = exchange->flows; flow < exchange->flows + exchange->flow_count;
         flow++) {
        round.neighbours[(flow->from - services) * count + flow->to - services] = true;
        round.neighbours[(flow->to - services) * count + flow->from - services] = true;
    }
    WB_TRY(map_clocks(agents, self, error));
    agents->pool = pool;
    wb_status status = conduct(&round);
    self->cut_ns = agents->cut_ns;
    for (size_t at = 0; status != WB_OK && at < count && round.nodes[at].worker != NULL; at++) {
        wb_agents_tell(agents, round.nodes[at].worker,
                       (wb_control){.type = WB_CONTROL_STOP, .abort = true});
    }
    status = wb_agents_stop_workers(agents, status, error);
    agents->pool = agents->lasting_pool;
    if (status == WB_OK) {
        status = wb_clocks_end(agents, self->links, error);
        self->clock_error_ns = wb_clocks_error_ns(self->links);
    }
    return status;
}
