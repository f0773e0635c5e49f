/* A participant: it discovers peers, matches their endpoints with its own (SEDP), and routes what
 * arrives. It takes datagrams and the time, and gives datagrams to a sink and its next deadline.
 *
 *   create, add the endpoints, seek, then receive and advance by turns, destroy
 */
#ifndef WB_PROTOCOL_RTPS_PARTICIPANT_H
#define WB_PROTOCOL_RTPS_PARTICIPANT_H

#include "protocol/rtps/peers.h"
#include "protocol/rtps/reader.h"
#include "protocol/rtps/writer.h"

enum { WB_RTPS_MAX_PEERS = 16 }; /* by default */

/* What a participant sets memory aside for. */
typedef struct wb_rtps_limits {
    uint32_t scopes;
    uint32_t peers;
    uint32_t writers;
    uint32_t readers;
    uint32_t description_bytes; /* of a peer's endpoint */
} wb_rtps_limits;

typedef struct wb_rtps_participant_config {
    wb_rtps_prefix prefix;
    wb_rtps_locator locator; /* for discovery and data alike */
    uint32_t domain;         /* or WB_RTPS_NO_DOMAIN, which meets any */
    const char *user_data;   /* optional; it may need a datagram of up to 512 bytes */
    uint32_t datagram_bytes; /* at least WB_RTPS_MIN_DATAGRAM_BYTES */
    wb_rtps_sink sink;
    /* Optional. The default is one scope, and four endpoints of each kind. */
    const wb_rtps_limits *limits;
} wb_rtps_participant_config;

/* The texts are under WB_RTPS_NAME_MAX bytes, and outlive the participant. */
typedef struct wb_rtps_topic {
    const char *name;
    const char *type;
    const char *partition; /* optional */
    bool reliable;
} wb_rtps_topic;

typedef struct wb_rtps_counters {
    uint64_t stray;   /* datagrams that are not RTPS, or from no peer */
    uint64_t corrupt; /* malformed datagrams and discovery data; contradictory fragments */
    uint64_t repairs; /* from here on, the samples or fragments of the user's endpoints */
    uint64_t reordered;
    uint64_t duplicates; /* dropped, as are the next */
    uint64_t overflows;
    uint64_t oversized;
} wb_rtps_counters;

typedef struct wb_rtps_participant wb_rtps_participant;

/* NULL when memory is short. */
wb_rtps_participant *wb_rtps_participant_create(const wb_rtps_participant_config *config);
/* Tells the peers, through the sink. NULL is allowed. */
void wb_rtps_participant_destroy(wb_rtps_participant *participant);

/* Endpoints are keyed and volatile, and last as long as the participant. NULL when there are too
 * many or memory is short. */
wb_rtps_writer *wb_rtps_participant_add_writer(wb_rtps_participant *participant,
                                               const wb_rtps_topic *topic,
                                               const wb_rtps_writer_config *config);
wb_rtps_reader *wb_rtps_participant_add_reader(wb_rtps_participant *participant,
                                               const wb_rtps_topic *topic,
                                               const wb_rtps_reader_config *config);

/* Sets scope number `index`, and forgets the peers that were found there before. A scope with no
 * ports ends the search. */
void wb_rtps_participant_seek(wb_rtps_participant *participant, uint32_t index,
                              const wb_rtps_scope *scope);

/* Takes one datagram, which may hold anything. */
void wb_rtps_participant_receive(wb_rtps_participant *participant, const uint8_t *bytes,
                                 size_t length, int64_t now_ns);

/* Sends what is due. Call it after receiving, after a write or release before going idle, and at
 * the time that it gives. `drained` says that no datagram is waiting; only then do leases end. */
int64_t wb_rtps_participant_advance(wb_rtps_participant *participant, bool drained, int64_t now_ns);

size_t wb_rtps_participant_peer_count(const wb_rtps_participant *participant);
wb_rtps_counters wb_rtps_participant_counters(const wb_rtps_participant *participant);

#endif
