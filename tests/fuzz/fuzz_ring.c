/* Ring records. The input is what a hostile process left in the shared memory. */
#include "protocol/ring/ring.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST = 600, STEPS = 2000 };

static void check_inside(const wb_ring *ring, wb_ring_shape shape, const void *bytes, size_t length)
{
    const unsigned char *start = bytes;
    if (start < ring->records || length > shape.capacity ||
        start + length > ring->records + shape.capacity) {
        abort();
    }
}

static void use(wb_ring *ring, wb_ring_shape shape, const uint8_t *bytes, size_t length)
{
    wb_ring_consumer consumer = wb_ring_consume(ring, shape);
    wb_message record;
    for (int step = 0; step < STEPS && wb_ring_peek(&consumer, &record) == WB_OK; step++) {
        check_inside(ring, shape, record.bytes, record.length);
        wb_ring_release(&consumer);
    }
    /* The producer, in turn, cannot trust the consumer's position. */
    wb_ring_producer producer = wb_ring_produce(ring, shape);
    for (size_t at = 0; at + sizeof(uint64_t) <= length && at < STEPS; at += 3) {
        uint64_t released;
        memcpy(&released, bytes + at, sizeof released);
        atomic_store(&ring->released, released);
        void *slot;
        if (wb_ring_claim(&producer, bytes[at] * 3u, &slot) == WB_OK) {
            check_inside(ring, shape, slot, bytes[at] * 3u);
            wb_ring_commit(&producer);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    for (size_t alignment = 8; alignment <= 64; alignment *= 8) {
        const wb_ring_shape shape = wb_ring_shape_for(LONGEST, 0, alignment);
        void *memory;
        if (posix_memalign(&memory, _Alignof(wb_ring), wb_ring_bytes(shape)) != 0) {
            abort();
        }
        wb_ring *ring = memset(memory, 0, wb_ring_bytes(shape));
        memcpy(ring->records, bytes, WB_MIN(length, shape.capacity));
        use(ring, shape, bytes, length);
        free(ring);
    }
    return 0;
}
