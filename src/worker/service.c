#include "transport/service.h"
#include "worker/jobs.h"

/* Less than the time after which the agent takes a worker as hung. */
#define START_NS ((WB_SILENCE_SECONDS - 1) * WB_SECOND)

enum { CHECK_MS = 500 };

static wb_status check_daemon(void *daemon)
{
    return wb_daemon_check(daemon);
}

static wb_status keep(wb_orders *orders, wb_daemon *daemon)
{
    wb_node_report *report = &orders->context.report;
    const wb_idle_work check = {check_daemon, daemon, CHECK_MS};
    const wb_idle_work *idle = daemon->service.name != NULL ? &check : NULL;
    wb_orders_answer(orders,
                     (wb_control){.type = WB_CONTROL_OPENED, .address = daemon->service.address});
    WB_TRY(wb_orders_await(orders, WB_CONTROL_GO, idle, NULL));
    wb_daemon_usage first = {0};
    wb_daemon_usage last;
    const int64_t began_at = wb_now_ns();
    wb_daemon_read_usage(daemon, &first);
    WB_TRY(wb_orders_await(orders, WB_CONTROL_FINISH, idle, NULL));
    report->timed = daemon->service.name;
    if (wb_daemon_read_usage(daemon, &last)) {
        report->cpu_ns = last.cpu_ns - first.cpu_ns;
        report->cpu_span_ns = wb_now_ns() - began_at;
        report->peak_rss_bytes = last.peak_rss_bytes;
    } else if (daemon->borrowed) {
        wb_warn(&report->warnings, "borrowed_service",
                "%s was running already, so it was neither placed nor counted",
                daemon->service.name);
    }
    return idle != NULL ? wb_daemon_check(daemon) : WB_OK;
}

/* NULL for a pair. */
static const wb_node_config *describe_graph(wb_worker_context *context, const wb_config *common)
{
    const wb_graph_job *job = context->job.in_graph;
    if (job == NULL) {
        return NULL;
    }
    wb_node_config *config = wb_pool_alloc(context->pool, 1, sizeof *config);
    *config =
        wb_graph_node_config(context->pool, job->graph, job->node, job->addresses.items, common);
    return config;
}

void wb_job_keep_service(wb_orders *orders)
{
    wb_worker_context *context = &orders->context;
    const wb_role role = wb_job_role(&context->job);
    wb_options *options = wb_pool_alloc(context->pool, 1, sizeof *options);
    wb_transport table;
    wb_config config;
    wb_daemon daemon;
    wb_status status = wb_worker_load(context, role, &table);
    if (status == WB_OK) {
        status = wb_worker_configure(context, &table, role, options, &config);
    }
    if (status == WB_OK) {
        status =
            wb_daemon_start(&daemon, &table, &config, describe_graph(context, &config), START_NS);
    }
    wb_orders_conclude(orders, status == WB_OK ? keep(orders, &daemon) : status);
    if (status == WB_OK) {
        wb_daemon_stop(&daemon);
    }
}
