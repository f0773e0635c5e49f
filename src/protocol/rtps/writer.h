/* A stateful writer: a history, and one proxy for each reader with what it has acknowledged.
 * Only init allocates. Times are the caller's, on any steady clock. */
#ifndef WB_PROTOCOL_RTPS_WRITER_H
#define WB_PROTOCOL_RTPS_WRITER_H

#include "protocol/rtps/history.h"
#include "protocol/rtps/outbox.h"
#include "protocol/rtps/parser.h"

typedef enum wb_rtps_keep {
    WB_RTPS_KEEP_ALL,    /* a full history pushes back */
    WB_RTPS_KEEP_LAST,   /* a full history loses its oldest sample */
    WB_RTPS_KEEP_FOREVER /* nothing is forgotten, and a late reader gets it all */
} wb_rtps_keep;

typedef struct wb_rtps_writer_config {
    wb_rtps_keep keep;
    uint32_t depth; /* samples in the history */
    uint32_t batch; /* samples that a write may hold back; 1 means none */
    uint32_t max_readers;
    /* A multiple of four that fits a datagram behind WB_RTPS_FRAGMENT_HEAD_BYTES. */
    uint32_t fragment_bytes;
    size_t max_sample_bytes;
    /* The silence after which unacknowledged samples are announced. It doubles while that brings
     * no progress, and is longer for dozens of readers. */
    int64_t heartbeat_ns;
    /* The rest may be left zero. */
    /* For readers that ask unprompted. Until one reports a loss, data carries only the heartbeats
     * that free the history, and the silence is this long. */
    int64_t quiet_ns;
    /* New samples go once to this multicast group, for all the readers that announce it. */
    wb_rtps_locator group;
} wb_rtps_writer_config;

typedef struct wb_rtps_reader_proxy {
    wb_rtps_route route;
    wb_rtps_guid guid;
    bool reliable;
    bool in_step; /* it has answered a heartbeat, so it will miss nothing from here on */
    bool owed_heartbeat;
    bool in_group;
    int64_t start;   /* the first sample that is meant for it */
    int64_t unacked; /* it has all before this one */
    uint32_t acknack_count;
    uint32_t nack_frag_count;
    wb_rtps_set requested;
} wb_rtps_reader_proxy;

typedef struct wb_rtps_writer {
    wb_rtps_writer_config config;
    wb_rtps_outbox *outbox;
    wb_rtps_history history;
    wb_rtps_reader_proxy *readers;
    uint32_t reader_count;
    uint32_t reliable_count;
    uint32_t group_count; /* readers in the group */
    int64_t unsent;       /* the first sample that is held back */
    int64_t unannounced;  /* the first that no heartbeat has named */
    int64_t announced_ns;
    int64_t quiet_from_ns;
    int64_t period_ns; /* `heartbeat_ns`, scaled to the number of readers */
    int64_t pause_ns;
    int64_t heartbeat_due_ns;
    bool owes_answers;
    uint32_t heartbeat_count;
    uint64_t repairs;           /* whole samples and fragments sent again */
    wb_rtps_reader_proxy group; /* stands for those readers */
} wb_rtps_writer;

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

/* Takes an ACKNACK or NACK_FRAG. */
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
