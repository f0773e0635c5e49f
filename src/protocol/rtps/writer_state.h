/* What a writer is made of. writer.h and paced_readers.h work on it. */
#ifndef WB_PROTOCOL_RTPS_WRITER_STATE_H
#define WB_PROTOCOL_RTPS_WRITER_STATE_H

#include "protocol/rtps/pacer.h"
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
    /* A long sample is sent from the caller's bytes, and copied while it is on its way. */
    bool sends_first;
    /* Reliable readers on other hosts are probed, and paced where the path needs it. */
    bool paces;
    /* With `paces`: our part of a receive buffer on this host, where that is less than a sample. */
    uint32_t local_window_bytes;
} wb_rtps_writer_config;

typedef struct wb_rtps_reader_proxy {
    wb_rtps_route route;
    wb_rtps_guid guid;
    bool reliable;
    bool in_step; /* it has answered a heartbeat, so it will miss nothing from here on */
    bool owed_heartbeat;
    bool in_group;
    bool paced;
    int64_t start;   /* the first sample that is meant for it */
    int64_t unacked; /* it has all before this one */
    uint32_t acknack_count;
    uint32_t nack_frag_count;
    wb_rtps_set requested;
    wb_rtps_pacer *pacer; /* NULL unless it is probed */
} wb_rtps_reader_proxy;

typedef struct wb_rtps_writer {
    wb_rtps_writer_config config;
    wb_rtps_outbox *outbox;
    wb_rtps_history history;
    wb_rtps_reader_proxy *readers;
    uint32_t reader_count;
    uint32_t reliable_count;
    uint32_t group_count; /* readers in the group */
    uint32_t paced_count;
    int64_t paced_due_ns;
    int64_t unsent;      /* the first sample that is held back */
    int64_t unannounced; /* the first that no heartbeat has named */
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

/* The oldest sample that the reader can still have. */
static inline int64_t wb_rtps_writer_first_for(const wb_rtps_writer *writer,
                                               const wb_rtps_reader_proxy *reader)
{
    return WB_MAX(writer->history.first, reader->start);
}

#endif
