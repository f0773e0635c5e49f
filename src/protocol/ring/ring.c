#include "protocol/ring/ring.h"

enum { PUBLICATIONS_PER_LAP = 8 };

wb_ring_shape wb_ring_shape_for(size_t length, size_t least_bytes, size_t alignment)
{
    const size_t four_records = 4 * wb_ring_end(0, length, WB_CACHE_LINE);
    return (wb_ring_shape){WB_MAX(four_records, wb_round_up(least_bytes, WB_CACHE_LINE)),
                           alignment};
}

size_t wb_ring_bytes(wb_ring_shape shape)
{
    return sizeof(wb_ring) + shape.capacity;
}

wb_ring_producer wb_ring_produce(wb_ring *ring, wb_ring_shape shape)
{
    return (wb_ring_producer){.at = {.ring = ring, .shape = shape, .lap = 1},
                              .room_end = shape.capacity};
}

wb_ring_consumer wb_ring_consume(wb_ring *ring, wb_ring_shape shape)
{
    return (wb_ring_consumer){.at = {.ring = ring, .shape = shape, .lap = 1},
                              .publish_at = shape.capacity / PUBLICATIONS_PER_LAP};
}

static void start_lap(wb_ring_cursor *at)
{
    at->lap_start += at->shape.capacity;
    at->lap++;
    at->offset = 0;
}

void wb_ring_end_lap(wb_ring_producer *producer)
{
    start_lap(&producer->at);
    producer->room_end = 0;
}

static void look_for_room(wb_ring_producer *producer)
{
    const wb_ring_cursor *at = &producer->at;
    /* Acquire: pairs with the release in wb_ring_publish(), so the consumer's reads come before
     * the writes that follow. */
    const uint64_t released = atomic_load_explicit(&at->ring->released, memory_order_acquire);
    const uint64_t free_to = released + at->shape.capacity;
    producer->room_end =
        free_to > at->lap_start ? (size_t)WB_MIN(free_to - at->lap_start, at->shape.capacity) : 0;
}

static void wrap(wb_ring_producer *producer)
{
    wb_ring_cursor *at = &producer->at;
    /* Offset 0 always holds a header of the lap before, so it needs no clearing. */
    atomic_store_explicit(wb_ring_header(at, at->offset), (uint64_t)at->lap << 32 | WB_RING_WRAP,
                          memory_order_release);
    start_lap(at);
    look_for_room(producer);
}

void wb_ring_rewind(wb_ring_producer *producer, size_t length)
{
    const wb_ring_cursor *at = &producer->at;
    /* Acquire: as in look_for_room(). */
    if (wb_ring_end(0, length, at->shape.alignment) <= at->offset &&
        atomic_load_explicit(&at->ring->released, memory_order_acquire) ==
            at->lap_start + at->offset) {
        wrap(producer);
    }
}

wb_status wb_ring_make_room(wb_ring_producer *producer, size_t length)
{
    wb_ring_cursor *at = &producer->at;
    if (length > at->shape.capacity / 4) {
        return WB_BAD_INPUT;
    }
    look_for_room(producer);
    if (wb_ring_end(at->offset, length, at->shape.alignment) > at->shape.capacity &&
        producer->room_end == at->shape.capacity) {
        wrap(producer);
    }
    return wb_ring_end(at->offset, length, at->shape.alignment) <= producer->room_end ? WB_OK
                                                                                      : WB_AGAIN;
}

void wb_ring_publish(wb_ring_consumer *consumer)
{
    wb_ring_cursor *at = &consumer->at;
    if (at->offset == at->shape.capacity) {
        start_lap(at);
    }
    atomic_store_explicit(&at->ring->released, at->lap_start + at->offset, memory_order_release);
    consumer->publish_at =
        WB_MIN(at->offset + at->shape.capacity / PUBLICATIONS_PER_LAP, at->shape.capacity);
}

wb_status wb_ring_peek_wrapped(wb_ring_consumer *consumer, uint64_t header, wb_message *record)
{
    wb_ring_cursor *at = &consumer->at;
    if ((uint32_t)header != WB_RING_WRAP || at->offset == 0) {
        return WB_FAILED;
    }
    at->offset = at->shape.capacity;
    wb_ring_publish(consumer);
    return wb_ring_peek(consumer, record);
}
