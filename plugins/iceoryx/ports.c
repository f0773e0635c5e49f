#include "iceoryx/ports.h"

#include "common/roudi.h"

#include <iceoryx_binding_c/chunk.h>
#include <iceoryx_binding_c/log.h>
#include <iceoryx_binding_c/runtime.h>

#include <stdio.h>
#include <unistd.h>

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

wb_status iceoryx_start_runtime(const wb_config *config, const char *label)
{
    static bool started;
    if (started) {
        return WB_OK;
    }
    /* With the process id, a restarted node does not meet the files of the one before. */
    char name[100];
    snprintf(name, sizeof name, "wirebench_%d_%s_%s", getpid(), config->run_id, label);
    const wb_status status = roudi_attend(config, name);
    if (status == WB_OK) {
        iox_set_loglevel(Iceoryx_LogLevel_Error);
        iox_runtime_init(name);
        started = true;
    }
    return status;
}

void iceoryx_describe_library(const wb_config *config, const wb_describer *describer)
{
    describer->text(describer->context, "library_version", ICEORYX_VERSION);
    describer->text(describer->context, "path", "shm");
    describer->text(describer->context, "tuning",
                    config->options[ICEORYX_OPTION_TUNING].number != 0 ? "tuned" : "defaults");
}

void iceoryx_publisher_open(iceoryx_publisher *self, const wb_config *config, const char *event)
{
    iox_pub_options_t options;
    iox_pub_options_init(&options);
    self->config = config;
    self->port = iox_pub_init(&self->storage, "wirebench", config->run_id, event, &options);
}

wb_status iceoryx_loan(iceoryx_publisher *self, size_t length, void **bytes)
{
    const enum iox_AllocationResult result =
        iox_pub_loan_chunk(self->port, &self->claimed, (uint32_t)length);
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

wb_status iceoryx_subscriber_open(iceoryx_subscriber *self, const wb_config *config,
                                  const char *event, uint32_t capacity, iox_ws_t wait_set,
                                  uint64_t id)
{
    iox_sub_options_t options;
    iox_sub_options_init(&options);
    options.queueCapacity = capacity;
    self->config = config;
    self->port = iox_sub_init(&self->storage, "wirebench", config->run_id, event, &options);
    if (wait_set != NULL &&
        iox_ws_attach_subscriber_state(wait_set, self->port, SubscriberState_HAS_DATA, id, NULL) !=
            WaitSetResult_SUCCESS) {
        return plugin_fail(config, WB_FAILED, "cannot attach a subscriber to a wait set");
    }
    return WB_OK;
}

wb_status iceoryx_take(iceoryx_subscriber *self, wb_message *message)
{
    const enum iox_ChunkReceiveResult result = iox_sub_take_chunk(self->port, &self->taken);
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
