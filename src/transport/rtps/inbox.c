#include "transport/rtps/inbox.h"

#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

/* Packets are copied out again, so they should still be in the cache by then. */
#define MOST_BYTES (256 * WB_KIB)

wb_status wb_rtps_inbox_open(wb_rtps_inbox *inbox, int fd, uint32_t max_groups, size_t packet_bytes,
                             wb_error *error)
{
    const size_t slot_bytes = wb_round_up(packet_bytes, WB_CACHE_LINE);
    const size_t slots = wb_clamp(MOST_BYTES / slot_bytes, 2, WB_RTPS_INBOX_SLOTS);
    *inbox = (wb_rtps_inbox){.error = error,
                             .sockets = calloc(1 + max_groups, sizeof *inbox->sockets),
                             .slots = (uint32_t)slots,
                             .memory = wb_alloc_resident(slots * slot_bytes)};
    if (inbox->sockets == NULL || inbox->memory == NULL) {
        return wb_fail_memory(error);
    }
    for (size_t at = 0; at < slots; at++) {
        inbox->buffers[at] = (struct iovec){inbox->memory + at * slot_bytes, slot_bytes};
        inbox->messages[at].msg_hdr = (struct msghdr){.msg_iov = &inbox->buffers[at],
                                                      .msg_iovlen = 1,
                                                      .msg_control = &inbox->notes[at],
                                                      .msg_controllen = sizeof inbox->notes[at]};
    }
    inbox->sockets[inbox->socket_count++] = fd;
    return WB_OK;
}

void wb_rtps_inbox_close(wb_rtps_inbox *inbox)
{
    for (uint32_t at = 1; at < inbox->socket_count; at++) {
        close(inbox->sockets[at]);
    }
    if (inbox->socket_count > 1 && inbox->epoll_fd >= 0) {
        close(inbox->epoll_fd);
    }
    free(inbox->sockets);
    free(inbox->memory);
    *inbox = (wb_rtps_inbox){0};
}

static bool watch(const wb_rtps_inbox *inbox, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(inbox->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

wb_status wb_rtps_inbox_add(wb_rtps_inbox *inbox, int fd)
{
    const bool first = inbox->socket_count == 1;
    inbox->sockets[inbox->socket_count++] = fd;
    if (first) {
        inbox->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    }
    if (inbox->epoll_fd < 0 || (first && !watch(inbox, inbox->sockets[0])) || !watch(inbox, fd)) {
        return wb_fail_errno(inbox->error, WB_FAILED, "cannot watch a multicast group");
    }
    return WB_OK;
}

void wb_rtps_inbox_wait(wb_rtps_inbox *inbox, int64_t timeout_ns)
{
    inbox->poll_again = true;
    if (timeout_ns > 0 && inbox->taken == inbox->filled) {
        /* The timeout of epoll_wait() is in whole milliseconds. */
        const int fd = inbox->socket_count > 1 ? inbox->epoll_fd : inbox->sockets[0];
        const struct timespec timeout = wb_timespec(timeout_ns);
        inbox->poll_again = ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, &timeout, NULL) != 0;
    }
}

static void find_readable(wb_rtps_inbox *inbox)
{
    int count = 1;
    if (inbox->socket_count > 1) {
        count = epoll_wait(inbox->epoll_fd, inbox->readable, WB_RTPS_INBOX_SLOTS, 0);
    } else {
        inbox->readable[0].data.fd = inbox->sockets[0]; /* reading costs no more than asking */
    }
    inbox->readable_count = (uint32_t)WB_MAX(count, 0);
    inbox->poll_again = count == WB_RTPS_INBOX_SLOTS;
}

static wb_status refill(wb_rtps_inbox *inbox)
{
    if (inbox->readable_count == 0 && inbox->poll_again) {
        find_readable(inbox);
    }
    if (inbox->readable_count == 0) {
        return WB_AGAIN;
    }
    for (uint32_t at = 0; at < inbox->filled; at++) {
        inbox->messages[at].msg_hdr.msg_controllen = sizeof inbox->notes[at];
    }
    const int fd = inbox->readable[--inbox->readable_count].data.fd;
    const int count = recvmmsg(fd, inbox->messages, inbox->slots, MSG_DONTWAIT, NULL);
    inbox->filled = (uint32_t)WB_MAX(count, 0);
    inbox->taken = 0;
    /* A heartbeat at the port may name data that reached a group after the last poll. */
    inbox->poll_again |= inbox->filled == inbox->slots ||
                         (count > 0 && fd == inbox->sockets[0] && inbox->socket_count > 1);
    return count >= 0 || wb_socket_would_block()
               ? WB_OK
               : wb_fail_errno(inbox->error, WB_FAILED, "cannot receive");
}

wb_status wb_rtps_inbox_next(wb_rtps_inbox *inbox, wb_rtps_packet *packet)
{
    while (inbox->taken == inbox->filled) {
        WB_TRY(refill(inbox));
    }
    const struct mmsghdr *message = &inbox->messages[inbox->taken++];
    *packet = wb_rtps_packet_of(&message->msg_hdr, message->msg_len);
    return WB_OK;
}

uint64_t wb_rtps_inbox_group_drops(const wb_rtps_inbox *inbox)
{
    uint64_t drops = 0;
    for (uint32_t at = 1; at < inbox->socket_count; at++) {
        drops += wb_socket_drops(inbox->sockets[at]);
    }
    return drops;
}
