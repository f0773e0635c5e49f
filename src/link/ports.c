#include "link/ports.h"

#include "base/clock.h"
#include "link/namespaces.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <stddef.h>
#include <sys/mman.h>

#include <linux/if_packet.h>
#include <linux/virtio_net.h>

enum {
    RING_BYTES = 16 << 20,
    BLOCK_BYTES = 128 << 10,
    SLOT_HEADER_BYTES = 128,
    SOURCE_OFFSET = TPACKET_ALIGN((int)sizeof(struct tpacket2_hdr)),
    CHECKSUM_BYTES = sizeof(struct virtio_net_hdr)
};

_Static_assert(WB_PORT_HEADER_BYTES == CHECKSUM_BYTES + ETH_HLEN, "the header is these two");

static bool set_option(const wb_ports *self, int option, int value)
{
    return setsockopt(self->socket, SOL_PACKET, option, &value, sizeof value) == 0;
}

wb_status wb_ports_open(wb_ports *self, size_t host_count, uint32_t mtu, wb_error *error)
{
    *self = (wb_ports){.socket = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0),
                       .host_count = host_count,
                       .slot_bytes = 1024};
    while (self->slot_bytes < SLOT_HEADER_BYTES + mtu) {
        self->slot_bytes *= 2;
    }
    self->slot_count = RING_BYTES / self->slot_bytes;
    const struct tpacket_req ring = {.tp_block_size = BLOCK_BYTES,
                                     .tp_block_nr = RING_BYTES / BLOCK_BYTES,
                                     .tp_frame_size = (unsigned)self->slot_bytes,
                                     .tp_frame_nr = (unsigned)self->slot_count};
    const struct sockaddr_ll every_port = {.sll_family = AF_PACKET,
                                           .sll_protocol = htons(ETH_P_ALL)};
    if (self->socket < 0 || !set_option(self, PACKET_VERSION, TPACKET_V2) ||
        !set_option(self, PACKET_VNET_HDR, 1) || !set_option(self, PACKET_QDISC_BYPASS, 1) ||
        setsockopt(self->socket, SOL_PACKET, PACKET_RX_RING, &ring, sizeof ring) != 0 ||
        (self->ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, self->socket,
                           0)) == MAP_FAILED ||
        bind(self->socket, (const struct sockaddr *)&every_port, sizeof every_port) != 0) {
        return wb_fail_errno(error, errno == EPERM ? WB_BAD_INPUT : WB_FAILED,
                             "an emulated link needs a packet socket (CAP_NET_RAW)");
    }
    return WB_OK;
}

/* What kernels send by themselves, at times of their own, would upset the seeded losses. */
static bool is_chatter(const struct sockaddr_ll *source, const unsigned char *ethernet)
{
    return source->sll_pkttype == PACKET_OUTGOING || source->sll_protocol == htons(ETH_P_IPV6) ||
           (source->sll_protocol == htons(ETH_P_IP) &&
            ethernet[ETH_HLEN + offsetof(struct iphdr, protocol)] == IPPROTO_IGMP);
}

size_t wb_ports_read(wb_ports *self, wb_emulator *emulator)
{
    /* The stamps are on the clock of the day. */
    const int64_t day_ns = wb_clock_ns(CLOCK_REALTIME);
    const int64_t offset_ns = wb_now_ns() - day_ns;
    size_t count = 0;
    for (; count < self->slot_count; count++, self->taken++) {
        unsigned char *slot = self->ring + self->taken % self->slot_count * self->slot_bytes;
        struct tpacket2_hdr *header = (void *)slot;
        if ((__atomic_load_n(&header->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) == 0) {
            break;
        }
        const struct sockaddr_ll *source = (void *)(slot + SOURCE_OFFSET);
        const unsigned char *ethernet = slot + header->tp_mac;
        const size_t from = (size_t)(source->sll_ifindex - WB_FIRST_PORT_INDEX);
        const int64_t sent_ns = header->tp_sec * WB_SECOND + header->tp_nsec + offset_ns;
        const int64_t now_ns = wb_now_ns();
        const bool is_for_group = (ethernet[0] & 1) != 0;
        if (from < self->host_count && !is_chatter(source, ethernet)) {
            wb_emulator_send(
                emulator, from,
                &(wb_frame){.bytes = ethernet - CHECKSUM_BYTES,
                            .length = CHECKSUM_BYTES + header->tp_len,
                            .host = is_for_group ? WB_EVERY_HOST : wb_emulated_host_of(ethernet),
                            .time_ns = WB_MIN(sent_ns, now_ns)});
        }
        __atomic_store_n(&header->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    }
    return count;
}

bool wb_ports_write(const wb_ports *self, const wb_frame *frame)
{
    const struct sockaddr_ll port = {.sll_family = AF_PACKET,
                                     .sll_ifindex = WB_FIRST_PORT_INDEX + (int)frame->host};
    return sendto(self->socket, frame->bytes, frame->length, MSG_DONTWAIT,
                  (const struct sockaddr *)&port, sizeof port) >= 0;
}

uint64_t wb_ports_overflow(const wb_ports *self)
{
    struct tpacket_stats statistics = {0};
    getsockopt(self->socket, SOL_PACKET, PACKET_STATISTICS, &statistics,
               &(socklen_t){sizeof statistics});
    return statistics.tp_drops;
}
