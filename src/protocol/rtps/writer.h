/* A stateful writer: a history, and one proxy for each reader with what it has acknowledged.
 * A reader gets each sample at once, unless it is paced; see paced_readers.h.
 * Only init and matching allocate. Times are the caller's, on any steady clock. */
#ifndef WB_PROTOCOL_RTPS_WRITER_H
#define WB_PROTOCOL_RTPS_WRITER_H

#include "protocol/rtps/writer_state.h"

/* False when memory is short; destroy it either way. */
bool wb_rtps_writer_init(wb_rtps_writer *writer, uint32_t entity,
                         const wb_rtps_writer_config *config, wb_rtps_outbox *outbox);
void wb_rtps_writer_destroy(wb_rtps_writer *writer);

/* Does nothing for a reader that is matched already, or beyond `max_readers`. */
void wb_rtps_writer_match(wb_rtps_writer *writer, const wb_rtps_guid *reader,
                          const wb_rtps_locator *at, bool reliable);
/* Says that a matched reader listens to `group`. Any but the writer's own is passed over. */
void wb_rtps_writer_set_group(wb_rtps_writer *writer, const wb_rtps_guid *reader,
                              const wb_rtps_locator *group);
/* `entity` may be WB_RTPS_ANY_ENTITY. */
void wb_rtps_writer_unmatch(wb_rtps_writer *writer, const wb_rtps_prefix *prefix, uint32_t entity);

/* Copies a sample of 1 to `max_sample_bytes` bytes and, unless the batch holds it back, sends it to
 * every reader. False when the history is full: nothing was taken. */
bool wb_rtps_writer_write(wb_rtps_writer *writer, const wb_rtps_payload *payload, uint64_t stamp,
                          int64_t now_ns);
void wb_rtps_writer_flush(wb_rtps_writer *writer, int64_t now_ns);

/* Takes an ACKNACK, NACK_FRAG or ECHO. */
void wb_rtps_writer_receive(wb_rtps_writer *writer, const wb_rtps_submessage *submessage,
                            int64_t now_ns);

/* Sends the repairs and heartbeats that are due, and gives the time of the next. */
int64_t wb_rtps_writer_advance(wb_rtps_writer *writer, int64_t now_ns);

/* How many readers will get the next sample for certain, or as certainly as best effort goes. */
uint32_t wb_rtps_writer_audience(const wb_rtps_writer *writer);
/* The first sample that is held back or that some reliable reader has not acknowledged. */
int64_t wb_rtps_writer_unacked(const wb_rtps_writer *writer);

static inline bool wb_rtps_writer_is_full(const wb_rtps_writer *writer)
{
    return writer->history.next - writer->history.first == writer->history.depth;
}

static inline bool wb_rtps_writer_holds_back(const wb_rtps_writer *writer)
{
    return writer->unsent < writer->history.next;
}

#endif
