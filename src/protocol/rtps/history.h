/* A writer's history cache: the one copy of each sample that may still have to be sent.
 *
 * A sample that fits one fragment is kept as its finished INFO_TS and DATA submessages, right
 * behind the one before, so a batch of them is one piece of a scatter list for every reader. */
#ifndef WB_PROTOCOL_RTPS_HISTORY_H
#define WB_PROTOCOL_RTPS_HISTORY_H

#include "protocol/rtps/arena.h"
#include "protocol/rtps/outbox.h"

/* A serialised sample in two pieces, which saves its writer from joining them. It travels padded
 * with zeros to a multiple of four bytes. */
typedef struct wb_rtps_payload {
    const void *head;
    size_t head_bytes;
    const void *body;
    size_t body_bytes;
} wb_rtps_payload;

typedef struct wb_rtps_change {
    uint8_t *bytes; /* the submessages, or the bare sample when it has fragments */
    uint32_t length;
    uint32_t taken_bytes; /* of the arena */
    uint32_t fragments;   /* 0 for a sample that goes whole */
    uint64_t stamp;
} wb_rtps_change;

/* Holds the samples from `first` up to `next`. Numbers start at 1. */
typedef struct wb_rtps_history {
    int64_t first;
    int64_t next;
    uint32_t writer;
    uint32_t fragment_bytes;
    uint32_t depth;
    size_t mask;
    wb_rtps_change *changes;
    wb_rtps_arena arena;
    wb_rtps_loan loan; /* of the newest sample */
} wb_rtps_history;

/* Makes room for `depth` samples of `max_sample_bytes`. False when memory is short; destroy it
 * either way. */
bool wb_rtps_history_init(wb_rtps_history *history, uint32_t writer, uint32_t fragment_bytes,
                          uint32_t depth, size_t max_sample_bytes);
void wb_rtps_history_destroy(wb_rtps_history *history);

/* Copies the sample in as number `next`. False when the history is full.
 *
 * With `edge_bytes`, which is 0 or the length of a datagram, it copies only that much at each end
 * of a long body and borrows the rest. If that sets `loan`, call wb_rtps_history_end_loan() with
 * the same arguments before the body changes or another sample is added. */
bool wb_rtps_history_add(wb_rtps_history *history, const wb_rtps_payload *payload, uint64_t stamp,
                         size_t edge_bytes);
void wb_rtps_history_end_loan(wb_rtps_history *history, const wb_rtps_payload *payload,
                              size_t edge_bytes);

static inline const wb_rtps_change *wb_rtps_history_at(const wb_rtps_history *history,
                                                       int64_t sequence)
{
    return &history->changes[(size_t)sequence & history->mask];
}

/* Adds the fragments of a sample from `first` up to `end`, or all of one that goes whole. */
static inline void wb_rtps_history_send(const wb_rtps_history *history, wb_rtps_outbox *outbox,
                                        uint32_t reader, int64_t sequence, uint32_t first,
                                        uint32_t end)
{
    const wb_rtps_change *change = wb_rtps_history_at(history, sequence);
    if (change->fragments == 0) {
        wb_rtps_outbox_attach(outbox, change->bytes, change->length);
        return;
    }
    const wb_rtps_fragmented sample = {.reader = reader,
                                       .writer = history->writer,
                                       .sequence = sequence,
                                       .stamp = change->stamp,
                                       .bytes = change->bytes,
                                       .length = change->length,
                                       .fragment_bytes = history->fragment_bytes,
                                       .loan = sequence + 1 == history->next ? history->loan
                                                                             : (wb_rtps_loan){0}};
    wb_rtps_outbox_fragments(outbox, &sample, first, end);
}

/* Forgets the samples before `end`, which is at most `next`. */
static inline void wb_rtps_history_trim(wb_rtps_history *history, int64_t end)
{
    for (; history->first < end; history->first++) {
        wb_rtps_arena_give(&history->arena,
                           wb_rtps_history_at(history, history->first)->taken_bytes);
    }
}

#endif
