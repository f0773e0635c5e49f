/* `iceoryx`: a publisher and a subscriber at each end, with loaned samples. */
#include "common/roudi.h"
#include "iceoryx/node.h"
#include "iceoryx/ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct endpoint {
    const wb_config *config;
    iceoryx_publisher publisher;
    iceoryx_subscriber subscriber;
    iox_ws_t wait_set; /* only when blocking: being attached makes every publish dearer */
    iox_ws_storage_t wait_set_storage;
} endpoint;

static const wb_option options[] = {[ICEORYX_OPTION_TUNING] = PLUGIN_TUNING_OPTION};

static wb_status iceoryx_service(const wb_config *config, const wb_node_config *graph,
                                 wb_service *service)
{
    if (graph != NULL) {
        return iceoryx_describe_roudi(graph, service);
    }
    return config->options[ICEORYX_OPTION_TUNING].number != 0
               ? roudi_describe_for_pair(config, 0, service)
               : roudi_describe_as_shipped(config, service);
}

static wb_status iceoryx_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    const char *event = config->role == WB_INITIATOR ? "ping" : "pong";
    const wb_status status = iceoryx_start_runtime(config, event);
    if (status != WB_OK) {
        return status;
    }
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    self->config = config;
    iceoryx_publisher_open(&self->publisher, config, event);
    snprintf(address, WB_ADDRESS_MAX, "%s", event);
    *opened = self;
    return WB_OK;
}

static wb_status iceoryx_connect(void *opened, const char *address)
{
    endpoint *self = opened;
    if (self->config->wait == WB_WAIT_BLOCK) {
        self->wait_set = iox_ws_init(&self->wait_set_storage);
    }
    return iceoryx_subscriber_open(&self->subscriber, self->config, address, ICEORYX_MAX_QUEUE,
                                   self->wait_set, 0);
}

static wb_status iceoryx_ready(void *opened)
{
    const endpoint *self = opened;
    return iox_pub_has_subscribers(self->publisher.port) ? WB_OK : WB_AGAIN;
}

static wb_status iceoryx_claim(void *opened, size_t length, void **bytes)
{
    return iceoryx_loan(&((endpoint *)opened)->publisher, length, bytes);
}

static wb_status iceoryx_commit(void *opened)
{
    const endpoint *self = opened;
    iox_pub_publish_chunk(self->publisher.port, self->publisher.claimed);
    return WB_OK;
}

static wb_status iceoryx_send(void *opened, const void *bytes, size_t length)
{
    void *chunk;
    const wb_status status = iceoryx_claim(opened, length, &chunk);
    if (status != WB_OK) {
        return status;
    }
    memcpy(chunk, bytes, length);
    return iceoryx_commit(opened);
}

static wb_status iceoryx_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    const wb_status status = iceoryx_take(&self->subscriber, message);
    if (status != WB_AGAIN || timeout_ns == 0) {
        return status;
    }
    iox_notification_info_t notification;
    uint64_t missed;
    iox_ws_timed_wait(self->wait_set, plugin_timespec(timeout_ns), &notification, 1, &missed);
    return iceoryx_take(&self->subscriber, message);
}

static void iceoryx_release(void *opened)
{
    const endpoint *self = opened;
    iox_sub_release_chunk(self->subscriber.port, self->subscriber.taken);
}

/* A full queue drops its oldest sample. The other policy has the publisher spin, without end if
 * the subscriber has died. */
static void iceoryx_traits(void *opened, wb_traits *traits)
{
    const endpoint *self = opened;
    traits->window_messages = roudi_window(self->config);
}

static void iceoryx_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    iceoryx_describe_library(self->config, describer);
    describer->number(describer->context, "queue_messages", ICEORYX_MAX_QUEUE);
    describer->number(describer->context, "window_messages", roudi_window(self->config));
}

static void iceoryx_close(void *opened)
{
    endpoint *self = opened;
    if (self->wait_set != NULL) {
        iox_ws_deinit(self->wait_set);
    }
    if (self->subscriber.port != NULL) {
        iox_sub_deinit(self->subscriber.port);
    }
    iox_pub_deinit(self->publisher.port);
    free(self);
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "iceoryx",
    .summary = "Eclipse iceoryx: loaned samples in shared memory",
    /* Its one thread only tells RouDi that we live, so a spinner starves no message. */
    .flags = WB_CAN_BLOCK,
    .medium = WB_MEDIUM_MEMORY,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .limit_name = "64 MiB of the largest pool",
    .options = options,
    .option_count = PLUGIN_COUNT(options),
    .open = iceoryx_open,
    .connect = iceoryx_connect,
    .ready = iceoryx_ready,
    .send = iceoryx_send,
    .claim = iceoryx_claim,
    .commit = iceoryx_commit,
    .receive = iceoryx_receive,
    .release = iceoryx_release,
    .traits = iceoryx_traits,
    .describe = iceoryx_describe,
    .close = iceoryx_close,
    .pubsub = &iceoryx_pubsub,
    .service = iceoryx_service,
};
