/* Reads the sockets of a node in a graph: its own port, and one for each multicast group. It takes
 * several packets in a call, so a message that comes alone also shows that no more are waiting. */
#ifndef WB_TRANSPORT_RTPS_INBOX_H
#define WB_TRANSPORT_RTPS_INBOX_H

#include "transport/rtps/port.h"

#include <sys/epoll.h>

enum { WB_RTPS_INBOX_SLOTS = 16 };

/* All zeros is closed. */
typedef struct wb_rtps_inbox {
    wb_error *error;
    int *sockets; /* the port's, then the groups' */
    uint32_t socket_count;
    int epoll_fd; /* once there is a group */
    uint32_t readable_count;
    struct epoll_event readable[WB_RTPS_INBOX_SLOTS];
    uint32_t slots;
    uint32_t filled;
    uint32_t taken;
    bool poll_again; /* before it can be said that nothing is waiting */
    uint8_t *memory;
    struct mmsghdr messages[WB_RTPS_INBOX_SLOTS];
    struct iovec buffers[WB_RTPS_INBOX_SLOTS];
    wb_rtps_segment_note notes[WB_RTPS_INBOX_SLOTS];
} wb_rtps_inbox;

/* `fd` stays the caller's. Close the inbox after a failure too. */
wb_status wb_rtps_inbox_open(wb_rtps_inbox *inbox, int fd, uint32_t max_groups, size_t packet_bytes,
                             wb_error *error);
void wb_rtps_inbox_close(wb_rtps_inbox *inbox);

/* Takes over the socket of a group, even when it fails. */
wb_status wb_rtps_inbox_add(wb_rtps_inbox *inbox, int fd);

/* Starts a round of reading. It sleeps for up to `timeout_ns` if nothing is waiting. */
void wb_rtps_inbox_wait(wb_rtps_inbox *inbox, int64_t timeout_ns);

/* Lends the next packet until the next call. WB_AGAIN ends the round: the sockets were empty. */
wb_status wb_rtps_inbox_next(wb_rtps_inbox *inbox, wb_rtps_packet *packet);

/* Packets that the kernel dropped at the groups' sockets. */
uint64_t wb_rtps_inbox_group_drops(const wb_rtps_inbox *inbox);

#endif
