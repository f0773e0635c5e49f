/* The floors of shared memory: slots of one size, each led by a word that says it is full. A short
 * message shares a cache line with that word. */
#include "base/doorbell.h"
#include "base/payload.h"
#include "base/shared.h"
#include "base/wait.h"
#include "measure/floor/floor.h"

#include <stdlib.h>

#define LEAST_BYTES WB_MIB
#define ALIGNED_FROM_BYTES ((size_t)512)
#define ROOM_WAIT_NS 10000000
/* A reader that lags, and lines asked for early: what makes any ring fast is part of the floor. */
#define LAG_NS 12000
#define AHEAD_BYTES (2 * WB_KIB)

enum { LINE_WORDS = WB_CACHE_LINE / sizeof(uint64_t) };
enum { LENGTH_BITS = 27, LEAST_SLOTS = 4, PUBLICATIONS_PER_LAP = 8 };
_Static_assert(WB_MAX_PAYLOAD_BYTES >> LENGTH_BITS == 0, "a length must fit its bits");

typedef struct segment {
    wb_doorbell data;
    wb_doorbell room;
    _Alignas(128) _Atomic uint64_t released; /* messages that the reader is done with */
    _Alignas(128) uint8_t slots[];
} segment;

typedef struct side {
    segment *segment;
    uint8_t *slot;
    uint64_t count; /* messages so far */
    uint64_t until; /* the count at which to look at, or publish, `released` */
    wb_shared memory;
} side;

typedef struct endpoint {
    side out;
    side in;
    size_t length; /* of the claimed message */
    size_t lead;   /* from a slot's word to its message */
    size_t stride;
    size_t slot_count;
    size_t ahead;  /* from a slot to the line that is worth fetching; 0 for none */
    size_t polled; /* from a slot to the line that is fetched along with its word */
    bool blocking;
    const wb_config *config;
    uint64_t first;            /* these two are for the single line: its first word as last seen, */
    uint64_t copy[LINE_WORDS]; /* and the message that is being written or read */
} endpoint;

static size_t segment_bytes(const endpoint *self)
{
    return sizeof(segment) + self->slot_count * self->stride + self->ahead;
}

static wb_status open_end(const wb_config *config, bool one_slot, void **opened,
                          char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    const size_t length = config->max_payload_bytes;
    const bool packed = length < ALIGNED_FROM_BYTES && config->pattern == WB_PATTERN_STREAM;
    self->config = config;
    self->blocking = config->wait == WB_WAIT_BLOCK;
    self->lead = length < ALIGNED_FROM_BYTES ? sizeof(uint64_t) : WB_CACHE_LINE;
    self->stride = wb_round_up(self->lead + length, packed ? sizeof(uint64_t) : WB_CACHE_LINE);
    self->ahead = packed ? AHEAD_BYTES : 0;
    /* That shortens a round trip. In a stream it would take the line away from its writer. */
    self->polled =
        config->pattern == WB_PATTERN_RTT && self->stride > WB_CACHE_LINE ? WB_CACHE_LINE : 0;
    self->slot_count = one_slot ? 1 : WB_MAX(LEAST_BYTES / self->stride, LEAST_SLOTS);
    if (wb_shared_create(segment_bytes(self), &self->in.memory, address, config->error) != WB_OK) {
        free(self);
        return WB_FAILED;
    }
    self->in.segment = self->in.memory.bytes;
    self->in.slot = self->in.segment->slots;
    /* With one message in flight, the answer shows that the slot is free. */
    self->in.until = self->out.until = one_slot ? UINT64_MAX : 0;
    *opened = self;
    return WB_OK;
}

static wb_status open_exchange(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_end(config, true, opened, address);
}

static wb_status open_slots(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_end(config, false, opened, address);
}

static wb_status connect_end(void *opened, const char *address)
{
    endpoint *self = opened;
    WB_TRY(wb_shared_attach(address, segment_bytes(self), &self->out.memory, self->config->error));
    self->out.segment = self->out.memory.bytes;
    self->out.slot = self->out.segment->slots;
    return WB_OK;
}

static inline void advance(const endpoint *self, side *at)
{
    at->count++;
    at->slot += self->stride;
    if (at->slot == at->segment->slots + self->slot_count * self->stride) {
        at->slot = at->segment->slots;
    }
}

static bool find_room(endpoint *self)
{
    /* Acquire: pairs with the release in release_slot(). */
    self->out.until =
        atomic_load_explicit(&self->out.segment->released, memory_order_acquire) + self->slot_count;
    return self->out.count < self->out.until;
}

static inline wb_status claim_slot(void *opened, size_t length, void **bytes)
{
    endpoint *self = opened;
    if (WB_UNLIKELY(self->out.count >= self->out.until) && !find_room(self)) {
        if (self->blocking) {
            wb_doorbell_arm(&self->out.segment->room);
            if (!find_room(self)) {
                wb_doorbell_sleep(&self->out.segment->room, ROOM_WAIT_NS);
            }
        }
        return WB_AGAIN;
    }
    self->length = length;
    *bytes = self->out.slot + self->lead;
    return WB_OK;
}

static inline wb_status commit_slot(void *opened)
{
    endpoint *self = opened;
    /* Release: pairs with the acquire in peek(), so the bytes come before their word. */
    atomic_store_explicit((_Atomic uint64_t *)self->out.slot,
                          (self->out.count + 1) << LENGTH_BITS | self->length,
                          memory_order_release);
    advance(self, &self->out);
    if (self->ahead > 0) {
        wb_prefetch_for_write(self->out.slot + self->ahead);
    } else if (self->slot_count > 1) {
        /* A read starts the CPU's own prefetcher on the next slot, which a write may not. */
        (void)atomic_load_explicit((volatile _Atomic uint64_t *)self->out.slot,
                                   memory_order_relaxed);
    }
    if (WB_UNLIKELY(self->blocking)) {
        wb_doorbell_ring(&self->out.segment->data);
    }
    return WB_OK;
}

static wb_status send_message(void *opened, const void *bytes, size_t length)
{
    void *slot;
    WB_TRY(claim_slot(opened, length, &slot));
    memcpy(slot, bytes, length);
    return commit_slot(opened);
}

static inline bool peek(const endpoint *self, wb_message *message)
{
    const uint64_t word =
        atomic_load_explicit((_Atomic uint64_t *)self->in.slot, memory_order_acquire);
    const uint64_t length = word - ((self->in.count + 1) << LENGTH_BITS);
    *message = (wb_message){self->in.slot + self->lead, length};
    return length <= self->config->max_payload_bytes;
}

static wb_status receive_message(void *opened, wb_message *message, int64_t timeout_ns)
{
    const endpoint *self = opened;
    if (peek(self, message)) {
        __builtin_prefetch(self->in.slot + self->ahead);
        return WB_OK;
    }
    if (timeout_ns == 0) {
        __builtin_prefetch(self->in.slot + self->polled);
        return WB_AGAIN;
    }
    wb_doorbell_arm(&self->in.segment->data);
    if (!peek(self, message)) {
        wb_doorbell_sleep(&self->in.segment->data, timeout_ns);
    }
    return peek(self, message) ? WB_OK : WB_AGAIN;
}

static void release_slot(void *opened)
{
    endpoint *self = opened;
    advance(self, &self->in);
    if (WB_UNLIKELY(self->in.count >= self->in.until)) {
        self->in.until = self->in.count + self->slot_count / PUBLICATIONS_PER_LAP;
        atomic_store_explicit(&self->in.segment->released, self->in.count, memory_order_release);
        if (self->blocking) {
            wb_doorbell_ring(&self->in.segment->room);
        }
    }
}

/* Both ends write one line, the responder's slot, and all of it is message. Its first word is the
 * signal: a sequence number or a mark, which the responder stores inverted. */
static inline uint64_t *line_of(const endpoint *self)
{
    return (uint64_t *)(self->config->role == WB_RESPONDER ? self->in.slot : self->out.slot);
}

static inline uint64_t mask_of(const endpoint *self)
{
    return self->config->role == WB_RESPONDER ? UINT64_MAX : 0;
}

static wb_status claim_line(void *opened, size_t length, void **bytes)
{
    (void)length;
    *bytes = ((endpoint *)opened)->copy;
    return WB_OK;
}

static inline wb_status commit_line(void *opened)
{
    endpoint *self = opened;
    uint64_t *line = line_of(self);
    line[1] = self->copy[1];
    memcpy(line + 2, self->copy + 2, sizeof self->copy - WB_HEADER_BYTES);
    self->first = self->copy[0] ^ mask_of(self);
    /* Release: pairs with the acquire in receive_line(). */
    atomic_store_explicit((_Atomic uint64_t *)line, self->first, memory_order_release);
    return WB_OK;
}

static wb_status send_line(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    if (bytes != self->copy) {
        memcpy(self->copy, bytes, length);
    }
    return commit_line(self);
}

static wb_status receive_line(void *opened, wb_message *message, int64_t timeout_ns)
{
    (void)timeout_ns;
    endpoint *self = opened;
    uint64_t *line = line_of(self);
    /* So that the line arrives ready for the answer. */
    wb_prefetch_for_write(line);
    const uint64_t first = atomic_load_explicit((_Atomic uint64_t *)line, memory_order_acquire);
    if (first == self->first) {
        return WB_AGAIN;
    }
    self->first = first;
    self->copy[0] = first ^ ~mask_of(self);
    self->copy[1] = line[1];
    memcpy(self->copy + 2, line + 2, sizeof self->copy - WB_HEADER_BYTES);
    const bool is_mark = wb_payload_sequence(self->copy) >> 63 != 0;
    *message =
        (wb_message){self->copy, is_mark ? WB_HEADER_BYTES : self->config->max_payload_bytes};
    return WB_OK;
}

static void slots_traits(void *opened, wb_traits *traits)
{
    (void)opened;
    traits->lag_ns = LAG_NS;
}

static void close_end(void *opened)
{
    endpoint *self = opened;
    wb_shared_release(&self->out.memory);
    wb_shared_release(&self->in.memory);
    free(self);
}

const wb_transport wb_floor_line = {
    .summary = "one bare cache line that the two ends write in turn",
    .medium = WB_MEDIUM_MEMORY,
    .open = open_exchange,
    .connect = connect_end,
    .send = send_line,
    .claim = claim_line,
    .commit = commit_line,
    .receive = receive_line,
    .close = close_end,
};

const wb_transport wb_floor_exchange = {
    .summary = "a bare exchange of cache lines: one shared slot each way, with no queue",
    .medium = WB_MEDIUM_MEMORY,
    .open = open_exchange,
    .connect = connect_end,
    .send = send_message,
    .claim = claim_slot,
    .commit = commit_slot,
    .receive = receive_message,
    .release = release_slot,
    .close = close_end,
};

const wb_transport wb_floor_slots = {
    .summary = "memcpy through a ring of equal shared slots, each with its sequence number",
    .medium = WB_MEDIUM_MEMORY,
    .open = open_slots,
    .traits = slots_traits,
    .connect = connect_end,
    .send = send_message,
    .claim = claim_slot,
    .commit = commit_slot,
    .receive = receive_message,
    .release = release_slot,
    .close = close_end,
};
