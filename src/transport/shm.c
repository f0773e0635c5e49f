/* `shm`: a ring each way, in shared memory. Each end makes the ring that it reads. Short round
 * trips also have a mailbox, which is the responder's. */
#include "base/clock.h"
#include "base/doorbell.h"
#include "base/memory.h"
#include "base/shared.h"
#include "protocol/ring/mailbox.h"
#include "transport/builtin.h"
#include "transport/shm_node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_CAPACITY WB_MIB
#define REWIND_FROM_BYTES (128 * WB_KIB)
#define ROOM_WAIT_NS (10 * WB_MS)
/* A stream of short records is bound by the trips of cache lines between cores. So the reader lags,
 * and both sides ask for their lines early. The hardware does that well enough for long records. */
#define STREAM_LAG_NS 4000
#define STREAM_AHEAD_BYTES (2 * WB_KIB)

/* The start of a segment. The ring follows. */
typedef struct segment_head {
    wb_doorbell data;
    wb_doorbell room;
    wb_mailbox mailbox;
} segment_head;

typedef struct endpoint {
    wb_ring_producer producer;
    wb_ring_consumer consumer;
    bool blocking;
    bool has_mailbox;
    size_t stream_ahead; /* from a record to the line that is worth fetching now; 0 for none */
    size_t poll_ahead;
    segment_head *in;
    segment_head *out;
    const wb_config *config;
    wb_shared own;
    wb_shared peers;
    void *record; /* claimed in the ring for the mailbox's draft, in case that is no letter */
    wb_mailbox_end mailbox;
} endpoint;

static wb_ring_shape shape_read_by(const wb_config *config, wb_role reader)
{
    if (config->pattern != WB_PATTERN_STREAM) {
        const size_t least_bytes = config->pattern == WB_PATTERN_SEND ? 0 : LEAST_CAPACITY;
        return wb_ring_shape_for(config->max_payload_bytes, least_bytes, WB_CACHE_LINE);
    }
    /* Packed records move fewer cache lines, which is what bounds a stream. */
    const size_t length = reader == WB_RESPONDER ? config->max_payload_bytes : WB_MIN_PAYLOAD_BYTES;
    return wb_ring_shape_for(length, LEAST_CAPACITY, WB_RING_HEADER_BYTES);
}

static wb_status shm_open_end(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint *self = wb_alloc_resident(sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    const wb_ring_shape shape = shape_read_by(config, config->role);
    if (wb_shared_create(sizeof(segment_head) + wb_ring_bytes(shape), &self->own, address,
                         config->error) != WB_OK) {
        free(self);
        return WB_FAILED;
    }
    self->config = config;
    self->blocking = config->wait == WB_WAIT_BLOCK;
    if (config->pattern == WB_PATTERN_STREAM) {
        self->stream_ahead =
            config->max_payload_bytes < WB_RING_ALIGNED_LENGTH ? STREAM_AHEAD_BYTES : 0;
    } else if (config->pattern == WB_PATTERN_RTT && config->rate_hz == 0 &&
               config->max_payload_bytes <= WB_MAILBOX_MAX_LENGTH) {
        self->has_mailbox = true;
    } else if (wb_ring_end(0, config->max_payload_bytes, 1) > WB_CACHE_LINE) {
        /* The second line then travels together with the first, instead of after it. */
        self->poll_ahead = WB_CACHE_LINE;
    }
    self->in = self->own.bytes;
    self->consumer = wb_ring_consume((wb_ring *)(self->in + 1), shape);
    if (config->pattern == WB_PATTERN_SEND) {
        /* One thread must use one mapping: some cores miss their first-level cache whenever a line
         * is reached through a second address. */
        snprintf(address, WB_ADDRESS_MAX, "%p", self->own.bytes);
    }
    *opened = self;
    return WB_OK;
}

static wb_status shm_connect(void *opened, const char *address)
{
    endpoint *self = opened;
    const wb_config *config = self->config;
    const wb_ring_shape shape =
        shape_read_by(config, config->role == WB_INITIATOR ? WB_RESPONDER : WB_INITIATOR);
    void *segment;
    if (config->pattern != WB_PATTERN_SEND) {
        WB_TRY(wb_shared_attach(address, sizeof(segment_head) + wb_ring_bytes(shape), &self->peers,
                                config->error));
        segment = self->peers.bytes;
    } else if (sscanf(address, "%p", &segment) != 1) {
        return wb_fail(config->error, WB_FAILED, "%s is no ring of this process", address);
    }
    self->out = segment;
    self->producer = wb_ring_produce((wb_ring *)(self->out + 1), shape);
    if (self->has_mailbox) {
        const bool starts = config->role == WB_INITIATOR;
        self->mailbox = wb_mailbox_open(starts ? &self->out->mailbox : &self->in->mailbox,
                                        config->max_payload_bytes, starts);
    }
    return WB_OK;
}

static __attribute__((noinline)) wb_status claim_with_retry(endpoint *self, wb_status status,
                                                            size_t length, void **bytes)
{
    if (status == WB_BAD_INPUT) {
        return wb_fail(self->config->error, WB_FAILED, "%zu bytes do not fit the ring", length);
    }
    if (!self->blocking || self->config->pattern == WB_PATTERN_SEND) {
        return WB_AGAIN;
    }
    wb_doorbell_arm(&self->out->room);
    if (wb_ring_claim(&self->producer, length, bytes) == WB_OK) {
        return WB_OK;
    }
    wb_doorbell_sleep(&self->out->room, ROOM_WAIT_NS);
    return wb_ring_claim(&self->producer, length, bytes);
}

static inline wb_status claim_record(endpoint *self, size_t length, void **bytes)
{
    /* Not under `send`, whose floor has the footprint of the whole ring. */
    if (WB_UNLIKELY(length >= REWIND_FROM_BYTES) && self->config->pattern == WB_PATTERN_RTT) {
        wb_ring_rewind(&self->producer, length);
    }
    const wb_status status = wb_ring_claim(&self->producer, length, bytes);
    return WB_LIKELY(status == WB_OK) ? WB_OK : claim_with_retry(self, status, length, bytes);
}

static inline wb_status wake_reader(const endpoint *self)
{
    if (WB_UNLIKELY(self->blocking)) {
        wb_doorbell_ring(&self->out->data);
    }
    return WB_OK;
}

/* A commit cannot be refused, so the ring must have room even for what may go as a letter. */
static __attribute__((noinline)) wb_status claim_draft(endpoint *self, size_t length, void **bytes)
{
    WB_TRY(claim_record(self, wb_mailbox_record_bytes(length), &self->record));
    *bytes = length == self->mailbox.length ? self->mailbox.draft : self->record;
    return WB_OK;
}

static __attribute__((noinline)) wb_status commit_draft(endpoint *self)
{
    wb_mailbox_end *mailbox = &self->mailbox;
    if (self->producer.length == wb_mailbox_record_bytes(mailbox->length)) {
        if (WB_LIKELY(wb_mailbox_put(mailbox, mailbox->draft, mailbox->length))) {
            return wake_reader(self);
        }
        memcpy(self->record, mailbox->draft, mailbox->length);
    }
    wb_mailbox_commit_record(mailbox, &self->producer, self->record);
    return wake_reader(self);
}

static inline wb_status shm_claim(void *opened, size_t length, void **bytes)
{
    endpoint *self = opened;
    return WB_UNLIKELY(self->has_mailbox) ? claim_draft(self, length, bytes)
                                          : claim_record(self, length, bytes);
}

static inline wb_status shm_commit(void *opened)
{
    endpoint *self = opened;
    if (WB_UNLIKELY(self->has_mailbox)) {
        return commit_draft(self);
    }
    wb_ring_commit(&self->producer);
    if (self->stream_ahead > 0) {
        wb_ring_prepare_write(&self->producer, self->stream_ahead);
    }
    return wake_reader(self);
}

static wb_status shm_send(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    if (self->has_mailbox && wb_mailbox_put(&self->mailbox, bytes, length)) {
        return wake_reader(self);
    }
    void *slot;
    WB_TRY(shm_claim(opened, length, &slot));
    memcpy(slot, bytes, length);
    return shm_commit(opened);
}

static wb_status take(endpoint *self, wb_message *message)
{
    return self->has_mailbox ? wb_mailbox_receive(&self->mailbox, &self->consumer, message)
                             : wb_ring_peek(&self->consumer, message);
}

static __attribute__((noinline)) wb_status
receive_with_retry(endpoint *self, wb_status status, wb_message *message, int64_t timeout_ns)
{
    if (status == WB_AGAIN) {
        wb_doorbell_arm(&self->in->data);
        status = take(self, message);
    }
    if (status == WB_AGAIN) {
        wb_doorbell_sleep(&self->in->data, timeout_ns);
        status = take(self, message);
    }
    if (status == WB_FAILED) {
        return wb_fail(self->config->error, WB_FAILED,
                       "the ring is corrupt: a record's length does not fit it");
    }
    return status;
}

static __attribute__((noinline)) wb_status receive_with_mailbox(endpoint *self, wb_message *message,
                                                                int64_t timeout_ns)
{
    const wb_status status = wb_mailbox_receive(&self->mailbox, &self->consumer, message);
    return WB_LIKELY(status == WB_OK || (status == WB_AGAIN && timeout_ns == 0))
               ? status
               : receive_with_retry(self, status, message, timeout_ns);
}

static wb_status shm_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    if (WB_UNLIKELY(self->has_mailbox)) {
        return receive_with_mailbox(self, message, timeout_ns);
    }
    const wb_status status = wb_ring_peek(&self->consumer, message);
    if (WB_LIKELY(status == WB_OK || (status == WB_AGAIN && timeout_ns == 0))) {
        wb_ring_prepare_read(&self->consumer,
                             status == WB_OK ? self->stream_ahead : self->poll_ahead);
        return status;
    }
    return receive_with_retry(self, status, message, timeout_ns);
}

static void shm_release(void *opened)
{
    endpoint *self = opened;
    const bool made_room = WB_UNLIKELY(self->has_mailbox)
                               ? wb_mailbox_release(&self->mailbox, &self->consumer)
                               : wb_ring_release(&self->consumer);
    if (made_room && self->blocking) {
        wb_doorbell_ring(&self->in->room);
    }
}

static void shm_traits(void *opened, wb_traits *traits)
{
    (void)opened;
    traits->lag_ns = STREAM_LAG_NS;
}

static void shm_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    describer->number(describer->context, "ring_bytes",
                      (int64_t)shape_read_by(self->config, WB_RESPONDER).capacity);
}

static void shm_close(void *opened)
{
    endpoint *self = opened;
    wb_shared_release(&self->peers);
    wb_shared_release(&self->own);
    free(self);
}

const wb_transport wb_shm_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "shm",
    .summary = "a lock-free ring in shared memory",
    .flags = WB_CAN_BLOCK,
    .medium = WB_MEDIUM_MEMORY,
    .max_payload_bytes = WB_RING_MAX_LENGTH,
    .limit_name = "64 MiB record cap",
    .open = shm_open_end,
    .connect = shm_connect,
    .send = shm_send,
    .claim = shm_claim,
    .commit = shm_commit,
    .receive = shm_receive,
    .release = shm_release,
    .traits = shm_traits,
    .describe = shm_describe,
    .close = shm_close,
    .pubsub = &wb_shm_pubsub,
};
