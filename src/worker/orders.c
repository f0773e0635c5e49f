#include "worker/orders.h"

#include "host/sysfs.h"

#include <poll.h>
#include <stdlib.h>

enum { BEAT_MS = 200 };

wb_status wb_orders_await(wb_orders *self, wb_control_type type, const wb_idle_work *idle,
                          wb_control *message)
{
    wb_worker_context *context = &self->context;
    wb_control unwanted;
    message = message != NULL ? message : &unwanted;
    for (;;) {
        while (wb_channel_next(&self->channel, context->pool, message)) {
            if (message->type == type) {
                return WB_OK;
            }
        }
        atomic_fetch_add_explicit(&context->watch->beats, 1, memory_order_relaxed);
        struct pollfd input = {.fd = self->channel.in, .events = POLLIN};
        if (poll(&input, 1, idle != NULL ? idle->every_ms : BEAT_MS) > 0) {
            if (!wb_channel_fill(&self->channel)) {
                return wb_fail(&context->error, WB_FAILED, "the round was given up");
            }
        } else if (idle != NULL && idle->call(idle->context) > WB_AGAIN) {
            return WB_FAILED;
        }
    }
}

void wb_orders_answer(const wb_orders *self, wb_control message)
{
    message.worker = self->worker;
    wb_channel_send(&self->channel, &message);
}

void wb_orders_conclude(wb_orders *self, wb_status status)
{
    wb_worker_context *context = &self->context;
    if (status != WB_OK) {
        context->error.text[WB_ERROR_MAX - 1] = '\0';
        wb_orders_answer(self, wb_control_error(self->worker, status, &context->error));
    } else {
        if (!context->job.service) {
            const wb_sysfs_value peak_kib = wb_sysfs_field("", "/proc/self/status", "VmHWM");
            context->report.peak_rss_bytes = strtoull(peak_kib.text, NULL, 10) * WB_KIB;
        }
        wb_orders_answer(self, (wb_control){.type = WB_CONTROL_REPORT, .report = context->report});
    }
    wb_orders_await(self, WB_CONTROL_TYPES, NULL, NULL);
}
