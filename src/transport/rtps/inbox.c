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
    wb_rtps_inbox_add(inbox, fd);
    return WB_OK;
}

void wb_rtps_inbox_close(wb_rtps_inbox *inbox)
{
    for (uint32_t at = 1; at < inbox->socket_count; at++) {
        close(inbox->sockets[at].fd);
    }
    free(inbox->sockets);
    free(inbox->memory);
    *inbox = (wb_rtps_inbox){0};
}

void wb_rtps_inbox_add(wb_rtps_inbox *inbox, int fd)
{
    inbox->sockets[inbox->socket_count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

static void poll_sockets(wb_rtps_inbox *inbox, int64_t timeout_ns)
{
    const struct timespec timeout = wb_timespec(timeout_ns);
    ppoll(inbox->sockets, inbox->socket_count, &timeout, NULL);
    inbox->poll_again = false;
}

void wb_rtps_inbox_wait(wb_rtps_inbox *inbox, int64_t timeout_ns)
{
    if (inbox->taken < inbox->filled) {
        timeout_ns = 0;
    }
    if (timeout_ns <= 0 && inbox->socket_count == 1) {
        inbox->sockets[0].revents = POLLIN; /* reading costs no more than asking */
    } else {
        poll_sockets(inbox, WB_MAX(timeout_ns, 0));
    }
}

static struct pollfd *next_readable(wb_rtps_inbox *inbox)
{
    for (uint32_t tried = 0; tried < inbox->socket_count; tried++) {
        inbox->turn = inbox->turn + 1 < inbox->socket_count ? inbox->turn + 1 : 0;
        if (inbox->sockets[inbox->turn].revents != 0) {
            return &inbox->sockets[inbox->turn];
        }
    }
    return NULL;
}

static wb_status refill(wb_rtps_inbox *inbox)
{
    struct pollfd *readable = next_readable(inbox);
    if (readable == NULL && inbox->poll_again) {
        poll_sockets(inbox, 0);
        readable = next_readable(inbox);
    }
    if (readable == NULL) {
        return WB_AGAIN;
    }
    for (uint32_t at = 0; at < inbox->filled; at++) {
        inbox->messages[at].msg_hdr.msg_controllen = sizeof inbox->notes[at];
    }
    const int count = recvmmsg(readable->fd, inbox->messages, inbox->slots, MSG_DONTWAIT, NULL);
    inbox->filled = (uint32_t)WB_MAX(count, 0);
    inbox->taken = 0;
    if (inbox->filled < inbox->slots) {
        readable->revents = 0;
    }
    /* A heartbeat at the port may name data that reached a group after the last poll. */
    inbox->poll_again |= count > 0 && inbox->turn == 0 && inbox->socket_count > 1;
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
        drops += wb_socket_drops(inbox->sockets[at].fd);
    }
    return drops;
}
