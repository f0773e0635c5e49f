/* `iceoryx`: a publisher and a subscriber at each end, with loaned samples. */
#include "common/plugin.h"
#include "common/roudi.h"

#include <iceoryx_binding_c/chunk.h>
#include <iceoryx_binding_c/log.h>
#include <iceoryx_binding_c/publisher.h>
#include <iceoryx_binding_c/runtime.h>
#include <iceoryx_binding_c/subscriber.h>
#include <iceoryx_binding_c/wait_set.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE_CAPACITY = 256 /* the most that iceoryx takes */ };

/* The C binding has no call for a payload's size, and a header of our own would push 4 MiB out of
 * RouDi's largest default pool. So this mirrors version 1 of iceoryx's documented chunk header. */
typedef struct chunk_header {
    uint32_t chunk_bytes;
    uint8_t version;
    uint8_t reserved;
    uint16_t user_header_id;
    uint64_t origin;
    uint64_t sequence;
    uint32_t user_header_bytes;
    uint32_t payload_bytes;
} chunk_header;

static const chunk_header *header_of(const void *payload)
{
    return (const chunk_header *)iox_chunk_header_from_user_payload_const(payload);
}

typedef struct endpoint {
    const wb_config *config;
    iox_pub_t publisher;
    iox_sub_t subscriber;
    iox_ws_t wait_set; /* only when blocking: being attached makes every publish dearer */
    void *claimed;
    const void *taken;
    iox_pub_storage_t publisher_storage;
    iox_sub_storage_t subscriber_storage;
    iox_ws_storage_t wait_set_storage;
} endpoint;

static const char *event_of(wb_role writer)
{
    return writer == WB_INITIATOR ? "ping" : "pong";
}

/* A process has one runtime, whatever the number of its endpoints. */
static wb_status start_runtime(const wb_config *config)
{
    static bool started;
    if (started) {
        return WB_OK;
    }
    char name[100];
    snprintf(name, sizeof name, "wirebench_%s_%s", config->run_id, event_of(config->role));
    const wb_status status = roudi_attend(config, name);
    if (status == WB_OK) {
        iox_set_loglevel(Iceoryx_LogLevel_Error);
        iox_runtime_init(name);
        started = true;
    }
    return status;
}

static wb_status iceoryx_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    const wb_status status = start_runtime(config);
    if (status != WB_OK) {
        return status;
    }
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    self->config = config;
    iox_pub_options_t options;
    iox_pub_options_init(&options);
    self->publisher = iox_pub_init(&self->publisher_storage, "wirebench", config->run_id,
                                   event_of(config->role), &options);
    snprintf(address, WB_ADDRESS_MAX, "%s", event_of(config->role));
    *opened = self;
    return WB_OK;
}

static wb_status iceoryx_connect(void *opened, const char *address)
{
    endpoint *self = opened;
    iox_sub_options_t options;
    iox_sub_options_init(&options);
    options.queueCapacity = QUEUE_CAPACITY;
    self->subscriber = iox_sub_init(&self->subscriber_storage, "wirebench", self->config->run_id,
                                    address, &options);
    if (self->config->wait != WB_WAIT_BLOCK) {
        return WB_OK;
    }
    self->wait_set = iox_ws_init(&self->wait_set_storage);
    if (iox_ws_attach_subscriber_state(self->wait_set, self->subscriber, SubscriberState_HAS_DATA,
                                       0, NULL) != WaitSetResult_SUCCESS) {
        return plugin_fail(self->config, WB_FAILED, "cannot attach the subscriber to a wait set");
    }
    return WB_OK;
}

static wb_status iceoryx_ready(void *opened)
{
    const endpoint *self = opened;
    return iox_pub_has_subscribers(self->publisher) ? WB_OK : WB_AGAIN;
}

static wb_status iceoryx_claim(void *opened, size_t length, void **bytes)
{
    endpoint *self = opened;
    const enum iox_AllocationResult result =
        iox_pub_loan_chunk(self->publisher, &self->claimed, (uint32_t)length);
    if (result == AllocationResult_SUCCESS) {
        *bytes = self->claimed;
        return WB_OK;
    }
    if (result == AllocationResult_RUNNING_OUT_OF_CHUNKS) {
        return WB_AGAIN;
    }
    return plugin_fail(self->config, WB_FAILED,
                       "cannot loan %zu bytes (iox_AllocationResult %d); check RouDi's pools",
                       length, (int)result);
}

static wb_status iceoryx_commit(void *opened)
{
    const endpoint *self = opened;
    iox_pub_publish_chunk(self->publisher, self->claimed);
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
    enum iox_ChunkReceiveResult result = iox_sub_take_chunk(self->subscriber, &self->taken);
    if (result == ChunkReceiveResult_NO_CHUNK_AVAILABLE && timeout_ns > 0) {
        const struct timespec timeout = {timeout_ns / PLUGIN_SECOND, timeout_ns % PLUGIN_SECOND};
        iox_notification_info_t notification;
        uint64_t missed;
        iox_ws_timed_wait(self->wait_set, timeout, &notification, 1, &missed);
        result = iox_sub_take_chunk(self->subscriber, &self->taken);
    }
    if (result == ChunkReceiveResult_SUCCESS) {
        *message = (wb_message){self->taken, header_of(self->taken)->payload_bytes};
        return WB_OK;
    }
    if (result == ChunkReceiveResult_NO_CHUNK_AVAILABLE) {
        return WB_AGAIN;
    }
    return plugin_fail(self->config, WB_FAILED, "cannot take a sample (iox_ChunkReceiveResult %d)",
                       (int)result);
}

static void iceoryx_release(void *opened)
{
    const endpoint *self = opened;
    iox_sub_release_chunk(self->subscriber, self->taken);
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
    describer->text(describer->context, "library_version", ICEORYX_VERSION);
    describer->number(describer->context, "queue_messages", QUEUE_CAPACITY);
    describer->number(describer->context, "window_messages", roudi_window(self->config));
}

static void iceoryx_close(void *opened)
{
    endpoint *self = opened;
    if (self->wait_set != NULL) {
        iox_ws_deinit(self->wait_set);
    }
    if (self->subscriber != NULL) {
        iox_sub_deinit(self->subscriber);
    }
    iox_pub_deinit(self->publisher);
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
    .limit_name = "4 MiB of the largest pool",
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
};
