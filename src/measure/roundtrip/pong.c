#include "measure/roundtrip/pong.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "measure/roundtrip/poller.h"
#include "transport/socket/socket.h"

#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PACKET_BYTES (64 * WB_KIB) /* more than any datagram */
#define BUFFER_BYTES (4 * WB_MIB)

/* Each returns one packet, and gives its length; -1, with errno, when none came. */
typedef ssize_t echo_function(wb_pong *self, void *packet, wb_address *sender);

static ssize_t echo_to_remote(wb_pong *self, void *packet, wb_address *sender)
{
    (void)sender;
    const ssize_t length = recv(self->fd, packet, PACKET_BYTES, MSG_DONTWAIT);
    if (length >= 0 && send(self->fd, packet, (size_t)length, MSG_DONTWAIT) < 0) {
        self->unanswered++;
    }
    return length;
}

static ssize_t echo_to_sender(wb_pong *self, void *packet, wb_address *sender)
{
    sender->length = sizeof sender->v6;
    const ssize_t length =
        recvfrom(self->fd, packet, PACKET_BYTES, MSG_DONTWAIT, &sender->any, &sender->length);
    if (length >= 0 &&
        sendto(self->fd, packet, (size_t)length, MSG_DONTWAIT, &sender->any, sender->length) < 0) {
        self->unanswered++;
    }
    return length;
}

/* A socket on all addresses must answer from the one that was asked, or the pinger's connected
 * socket refuses the answer. The control message that says which it was also selects it. */
static ssize_t echo_from_asked_address(wb_pong *self, void *packet, wb_address *sender)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
    struct iovec span = {packet, PACKET_BYTES};
    struct msghdr message = {.msg_name = &sender->any,
                             .msg_namelen = sizeof sender->v6,
                             .msg_iov = &span,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const ssize_t length = recvmsg(self->fd, &message, MSG_DONTWAIT);
    if (length < 0) {
        return length;
    }
    /* The way back is left to the routing table. */
    struct cmsghdr *asked = CMSG_FIRSTHDR(&message);
    if (asked != NULL) {
        const size_t index_at = asked->cmsg_level == SOL_IP
                                    ? offsetof(struct in_pktinfo, ipi_ifindex)
                                    : offsetof(struct in6_pktinfo, ipi6_ifindex);
        memset(CMSG_DATA(asked) + index_at, 0, sizeof(int));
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

static wb_status echo_all(wb_pong *self, void *packet, wb_error *error)
{
    echo_function *echo = self->remote.length > 0                ? echo_to_remote
                          : wb_address_is_wildcard(&self->local) ? echo_from_asked_address
                                                                 : echo_to_sender;
    const int64_t end_ns =
        self->max_runtime_ns > 0 ? wb_now_ns() + self->max_runtime_ns : INT64_MAX;
    wb_address sender = self->remote.length > 0 ? self->remote : self->local;
    for (uint32_t misses = 0; *self->stop == 0;) {
        const ssize_t length = echo(self, packet, &sender);
        if (length >= 0) {
            self->echoed++;
            self->unexpected += self->expected_bytes > 0 && (size_t)length != self->expected_bytes;
            misses = 0;
        } else if (!wb_socket_would_block() && !wb_socket_was_refused()) {
            return wb_fail_errno(error, WB_FAILED, "cannot receive");
        } else if (++misses % WB_POLLS_PER_LOOK != 0) {
            continue;
        } else if (wb_peer_is_local(&self->local, &sender)) {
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
