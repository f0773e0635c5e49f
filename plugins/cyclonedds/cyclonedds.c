/* `cyclonedds`: a writer and a reader at each end. Over UDP samples are taken in their serialised
 * form, which saves the copy that deserialising them would make. */
#include "common/roudi.h"
#include "cyclonedds/domain.h"

#include <dds/ddsc/dds_loan_api.h>
#include <dds/ddsi/ddsi_serdata.h>
#include <dds/version.h>
#include <keyed_seq.h>

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { TAKE_AT_ONCE = 64, SHM_MAX_DEPTH = 16 };

typedef struct endpoint {
    link_plan plan;
    dds_entity_t domain;
    dds_entity_t writer;
    dds_entity_t reader;
    dds_entity_t wait_set;
    uint32_t written;
    uint32_t unflushed;
    int32_t taken_count;
    int32_t next; /* of those taken, the one to lend */
    struct ddsi_serdata *taken[TAKE_AT_ONCE];
    dds_sample_info_t infos[TAKE_AT_ONCE];
    ddsrt_iovec_t lent;
    KeyedSeq copied; /* over iceoryx, where a sample has no serialised form to lend */
} endpoint;

static wb_status fail(const endpoint *self, const char *action, dds_return_t code)
{
    return plugin_fail(self->plan.config, WB_FAILED, "Cyclone DDS cannot %s: %s", action,
                       dds_strretcode(code));
}

/* With other QoS, Cyclone would quietly go back to UDP. */
static wb_status prepare_shm(const link_plan *plan)
{
    if (plan->keeps_all || plan->depth > SHM_MAX_DEPTH) {
        return plugin_fail(plan->config, WB_UNSUPPORTED,
                           "path=shm needs history=keep_last and a depth of at most %d",
                           SHM_MAX_DEPTH);
    }
    if (plan->config->max_payload_bytes > PLUGIN_MAX_PAYLOAD_BYTES - 1024) {
        return plugin_fail(plan->config, WB_UNSUPPORTED,
                           "with Cyclone's headers it is over iceoryx's largest pool");
    }
    char runtime[64];
    snprintf(runtime, sizeof runtime, "iceoryx_rt_%d_*", getpid());
    return roudi_attend(plan->config, runtime);
}

/* Cyclone ends its receive threads with a datagram to itself, and waits for ever if that is lost.
 */
static wb_status check_loopback(const link_plan *plan)
{
    struct ifreq request = {.ifr_name = "lo"};
    if (ioctl(plan->reserved[0], SIOCGIFFLAGS, &request) == 0 &&
        (request.ifr_flags & IFF_UP) == 0) {
        return plugin_fail(plan->config, WB_FAILED,
                           "Cyclone DDS needs loopback, which is down; run `ip link set lo up`");
    }
    return WB_OK;
}

static wb_status cyclone_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    plugin_keep_freed_memory();
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    wb_status status = link_open(&self->plan, config, address);
    if (status == WB_OK) {
        status = check_loopback(&self->plan);
    }
    if (status == WB_OK && self->plan.over_shm) {
        status = prepare_shm(&self->plan);
    }
    if (status != WB_OK) {
        link_close(&self->plan);
        free(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

/* Each call hands on the error of an entity that it is given. */
static dds_return_t create_entities(endpoint *self)
{
    const link_plan *plan = &self->plan;
    const dds_entity_t participant = dds_create_participant(0, NULL, NULL);
    dds_qos_t *qos = cyclone_create_qos(plan);
    self->reader = dds_create_reader(
        participant, dds_create_topic(participant, &KeyedSeq_desc, plan->read_topic, qos, NULL),
        qos, NULL);
    self->writer = dds_create_writer(
        participant, dds_create_topic(participant, &KeyedSeq_desc, plan->write_topic, qos, NULL),
        qos, NULL);
    dds_delete_qos(qos);
    if (self->reader < 0 || self->writer < 0) {
        return self->reader < 0 ? self->reader : self->writer;
    }
    if (plan->config->wait != WB_WAIT_BLOCK) {
        return dds_set_status_mask(self->reader, 0);
    }
    self->wait_set = dds_create_waitset(participant);
    dds_set_status_mask(self->reader, DDS_DATA_AVAILABLE_STATUS);
    return dds_waitset_attach(self->wait_set, self->reader, 0);
}

static wb_status cyclone_connect(void *opened, const char *address)
{
    endpoint *self = opened;
    const wb_status status = link_connect(&self->plan, address);
    if (status != WB_OK) {
        return status;
    }
    self->domain = cyclone_create_domain(&self->plan);
    if (self->domain < 0) {
        return plugin_fail(self->plan.config, WB_FAILED,
                           "Cyclone DDS cannot start on %s; is that an address of this host?",
                           self->plan.own.host);
    }
    const dds_return_t code = create_entities(self);
    if (code < 0) {
        return fail(self, "make its writer and reader", code);
    }
    if (self->plan.over_shm && !dds_is_shared_memory_available(self->writer)) {
        return plugin_fail(self->plan.config, WB_UNSUPPORTED,
                           "Cyclone DDS does not use shared memory with these settings");
    }
    return WB_OK;
}

static wb_status cyclone_ready(void *opened)
{
    const endpoint *self = opened;
    return dds_get_matched_subscriptions(self->writer, NULL, 0) > 0 &&
                   dds_get_matched_publications(self->reader, NULL, 0) > 0
               ? WB_OK
               : WB_AGAIN;
}

static wb_status cyclone_flush(void *opened)
{
    endpoint *self = opened;
    if (self->unflushed > 0) {
        dds_write_flush(self->writer);
        self->unflushed = 0;
    }
    return WB_OK;
}

static wb_status cyclone_send(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    const KeyedSeq sample = {.seq = self->written,
                             .baggage = {._length = (uint32_t)length, ._buffer = (uint8_t *)bytes}};
    const dds_return_t code = dds_write(self->writer, &sample);
    if (code != DDS_RETCODE_OK) {
        return code == DDS_RETCODE_TIMEOUT ? WB_AGAIN : fail(self, "write", code);
    }
    self->written++;
    const uint32_t batch = self->plan.config->batch;
    return batch > 1 && ++self->unflushed == batch ? cyclone_flush(self) : WB_OK;
}

static dds_return_t take(endpoint *self)
{
    if (self->plan.over_shm) {
        return dds_take(self->reader, (void *[]){&self->copied}, self->infos, 1, 1);
    }
    return dds_takecdr(self->reader, self->taken, TAKE_AT_ONCE, self->infos, DDS_ANY_STATE);
}

static wb_status refill(endpoint *self, int64_t timeout_ns)
{
    /* After a take that emptied the reader, the wait set knows whether more has come. */
    const bool drained = !self->plan.over_shm && self->taken_count < TAKE_AT_ONCE;
    dds_return_t count = timeout_ns > 0 && drained ? 0 : take(self);
    if (count == 0 && timeout_ns > 0) {
        dds_waitset_wait(self->wait_set, NULL, 0, timeout_ns);
        count = take(self);
    }
    if (count < 0) {
        return fail(self, "take", count);
    }
    self->taken_count = count;
    self->next = 0;
    return count > 0 ? WB_OK : WB_AGAIN;
}

static void drop_next(endpoint *self)
{
    if (!self->plan.over_shm) {
        ddsi_serdata_unref(self->taken[self->next]);
    }
    self->next++;
}

static wb_status cyclone_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    if (self->next == self->taken_count) {
        const wb_status status = refill(self, timeout_ns);
        if (status != WB_OK) {
            return status;
        }
    }
    /* What is no data only tells of the instance's or the writer's state. */
    if (!self->infos[self->next].valid_data) {
        drop_next(self);
        return WB_AGAIN;
    }
    if (self->plan.over_shm) {
        *message = (wb_message){self->copied.baggage._buffer, self->copied.baggage._length};
        return WB_OK;
    }
    const struct ddsi_serdata *sample = self->taken[self->next];
    ddsi_serdata_to_ser_ref(sample, 0, ddsi_serdata_size(sample), &self->lent);
    if (!link_unwrap(self->lent.iov_base, self->lent.iov_len, message)) {
        return plugin_fail(self->plan.config, WB_FAILED, "a sample is no whole KeyedSeq");
    }
    return WB_OK;
}

static void cyclone_release(void *opened)
{
    endpoint *self = opened;
    if (!self->plan.over_shm) {
        ddsi_serdata_to_ser_unref(self->taken[self->next], &self->lent);
    }
    drop_next(self);
}

static uint32_t window_of(const link_plan *plan)
{
    /* Only a writer that must keep all its samples waits for acknowledgements. */
    const uint32_t window =
        link_window(plan, !plan->over_shm && !(plan->reliable && plan->keeps_all));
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
    describer->text(describer->context, "library_version", DDS_VERSION);
    if (dds_get_qos(self->writer, qos) == DDS_RETCODE_OK &&
        dds_qget_reliability(qos, &reliability, NULL) && dds_qget_history(qos, &history, &depth)) {
        link_describe(&self->plan, reliability == DDS_RELIABILITY_RELIABLE,
                      history == DDS_HISTORY_KEEP_ALL ? 0 : depth, window_of(&self->plan),
                      describer);
    }
    dds_delete_qos(qos);
}

static void cyclone_close(void *opened)
{
    endpoint *self = opened;
    while (self->next < self->taken_count) {
        drop_next(self);
    }
    KeyedSeq_free(&self->copied, DDS_FREE_CONTENTS);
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
    .options = link_options,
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
};
