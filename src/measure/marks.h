/* Marks: the 16-byte messages with which the two loops keep in step. They travel through the
 * transport itself, in order with the data, so no control channel wakes during a round.
 *
 * A mark's first word is a tag, its kind and its number; no sequence number gets that high. The
 * second word is a value. An answer repeats the first word. */
#ifndef WB_MEASURE_MARKS_H
#define WB_MEASURE_MARKS_H

#include "measure/link.h"

typedef enum wb_mark_kind {
    WB_MARK_NONE,
    WB_MARK_START,  /* a phase begins at this sequence number; the answer is the window */
    WB_MARK_COUNT,  /* the answer is how many messages of the phase have arrived */
    WB_MARK_CREDIT, /* from the responder: all below this sequence number have left its buffer */
    WB_MARK_END,    /* the round is over; not answered */
    /* For a timeline. The first says that the next phase is the timed part, and each later one has
     * the responder read its counters, at this time of that part. */
    WB_MARK_OBSERVE
} wb_mark_kind;

typedef struct wb_mark {
    wb_mark_kind kind;
    uint64_t number;
    uint64_t value;
} wb_mark;

/* How long an end waits for an answer of any kind before it takes it as lost. */
#define WB_ANSWER_NS (3 * WB_SECOND)

/* Over a network, the receiver of a stream sends a credit at least this often while data arrives.
 */
#define WB_PROGRESS_NS (250 * WB_MS)

/* Its kind is WB_MARK_NONE when the message is no mark. */
wb_mark wb_mark_read(wb_message message);

/* Sends and flushes it. */
wb_status wb_mark_send(const wb_link *link, wb_mark mark);

/* Sends a mark, again if need be, and waits for its answer. WB_AGAIN when none comes, and no
 * credit either, which it notes as the tally's trouble. Data that arrives meanwhile is late, and
 * counted as duplicated. */
wb_status wb_mark_ask(wb_link *link, wb_mark_kind kind, uint64_t value, uint64_t *answer);

#endif
