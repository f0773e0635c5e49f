/* Busy-polling that cannot starve the other end. */
#ifndef WB_TOOLS_ROUNDTRIP_POLLER_H
#define WB_TOOLS_ROUNDTRIP_POLLER_H

#include "transport/socket/address.h"

/* Empty polls between two looks at the clock: a few tens of microseconds. */
enum { WB_POLLS_PER_LOOK = 256 };

/* Whether the other end may need this CPU. If so, each look also offers the CPU up, which costs
 * next to nothing when nobody wants it. Between two hosts nothing is offered. */
static inline bool wb_peer_is_local(const wb_address *own, const wb_address *peer)
{
    return wb_address_is_loopback(peer) || wb_address_same_host(own, peer);
}

#endif
