#include "measure/trip_log.h"
#include "worker/jobs.h"

static wb_status join(wb_orders *orders, wb_endpoint *end, wb_tally *tally)
{
    wb_worker_context *context = &orders->context;
    const wb_role role = wb_job_role(&context->job);
    wb_transport table;
    wb_control order;
    WB_TRY(wb_worker_load(context, role, &table));
    WB_TRY(wb_orders_await(orders, WB_CONTROL_OPEN, NULL, &order));
    context->service_address = order.address;
    WB_TRY(wb_endpoint_open(end, context, &table, role, tally));
    wb_orders_answer(orders, (wb_control){.type = WB_CONTROL_OPENED,
                                          .address = end->address,
                                          .medium = end->link.traits.medium});
    WB_TRY(wb_orders_await(orders, WB_CONTROL_CONNECT, NULL, &order));
    const wb_hosts hosts = wb_job_hosts(context->pool, &context->job, role);
    WB_TRY(
        table.connect(end->link.endpoint, wb_hosts_translate(context->pool, hosts, order.address)));
    WB_TRY(wb_endpoint_await_ready(end, 1));
    wb_tally_keep_timeline(tally, context->pool, &context->job, table.describe, end->link.endpoint);
    wb_orders_answer(orders, (wb_control){.type = WB_CONTROL_READY});
    const wb_idle_work discovery = {table.ready, end->link.endpoint, 1};
    return wb_orders_await(orders, WB_CONTROL_GO, table.ready != NULL ? &discovery : NULL, NULL);
}

static wb_status measure(wb_orders *orders, const wb_bench *bench, wb_endpoint *end,
                         wb_tally *tally)
{
    wb_worker_context *context = &orders->context;
    const wb_job *job = &context->job;
    if (!wb_tally_start(tally, job->spec.rate_hz > 0)) {
        return wb_fail_memory(&context->error);
    }
    WB_TRY(join(orders, end, tally));
    wb_trip_log *trips;
    WB_TRY(wb_trip_log_start(&end->link, job, &trips));
    const wb_cpu_wait before = wb_cpu_wait_start();
    const wb_status status = bench->measure_end(&end->link, job);
    context->report.cpu_wait = wb_cpu_wait_since(before);
    wb_trip_log_finish(trips, context->pool, &context->report);
    WB_TRY(status);
    wb_tally_describe(context->pool, tally, &context->report);
    wb_endpoint_describe(end, context);
    context->report.timed = job->floor ? end->link.ops.summary : bench->timed(job);
    return WB_OK;
}

void wb_job_be_end(wb_orders *orders, const wb_bench *bench)
{
    wb_endpoint *end = wb_pool_alloc(orders->context.pool, 1, sizeof *end);
    wb_tally tally;
    wb_orders_conclude(orders, measure(orders, bench, end, &tally));
    wb_endpoint_close(end);
    wb_tally_free(&tally);
}
