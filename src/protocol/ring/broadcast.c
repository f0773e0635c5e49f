#include "protocol/ring/broadcast.h"

#include "base/memory.h"
#include "protocol/ring/ring.h"

#include <stdlib.h>

/* In a seat's `done`: the writer waits for this reader. */
#define WRITER_WAITS (UINT64_C(1) << 63)

/* An entry is a message's number plus 1, above its slot. */
enum { SLOT_BITS = 16, REPORTS_PER_LAP = 8, LEAST_STRIDE = 3 };

typedef struct wb_broadcast_seat {
    _Alignas(64) _Atomic uint64_t ticket;
    _Atomic uint64_t done;   /* the reader needs no message below this number */
    _Atomic uint32_t pinned; /* lossy: the slot on loan plus 1, or 0 */
} seat_line;

typedef struct wb_broadcast_head {
    _Alignas(128) _Atomic uint64_t written; /* lossy: messages so far */
    _Alignas(128) seat_line seats[];
} head_lines;

typedef struct slot_header {
    _Atomic uint64_t stamp; /* lossless: the message's number plus 1 */
    _Atomic uint64_t length;
} slot_header;

static size_t body_offset(size_t max_length)
{
    return max_length < WB_RING_ALIGNED_LENGTH ? sizeof(slot_header) : WB_CACHE_LINE;
}

size_t wb_broadcast_slot_bytes(size_t max_length)
{
    return wb_round_up(body_offset(max_length) + max_length, WB_CACHE_LINE);
}

static uint32_t slot_count(wb_broadcast_shape shape)
{
    /* Slots beyond the need let one look at the pins serve many messages. */
    const uint32_t spare = shape.kept / 8 + (shape.max_length < WB_RING_ALIGNED_LENGTH ? 16 : 0);
    return shape.lossy ? shape.kept + shape.seats + 1 + spare : shape.kept;
}

static size_t entries_offset(wb_broadcast_shape shape)
{
    return sizeof(head_lines) + wb_round_up(shape.seats * sizeof(seat_line), 128);
}

static size_t slots_offset(wb_broadcast_shape shape)
{
    return entries_offset(shape) +
           (shape.lossy ? wb_round_up(shape.kept * sizeof(uint64_t), 128) : 0);
}

size_t wb_broadcast_bytes(wb_broadcast_shape shape)
{
    return slots_offset(shape) + slot_count(shape) * wb_broadcast_slot_bytes(shape.max_length);
}

static wb_broadcast view(unsigned char *memory, wb_broadcast_shape shape)
{
    return (wb_broadcast){.shape = shape,
                          .head = (head_lines *)memory,
                          .entries = (_Atomic uint64_t *)(memory + entries_offset(shape)),
                          .slots = memory + slots_offset(shape),
                          .slot_bytes = wb_broadcast_slot_bytes(shape.max_length),
                          .slot_count = slot_count(shape)};
}

static slot_header *header_of(const wb_broadcast *ring, uint64_t slot)
{
    return (slot_header *)(ring->slots + slot * ring->slot_bytes);
}

static void *body_of(const wb_broadcast *ring, slot_header *header)
{
    return (unsigned char *)header + body_offset(ring->shape.max_length);
}

bool wb_broadcast_writer_init(wb_broadcast_writer *writer, void *memory, wb_broadcast_shape shape)
{
    /* One block holds the three arrays, the widest first. */
    const size_t slots = shape.lossy ? slot_count(shape) : 0;
    *writer =
        (wb_broadcast_writer){.ring = view(memory, shape),
                              .free_from = wb_alloc_resident(
                                  slots * (sizeof(uint64_t) + sizeof(uint32_t)) + shape.seats)};
    if (writer->free_from == NULL) {
        return false;
    }
    writer->free_slots = (uint32_t *)(writer->free_from + slots);
    writer->admitted = (bool *)(writer->free_slots + slots);
    return true;
}

void wb_broadcast_writer_free(wb_broadcast_writer *writer)
{
    free(writer->free_from);
}

void wb_broadcast_admit(wb_broadcast_writer *writer, uint32_t seat, uint64_t ticket)
{
    seat_line *line = &writer->ring.head->seats[seat];
    atomic_store_explicit(&line->done, writer->next, memory_order_relaxed);
    atomic_store_explicit(&line->pinned, 0, memory_order_relaxed);
    atomic_store_explicit(&line->ticket, ticket, memory_order_release);
    writer->admitted[seat] = true;
}

void wb_broadcast_dismiss(wb_broadcast_writer *writer, uint32_t seat)
{
    atomic_fetch_and(&writer->ring.head->seats[seat].done, ~WRITER_WAITS);
    writer->admitted[seat] = false;
}

bool wb_broadcast_has_room(wb_broadcast_writer *writer, bool asks)
{
    const wb_broadcast *ring = &writer->ring;
    if (ring->shape.lossy || writer->next < writer->room_end) {
        return true;
    }
    uint64_t slowest = writer->next;
    for (uint32_t seat = 0; seat < ring->shape.seats; seat++) {
        if (!writer->admitted[seat]) {
            continue;
        }
        _Atomic uint64_t *word = &ring->head->seats[seat].done;
        uint64_t done = atomic_load(word);
        /* The reader exchanges this word, so it sees the flag or this sees its progress. */
        if (asks && (done & ~WRITER_WAITS) + ring->shape.kept <= writer->next) {
            atomic_compare_exchange_strong(word, &done, done | WRITER_WAITS);
        }
        slowest = WB_MIN(slowest, done & ~WRITER_WAITS);
    }
    writer->room_end = slowest + ring->shape.kept;
    return writer->next < writer->room_end;
}

/* Stacks the slots that no entry names and no reader has pinned. At most `kept` are named and
 * `seats` are pinned, so some are left. */
static void gather_free_slots(wb_broadcast_writer *writer)
{
    const wb_broadcast *ring = &writer->ring;
    for (uint32_t seat = 0; seat < ring->shape.seats; seat++) {
        /* Both sides change this word, so one of them comes first. If the reader does, its pin is
         * seen here. If this does, the reader sees that its entry has changed. */
        const uint32_t pinned =
            atomic_fetch_add_explicit(&ring->head->seats[seat].pinned, 0, memory_order_acq_rel);
        if (pinned != 0 && pinned <= ring->slot_count && writer->admitted[seat]) {
            writer->free_from[pinned - 1] = WB_MAX(writer->free_from[pinned - 1], writer->next + 1);
        }
    }
    for (uint32_t slot = ring->slot_count; slot-- > 0;) {
        if (writer->free_from[slot] <= writer->next) {
            writer->free_slots[writer->free_count++] = slot;
        }
    }
}

wb_status wb_broadcast_claim(wb_broadcast_writer *writer, size_t length, void **bytes)
{
    const wb_broadcast *ring = &writer->ring;
    if (WB_UNLIKELY(length > ring->shape.max_length)) {
        return WB_BAD_INPUT;
    }
    if (ring->shape.lossy) {
        if (writer->free_count == 0) {
            gather_free_slots(writer);
        }
        writer->claimed = writer->free_slots[writer->free_count - 1];
    } else if (wb_broadcast_has_room(writer, false)) {
        writer->claimed = (uint32_t)(writer->next % ring->shape.kept);
    } else {
        return WB_AGAIN;
    }
    slot_header *header = header_of(ring, writer->claimed);
    atomic_store_explicit(&header->length, length, memory_order_relaxed);
    *bytes = body_of(ring, header);
    return WB_OK;
}

void wb_broadcast_commit(wb_broadcast_writer *writer)
{
    const wb_broadcast *ring = &writer->ring;
    const uint64_t number = writer->next++;
    if (!ring->shape.lossy) {
        atomic_store_explicit(&header_of(ring, writer->claimed)->stamp, number + 1,
                              memory_order_release);
        return;
    }
    writer->free_count--;
    writer->free_from[writer->claimed] = number + 1 + ring->shape.kept;
    atomic_store_explicit(&ring->entries[number % ring->shape.kept],
                          (number + 1) << SLOT_BITS | writer->claimed, memory_order_release);
    atomic_store_explicit(&ring->head->written, number + 1, memory_order_release);
}

wb_broadcast_reader wb_broadcast_read(void *memory, wb_broadcast_shape shape, uint32_t seat,
                                      uint64_t ticket)
{
    const wb_broadcast ring = view(memory, shape);
    return (wb_broadcast_reader){.ring = ring, .seat = &ring.head->seats[seat], .ticket = ticket};
}

bool wb_broadcast_is_seated(wb_broadcast_reader *reader)
{
    if (WB_UNLIKELY(!reader->seated) &&
        atomic_load_explicit(&reader->seat->ticket, memory_order_acquire) == reader->ticket) {
        reader->seated = true;
        reader->next =
            atomic_load_explicit(&reader->seat->done, memory_order_relaxed) & ~WRITER_WAITS;
    }
    return reader->seated;
}

static wb_status lend(const wb_broadcast *ring, slot_header *header, wb_message *message)
{
    *message = (wb_message){body_of(ring, header),
                            atomic_load_explicit(&header->length, memory_order_relaxed)};
    return WB_LIKELY(message->length <= ring->shape.max_length) ? WB_OK : WB_FAILED;
}

/* Each turn of the loop after the first means that the writer has moved on. */
static wb_status peek_lossy(wb_broadcast_reader *reader, wb_message *message)
{
    const wb_broadcast *ring = &reader->ring;
    for (;;) {
        _Atomic uint64_t *word = &ring->entries[reader->next % ring->shape.kept];
        const uint64_t entry = atomic_load_explicit(word, memory_order_acquire);
        const uint64_t stamp = entry >> SLOT_BITS;
        const uint32_t slot = (uint16_t)entry;
        if (stamp <= reader->next) {
            return WB_AGAIN;
        }
        if (stamp > reader->next + 1) {
            const uint64_t written =
                atomic_load_explicit(&ring->head->written, memory_order_acquire);
            const uint64_t newest = WB_MAX(written, stamp);
            if (WB_UNLIKELY(newest <= reader->next + ring->shape.kept)) {
                return WB_FAILED;
            }
            reader->overtaken += newest - ring->shape.kept - reader->next;
            reader->next = newest - ring->shape.kept;
            continue;
        }
        if (WB_UNLIKELY(slot >= ring->slot_count)) {
            return WB_FAILED;
        }
        atomic_exchange_explicit(&reader->seat->pinned, slot + 1, memory_order_acq_rel);
        if (atomic_load_explicit(word, memory_order_acquire) == entry) {
            return lend(ring, header_of(ring, slot), message);
        }
    }
}

wb_status wb_broadcast_peek(wb_broadcast_reader *reader, wb_message *message)
{
    const wb_broadcast *ring = &reader->ring;
    if (!wb_broadcast_is_seated(reader)) {
        return WB_AGAIN;
    }
    if (ring->shape.lossy) {
        return peek_lossy(reader, message);
    }
    slot_header *header = header_of(ring, reader->next % ring->shape.kept);
    return atomic_load_explicit(&header->stamp, memory_order_acquire) == reader->next + 1
               ? lend(ring, header, message)
               : WB_AGAIN;
}

bool wb_broadcast_release(wb_broadcast_reader *reader)
{
    reader->next++;
    if (reader->ring.shape.lossy) {
        atomic_store_explicit(&reader->seat->pinned, 0, memory_order_release);
        return false;
    }
    if (reader->next < reader->report_at) {
        return false;
    }
    /* In strides, so that a writer that waits is woken for many slots and not for each. */
    const uint32_t kept = reader->ring.shape.kept;
    reader->report_at =
        reader->next + (kept < 2 * LEAST_STRIDE ? 1 : WB_MAX(kept / REPORTS_PER_LAP, LEAST_STRIDE));
    if ((atomic_exchange(&reader->seat->done, reader->next) & WRITER_WAITS) == 0) {
        return false;
    }
    for (uint32_t seat = 0; seat < reader->ring.shape.seats; seat++) {
        if ((atomic_load(&reader->ring.head->seats[seat].done) & WRITER_WAITS) != 0) {
            return false;
        }
    }
    return true;
}
