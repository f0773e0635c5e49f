/* UDP segmentation offload: a run of equal datagrams crosses the stack as one packet. */
#ifndef WB_TRANSPORT_SOCKET_GSO_H
#define WB_TRANSPORT_SOCKET_GSO_H

#include "base/numbers.h"
#include "transport/socket/socket.h"

/* The most payload that one UDP packet carries, and so one GSO send. */
#define WB_UDP_MAX_BYTES ((size_t)65507)

enum { WB_GSO_MAX_SEGMENTS = 64 };

/* Switches GRO on for `fd` and gives NULL, or says why GSO cannot be had. */
const char *wb_gso_enable(int fd);

/* Before Linux 5.16, a packet's headers count towards its 64 segments. This finds out whether they
 * do, by sending one packet to a socket of its own on `local`'s host. It gives their length if so,
 * or if in doubt, and else 0. */
size_t wb_gso_counted_header_bytes(const wb_address *local);

/* The most payload that the kernel takes in one packet of such segments. */
static inline size_t wb_gso_max_bytes(size_t segment_bytes, size_t counted_header_bytes)
{
    return WB_MIN(WB_UDP_MAX_BYTES, WB_GSO_MAX_SEGMENTS * segment_bytes - counted_header_bytes);
}

/* Makes `packet` a run of such segments. `control` is aligned, with room for one 16-bit value. */
void wb_gso_set_segment(struct msghdr *packet, void *control, uint16_t segment_bytes);

#endif
