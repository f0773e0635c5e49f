/* A lock-free ring of variable-length records, for one producer and one consumer.
 *
 * A record is one 64-bit header, then its bytes. The header holds the length and the number of the
 * producer's lap round the ring, so the consumer polls the very cache line that brings the data,
 * and nothing has to be zeroed behind it. The only other shared word is the consumer's position,
 * which it publishes eight times a lap.
 *
 * The memory holds no pointers. The consumer trusts none of it: whatever is scribbled there, it
 * lends only bytes inside the ring. */
#ifndef WB_PROTOCOL_RING_H
#define WB_PROTOCOL_RING_H

#include "base/error.h"
#include "base/numbers.h"
#include "base/wait.h"

#include <stdatomic.h>
#include <stdbool.h>

#define WB_RING_MAX_LENGTH (64 * WB_MIB)
#define WB_RING_HEADER_BYTES sizeof(uint64_t)
/* From this length on, the bytes start on a cache line of their own, where copies are fastest. */
#define WB_RING_ALIGNED_LENGTH ((size_t)512)
/* In place of a length: the lap ends here. */
#define WB_RING_WRAP UINT32_MAX

/* Starts as zeros. */
typedef struct wb_ring {
    _Alignas(128) _Atomic uint64_t released; /* bytes that the consumer is done with, ever */
    _Alignas(128) unsigned char records[];
} wb_ring;

/* Both sides must be given the same. */
typedef struct wb_ring_shape {
    size_t capacity;  /* bytes of records; a multiple of `alignment` */
    size_t alignment; /* of short records: 8 packs them, 64 gives each lines of its own */
} wb_ring_shape;

typedef struct wb_ring_cursor {
    wb_ring *ring;
    wb_ring_shape shape;
    size_t offset;      /* of the next header; always below the capacity */
    uint64_t lap_start; /* bytes in all earlier laps */
    uint32_t lap;       /* from 1, so that zeros are no record */
    size_t pending;     /* where the claimed or lent record ends */
} wb_ring_cursor;

typedef struct wb_ring_producer {
    wb_ring_cursor at;
    size_t room_end; /* the lap is known to be free up to this offset */
    size_t length;   /* of the claimed record */
} wb_ring_producer;

typedef struct wb_ring_consumer {
    wb_ring_cursor at;
    size_t publish_at; /* offset from which the position is published again */
} wb_ring_consumer;

/* The shape that holds four records of `length` bytes, or `least_bytes` if that is more. */
wb_ring_shape wb_ring_shape_for(size_t length, size_t least_bytes, size_t alignment);
/* Bytes of memory that a ring of this shape takes. */
size_t wb_ring_bytes(wb_ring_shape shape);

wb_ring_producer wb_ring_produce(wb_ring *ring, wb_ring_shape shape);
wb_ring_consumer wb_ring_consume(wb_ring *ring, wb_ring_shape shape);

/* Before claiming `length` bytes: goes back to the start if the ring is known to be empty, so that
 * long records that come one at a time reuse memory which is still in the cache. */
void wb_ring_rewind(wb_ring_producer *producer, size_t length);

/* The slow halves of the operations below. */
wb_status wb_ring_make_room(wb_ring_producer *producer, size_t length);
void wb_ring_end_lap(wb_ring_producer *producer);
wb_status wb_ring_peek_wrapped(wb_ring_consumer *consumer, uint64_t header, wb_message *record);
void wb_ring_publish(wb_ring_consumer *consumer);

static inline _Atomic uint64_t *wb_ring_header(const wb_ring_cursor *at, size_t offset)
{
    return (_Atomic uint64_t *)(at->ring->records + offset);
}

/* Where the bytes of a record that starts at `offset` begin, and where the record ends. */
static inline size_t wb_ring_body(size_t offset, size_t length)
{
    offset += WB_RING_HEADER_BYTES;
    return length < WB_RING_ALIGNED_LENGTH ? offset : wb_round_up(offset, WB_CACHE_LINE);
}

static inline size_t wb_ring_end(size_t offset, size_t length, size_t alignment)
{
    return wb_round_up(wb_ring_body(offset, length) + length, alignment);
}

/* Lends `length` writable bytes in the ring. WB_AGAIN means the consumer is behind, and
 * WB_BAD_INPUT that the record would take more than a quarter of the ring. The bytes stay invisible
 * to the consumer until wb_ring_commit(). */
static inline wb_status wb_ring_claim(wb_ring_producer *producer, size_t length, void **bytes)
{
    wb_ring_cursor *at = &producer->at;
    if (WB_UNLIKELY(length > at->shape.capacity / 4 ||
                    wb_ring_end(at->offset, length, at->shape.alignment) > producer->room_end)) {
        WB_TRY(wb_ring_make_room(producer, length));
    }
    producer->length = length;
    at->pending = wb_ring_end(at->offset, length, at->shape.alignment);
    *bytes = at->ring->records + wb_ring_body(at->offset, length);
    return WB_OK;
}

static inline void wb_ring_commit(wb_ring_producer *producer)
{
    wb_ring_cursor *at = &producer->at;
    const size_t end = at->pending;
    const uint32_t lap = at->lap;
    /* The consumer looks at `end` next. Old bytes there must not pass for a header of this lap. */
    if (WB_LIKELY(end < at->shape.capacity) &&
        WB_UNLIKELY(atomic_load_explicit(wb_ring_header(at, end), memory_order_relaxed) >> 32 ==
                    lap)) {
        atomic_store_explicit(wb_ring_header(at, end), (uint64_t)(lap - 1) << 32,
                              memory_order_relaxed);
    }
    /* Release: pairs with the acquire in wb_ring_peek(), so the bytes come before their header. */
    atomic_store_explicit(wb_ring_header(at, at->offset), (uint64_t)lap << 32 | producer->length,
                          memory_order_release);
    at->offset = end;
    if (WB_UNLIKELY(end == at->shape.capacity)) {
        wb_ring_end_lap(producer);
    }
}

/* Lends the oldest record until wb_ring_release(). WB_AGAIN means there is none, and WB_FAILED that
 * the ring is corrupt. */
static inline wb_status wb_ring_peek(wb_ring_consumer *consumer, wb_message *record)
{
    wb_ring_cursor *at = &consumer->at;
    const uint64_t header =
        atomic_load_explicit(wb_ring_header(at, at->offset), memory_order_acquire);
    if (header >> 32 != at->lap) {
        return WB_AGAIN;
    }
    const size_t length = (uint32_t)header;
    if (WB_UNLIKELY(length > at->shape.capacity / 4 ||
                    wb_ring_end(at->offset, length, at->shape.alignment) > at->shape.capacity)) {
        return wb_ring_peek_wrapped(consumer, header, record);
    }
    at->pending = wb_ring_end(at->offset, length, at->shape.alignment);
    *record = (wb_message){at->ring->records + wb_ring_body(at->offset, length), length};
    return WB_OK;
}

/* Hints, which change nothing but speed. Each names the cache line `distance` bytes on. */
static inline void wb_ring_prepare_write(const wb_ring_producer *producer, size_t distance)
{
    /* Never a line that the consumer has yet to read. */
    if (WB_LIKELY(producer->at.offset + distance < producer->room_end)) {
        wb_prefetch_for_write(producer->at.ring->records + producer->at.offset + distance);
    }
}

static inline void wb_ring_prepare_read(const wb_ring_consumer *consumer, size_t distance)
{
    if (WB_LIKELY(consumer->at.offset + distance < consumer->at.shape.capacity)) {
        __builtin_prefetch(consumer->at.ring->records + consumer->at.offset + distance);
    }
}

/* Gives the record back. Says whether that showed the producer more room. */
static inline bool wb_ring_release(wb_ring_consumer *consumer)
{
    consumer->at.offset = consumer->at.pending;
    if (WB_LIKELY(consumer->at.offset < consumer->publish_at)) {
        return false;
    }
    wb_ring_publish(consumer);
    return true;
}

#endif
