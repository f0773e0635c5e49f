#include "transport/socket/batch.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <netinet/udp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

struct wb_batch_slot {
    struct iovec span;
    size_t segment_bytes;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

bool wb_batch_init(wb_batch *batch, uint32_t capacity, size_t packet_bytes, bool coalesces)
{
    const size_t stride = wb_round_up(packet_bytes, WB_CACHE_LINE);
    *batch = (wb_batch){.bytes = wb_alloc_resident(capacity * stride),
                        .packets = wb_alloc_resident(capacity * sizeof *batch->packets),
                        .slots = wb_alloc_resident(capacity * sizeof *batch->slots),
                        .capacity = capacity,
                        .coalesces = coalesces};
    if (batch->bytes == NULL || batch->packets == NULL || batch->slots == NULL) {
        return false;
    }
    for (size_t at = 0; at < capacity; at++) {
        wb_batch_slot *slot = &batch->slots[at];
        slot->span = (struct iovec){batch->bytes + at * stride, packet_bytes};
        batch->packets[at].msg_hdr = (struct msghdr){
            .msg_iov = &slot->span,
            .msg_iovlen = 1,
            .msg_control = slot->control,
            .msg_controllen = coalesces ? sizeof slot->control : 0,
        };
    }
    return true;
}

void wb_batch_free(wb_batch *batch)
{
    free(batch->bytes);
    free(batch->packets);
    free(batch->slots);
}

static bool joins_last_packet(const wb_batch *batch, size_t length)
{
    if (!batch->coalesces || batch->count == batch->next) {
        return false;
    }
    const wb_batch_slot *last = &batch->slots[batch->count - 1];
    return last->segment_bytes == length &&
           last->span.iov_len + length <= wb_gso_max_bytes(length, batch->counted_header_bytes);
}

void wb_batch_append(wb_batch *batch, size_t length)
{
    if (joins_last_packet(batch, length)) {
        batch->slots[batch->count - 1].span.iov_len += length;
    } else {
        wb_batch_slot *slot = &batch->slots[batch->count++];
        slot->span = (struct iovec){wb_batch_tail(batch), length};
        slot->segment_bytes = length;
    }
    batch->offset += length;
    batch->held++;
}

static void announce_segments(struct msghdr *packet, wb_batch_slot *slot)
{
    packet->msg_controllen = 0;
    if (slot->span.iov_len > slot->segment_bytes) {
        wb_gso_set_segment(packet, slot->control, (uint16_t)slot->segment_bytes);
    }
}

bool wb_batch_send(wb_batch *batch, const wb_io *io)
{
    for (uint32_t at = batch->next; batch->coalesces && at < batch->count; at++) {
        announce_segments(&batch->packets[at].msg_hdr, &batch->slots[at]);
    }
    while (batch->next < batch->count) {
        const int sent =
            wb_io_sendmmsg(io, batch->packets + batch->next, batch->count - batch->next);
        if (sent < 0) {
            return false;
        }
        batch->next += (uint32_t)sent;
    }
    batch->count = batch->next = batch->held = 0;
    batch->offset = 0;
    return true;
}

static size_t announced_segment_bytes(const struct mmsghdr *packet)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(&packet->msg_hdr);
    int segment_bytes = 0;
    if (control != NULL && control->cmsg_level == SOL_UDP && control->cmsg_type == UDP_GRO) {
        memcpy(&segment_bytes, CMSG_DATA(control), sizeof segment_bytes);
    }
    return segment_bytes > 0 ? (size_t)segment_bytes : packet->msg_len;
}

bool wb_batch_receive(wb_batch *batch, int fd, int flags)
{
    const int got = recvmmsg(fd, batch->packets, batch->capacity, flags | MSG_WAITFORONE, NULL);
    batch->count = (uint32_t)WB_MAX(got, 0);
    batch->next = 0;
    for (uint32_t at = 0; at < batch->count; at++) {
        struct mmsghdr *packet = &batch->packets[at];
        if ((packet->msg_hdr.msg_flags & MSG_TRUNC) != 0) {
            packet->msg_len = 0;
        }
        batch->slots[at].segment_bytes = announced_segment_bytes(packet);
        packet->msg_hdr.msg_controllen = batch->coalesces ? sizeof batch->slots[at].control : 0;
    }
    return got > 0;
}

bool wb_batch_next(wb_batch *batch, wb_message *message)
{
    if (batch->next == batch->count) {
        return false;
    }
    const wb_batch_slot *slot = &batch->slots[batch->next];
    const size_t left = batch->packets[batch->next].msg_len - batch->offset;
    message->bytes = (const uint8_t *)slot->span.iov_base + batch->offset;
    message->length = WB_MIN(left, slot->segment_bytes);
    batch->offset += message->length;
    if (message->length == left) {
        batch->next++;
        batch->offset = 0;
    }
    return true;
}
