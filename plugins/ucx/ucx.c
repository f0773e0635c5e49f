/* `ucx`: tagged messages of UCP, over shared memory, TCP or RDMA.
 *
 * UCX reads a long message from the sender's memory when the receiver asks for it, but the caller
 * wants its bytes back when send() returns. So in a round trip, where the far end is waiting,
 * send() waits too. Otherwise it copies the message into a slot, while the far end reads earlier
 * ones. */
#include "ucx/worker.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define ROOM_WAIT_NS (PLUGIN_SECOND / 1000)

enum { MOST_SLOTS = 32, LONG_BYTES = 8192, SHORT_BYTES = 128, SPINS_PER_LOOK = 4096, TAG = 1 };

typedef struct endpoint {
    ucx_worker worker;
    bool blocks;
    void *greeting; /* the flush that completes once the ends are joined */
    bool greeted;

    char *inbox;
    void *receiving; /* the request that fills it */
    int64_t long_echoes_due;

    char *slots;
    uint32_t slot_count;
    uint32_t oldest;
    uint32_t busy_count;
    void *sending[MOST_SLOTS];
} endpoint;

static const ucp_request_param_t plainly = {0};

static void ucx_close(void *opened)
{
    endpoint *self = opened;
    if (self->receiving != NULL) {
        ucp_request_cancel(self->worker.handle, self->receiving);
        ucp_request_free(self->receiving);
    }
    if (self->greeting != NULL) {
        ucp_request_free(self->greeting);
    }
    for (uint32_t at = 0; at < self->busy_count; at++) {
        ucp_request_free(self->sending[(self->oldest + at) % self->slot_count]);
    }
    ucx_worker_stop(&self->worker);
    free(self->inbox);
    free(self);
}

static wb_status ucx_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    const size_t size = config->max_payload_bytes;
    const uint32_t slot_count = plugin_messages_in(size, PLUGIN_MIB / 2, 2, MOST_SLOTS);
    endpoint *self = calloc(1, sizeof *self);
    void *memory = NULL;
    if (self == NULL || posix_memalign(&memory, 4096, (1 + slot_count) * size) != 0) {
        free(self);
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    self->inbox = memset(memory, 1, (1 + slot_count) * size);
    self->slots = self->inbox + size;
    self->slot_count = slot_count;
    self->blocks = config->wait == WB_WAIT_BLOCK;
    const wb_status status = ucx_worker_start(&self->worker, config, address);
    if (status != WB_OK) {
        ucx_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

static wb_status ucx_connect(void *opened, const char *address)
{
    return ucx_worker_connect(&((endpoint *)opened)->worker, address);
}

/* Of what an operation returned. A request that is over is freed and forgotten. */
static wb_status settle(const endpoint *self, void **request, const char *action)
{
    const ucs_status_t status =
        UCS_PTR_IS_PTR(*request) ? ucp_request_check_status(*request) : UCS_PTR_STATUS(*request);
    if (status == UCS_INPROGRESS) {
        return WB_AGAIN;
    }
    if (UCS_PTR_IS_PTR(*request)) {
        ucp_request_free(*request);
    }
    *request = NULL;
    return status == UCS_OK ? WB_OK : ucx_fail(&self->worker, action, status);
}

static wb_status ucx_ready(void *opened)
{
    endpoint *self = opened;
    const wb_status status = ucx_worker_meet(&self->worker);
    if (status != WB_OK) {
        return status;
    }
    if (!self->greeted) {
        self->greeted = true;
        self->greeting = ucp_ep_flush_nbx(self->worker.far, &plainly);
    }
    ucp_worker_progress(self->worker.handle);
    return settle(self, &self->greeting, "join the far worker");
}

/* WB_AGAIN while a slot is still busy. */
static wb_status free_slots(endpoint *self)
{
    wb_status status = WB_OK;
    while (status == WB_OK && self->busy_count > 0) {
        status = settle(self, &self->sending[self->oldest], "send");
        if (status != WB_AGAIN) {
            self->oldest = (self->oldest + 1) % self->slot_count;
            self->busy_count--;
        }
    }
    return status;
}

static wb_status ucx_progress(void *opened)
{
    endpoint *self = opened;
    ucp_worker_progress(self->worker.handle);
    return free_slots(self);
}

/* In a round trip receive() finishes the sends, and the far end may be waiting for it. */
static wb_status ucx_flush(void *opened)
{
    const endpoint *self = opened;
    return self->busy_count > 0 && self->worker.config->pattern != WB_PATTERN_RTT
               ? ucx_progress(opened)
               : WB_OK;
}

static wb_status send_in_place(endpoint *self, const void *bytes, size_t length)
{
    void *request = ucp_tag_send_nbx(self->worker.far, bytes, length, TAG, &plainly);
    wb_status status;
    for (uint32_t spins = 1; (status = settle(self, &request, "send")) == WB_AGAIN; spins++) {
        if (ucp_worker_progress(self->worker.handle) > 0) {
            continue;
        }
        if (self->blocks) {
            ucx_worker_sleep(&self->worker, ROOM_WAIT_NS);
        }
        if (spins % SPINS_PER_LOOK == 0 || self->worker.config->wait != WB_WAIT_SPIN) {
            sched_yield();
            if (ucx_worker_check_far(&self->worker) != WB_OK) {
                ucp_request_free(request);
                return WB_FAILED;
            }
        }
    }
    return status;
}

static wb_status send_copy(endpoint *self, const void *bytes, size_t length)
{
    if (self->busy_count == self->slot_count && ucx_progress(self) == WB_FAILED) {
        return WB_FAILED;
    }
    if (self->busy_count == self->slot_count) {
        if (self->blocks) {
            ucx_worker_sleep(&self->worker, ROOM_WAIT_NS);
        }
        return WB_AGAIN;
    }
    const uint32_t place = (self->oldest + self->busy_count) % self->slot_count;
    char *slot =
        memcpy(self->slots + place * self->worker.config->max_payload_bytes, bytes, length);
    self->sending[place] = ucp_tag_send_nbx(self->worker.far, slot, length, TAG, &plainly);
    const wb_status status = settle(self, &self->sending[place], "send");
    self->busy_count += status == WB_AGAIN ? 1 : 0;
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status ucx_send(void *opened, const void *bytes, size_t length)
{
    static const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    endpoint *self = opened;
    const wb_config *config = self->worker.config;
    if (length <= SHORT_BYTES && self->busy_count == 0 &&
        ucp_tag_send_nbx(self->worker.far, bytes, length, TAG, &at_once) == NULL) {
        return WB_OK;
    }
    if (self->busy_count > 0 && free_slots(self) == WB_FAILED) {
        return WB_FAILED;
    }
    /* An initiator that is owed an echo must not wait, or each end could wait for the other. */
    const bool is_long = length >= LONG_BYTES && config->pattern == WB_PATTERN_RTT;
    const wb_status status = is_long && (config->role == WB_RESPONDER || self->long_echoes_due == 0)
                                 ? send_in_place(self, bytes, length)
                                 : send_copy(self, bytes, length);
    self->long_echoes_due += is_long && status == WB_OK ? 1 : 0;
    return status;
}

static wb_status ucx_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    static const ucp_request_param_t as_request = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
    endpoint *self = opened;
    if (self->receiving == NULL) {
        self->receiving = ucp_tag_recv_nbx(self->worker.handle, self->inbox,
                                           self->worker.config->max_payload_bytes, TAG,
                                           (ucp_tag_t)-1, &as_request);
        if (UCS_PTR_IS_ERR(self->receiving)) {
            return settle(self, &self->receiving, "receive");
        }
    }
    ucp_tag_recv_info_t found;
    ucs_status_t status;
    while ((status = ucp_tag_recv_request_test(self->receiving, &found)) == UCS_INPROGRESS) {
        if (ucp_worker_progress(self->worker.handle) > 0) {
            continue;
        }
        if (timeout_ns == 0) {
            return WB_AGAIN;
        }
        ucx_worker_sleep(&self->worker, timeout_ns);
        timeout_ns = 0;
    }
    ucp_request_free(self->receiving);
    self->receiving = NULL;
    if (status != UCS_OK) {
        return ucx_fail(&self->worker, "receive", status);
    }
    self->long_echoes_due -= found.length >= LONG_BYTES ? 1 : 0;
    *message = (wb_message){self->inbox, found.length};
    return WB_OK;
}

static void ucx_traits(void *opened, wb_traits *traits)
{
    traits->medium =
        ucx_uses_memory(((endpoint *)opened)->worker.config) ? WB_MEDIUM_MEMORY : WB_MEDIUM_TCP;
}

static void ucx_describe(void *opened, const wb_describer *describer)
{
    ucx_worker_describe(&((endpoint *)opened)->worker, describer);
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "ucx",
    .summary = "UCX: tagged messages over shared memory, tcp or RDMA",
    .flags = WB_CROSSES_HOSTS | WB_CAN_BLOCK,
    .medium = WB_MEDIUM_MEMORY,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = "the receiver does the copying of a long message",
    .options = ucx_options,
    .option_count = UCX_OPTIONS,
    .open = ucx_open,
    .connect = ucx_connect,
    .ready = ucx_ready,
    .send = ucx_send,
    .flush = ucx_flush,
    .receive = ucx_receive,
    .progress = ucx_progress,
    .traits = ucx_traits,
    .describe = ucx_describe,
    .close = ucx_close,
};
