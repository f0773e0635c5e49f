/* A stateful reader. From a reliable writer it hands out every sample once and in order; from a
 * best-effort one, those that arrive whole and after the last. Only matching allocates. */
#ifndef WB_PROTOCOL_RTPS_READER_H
#define WB_PROTOCOL_RTPS_READER_H

#include "protocol/rtps/assembly.h"
#include "protocol/rtps/outbox.h"

enum { WB_RTPS_MAX_WRITERS = 16 };

typedef struct wb_rtps_reader_config {
    uint32_t depth; /* how many of the largest samples it can hold for each writer */
    size_t max_sample_bytes;
    /* The rest may be left zero. */
    uint32_t max_writers; /* WB_RTPS_MAX_WRITERS by default */
    uint32_t keep_last;   /* samples that may wait to be read; a newer one drops the oldest */
    /* The most fragments to ask for at once, so that the repair fits the receive buffer. */
    uint32_t repair_fragments;
    /* A sample is acknowledged when it has been read, not when it arrives. A writer whose history
     * is no deeper than `depth` then never overruns a slow reader. */
    bool acknowledges_reads;
    /* A later sample makes it ask for a missing one, without waiting for a heartbeat. */
    bool asks_unprompted;
    wb_rtps_locator group; /* the multicast group that its caller listens to */
} wb_rtps_reader_config;

typedef struct wb_rtps_writer_proxy {
    wb_rtps_guid guid;
    wb_rtps_assembly assembly;
    wb_rtps_route route;
    bool gone;                  /* unmatched, but its last samples are still to be read */
    bool heard;                 /* a heartbeat has come */
    bool overflowed;            /* something was dropped because ready samples were not read */
    int64_t announced;          /* the last sample that the writer has, */
    int64_t partial;            /* and a later one of which it has only */
    uint32_t partial_fragments; /* this many fragments */
    int64_t furthest;           /* the highest sample that has come, */
    uint32_t furthest_fragment; /* and its highest fragment */
    uint32_t heartbeat_count;
    uint32_t answer_count;
    int64_t asked_ns;     /* when an answer became due, or WB_RTPS_NEVER */
    int64_t acknowledged; /* the last answer covered the samples before this one */
    int64_t ask_again_ns; /* no unprompted request goes before this */
    uint32_t received_bytes;
    wb_rtps_probe echo; /* for the next answer, unless its number is 0 */
} wb_rtps_writer_proxy;

typedef struct wb_rtps_reader {
    wb_rtps_reader_config config;
    uint32_t entity;
    wb_rtps_outbox *outbox;
    uint32_t writer_count;
    uint32_t turn;        /* the writer whose sample is, or was last, on loan */
    uint32_t ready_count; /* of all writers */
    bool owes_answers;
    wb_rtps_writer_proxy **writers;
    uint64_t outcomes[WB_RTPS_OUTCOMES]; /* of DATA and DATA_FRAG submessages */
    uint64_t reordered; /* those that were taken after a later one, as repairs are too */
} wb_rtps_reader;

void wb_rtps_reader_init(wb_rtps_reader *reader, uint32_t entity,
                         const wb_rtps_reader_config *config, wb_rtps_outbox *outbox);
void wb_rtps_reader_destroy(wb_rtps_reader *reader);

/* Does nothing for a writer that is matched already, beyond `max_writers`, or when memory is
 * short. */
void wb_rtps_reader_match(wb_rtps_reader *reader, const wb_rtps_guid *writer,
                          const wb_rtps_locator *at, bool reliable);
/* `entity` may be WB_RTPS_ANY_ENTITY. Samples that are ready can still be read. */
void wb_rtps_reader_unmatch(wb_rtps_reader *reader, const wb_rtps_prefix *prefix, uint32_t entity);

bool wb_rtps_reader_is_matched(const wb_rtps_reader *reader, const wb_rtps_guid *writer);
/* How many writers are matched now. */
uint32_t wb_rtps_reader_sources(const wb_rtps_reader *reader);

/* Takes a DATA, DATA_FRAG, GAP, HEARTBEAT, HEARTBEAT_FRAG or PROBE. False if its writer is not
 * matched. */
bool wb_rtps_reader_receive(wb_rtps_reader *reader, const wb_rtps_submessage *submessage,
                            int64_t now_ns);

/* Answers heartbeats. What is missing may only be further back in the caller's input, so unless
 * that is `drained` it puts off asking, for up to a millisecond. It then gives `now_ns`, so that
 * the caller looks for input without sleeping; otherwise WB_RTPS_NEVER. */
int64_t wb_rtps_reader_advance(wb_rtps_reader *reader, bool drained, int64_t now_ns);

/* Lends the next sample until wb_rtps_reader_release(), or gives NULL. Writers take turns.
 * Under `keep_last`, nothing may be received during a loan. */
const wb_rtps_sample *wb_rtps_reader_peek(wb_rtps_reader *reader);
void wb_rtps_reader_release(wb_rtps_reader *reader);

/* Who wrote the sample on loan. */
static inline const wb_rtps_guid *wb_rtps_reader_source(const wb_rtps_reader *reader)
{
    return &reader->writers[reader->turn]->guid;
}

#endif
