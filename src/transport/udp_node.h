/* The publish and subscribe table of `udp`. */
#ifndef WB_TRANSPORT_UDP_NODE_H
#define WB_TRANSPORT_UDP_NODE_H

#include <wirebench/pubsub.h>

/* The places of the transport's options. */
enum { WB_UDP_IP, WB_UDP_BUFFER, WB_UDP_OFFLOAD, WB_UDP_MULTICAST, WB_UDP_IO };

extern const wb_pubsub wb_udp_pubsub;

#endif
