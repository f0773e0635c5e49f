#include "worker/worker.h"

#include "host/libraries.h"
#include "link/namespaces.h"
#include "worker/jobs.h"
#include "worker/pages.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static wb_status measure_single(wb_orders *orders, const wb_bench *bench)
{
    wb_worker_context *context = &orders->context;
    if (context->job.awaits_service) {
        wb_control order;
        WB_TRY(wb_orders_await(orders, WB_CONTROL_OPEN, NULL, &order));
        context->service_address = order.address;
    }
    const wb_cpu_wait before = wb_cpu_wait_start();
    WB_TRY(wb_single_process_run(context, bench->measure_single));
    context->report.cpu_wait = wb_cpu_wait_since(before);
    return WB_OK;
}

static void hash_files(wb_orders *orders)
{
    wb_worker_context *context = &orders->context;
    for (size_t at = 0; at < context->job.hash.count; at++) {
        atomic_fetch_add_explicit(&context->watch->beats, 1, memory_order_relaxed);
        wb_texts_add(context->pool, &context->report.hashes,
                     wb_file_sha256(context->pool, context->job.hash.items[at]));
    }
    wb_orders_conclude(orders, WB_OK);
}

static void do_job(wb_orders *orders)
{
    wb_worker_context *context = &orders->context;
    const wb_job *job = &context->job;
    if (job->describe[0] != '\0') {
        wb_transport_info info = wb_transport_info_load(context->pool, job->describe);
        wb_orders_answer(orders, (wb_control){.type = WB_CONTROL_REPORT, .transport = &info});
        wb_orders_await(orders, WB_CONTROL_TYPES, NULL, NULL);
        return;
    }
    if (job->hash.count > 0) {
        hash_files(orders);
        return;
    }
    if (job->emulated_host[0] != '\0' &&
        wb_namespaces_enter(job->emulated_host, &context->error) != WB_OK) {
        wb_orders_conclude(orders, WB_FAILED);
        return;
    }
    if (job->probe != WB_PROBE_NONE) {
        wb_job_probe(orders);
        return;
    }
    const wb_bench *bench = wb_bench_named(job->spec.bench);
    wb_error_set(&context->error, "this wirebench cannot measure %s so", job->spec.bench);
    if (bench == NULL || wb_spec_check(&job->spec, &context->error) != WB_OK ||
        job->spec.payload_bytes > WB_MAX_PAYLOAD_BYTES ||
        !(job->in_graph != NULL ? job->in_graph->graph != NULL
          : job->single_process ? bench->measure_single != NULL
                                : bench->measure_end != NULL)) {
        wb_orders_conclude(orders, WB_FAILED);
        return;
    }
    wb_error_set(&context->error, "the transport failed without giving a cause");
    context->pattern = bench->pattern;
    if (job->timeline.interval_ns > 0) {
        /* It still continues the process, and stays pending as evidence of the stop. */
        sigset_t continued;
        sigemptyset(&continued);
        sigaddset(&continued, SIGCONT);
        sigprocmask(SIG_BLOCK, &continued, NULL);
    }
    /* Sleeps end when they should. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    if (job->in_graph != NULL) {
        /* First, or the peak would hold both. */
        wb_pages_release_libraries(true);
    }
    wb_pages_map_own_code();
    if (job->service) {
        wb_job_keep_service(orders);
    } else if (job->in_graph != NULL) {
        wb_job_be_node(orders);
    } else if (job->single_process) {
        wb_orders_conclude(orders, measure_single(orders, bench));
    } else {
        wb_job_be_end(orders, bench);
    }
}

wb_status wb_worker_serve(wb_error *error)
{
    wb_watch *watch =
        mmap(NULL, sizeof *watch, PROT_READ | PROT_WRITE, MAP_SHARED, WB_WORKER_WATCH_FD, 0);
    if (watch == MAP_FAILED || fcntl(WB_WORKER_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0) {
        return wb_fail(error, WB_BAD_INPUT, "only an agent starts a worker");
    }
    close(WB_WORKER_WATCH_FD);
    prctl(PR_SET_NAME, "wirebench");
    wb_pages_release_libraries(false);
    wb_pool *pool = wb_pool_new();
    char scratch_dir[PATH_MAX];
    wb_orders orders = {.channel = {.in = WB_WORKER_CHANNEL_FD, .out = WB_WORKER_CHANNEL_FD},
                        .context = {.pool = pool,
                                    .scratch_dir = scratch_dir,
                                    .service_address = "",
                                    .watch = watch,
                                    .report.warnings.pool = pool}};
    wb_control start;
    if (wb_orders_await(&orders, WB_CONTROL_START, NULL, &start) == WB_OK) {
        orders.worker = start.worker;
        orders.context.job = start.job;
        wb_job_scratch_path(&start.job, start.worker, wb_job_temporary(), scratch_dir, PATH_MAX);
        do_job(&orders);
    }
    wb_channel_free(&orders.channel);
    wb_pool_free(pool);
    return WB_OK;
}
