/* A UDP datagram as an Ethernet frame, over IPv4 or IPv6. Bytes only: no sockets. */
#ifndef WB_PLUGINS_XDP_FRAME_H
#define WB_PLUGINS_XDP_FRAME_H

#include <net/ethernet.h>
#include <stdbool.h>
#include <wirebench/transport.h>

/* Offsets in a frame. */
enum {
    FRAME_TYPE = 12,
    FRAME_IP = 14,
    FRAME_IP4_LENGTH = 16,
    FRAME_IP4_FRAGMENT = 20,
    FRAME_IP4_PROTOCOL = 23,
    FRAME_IP4_CHECKSUM = 24,
    FRAME_IP6_LENGTH = 18,
    FRAME_IP6_PROTOCOL = 20,
    FRAME_IP4_HEADER_BYTES = 42,
    FRAME_IP6_HEADER_BYTES = 62
};

/* Offsets back from the payload. The two IP addresses come just before the ports. */
enum {
    FRAME_SOURCE_PORT = 8,
    FRAME_DESTINATION_PORT = 6,
    FRAME_UDP_LENGTH = 4,
    FRAME_UDP_CHECKSUM = 2,
    FRAME_UDP_BYTES = 8
};

typedef struct frame_end {
    uint8_t ethernet[ETH_ALEN];
    uint8_t ip[16]; /* IPv4 takes the first 4 */
    uint16_t port;
} frame_end;

/* What all frames from one end to another have in common. */
typedef struct frame_flow {
    uint8_t header[FRAME_IP6_HEADER_BYTES]; /* with lengths and checksums of 0 */
    bool ip6;
    uint64_t ip_sum;     /* of the IPv4 header */
    uint64_t pseudo_sum; /* of the addresses and the protocol */
    uint64_t ports_sum;
} frame_flow;

typedef enum frame_verdict {
    FRAME_GOOD,
    FRAME_UNCHECKED, /* good, but its sender left the checksum out, or to a card that is absent */
    FRAME_STRAY,     /* of another flow */
    FRAME_DAMAGED
} frame_verdict;

static inline size_t frame_header_bytes(bool ip6)
{
    return ip6 ? FRAME_IP6_HEADER_BYTES : FRAME_IP4_HEADER_BYTES;
}

static inline size_t frame_address_bytes(bool ip6)
{
    return ip6 ? 16 : 4;
}

frame_flow frame_flow_between(bool ip6, const frame_end *from, const frame_end *to);

/* Writes headers, checksums and payload, and gives the frame's length. */
size_t frame_write(const frame_flow *flow, uint8_t *frame, const void *payload, size_t length);

/* Takes a frame that filter.h has let through. `payload` is set unless it is stray or damaged. */
frame_verdict frame_read(const frame_flow *flow, const uint8_t *frame, size_t length,
                         wb_message *payload);

#endif
