#include "tools/roundtrip/pong.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "tools/roundtrip/poller.h"
#include "transport/socket/socket.h"

#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PACKET_BYTES (64 * WB_KIB) /* more than any datagram */
#define BUFFER_BYTES (4 * WB_MIB)

/* Where the last packet came from, and which of this host's addresses it was sent to. */
typedef struct route {
    wb_address sender;
    wb_address asked;
} route;

/* Each returns one packet, and gives its length; -1, with errno, when none came. */
typedef ssize_t echo_function(wb_pong *self, void *packet, route *last);

static ssize_t echo_to_remote(wb_pong *self, void *packet, route *last)
{
    (void)last;
    const ssize_t length = recv(self->fd, packet, PACKET_BYTES, MSG_DONTWAIT);
    if (length >= 0 && send(self->fd, packet, (size_t)length, MSG_DONTWAIT) < 0) {
        self->unanswered++;
    }
    return length;
}

static ssize_t echo_to_sender(wb_pong *self, void *packet, route *last)
{
    wb_address *sender = &last->sender;
    sender->length = sizeof sender->v6;
    const ssize_t length =
        recvfrom(self->fd, packet, PACKET_BYTES, MSG_DONTWAIT, &sender->any, &sender->length);
    if (length >= 0 &&
        sendto(self->fd, packet, (size_t)length, MSG_DONTWAIT, &sender->any, sender->length) < 0) {
        self->unanswered++;
    }
    return length;
}

/* Notes the address, and leaves the way back to the routing table. */
static void take_asked_address(struct cmsghdr *control, wb_address *asked)
{
    uint8_t *info = CMSG_DATA(control);
    if (control->cmsg_level == SOL_IP) {
        memcpy(&asked->v4.sin_addr, info + offsetof(struct in_pktinfo, ipi_addr),
               sizeof asked->v4.sin_addr);
        memset(info + offsetof(struct in_pktinfo, ipi_ifindex), 0, sizeof(int));
    } else {
        memcpy(&asked->v6.sin6_addr, info + offsetof(struct in6_pktinfo, ipi6_addr),
               sizeof asked->v6.sin6_addr);
        memset(info + offsetof(struct in6_pktinfo, ipi6_ifindex), 0, sizeof(int));
    }
}

/* A socket on all addresses must answer from the one that was asked, or the pinger's connected
 * socket refuses the answer. The control message that says which it was also selects it. */
static ssize_t echo_from_asked_address(wb_pong *self, void *packet, route *last)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
    struct iovec span = {packet, PACKET_BYTES};
    struct msghdr message = {.msg_name = &last->sender.any,
                             .msg_namelen = sizeof last->sender.v6,
                             .msg_iov = &span,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const ssize_t length = recvmsg(self->fd, &message, MSG_DONTWAIT);
    if (length < 0) {
        return length;
    }
    if (CMSG_FIRSTHDR(&message) != NULL) {
        take_asked_address(CMSG_FIRSTHDR(&message), &last->asked);
    }
    span.iov_len = (size_t)length;
    self->unanswered += sendmsg(self->fd, &message, MSG_DONTWAIT) < 0;
    return length;
}

wb_status wb_pong_open(wb_pong *pong, wb_error *error)
{
    WB_TRY(wb_socket_open_bound(&pong->local, SOCK_DGRAM, &pong->fd, error));
    wb_socket_ask_buffer(pong->fd, SO_RCVBUF, BUFFER_BYTES);
    wb_socket_ask_buffer(pong->fd, SO_SNDBUF, BUFFER_BYTES);
    if (pong->remote.length > 0) {
        const wb_status status = wb_socket_connect(pong->fd, &pong->remote, error);
        if (status != WB_OK) {
            close(pong->fd);
        }
        return status;
    }
    if (wb_address_is_wildcard(&pong->local)) {
        const bool v6 = pong->local.any.sa_family == AF_INET6;
        wb_socket_set(pong->fd, v6 ? SOL_IPV6 : SOL_IP, v6 ? IPV6_RECVPKTINFO : IP_PKTINFO, 1);
    }
    return WB_OK;
}

static WB_TIMED_LOOP wb_status echo_all(wb_pong *self, void *packet, wb_error *error)
{
    echo_function *echo = self->remote.length > 0                ? echo_to_remote
                          : wb_address_is_wildcard(&self->local) ? echo_from_asked_address
                                                                 : echo_to_sender;
    const int64_t end_ns =
        self->max_runtime_ns > 0 ? wb_now_ns() + self->max_runtime_ns : INT64_MAX;
    route last = {self->remote.length > 0 ? self->remote : self->local, self->local};
    /* Connecting has narrowed a wildcard to one address. */
    getsockname(self->fd, &last.asked.any, &last.asked.length);
    for (uint32_t misses = 0; *self->stop == 0;) {
        const ssize_t length = echo(self, packet, &last);
        if (length >= 0) {
            self->echoed++;
            self->unexpected += self->expected_bytes > 0 && (size_t)length != self->expected_bytes;
            misses = 0;
        } else if (!wb_socket_would_block() && !wb_socket_was_refused()) {
            return wb_fail_errno(error, WB_FAILED, "cannot receive");
        } else if (++misses % WB_POLLS_PER_LOOK != 0) {
            continue;
        } else if (wb_peer_is_local(&last.asked, &last.sender)) {
            sched_yield();
        }
        /* After an echo this is free: the packet is on its way. */
        if (wb_now_ns() >= end_ns) {
            break;
        }
    }
    return WB_OK;
}

wb_status wb_pong_serve(wb_pong *pong, wb_error *error)
{
    void *packet = wb_alloc_resident(PACKET_BYTES);
    const wb_status status = packet != NULL ? echo_all(pong, packet, error) : wb_fail_memory(error);
    pong->kernel_drops = wb_socket_drops(pong->fd);
    free(packet);
    close(pong->fd);
    return status;
}
