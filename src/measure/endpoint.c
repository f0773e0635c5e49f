#include "measure/endpoint.h"

#include "measure/floor/floor.h"

#include <stdlib.h>

#define READY_NS (10 * WB_SECOND)
#define READY_POLL_NS (100 * WB_US)

wb_status wb_endpoint_open(wb_endpoint *end, wb_worker_context *context, const wb_transport *table,
                           wb_role role, wb_tally *tally)
{
    const wb_spec *spec = &context->job.spec;
    WB_TRY(wb_worker_configure(context, table, role, &end->options, &end->config));
    wb_link *link = &end->link;
    *link = (wb_link){.ops = *table,
                      .traits = {.medium = table->medium},
                      .pattern = context->pattern,
                      .wait = spec->wait,
                      .payload_bytes = spec->payload_bytes,
                      .message = wb_payload_new(spec->payload_bytes),
                      .tally = tally,
                      .watch = context->watch,
                      .error = &context->error,
                      .never_resend = table->open == wb_floor_exchange.open};
    if (link->message == NULL) {
        return wb_fail_memory(&context->error);
    }
    WB_TRY(table->open(&end->config, &link->endpoint, end->address));
    end->is_open = true;
    end->address[WB_ADDRESS_MAX - 1] = '\0';
    if (table->traits != NULL) {
        table->traits(link->endpoint, &link->traits);
    }
    return WB_OK;
}

void wb_endpoint_close(wb_endpoint *end)
{
    if (end->is_open) {
        end->link.ops.close(end->link.endpoint);
    }
    free(end->link.message);
}

wb_status wb_endpoint_await_ready(wb_endpoint *ends, size_t count)
{
    const int64_t deadline = wb_now_ns() + READY_NS;
    for (;;) {
        size_t ready = 0;
        for (size_t at = 0; at < count; at++) {
            const wb_link *link = &ends[at].link;
            const wb_status status =
                link->ops.ready != NULL ? link->ops.ready(link->endpoint) : WB_OK;
            if (status > WB_AGAIN) {
                return status;
            }
            ready += status == WB_OK;
        }
        if (ready == count) {
            return WB_OK;
        }
        if (wb_link_beat(&ends->link)) {
            return wb_link_stopped(&ends->link);
        }
        if (wb_now_ns() > deadline) {
            return wb_fail(ends->link.error, WB_FAILED,
                           "the two ends did not find each other in 10 s");
        }
        wb_sleep_ns(READY_POLL_NS);
    }
}

void wb_endpoint_describe(const wb_endpoint *end, wb_worker_context *context)
{
    if (end->is_open && end->link.ops.describe != NULL) {
        const wb_describer describer = wb_worker_describer(context);
        end->link.ops.describe(end->link.endpoint, &describer);
    }
}
