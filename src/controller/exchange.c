#include "controller/exchange.h"

#include "base/clock.h"
#include "base/random.h"

#include <inttypes.h>
#include <string.h>

static const char *make_run_id(wb_pool *pool)
{
    return wb_pool_text(pool, "%012" PRIx64, wb_random_seed() >> 16);
}

void wb_exchange_tell_open(wb_agent_pool *agents, const wb_exchange *exchange,
                           const wb_round_node *node)
{
    wb_control open = {.type = WB_CONTROL_OPEN};
    for (const wb_round_node *other = exchange->nodes; other < node && other->job.service;
         other++) {
        const bool same_host = other->agent == node->agent &&
                               strcmp(other->job.emulated_host, node->job.emulated_host) == 0;
        /* A broker also serves the hosts that have none of their own. */
        const char *address = other->opened != NULL ? other->opened->address : NULL;
        if (address != NULL && address[0] != '\0' && (same_host || open.address == NULL)) {
            open.address = address;
        }
    }
    wb_agents_tell(agents, node->worker, open);
}

static wb_status await_opened(wb_agent_pool *agents, wb_round_node *node, wb_error *error)
{
    if (node->failure == NULL && (node->job.service || !node->job.single_process)) {
        WB_TRY(wb_agents_await(agents, node->worker, WB_CONTROL_OPENED, error));
        node->opened = node->worker->mailbox[WB_CONTROL_OPENED];
    }
    return WB_OK;
}

/* A pair's ends take turns, and a graph's nodes open all at once. */
static wb_status open_nodes(wb_agent_pool *agents, wb_exchange *self, wb_error *error)
{
    wb_round_node *const end = self->nodes + self->node_count;
    for (wb_round_node *node = self->nodes; node < end; node++) {
        /* Nothing may wake a single process that is measuring already. */
        if (!node->job.single_process || node->job.awaits_service) {
            wb_exchange_tell_open(agents, self, node);
        }
        if (node->job.service || node->job.in_graph == NULL) {
            WB_TRY(await_opened(agents, node, error));
        }
    }
    for (wb_round_node *node = self->nodes; node < end; node++) {
        WB_TRY(await_opened(agents, node, error));
    }
    return WB_OK;
}

static void add_peer(wb_pool *pool, wb_control *order, const wb_round_node *other)
{
    if (other->job.in_graph == NULL) {
        order->address = other->opened->address;
    } else {
        *WB_APPEND(pool, order->peers, order->peer_count) =
            (wb_peer){other->job.in_graph->node, other->opened->address};
    }
}

static wb_status connect_flows(wb_agent_pool *agents, const wb_exchange *self, wb_error *error)
{
    wb_control *orders = wb_pool_alloc(agents->pool, self->node_count, sizeof *orders);
    for (const wb_flow *flow = self->flows; flow < self->flows + self->flow_count; flow++) {
        orders[flow->from].type = orders[flow->to].type = WB_CONTROL_CONNECT;
        add_peer(agents->pool, &orders[flow->from], &self->nodes[flow->to]);
        add_peer(agents->pool, &orders[flow->to], &self->nodes[flow->from]);
    }
    for (size_t at = 0; at < self->node_count; at++) {
        if (orders[at].type == WB_CONTROL_CONNECT) {
            wb_agents_tell(agents, self->nodes[at].worker, orders[at]);
        }
    }
    for (size_t at = 0; at < self->node_count; at++) {
        if (orders[at].type == WB_CONTROL_CONNECT) {
            WB_TRY(wb_agents_await(agents, self->nodes[at].worker, WB_CONTROL_READY, error));
        }
    }
    return WB_OK;
}

wb_status wb_exchange_join(wb_agent_pool *agents, wb_exchange *exchange, wb_error *error)
{
    const char *run_id = make_run_id(agents->pool);
    for (wb_round_node *node = exchange->nodes; node < exchange->nodes + exchange->node_count;
         node++) {
        node->job.run_id = run_id;
        node->worker = wb_agents_start_worker(agents, node->agent, node->name, &node->job);
        node->worker->dismissed = node->failure != NULL;
        /* A service may refuse the graph, which it should before hundreds of nodes start. */
        if (node->job.service && node->job.in_graph != NULL) {
            WB_TRY(await_opened(agents, node, error));
        }
    }
    WB_TRY(open_nodes(agents, exchange, error));
    WB_TRY(connect_flows(agents, exchange, error));
    exchange->joined = true;
    return WB_OK;
}

/* The last node leads: the others are told to finish once it has reported. */
static wb_status conduct(wb_agent_pool *agents, wb_exchange *self, wb_error *error)
{
    WB_TRY(wb_exchange_join(agents, self, error));
    const wb_job *job = &self->nodes[self->node_count - 1].job;
    if (!job->floor && job->probe == WB_PROBE_NONE) {
        agents->timed_from_ns = wb_now_ns() + job->budget.warmup_ns;
    }
    for (size_t at = self->node_count; at-- > 0;) {
        if (self->nodes[at].opened != NULL) {
            wb_agents_tell(agents, self->nodes[at].worker, (wb_control){.type = WB_CONTROL_GO});
        }
    }
    for (size_t at = self->node_count; at-- > 0;) {
        wb_round_node *node = &self->nodes[at];
        if (at + 1 < self->node_count) {
            wb_agents_tell(agents, node->worker, (wb_control){.type = WB_CONTROL_FINISH});
        }
        WB_TRY(wb_agents_await(agents, node->worker, WB_CONTROL_REPORT, error));
        node->report = &node->worker->mailbox[WB_CONTROL_REPORT]->report;
    }
    return WB_OK;
}

wb_status wb_exchange_measure(wb_agent_pool *agents, wb_pool *pool, wb_exchange *exchange,
                              wb_error *error)
{
    agents->pool = pool;
    const wb_status status =
        wb_agents_stop_workers(agents, conduct(agents, exchange, error), error);
    agents->pool = agents->lasting_pool;
    return status;
}

wb_status wb_exchange_describe(wb_agent_pool *agents, wb_agent *agent, wb_role role,
                               const char *source, wb_transport_info *info, wb_error *error)
{
    const wb_spec blank = wb_spec_blank();
    wb_job job = wb_job_of(&blank);
    job.describe = source;
    job.responder = role == WB_RESPONDER;
    job.run_id = make_run_id(agents->pool);
    const wb_worker *worker = wb_agents_start_worker(agents, agent, "the worker", &job);
    wb_status status = wb_agents_await(agents, worker, WB_CONTROL_REPORT, error);
    const wb_control *report = worker->mailbox[WB_CONTROL_REPORT];
    if (report != NULL && report->transport != NULL) {
        *info = *report->transport;
    } else if (status == WB_OK) {
        status = wb_fail(error, WB_FAILED, "the worker did not describe it");
    }
    return wb_agents_stop_workers(agents, status, error);
}

wb_texts wb_exchange_hash(wb_agent_pool *agents, wb_pool *pool, size_t host, wb_texts paths)
{
    const wb_spec blank = wb_spec_blank();
    wb_job job = wb_job_of(&blank);
    job.hash = paths;
    job.responder = host > 0;
    job.run_id = make_run_id(agents->pool);
    const wb_worker *worker =
        wb_agents_start_worker(agents, &agents->agents[host], "the worker", &job);
    wb_error error;
    const wb_status status = wb_agents_await(agents, worker, WB_CONTROL_REPORT, &error);
    const wb_control *answer = worker->mailbox[WB_CONTROL_REPORT];
    wb_texts hashes = {0};
    for (size_t at = 0; answer != NULL && at < answer->report.hashes.count; at++) {
        wb_texts_add(pool, &hashes, answer->report.hashes.items[at]);
    }
    wb_agents_stop_workers(agents, status, &error);
    return hashes;
}
