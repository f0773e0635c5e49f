/* `cyclonedds`: a writer and a reader at each end. */
#include "common/roudi.h"
#include "cyclonedds/node.h"
#include "cyclonedds/ports.h"

#include <stdlib.h>

typedef struct endpoint {
    link_plan plan;
    dds_entity_t domain;
    dds_entity_t wait_set;
    cyclone_writer writer;
    cyclone_reader reader;
} endpoint;

static wb_status cyclone_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    const wb_status status = cyclone_prepare(&self->plan, config, NULL, address);
    if (status != WB_OK) {
        free(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

static wb_status cyclone_connect(void *opened, const char *address)
{
    endpoint *self = opened;
    link_plan *plan = &self->plan;
    dds_entity_t participant;
    wb_status status = link_connect(plan, address);
    if (status == WB_OK) {
        status = cyclone_join(plan, &self->domain, &participant);
    }
    if (status != WB_OK) {
        return status;
    }
    self->wait_set = plan->config->wait == WB_WAIT_BLOCK ? dds_create_waitset(participant) : 0;
    status = cyclone_reader_open(&self->reader, plan, participant, &plan->read, self->wait_set, 0);
    return status == WB_OK ? cyclone_writer_open(&self->writer, plan, participant, &plan->written)
                           : status;
}

static wb_status cyclone_ready(void *opened)
{
    const endpoint *self = opened;
    return dds_get_matched_subscriptions(self->writer.entity, NULL, 0) > 0 &&
                   dds_get_matched_publications(self->reader.entity, NULL, 0) > 0
               ? WB_OK
               : WB_AGAIN;
}

static wb_status cyclone_flush(void *opened)
{
    cyclone_writer_flush(&((endpoint *)opened)->writer);
    return WB_OK;
}

static wb_status cyclone_send(void *opened, const void *bytes, size_t length)
{
    return cyclone_write(&((endpoint *)opened)->writer, bytes, length);
}

static wb_status cyclone_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    const wb_status status = timeout_ns > 0 && cyclone_reader_is_drained(&self->reader)
                                 ? WB_AGAIN
                                 : cyclone_take(&self->reader, message);
    if (status != WB_AGAIN || timeout_ns == 0) {
        return status;
    }
    dds_waitset_wait(self->wait_set, NULL, 0, timeout_ns);
    return cyclone_take(&self->reader, message);
}

static void cyclone_release(void *opened)
{
    cyclone_reader_release(&((endpoint *)opened)->reader);
}

static uint32_t window_of(const link_plan *plan)
{
    /* Only a writer that must keep all its samples waits for acknowledgements. */
    const uint32_t window =
        link_window(plan, &plan->written, !plan->over_shm && !(plan->reliable && plan->depth == 0));
    const uint32_t pooled = plan->over_shm ? roudi_window(plan->config) : window;
    return pooled < window ? pooled : window;
}

static void cyclone_traits(void *opened, wb_traits *traits)
{
    const endpoint *self = opened;
    traits->medium = self->plan.over_shm ? WB_MEDIUM_MEMORY : WB_MEDIUM_UDP;
    traits->window_messages = window_of(&self->plan);
}

static void cyclone_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    dds_qos_t *qos = dds_create_qos();
    dds_reliability_kind_t reliability;
    dds_history_kind_t history;
    int32_t depth;
    cyclone_describe_domain(&self->plan, describer);
    if (dds_get_qos(self->writer.entity, qos) == DDS_RETCODE_OK &&
        dds_qget_reliability(qos, &reliability, NULL) && dds_qget_history(qos, &history, &depth)) {
        link_describe_qos(reliability == DDS_RELIABILITY_RELIABLE,
                          history == DDS_HISTORY_KEEP_ALL ? 0 : depth, window_of(&self->plan),
                          describer);
    }
    dds_delete_qos(qos);
}

static void cyclone_close(void *opened)
{
    endpoint *self = opened;
    cyclone_reader_close(&self->reader);
    if (self->domain > 0) {
        dds_delete(self->domain);
    }
    link_close(&self->plan);
    free(self);
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "cyclonedds",
    .summary = "Eclipse Cyclone DDS",
    .flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_BATCHES,
    .medium = WB_MEDIUM_UDP,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = LINK_NO_SEND_REASON,
    .wire_protocol = "rtps",
    .options = link_cyclone_options,
    .option_count = LINK_OPTIONS,
    .open = cyclone_open,
    .connect = cyclone_connect,
    .ready = cyclone_ready,
    .send = cyclone_send,
    .flush = cyclone_flush,
    .receive = cyclone_receive,
    .release = cyclone_release,
    .traits = cyclone_traits,
    .describe = cyclone_describe,
    .close = cyclone_close,
    .pubsub = &cyclone_pubsub,
    .service = cyclone_service,
};
