#include "controller/graph_plan.h"

#include "host/placement.h"
#include "model/fanout.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 7, LEAST_PACED_MESSAGES = 10 };
#define UNPACED_ROUND_NS (100 * WB_MS)
#define LONG_ROUND_NS (2 * WB_SECOND)
#define SCENARIO_NS (10 * WB_SECOND)
/* That a round should last after its last event. */
#define RECOVERY_NS WB_SECOND

static wb_graph make_fanout(wb_pool *pool, const wb_session *session, const wb_spec *spec)
{
    const uint32_t publishers = WB_MAX(spec->publishers, 1);
    wb_graph graph =
        wb_graph_fanout(pool, publishers, spec->subscribers, spec->payload_bytes, spec->rate_hz,
                        spec->deadline_ns, (wb_qos){spec->reliability, spec->depth});
    const bool linked = wb_spec_has(spec, WB_SETTING_link);
    const size_t far = linked ? 1 : WB_MIN(wb_session_host_count(session) - 1, spec->subscribers);
    graph.host_count = far + 1;
    graph.hosts = wb_pool_alloc(pool, graph.host_count, sizeof *graph.hosts);
    for (size_t host = 0; host <= far; host++) {
        const char *name = linked && host > 0 ? "emulated" : wb_session_host_name(session, host);
        graph.hosts[host] = (wb_graph_host){name, "", "", 0};
    }
    for (size_t at = 0; far > 0 && at < spec->subscribers; at++) {
        graph.nodes[publishers + at].host = 1 + at % far;
    }
    return graph;
}

wb_graph wb_spec_graph(wb_pool *pool, const wb_session *session, const wb_spec *spec)
{
    return spec->scenario != NULL ? *spec->scenario : make_fanout(pool, session, spec);
}

/* A file lists CPUs with commas, and a job with plus signs. */
static const char *own_cpus(wb_pool *pool, const wb_graph_node *node)
{
    char *cpus = (char *)wb_pool_text(pool, "%s", node->cpus);
    for (char *comma; (comma = strchr(cpus, ',')) != NULL;) {
        *comma = '+';
    }
    return cpus;
}

typedef struct placer {
    wb_pool *pool;
    const wb_session *session;
    const wb_graph *graph;
    wb_graph_placement *placement;
} placer;

/* The CPUs of that host which no node on its kernel has. Only those that the user named count in a
 * `crowd`. */
static wb_texts find_free_cpus(const placer *self, size_t host, bool crowd)
{
    const wb_texts *offered = &wb_session_host(self->session, host)->placement->each_graph_cpu;
    wb_graph_placement *placement = self->placement;
    wb_texts free_cpus = {0};
    for (size_t cpu = 0; cpu < offered->count; cpu++) {
        size_t users = 0;
        for (size_t at = 0; at < self->graph->node_count; at++) {
            const wb_graph_node *node = &self->graph->nodes[at];
            const char *has =
                crowd || placement->cpus[at] == NULL ? node->cpus : placement->cpus[at];
            users += wb_cpu_lists_overlap(has, offered->items[cpu]) &&
                     wb_session_share_kernel(self->session, placement->hosts[node->host], host);
        }
        placement->shared |= users > 1;
        if (users == 0) {
            wb_texts_add(self->pool, &free_cpus, offered->items[cpu]);
        }
    }
    return free_cpus;
}

/* Gives each node of that host a CPU of its own or, in a `crowd`, all that are free. False when
 * there are too few for the first. */
static bool place_host(const placer *self, size_t host, bool crowd)
{
    const wb_host_placement *offer = wb_session_host(self->session, host)->placement;
    const wb_texts free_cpus = find_free_cpus(self, host, crowd);
    /* Nodes that were given CPUs keep those to themselves, if any others are left. */
    const char *all = free_cpus.count > 0 && free_cpus.count < offer->each_graph_cpu.count
                          ? wb_texts_join(self->pool, &free_cpus, "+")
                          : offer->graph_cpus;
    for (size_t at = 0, next = 0; at < self->graph->node_count; at++) {
        const wb_graph_node *node = &self->graph->nodes[at];
        if (self->placement->hosts[node->host] != host) {
            continue;
        }
        if (node->cpus[0] == '\0' && !crowd && next >= free_cpus.count) {
            return false;
        }
        self->placement->cpus[at] = node->cpus[0] != '\0' ? own_cpus(self->pool, node)
                                    : crowd               ? all
                                                          : free_cpus.items[next++];
    }
    return true;
}

/* Places all the hosts on the kernel of that one, unless an earlier host has done so. */
static void place_kernel(const placer *self, size_t first)
{
    const size_t count = wb_session_host_count(self->session);
    bool fits = true;
    for (size_t host = 0; fits && host < count; host++) {
        if (wb_session_share_kernel(self->session, host, first)) {
            if (host < first) {
                return;
            }
            fits = place_host(self, host, false);
        }
    }
    self->placement->shared |= !fits;
    for (size_t host = first; !fits && host < count; host++) {
        if (wb_session_share_kernel(self->session, host, first)) {
            place_host(self, host, true);
        }
    }
}

void wb_graph_place(wb_pool *pool, const wb_session *session, const wb_graph *graph,
                    wb_graph_placement *placement)
{
    *placement =
        (wb_graph_placement){.hosts = wb_pool_alloc(pool, graph->host_count, sizeof(size_t)),
                             .cpus = wb_pool_alloc(pool, graph->node_count, sizeof(char *))};
    for (size_t at = 0; at < graph->host_count; at++) {
        const wb_graph_host *host = &graph->hosts[at];
        size_t number = 0;
        while (number < wb_session_host_count(session) &&
               strcmp(wb_session_host_name(session, number), host->name) != 0) {
            number++;
        }
        /* An emulated host has this one's CPUs. */
        placement->hosts[at] = number < wb_session_host_count(session) ? number : 0;
    }
    for (size_t host = 0; host < wb_session_host_count(session); host++) {
        place_kernel(&(placer){pool, session, graph, placement}, host);
    }
}

wb_status wb_graph_leave_out_lost(wb_pool *pool, const wb_session *session, const wb_graph *graph,
                                  const wb_graph_placement *placement, wb_graph *rest,
                                  wb_error *error)
{
    *rest = *graph;
    rest->topics = wb_pool_alloc(pool, graph->topic_count, sizeof *rest->topics);
    for (size_t at = 0; at < graph->topic_count; at++) {
        const wb_topic *topic = &graph->topics[at].topic;
        uint32_t *kept = wb_pool_alloc(pool, topic->subscriber_count, sizeof *kept);
        uint32_t count = 0;
        for (uint32_t number = 0; number < graph->node_count; number++) {
            const wb_graph_node *node = &graph->nodes[number];
            const bool lost = wb_session_host_loss(session, placement->hosts[node->host]) != NULL;
            const bool is_last = number == topic->subscribers[topic->subscriber_count - 1];
            if (lost && (wb_topic_has_publisher(topic, number) || (is_last && count == 0))) {
                return wb_fail(error, WB_FAILED, "it needs %s, on the lost host %s", node->name,
                               graph->hosts[node->host].name);
            }
            if (!lost && wb_topic_has_subscriber(topic, number)) {
                kept[count++] = number;
            }
        }
        rest->topics[at] = graph->topics[at];
        rest->topics[at].topic.subscribers = kept;
        rest->topics[at].topic.subscriber_count = count;
    }
    return WB_OK;
}

static bool can_block(const wb_transport_info *transport)
{
    return transport->can_block || !transport->has_pubsub;
}

/* A scenario asks what each node costs, and a spinner costs a CPU whatever it does. */
static wb_wait default_wait(const wb_session *session, const wb_transport_info *transport,
                            const wb_spec *spec)
{
    wb_pool *pool = wb_pool_new();
    wb_graph_placement placement;
    const wb_graph graph = wb_spec_graph(pool, session, spec);
    wb_graph_place(pool, session, &graph, &placement);
    const bool spins = spec->scenario == NULL && !transport->own_threads &&
                       wb_session_config_of(session)->where.rt_priority == 0 &&
                       !wb_spec_has(spec, WB_SETTING_link) && !placement.shared;
    wb_pool_free(pool);
    return spins ? WB_WAIT_SPIN : can_block(transport) ? WB_WAIT_BLOCK : WB_WAIT_YIELD;
}

/* The period of the slowest topic; 0 when none is paced. */
static int64_t longest_period_ns(const wb_spec *spec)
{
    double slowest_hz = spec->scenario == NULL && spec->rate_hz > 0 ? spec->rate_hz : INFINITY;
    for (size_t at = 0; spec->scenario != NULL && at < spec->scenario->topic_count; at++) {
        const double hz = spec->scenario->topics[at].topic.rate_hz;
        slowest_hz = hz > 0 ? fmin(slowest_hz, hz) : slowest_hz;
    }
    return llround(1e9 / slowest_hz);
}

static void complete_budget(wb_spec *spec)
{
    const int64_t period_ns = longest_period_ns(spec);
    const int64_t events_ns = spec->scenario != NULL ? wb_graph_events_end_ns(spec->scenario) : 0;
    const uint32_t usual_rounds = spec->quick ? LEAST_ROUNDS : MOST_ROUNDS;
    if (spec->count > 0) {
        spec->rounds =
            (uint32_t)WB_MIN(spec->rounds > 0 ? spec->rounds : usual_rounds, spec->count);
        return;
    }
    if (spec->scenario == NULL && period_ns == 0) {
        spec->rounds = spec->rounds > 0 ? spec->rounds : usual_rounds;
    }
    if (spec->duration_ns == 0) {
        const int64_t filed_ns = spec->scenario != NULL ? spec->scenario->duration_ns : 0;
        const int64_t usual_ns = filed_ns > 0             ? filed_ns
                                 : spec->scenario != NULL ? SCENARIO_NS
                                 : period_ns > 0
                                     ? WB_MAX(WB_SECOND, LEAST_PACED_MESSAGES * period_ns)
                                     : UNPACED_ROUND_NS * spec->rounds;
        spec->duration_ns = WB_MAX(usual_ns / (spec->quick ? 4 : 1),
                                   events_ns > 0 ? WB_MIN(usual_ns, events_ns + RECOVERY_NS) : 0);
    }
    if (spec->rounds == 0) {
        const int64_t least_ns = WB_MAX(period_ns, events_ns > 0 ? events_ns + RECOVERY_NS : 1);
        const uint64_t rounds =
            wb_clamp((uint64_t)(spec->duration_ns / LONG_ROUND_NS), LEAST_ROUNDS, usual_rounds);
        spec->rounds = (uint32_t)wb_clamp((uint64_t)(spec->duration_ns / least_ns), 1, rounds);
    }
}

/* Takes NULL. */
static bool has_emulated_host(const wb_graph *graph)
{
    for (size_t at = 1; graph != NULL && at < graph->host_count; at++) {
        if (graph->hosts[at].launch[0] == '\0') {
            return true;
        }
    }
    return false;
}

void wb_graph_spec_complete(const wb_session *session, const wb_transport_info *transport,
                            wb_spec *spec)
{
    wb_spec_set(spec, WB_SETTING_reliability, (wb_value){.number = spec->reliability});
    if (!wb_spec_has(spec, WB_SETTING_link) && has_emulated_host(spec->scenario)) {
        spec->link = WB_PERFECT_LINK;
    }
    if (spec->scenario == NULL && spec->deadline_ns == 0) {
        spec->deadline_ns = longest_period_ns(spec);
    }
    if (!wb_spec_has(spec, WB_SETTING_wait)) {
        const bool fits = spec->subscribers + spec->publishers < WB_MAX_NODES;
        const wb_wait wait = fits ? default_wait(session, transport, spec) : WB_WAIT_BLOCK;
        wb_spec_set(spec, WB_SETTING_wait, (wb_value){.number = wait});
    }
    complete_budget(spec);
}

static wb_status check_cpus(const wb_graph *graph, const wb_graph_node *node, const char *offered,
                            wb_error *error)
{
    for (char *rest = (char *)node->cpus; *rest != '\0'; rest += *rest != '\0') {
        long cpu = strtol(rest, &rest, 10);
        for (const long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : cpu; cpu <= last;
             cpu++) {
            wb_label name;
            snprintf(name.text, sizeof name.text, "%ld", cpu);
            if (!wb_cpu_lists_overlap(offered, name.text)) {
                return wb_graph_fail(graph, node->line, error,
                                     "%s asks for CPU %ld, but on %s this run may use only %s",
                                     node->name, cpu, graph->hosts[node->host].name, offered);
            }
        }
    }
    return WB_OK;
}

static wb_status check_graph(wb_pool *pool, const wb_session *session,
                             const wb_transport_info *transport, const wb_spec *spec,
                             wb_error *error)
{
    const wb_graph graph = wb_spec_graph(pool, session, spec);
    const size_t largest = wb_graph_largest_payload(&graph);
    wb_graph_placement placement;
    if (spec->scenario == NULL && wb_graph_check(&graph, error) != WB_OK) {
        return WB_UNSUPPORTED;
    }
    if (wb_spec_has(spec, WB_SETTING_link) && graph.host_count == 1) {
        return wb_graph_fail(&graph, 0, error,
                             "--link has nothing to link, since all nodes are on one host; "
                             "give some a `host` that has no `launch`");
    }
    wb_graph_place(pool, session, &graph, &placement);
    for (const wb_graph_node *node = graph.nodes; node < graph.nodes + graph.node_count; node++) {
        const size_t host = placement.hosts[node->host];
        WB_TRY(
            check_cpus(&graph, node, wb_session_host(session, host)->placement->graph_cpus, error));
    }
    if (spec->count == 0) {
        WB_TRY(wb_graph_check_round(&graph, spec->duration_ns / spec->rounds, error));
    }
    if (spec->count == 0 && spec->duration_ns / spec->rounds < longest_period_ns(spec)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "a round of %s is too short for a message every %s; raise --duration, or "
                       "lower --rounds",
                       wb_format_ns((double)spec->duration_ns / spec->rounds).text,
                       wb_format_ns((double)longest_period_ns(spec)).text);
    }
    if (largest > transport->max_payload_bytes) {
        return wb_fail(
            error, WB_UNSUPPORTED, "a message of %s is over the %s", wb_format_size(largest).text,
            transport->limit_name[0] != '\0' ? transport->limit_name : "transport's limit");
    }
    if (spec->wait == WB_WAIT_SPIN && placement.shared) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the %zu nodes share CPUs, so spinning would measure the scheduler's time "
                       "slice; use --wait block or yield",
                       graph.node_count);
    }
    return WB_OK;
}

wb_status wb_graph_spec_check(const wb_session *session, const wb_transport_info *transport,
                              const wb_spec *spec, wb_error *error)
{
    if (wb_session_level(session) < 2) {
        return wb_fail(error, WB_BAD_INPUT, "that wirebench is too old for the bench %s",
                       spec->bench);
    }
    if (spec->subscribers + WB_MAX(spec->publishers, 1) > WB_MAX_NODES) {
        return wb_fail(error, WB_BAD_INPUT, "that is over the limit of %d nodes", WB_MAX_NODES);
    }
    if (wb_session_config_of(session)->where.rt_priority > 0 && spec->wait != WB_WAIT_BLOCK) {
        return wb_fail(error, WB_BAD_INPUT, "under --rt-priority, the nodes need --wait block");
    }
    if (transport->medium == WB_MEDIUM_NONE || spec->peer_transport[0] != '\0') {
        return wb_fail(error, WB_UNSUPPORTED, "%s",
                       spec->peer_transport[0] != '\0' ? "this bench has no --peer-transport"
                                                       : "it has no far end to publish to");
    }
    if (spec->wait == WB_WAIT_BLOCK && !can_block(transport)) {
        return wb_fail(error, WB_UNSUPPORTED, "it cannot block; use --wait yield or backoff");
    }
    wb_pool *pool = wb_pool_new();
    const wb_status status = check_graph(pool, session, transport, spec, error);
    wb_pool_free(pool);
    return status;
}
