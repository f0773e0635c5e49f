/* Participant discovery (SPDP), by unicast: says that we are here, and keeps a table of who else
 * is, until they leave or their lease runs out. */
#ifndef WB_PROTOCOL_RTPS_PEERS_H
#define WB_PROTOCOL_RTPS_PEERS_H

#include "protocol/rtps/discovery.h"
#include "protocol/rtps/outbox.h"
#include "protocol/rtps/parser.h"

#define WB_RTPS_LEASE_NS (60 * WB_SECOND)

/* Where peers are looked for: `ports` discovery ports of one host, two apart as RTPS numbers them.
 * No participant outside the scopes is admitted, and no other host is ever sent to, whatever a
 * packet says. */
typedef struct wb_rtps_scope {
    wb_rtps_locator first;
    uint32_t ports;
} wb_rtps_scope;

/* A scope, and when it is next announced to. */
typedef struct wb_rtps_search {
    wb_rtps_scope scope;
    uint32_t informed; /* its peers that know us */
    int64_t pause_ns;
    int64_t announce_ns;
    int64_t announced_ns;
} wb_rtps_search;

/* One of a peer's writers, and a reader of ours that is matched with it. */
typedef struct wb_rtps_link {
    uint32_t writer;
    struct wb_rtps_reader *reader;
} wb_rtps_link;

typedef struct wb_rtps_peer {
    wb_rtps_prefix prefix;
    uint32_t scope;
    wb_rtps_locator discovery;
    wb_rtps_locator data;
    int64_t lease_ns;
    int64_t heard_ns;
    bool knows_us; /* it has sent more than announcements */
    uint32_t link_count;
    wb_rtps_link *links; /* the participant fills these in, and they are freed with the peer */
} wb_rtps_peer;

typedef struct wb_rtps_peers {
    wb_rtps_outbox *outbox;
    uint32_t domain;
    uint32_t scope_count;
    wb_rtps_search *searches; /* each empty until wb_rtps_peers_seek() */
    size_t count;
    size_t capacity;
    size_t last_found;
    wb_rtps_peer *known;
    int64_t due_ns; /* no announcement is due, and no lease ends, before this */
    size_t announcement_bytes;
    uint8_t announcement[WB_RTPS_DESCRIPTION_BYTES];
} wb_rtps_peers;

typedef enum wb_rtps_news {
    WB_RTPS_NO_NEWS,
    WB_RTPS_JOINED,
    WB_RTPS_LEAVING, /* call wb_rtps_peers_remove() */
    WB_RTPS_OUTSIDER,
    WB_RTPS_GARBLED
} wb_rtps_news;

/* The announcement of `self` must fit a datagram. False when memory is short; destroy it either
 * way. */
bool wb_rtps_peers_init(wb_rtps_peers *peers, const wb_rtps_participant_data *self,
                        uint32_t scope_count, size_t capacity, wb_rtps_outbox *outbox);
/* Tells every peer that we are leaving. */
void wb_rtps_peers_destroy(wb_rtps_peers *peers);

/* Sets scope number `index`, which has no peers. One with no ports ends the search there. */
void wb_rtps_peers_seek(wb_rtps_peers *peers, uint32_t index, const wb_rtps_scope *scope);

/* Takes a DATA of the SPDP writer. A newcomer is answered at once. */
wb_rtps_news wb_rtps_peers_receive(wb_rtps_peers *peers, const wb_rtps_submessage *data,
                                   int64_t now_ns, wb_rtps_peer **peer);

/* Announces us when that is due, and gives the time of the next announcement or end of a lease. */
int64_t wb_rtps_peers_advance(wb_rtps_peers *peers, int64_t now_ns);

/* Both give NULL when there is none. */
wb_rtps_peer *wb_rtps_peers_find(wb_rtps_peers *peers, const wb_rtps_prefix *prefix);
wb_rtps_peer *wb_rtps_peers_find_expired(wb_rtps_peers *peers, int64_t now_ns);

void wb_rtps_peers_remove(wb_rtps_peers *peers, wb_rtps_peer *peer);

static inline void wb_rtps_peers_note_informed(wb_rtps_peers *peers, wb_rtps_peer *peer)
{
    if (WB_UNLIKELY(!peer->knows_us)) {
        peer->knows_us = true;
        peers->searches[peer->scope].informed++;
    }
}

#endif
