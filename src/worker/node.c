/* Takes one node of a graph through the steps that measure/node.h lists. */
#include "measure/node.h"
#include "worker/jobs.h"

#include <unistd.h>

/* Discovery among many processes that share a few CPUs takes its time. */
#define MATCH_NS (10 * WB_SECOND)
#define MATCH_NS_PER_NODE (200 * WB_MS)
/* After a restart, a neighbour that has crashed is never matched. */
#define REMATCH_NS (3 * WB_SECOND)

enum { NODES_PER_POLL_MS = 16, POLL_SHARE_OF_WAIT = 32, SLOWEST_POLL_MS = 200 };

typedef struct member {
    wb_orders *orders;
    const wb_graph *graph;
    wb_transport table;
    wb_options options;
    wb_config common;
    wb_node *node;
    bool connected;
    bool started;
    int64_t start_ns;
    wb_node_stage told;
    uint64_t *sent; /* room for each topic's count */
} member;

static void tell_address(const member *self)
{
    wb_orders_answer(self->orders, (wb_control){.type = WB_CONTROL_OPENED,
                                                .address = wb_node_address(self->node)});
}

static wb_status obey(member *self, const wb_control *order)
{
    const wb_graph *graph = self->graph;
    if (order->type == WB_CONTROL_CONNECT) {
        for (const wb_peer *peer = order->peers; peer < order->peers + order->peer_count; peer++) {
            WB_TRY(wb_node_connect(self->node, peer->node, peer->address));
        }
        self->connected = true;
    } else if (order->type == WB_CONTROL_DISCONNECT && order->subject < graph->node_count) {
        wb_node_disconnect(self->node, order->subject);
    } else if (order->type == WB_CONTROL_RESTART && order->subject < graph->event_count) {
        WB_TRY(wb_node_prepare_restart(self->node, order->subject));
        tell_address(self);
    } else if (order->type == WB_CONTROL_READY) {
        wb_orders_answer(self->orders, (wb_control){.type = WB_CONTROL_READY});
    } else if (order->type == WB_CONTROL_GO) {
        self->started = true;
        self->start_ns = order->time_ns;
    } else if (order->type == WB_CONTROL_EXPECT && order->sent_count == graph->topic_count) {
        wb_node_expect(self->node, order->sent);
    } else if (order->type == WB_CONTROL_INTERRUPT) {
        wb_node_cut_short(self->node, order->time_ns);
    } else if (order->type == WB_CONTROL_COLLECT) {
        wb_node_finish(self->node);
    }
    return WB_OK;
}

/* Waits only for the first. */
static wb_status obey_all(member *self, int timeout_ms)
{
    wb_control order;
    wb_status status;
    while ((status = wb_orders_next(self->orders, timeout_ms, &order)) == WB_OK) {
        WB_TRY(obey(self, &order));
        timeout_ms = 0;
    }
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status attend(void *context, wb_node *node)
{
    member *self = context;
    const wb_node_stage stage = wb_node_stage_of(node);
    if (stage == WB_NODE_PUBLISHED && self->told != stage) {
        for (uint32_t topic = 0; topic < self->graph->topic_count; topic++) {
            self->sent[topic] = wb_node_sent(node, topic);
        }
        wb_orders_answer(self->orders, (wb_control){.type = WB_CONTROL_PUBLISHED,
                                                    .sent = self->sent,
                                                    .sent_count = self->graph->topic_count});
    } else if (stage == WB_NODE_DRAINED && self->told != stage) {
        wb_orders_answer(self->orders, (wb_control){.type = WB_CONTROL_DRAINED});
    }
    self->told = stage;
    return obey_all(self, 0);
}

/* A restarted node is told to go at once, and does when it has matched. */
static wb_status match(member *self, bool restarted)
{
    const size_t nodes = self->graph->node_count;
    while (!self->connected) {
        WB_TRY(obey_all(self, WB_IDLE_BEAT_MS));
    }
    const int64_t began_ns = wb_now_ns();
    const int64_t deadline =
        began_ns + (restarted ? REMATCH_NS : MATCH_NS + (int64_t)nodes * MATCH_NS_PER_NODE);
    for (bool ready = false;;) {
        const wb_status status = wb_node_match(self->node);
        const bool overdue = wb_now_ns() > deadline;
        if (status > WB_AGAIN || (status == WB_AGAIN && !ready && overdue && !restarted)) {
            return status == WB_AGAIN ? WB_FAILED : status;
        }
        if (!ready && (status == WB_OK || overdue)) {
            ready = true;
            wb_orders_answer(self->orders, (wb_control){.type = WB_CONTROL_READY});
        }
        if (ready && self->started) {
            return WB_OK;
        }
        /* A crowd that keeps polling takes the CPUs from those that it is waiting for. */
        const int64_t waited_ms = (wb_now_ns() - began_ns) / WB_MS;
        const int slower_ms = (int)WB_MIN(waited_ms / POLL_SHARE_OF_WAIT, SLOWEST_POLL_MS);
        WB_TRY(obey_all(self, 1 + (int)(nodes / NODES_PER_POLL_MS) + slower_ms));
    }
}

static wb_status open_node(member *self)
{
    wb_worker_context *context = &self->orders->context;
    const wb_job *job = &context->job;
    wb_control order;
    WB_TRY(wb_worker_load(context, WB_INITIATOR, &self->table));
    WB_TRY(wb_orders_await(self->orders, WB_CONTROL_OPEN, NULL, &order));
    context->service_address = order.address;
    WB_TRY(wb_worker_configure(context, &self->table, WB_INITIATOR, &self->options, &self->common));
    const wb_node_plan plan = {.graph = self->graph,
                               .node = job->in_graph->node,
                               .schedule = wb_budget_schedule(&job->budget),
                               .timeline = job->timeline,
                               .transport = &self->table,
                               .common = &self->common,
                               .hosts = job->in_graph->addresses.items,
                               .link_delay_ns = job->in_graph->link_delay_ns,
                               .clock_drift = job->clock.drift,
                               .earlier = job->in_graph->earlier};
    WB_TRY(wb_node_open(&plan, &self->node));
    tell_address(self);
    return WB_OK;
}

static wb_status measure(member *self)
{
    wb_worker_context *context = &self->orders->context;
    wb_node_report *report = &context->report;
    WB_TRY(open_node(self));
    WB_TRY(match(self, context->job.in_graph->earlier != NULL));
    wb_error_set(&context->error, "the transport failed without giving a cause");
    const wb_cpu_wait before = wb_cpu_wait_start();
    WB_TRY(wb_node_run(self->node, self->start_ns, context->watch, attend, self));
    report->timeline = wb_node_finish_timeline(self->node);
    report->cpu_wait = wb_cpu_wait_since(before);
    report->peak_rss_bytes = wb_own_peak_rss_bytes();
    const wb_describer describer = wb_worker_describer(context);
    wb_node_describe(self->node, &describer);
    report->graph = wb_pool_alloc(context->pool, 1, sizeof *report->graph);
    WB_TRY(wb_node_make_report(self->node, context->pool, report->graph));
    if (wb_node_stage_of(self->node) == WB_NODE_RESTARTING) {
        /* As in a crash, the transport gets no chance to say goodbye. */
        wb_orders_report(self->orders);
        _exit(0);
    }
    return WB_OK;
}

void wb_job_be_node(wb_orders *orders)
{
    wb_pool *pool = orders->context.pool;
    member *self = wb_pool_alloc(pool, 1, sizeof *self);
    self->orders = orders;
    self->graph = orders->context.job.in_graph->graph;
    self->sent = wb_pool_alloc(pool, self->graph->topic_count, sizeof *self->sent);
    wb_orders_conclude(orders, measure(self));
    if (self->node != NULL) {
        wb_node_close(self->node);
    }
}
