/* Sends a writer's samples to one reliable reader as fast as the path carries them, repairs first.
 *
 * Probes go between the data, and the reader echoes each with its requests. So a request that was
 * made before a repair could arrive is known, and is not served twice. Nothing is sent again on a
 * timer: silence only brings more probes. Only create allocates. */
#ifndef WB_PROTOCOL_RTPS_PACER_H
#define WB_PROTOCOL_RTPS_PACER_H

#include "protocol/rtps/congestion.h"
#include "protocol/rtps/history.h"
#include "protocol/rtps/outbox.h"

/* A piece is a fragment, counted from 0, or all of a sample that goes whole. */
typedef struct wb_rtps_pacer {
    wb_rtps_congestion congestion;
    int64_t sequence; /* the first piece that was never sent */
    uint32_t piece;
    bool saw_loss;
    int64_t repair_first; /* no piece outside these samples waits for repair */
    int64_t repair_end;
    uint32_t probed_bytes; /* `sent_bytes` at the last probe */
    int64_t probed_ns;
    int64_t pause_ns;
    uint32_t pieces_per_sample;
    uint32_t depth;
    /* For each piece of the history: 0, the number of the probe after its last repair, or a sign
     * that it waits for one. */
    uint32_t marks[];
} wb_rtps_pacer;

/* The writer and the reader as they stand. */
typedef struct wb_rtps_backlog {
    wb_rtps_outbox *outbox;
    const wb_rtps_route *route;
    const wb_rtps_history *history;
    uint32_t reader;
    int64_t first; /* the reader has the samples before this, or cannot have them */
    int64_t end;
    bool in_group; /* new samples have reached it by multicast */
    int64_t least_pause_ns;
    uint32_t *heartbeat_count;
    uint64_t *repairs;
} wb_rtps_backlog;

/* NULL when memory is short. free() ends it. */
wb_rtps_pacer *wb_rtps_pacer_create(const wb_rtps_history *history, size_t max_sample_bytes,
                                    uint32_t datagram_bytes, uint32_t fixed_window_bytes);

/* Adds a probe to the outbox, which says that all before that piece has been sent. */
void wb_rtps_pacer_add_probe(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, int64_t now_ns);

/* Takes a request for the pieces of a sample from `first` up to `end`, which may be any numbers. */
void wb_rtps_pacer_request(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, int64_t sequence,
                           int64_t first, int64_t end);

/* Sends what may go now, and gives the time to call again unless the reader answers first. */
int64_t wb_rtps_pacer_send(wb_rtps_pacer *pacer, const wb_rtps_backlog *backlog, int64_t now_ns);

#endif
