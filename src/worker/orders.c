#include "worker/orders.h"

#include "host/libraries.h"
#include "host/sysfs.h"

#include <poll.h>
#include <stdlib.h>

wb_status wb_orders_next(wb_orders *self, int timeout_ms, wb_control *message)
{
    wb_worker_context *context = &self->context;
    struct pollfd input = {.fd = self->channel.in, .events = POLLIN};
    while (!wb_channel_next(&self->channel, context->pool, message)) {
        atomic_fetch_add_explicit(&context->watch->beats, 1, memory_order_relaxed);
        if (poll(&input, 1, timeout_ms) <= 0) {
            return WB_AGAIN;
        }
        if (!wb_channel_fill(&self->channel)) {
            return wb_fail(&context->error, WB_FAILED, "the round was given up");
        }
    }
    return WB_OK;
}

wb_status wb_orders_await(wb_orders *self, wb_control_type type, const wb_idle_work *idle,
                          wb_control *message)
{
    wb_control unwanted;
    message = message != NULL ? message : &unwanted;
    for (;;) {
        const wb_status status =
            wb_orders_next(self, idle != NULL ? idle->every_ms : WB_IDLE_BEAT_MS, message);
        if (status > WB_AGAIN || (status == WB_OK && message->type == type)) {
            return status;
        }
        if (status == WB_AGAIN && idle != NULL && idle->call(idle->context) > WB_AGAIN) {
            return WB_FAILED;
        }
    }
}

uint64_t wb_own_peak_rss_bytes(void)
{
    return strtoull(wb_sysfs_field("", "/proc/self/status", "VmHWM").text, NULL, 10) * WB_KIB;
}

void wb_orders_answer(const wb_orders *self, wb_control message)
{
    message.worker = self->worker;
    wb_channel_send(&self->channel, &message);
}

static void list_libraries(wb_worker_context *context)
{
    wb_texts *paths = &context->report.libraries;
    *paths = wb_libraries_loaded(context->pool);
    if (wb_registry_is_script(context->job.plugin)) {
        wb_texts_add(context->pool, paths, context->job.plugin);
    }
}

void wb_orders_report(const wb_orders *self)
{
    wb_node_report report = self->context.report;
    if (report.timeline != NULL) {
        report.peak_rss_bytes -= WB_MIN(report.timeline->bytes, report.peak_rss_bytes);
    }
    wb_orders_answer(self, (wb_control){.type = WB_CONTROL_REPORT, .report = report});
}

void wb_orders_conclude(wb_orders *self, wb_status status)
{
    wb_worker_context *context = &self->context;
    if (status != WB_OK) {
        context->error.text[WB_ERROR_MAX - 1] = '\0';
        wb_orders_answer(self, wb_control_error(self->worker, status, &context->error));
    } else {
        if (!context->job.service && context->report.peak_rss_bytes == 0) {
            context->report.peak_rss_bytes = wb_own_peak_rss_bytes();
        }
        if (context->job.lists_libraries && !context->job.service) {
            list_libraries(context);
        }
        wb_orders_report(self);
    }
    wb_orders_await(self, WB_CONTROL_TYPES, NULL, NULL);
}
