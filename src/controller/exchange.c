#include "controller/exchange.h"

#include "base/random.h"

#include <inttypes.h>

static const char *make_run_id(wb_pool *pool)
{
    return wb_pool_text(pool, "%012" PRIx64, wb_random_seed() >> 16);
}

static const char *service_address(const wb_exchange *self, const wb_round_node *node)
{
    for (const wb_round_node *other = self->nodes; other < node; other++) {
        if (other->job.service && other->agent == node->agent) {
            return other->opened->address;
        }
    }
    return "";
}

static wb_status open_nodes(wb_agent_pool *agents, wb_exchange *self, wb_error *error)
{
    for (wb_round_node *node = self->nodes; node < self->nodes + self->node_count; node++) {
        const wb_control open = {.type = WB_CONTROL_OPEN, .address = service_address(self, node)};
        /* Nothing wakes a single process that is measuring already. */
        if (!node->job.single_process || node->job.awaits_service) {
            wb_agents_tell(agents, node->worker, open);
        }
        if (node->job.service || !node->job.single_process) {
            WB_TRY(wb_agents_await(agents, node->worker, WB_CONTROL_OPENED, error));
            node->opened = node->worker->mailbox[WB_CONTROL_OPENED];
        }
    }
    return WB_OK;
}

static wb_status connect_flows(wb_agent_pool *agents, const wb_exchange *self, wb_error *error)
{
    for (const wb_flow *flow = self->flows; flow < self->flows + self->flow_count; flow++) {
        const wb_round_node *ends[] = {&self->nodes[flow->to], &self->nodes[flow->from]};
        for (int at = 0; at < 2; at++) {
            wb_agents_tell(
                agents, ends[at]->worker,
                (wb_control){.type = WB_CONTROL_CONNECT, .address = ends[!at]->opened->address});
        }
    }
    for (const wb_round_node *node = self->nodes; node < self->nodes + self->node_count; node++) {
        if (!node->job.service && !node->job.single_process) {
            WB_TRY(wb_agents_await(agents, node->worker, WB_CONTROL_READY, error));
        }
    }
    return WB_OK;
}

/* The last node leads: the others are told to finish once it has reported. */
static wb_status conduct(wb_agent_pool *agents, wb_exchange *self, wb_error *error)
{
    const char *run_id = make_run_id(agents->pool);
    for (wb_round_node *node = self->nodes; node < self->nodes + self->node_count; node++) {
        node->job.run_id = run_id;
        node->worker = wb_agents_start_worker(agents, node->agent, node->name, &node->job);
    }
    WB_TRY(open_nodes(agents, self, error));
    WB_TRY(connect_flows(agents, self, error));
    self->joined = true;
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
