#include "measure/endpoint.h"

#include "measure/floor/floor.h"

#include <stdlib.h>

#define READY_NS (10 * WB_SECOND)
#define HINDERED_READY_NS (3 * WB_SECOND)
#define READY_POLL_NS (100 * WB_US)

/* What the probe has shown to be hopeless need not wait for a time-out. */
static wb_status check_passage(const wb_link *link)
{
    const wb_medium medium = link->traits.medium;
    const wb_passage passage = wb_network_passage(link->network, medium);
    if (passage == WB_PASSES_NOT) {
        return wb_fail(link->error, WB_FAILED, "%s",
                       wb_network_obstacle(link->network, medium, 0).text);
    }
    const char *protocol = link->ops.wire_protocol;
    if (protocol != NULL && strcmp(protocol, "rtps") == 0 && passage != WB_PASSES_BOTH_WAYS) {
        return wb_fail(link->error, WB_FAILED, "RTPS needs each host to reach the other, but %s",
                       wb_network_obstacle(link->network, medium, 0).text);
    }
    return WB_OK;
}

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
                      .network = context->job.network,
                      .never_resend = table->open == wb_floor_exchange.open};
    if (link->message == NULL) {
        return wb_fail_memory(&context->error);
    }
    /* Smaller messages come whole and often, and some of their transports can lose them. */
    if (link->network != NULL && spec->payload_bytes > WB_MAX_DATAGRAM_BYTES) {
        link->traffic = &end->traffic;
    }
    WB_TRY(table->open(&end->config, &link->endpoint, end->address));
    end->is_open = true;
    end->address[WB_ADDRESS_MAX - 1] = '\0';
    if (table->traits != NULL) {
        table->traits(link->endpoint, &link->traits);
    }
    return check_passage(link);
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
    const bool strays = ends->config.first_port > 0 && ends->link.network != NULL &&
                        (ends->link.ops.flags & WB_KEEPS_TO_PORTS) == 0;
    const bool hindered = strays || ends->config.opening != WB_OPENING_EITHER;
    const int64_t limit_ns = (hindered ? HINDERED_READY_NS : READY_NS) +
                             4 * wb_network_allowance_ns(ends->link.network, 4 * WB_KIB);
    const int64_t deadline = wb_now_ns() + limit_ns;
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
                           "the two ends did not find each other in %d s%s",
                           (int)(limit_ns / WB_SECOND),
                           strays ? ", and this transport does not keep to --ports" : "");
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
