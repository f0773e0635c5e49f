/* Participant discovery (SPDP), by unicast: says that we are here, and keeps a table of who else
 * is, until they leave or their lease runs out. */
#ifndef WB_PROTOCOL_RTPS_PEERS_H
#define WB_PROTOCOL_RTPS_PEERS_H

#include "protocol/rtps/discovery.h"
#include "protocol/rtps/outbox.h"
#include "protocol/rtps/parser.h"

enum { WB_RTPS_MAX_PEERS = 16 };

#define WB_RTPS_LEASE_NS (60 * WB_SECOND)

/* Where peers are looked for: `ports` discovery ports of one host, two apart as RTPS numbers them.
 * No other participant is admitted, and no other host is ever sent to, whatever a packet says. */
typedef struct wb_rtps_scope {
    wb_rtps_locator first;
    uint32_t ports;
} wb_rtps_scope;

typedef struct wb_rtps_peer {
    wb_rtps_prefix prefix;
    wb_rtps_locator discovery;
    wb_rtps_locator data;
    int64_t lease_ns;
    int64_t heard_ns;
    bool knows_us; /* it has sent more than announcements */
} wb_rtps_peer;

typedef struct wb_rtps_peers {
    wb_rtps_outbox *outbox;
    wb_rtps_scope scope; /* empty until wb_rtps_peers_seek() */
    uint32_t domain;
    size_t count;
    wb_rtps_peer known[WB_RTPS_MAX_PEERS];
    int64_t pause_ns;
    int64_t announce_ns;
    int64_t announced_ns;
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

/* The announcement of `self` must fit a datagram. */
void wb_rtps_peers_init(wb_rtps_peers *peers, const wb_rtps_participant_data *self,
                        wb_rtps_outbox *outbox);
void wb_rtps_peers_seek(wb_rtps_peers *peers, const wb_rtps_scope *scope);

/* Takes a DATA of the SPDP writer. A newcomer is answered at once. */
wb_rtps_news wb_rtps_peers_receive(wb_rtps_peers *peers, const wb_rtps_submessage *data,
                                   int64_t now_ns, wb_rtps_peer **peer);

/* Announces us when that is due, and gives the time of the next announcement or end of a lease. */
int64_t wb_rtps_peers_advance(wb_rtps_peers *peers, int64_t now_ns);

/* Tells every peer that we are leaving. */
void wb_rtps_peers_leave(wb_rtps_peers *peers);

/* Both give NULL when there is none. */
wb_rtps_peer *wb_rtps_peers_find(wb_rtps_peers *peers, const wb_rtps_prefix *prefix);
wb_rtps_peer *wb_rtps_peers_find_expired(wb_rtps_peers *peers, int64_t now_ns);

void wb_rtps_peers_remove(wb_rtps_peers *peers, wb_rtps_peer *peer);

/* That port of the scope's host. */
static inline wb_rtps_locator wb_rtps_peers_locator(const wb_rtps_peers *peers, uint32_t port)
{
    wb_rtps_locator locator = peers->scope.first;
    locator.port = port;
    return locator;
}

#endif
