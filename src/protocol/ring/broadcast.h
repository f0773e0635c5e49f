/* A lock-free ring that one writer writes once and many readers read in place.
 *
 * Lossless, it is a ring of equal slots. A reader polls the slot that it expects next, and the
 * writer waits for the slowest reader.
 *
 * Lossy, the writer never waits. A ring of entries names the slots that hold the newest messages.
 * A reader pins the slot that it borrows, as with a hazard pointer, and there is a spare slot for
 * each reader, so the writer always finds one that is neither named nor pinned.
 *
 * A reader's seat belongs to whoever the writer last admitted, so a reader that dies holds nothing
 * once it is dismissed. The memory starts as zeros and holds no pointers. Whatever is scribbled
 * there, both sides stay inside it. */
#ifndef WB_PROTOCOL_BROADCAST_H
#define WB_PROTOCOL_BROADCAST_H

#include "base/error.h"

#include <stdbool.h>

/* All sides must be given the same. */
typedef struct wb_broadcast_shape {
    size_t max_length;
    uint32_t kept; /* messages that a reader may be behind; from 1 to WB_BROADCAST_MAX_KEPT */
    uint32_t seats;
    bool lossy;
} wb_broadcast_shape;

#define WB_BROADCAST_MAX_KEPT 32768U

/* One side's view of the memory. */
typedef struct wb_broadcast {
    wb_broadcast_shape shape;
    struct wb_broadcast_head *head;
    _Atomic uint64_t *entries;
    unsigned char *slots;
    size_t slot_bytes;
    uint32_t slot_count;
} wb_broadcast;

typedef struct wb_broadcast_writer {
    wb_broadcast ring;
    uint64_t next;     /* the number of the next message */
    uint64_t room_end; /* lossless: messages below this number are known to fit */
    uint32_t claimed;  /* the slot */
    uint32_t free_count;
    bool *admitted;       /* by seat */
    uint32_t *free_slots; /* lossy: a stack */
    uint64_t *free_from;  /* lossy: the value of `next` from which no entry names each slot */
} wb_broadcast_writer;

typedef struct wb_broadcast_reader {
    wb_broadcast ring;
    struct wb_broadcast_seat *seat;
    uint64_t ticket;
    bool seated;
    uint64_t next;
    uint64_t report_at; /* lossless: from this number on, the writer is told of the progress */
    uint64_t overtaken; /* lossy: messages that were gone before their turn */
} wb_broadcast_reader;

size_t wb_broadcast_slot_bytes(size_t max_length);
size_t wb_broadcast_bytes(wb_broadcast_shape shape);

/* `memory` is aligned to 128 bytes. False when the writer's own memory is short; free it even so.
 */
bool wb_broadcast_writer_init(wb_broadcast_writer *writer, void *memory, wb_broadcast_shape shape);
void wb_broadcast_writer_free(wb_broadcast_writer *writer);

/* Gives a seat to the reader with this ticket, which is not 0, from the next message on. Whoever
 * had the seat must have stopped for good, here and when it is dismissed. */
void wb_broadcast_admit(wb_broadcast_writer *writer, uint32_t seat, uint64_t ticket);
void wb_broadcast_dismiss(wb_broadcast_writer *writer, uint32_t seat);

/* Lends a slot until wb_broadcast_commit(). WB_AGAIN means that a lossless reader is behind, and
 * WB_BAD_INPUT that the message is too long. */
wb_status wb_broadcast_claim(wb_broadcast_writer *writer, size_t length, void **bytes);
void wb_broadcast_commit(wb_broadcast_writer *writer);
/* Whether a claim would succeed. If not, and with `asks`, the last reader to get out of the
 * way learns from wb_broadcast_release() that the writer waits. */
bool wb_broadcast_has_room(wb_broadcast_writer *writer, bool asks);

wb_broadcast_reader wb_broadcast_read(void *memory, wb_broadcast_shape shape, uint32_t seat,
                                      uint64_t ticket);
/* Whether the writer has admitted this reader. Until then it gets nothing. */
bool wb_broadcast_is_seated(wb_broadcast_reader *reader);
/* Lends the oldest message that is still there, until wb_broadcast_release(). WB_AGAIN means there
 * is none, and WB_FAILED that the memory is corrupt. */
wb_status wb_broadcast_peek(wb_broadcast_reader *reader, wb_message *message);
/* Says whether the writer asked to be woken. */
bool wb_broadcast_release(wb_broadcast_reader *reader);

#endif
