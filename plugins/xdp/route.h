/* The way to the far end, as the kernel's own tables give it: interface, next hop and MTU. */
#ifndef WB_PLUGINS_XDP_ROUTE_H
#define WB_PLUGINS_XDP_ROUTE_H

#include "common/plugin.h"
#include "xdp/frame.h"

#include <net/if.h>

typedef struct xdp_route {
    int socket; /* an ordinary UDP socket, which keeps others off this end's port */
    int netlink;
    bool ip6;
    frame_end own;
    frame_end peer; /* its Ethernet address is the next hop's; its port is the caller's to set */
    uint8_t hop_family;
    uint8_t hop[16];
    int64_t resolve_by_ns; /* 0 until the kernel was asked to find the next hop */
    int index;
    char interface[IF_NAMESIZE];
    char driver[32];
    uint32_t queue_count; /* that receive */
} xdp_route;

/* Binds a port, and looks up the way to the config's peer_host. WB_UNSUPPORTED when that is no
 * Ethernet, or the largest message would not fit a packet. Call route_close() in any case. */
wb_status route_open(xdp_route *self, const wb_config *config);

/* WB_AGAIN until the interface has a carrier and `peer.ethernet` is known. */
wb_status route_resolve(xdp_route *self, const wb_config *config);

/* Whether the far end has sent the ordinary socket a datagram, which then did not come by XDP. */
bool route_got_datagram(const xdp_route *self);

void route_close(xdp_route *self);

#endif
