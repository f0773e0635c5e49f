#include "transport/socket/gso.h"

#include <netinet/udp.h>
#include <string.h>
#include <unistd.h>

const char *wb_gso_enable(int fd)
{
    return wb_socket_set(fd, SOL_UDP, UDP_SEGMENT, 0) && wb_socket_set(fd, SOL_UDP, UDP_GRO, 1)
               ? NULL
               : "this kernel lacks UDP_SEGMENT or UDP_GRO";
}

size_t wb_gso_counted_header_bytes(const wb_address *local)
{
    enum { IPV6_AND_UDP_HEADER_BYTES = 48 };
    static const uint8_t segments[WB_GSO_MAX_SEGMENTS];
    wb_address own = *local;
    wb_address_set_port(&own, 0);
    wb_error ignored;
    int fd;
    if (wb_socket_open_bound(&own, SOCK_DGRAM, &fd, &ignored) != WB_OK) {
        return IPV6_AND_UDP_HEADER_BYTES;
    }
    const bool taken =
        wb_gso_enable(fd) == NULL && wb_socket_set(fd, SOL_UDP, UDP_SEGMENT, 1) &&
        sendto(fd, segments, sizeof segments, MSG_DONTWAIT, &own.any, own.length) > 0;
    close(fd);
    return taken ? 0 : IPV6_AND_UDP_HEADER_BYTES;
}

void wb_gso_set_segment(struct msghdr *packet, void *control, uint16_t segment_bytes)
{
    packet->msg_control = control;
    packet->msg_controllen = CMSG_SPACE(sizeof segment_bytes);
    struct cmsghdr *header = control;
    header->cmsg_level = SOL_UDP;
    header->cmsg_type = UDP_SEGMENT;
    header->cmsg_len = CMSG_LEN(sizeof segment_bytes);
    memcpy(CMSG_DATA(header), &segment_bytes, sizeof segment_bytes);
}
