#include "protocol/rtps/peers.h"

#include "protocol/rtps/encode.h"
#include "protocol/rtps/parameters.h"

/* Announcements start quickly, as the peer may be a moment late, and slow down to this. */
#define FIRST_PAUSE_NS (2 * WB_MS)
#define LONGEST_PAUSE_NS (500 * WB_MS)
#define RENEWAL_NS (WB_RTPS_LEASE_NS / 6)

enum { ANNOUNCEMENT_SEQUENCE = 1, FAREWELL_SEQUENCE = 2, DISPOSED_AND_UNREGISTERED = 3 };

static const wb_rtps_prefix anyone;

void wb_rtps_peers_init(wb_rtps_peers *peers, const wb_rtps_participant_data *self,
                        wb_rtps_outbox *outbox)
{
    *peers =
        (wb_rtps_peers){.outbox = outbox, .domain = self->domain, .announce_ns = WB_RTPS_NEVER};
    peers->announcement_bytes = wb_rtps_participant_encode(self, peers->announcement);
}

void wb_rtps_peers_seek(wb_rtps_peers *peers, const wb_rtps_scope *scope)
{
    peers->scope = *scope;
    peers->pause_ns = FIRST_PAUSE_NS;
    peers->announce_ns = 0;
}

static void send_data(wb_rtps_peers *peers, uint32_t port, unsigned flags, int64_t sequence,
                      const uint8_t *bytes, size_t length)
{
    const wb_rtps_locator to = wb_rtps_peers_locator(peers, port);
    const wb_rtps_route route = wb_rtps_outbox_route(peers->outbox, &anyone, &to);
    wb_rtps_outbox_begin(peers->outbox, &route);
    uint8_t *head = wb_rtps_outbox_reserve(peers->outbox, WB_RTPS_DATA_BYTES, length);
    wb_rtps_put_data(head, flags, WB_RTPS_SPDP_READER, WB_RTPS_SPDP_WRITER, sequence, length);
    wb_rtps_outbox_attach(peers->outbox, bytes, length);
    wb_rtps_outbox_send(peers->outbox);
}

static void announce(wb_rtps_peers *peers, uint32_t port)
{
    send_data(peers, port, WB_RTPS_HAS_DATA, ANNOUNCEMENT_SEQUENCE, peers->announcement,
              peers->announcement_bytes);
}

void wb_rtps_peers_leave(wb_rtps_peers *peers)
{
    uint8_t qos[32];
    wb_store_le32(qos, WB_RTPS_PID_KEY_HASH | WB_RTPS_GUID_BYTES << 16);
    memcpy(qos + 4, &peers->outbox->self, WB_RTPS_PREFIX_BYTES);
    wb_store_be32(qos + 16, WB_RTPS_PARTICIPANT);
    wb_store_le32(qos + 20, WB_RTPS_PID_STATUS | 4 << 16);
    wb_store_be32(qos + 24, DISPOSED_AND_UNREGISTERED);
    wb_store_le32(qos + 28, WB_RTPS_PID_SENTINEL);
    for (size_t at = 0; at < peers->count; at++) {
        send_data(peers, peers->known[at].discovery.port, WB_RTPS_INLINE_QOS, FAREWELL_SEQUENCE,
                  qos, sizeof qos);
    }
}

wb_rtps_peer *wb_rtps_peers_find(wb_rtps_peers *peers, const wb_rtps_prefix *prefix)
{
    for (size_t at = 0; at < peers->count; at++) {
        if (wb_rtps_same_prefix(&peers->known[at].prefix, prefix)) {
            return &peers->known[at];
        }
    }
    return NULL;
}

wb_rtps_peer *wb_rtps_peers_find_expired(wb_rtps_peers *peers, int64_t now_ns)
{
    for (size_t at = 0; at < peers->count; at++) {
        if (now_ns - peers->known[at].heard_ns >= peers->known[at].lease_ns) {
            return &peers->known[at];
        }
    }
    return NULL;
}

void wb_rtps_peers_remove(wb_rtps_peers *peers, wb_rtps_peer *peer)
{
    *peer = peers->known[--peers->count];
}

static bool admits(const wb_rtps_peers *peers, const wb_rtps_participant_data *data)
{
    const uint32_t offset = data->discovery.port - peers->scope.first.port;
    const bool same_domain = data->domain == peers->domain || data->domain == WB_RTPS_NO_DOMAIN ||
                             peers->domain == WB_RTPS_NO_DOMAIN;
    return data->discovery.kind != 0 && offset % 2 == 0 && offset / 2 < peers->scope.ports &&
           same_domain && peers->count < WB_RTPS_MAX_PEERS;
}

wb_rtps_news wb_rtps_peers_receive(wb_rtps_peers *peers, const wb_rtps_submessage *data,
                                   int64_t now_ns, wb_rtps_peer **peer)
{
    *peer = wb_rtps_peers_find(peers, data->source);
    if (data->content != WB_RTPS_VALUE) {
        return *peer != NULL ? WB_RTPS_LEAVING : WB_RTPS_NO_NEWS;
    }
    if (*peer != NULL || wb_rtps_same_prefix(data->source, &peers->outbox->self)) {
        return WB_RTPS_NO_NEWS;
    }
    wb_rtps_participant_data said;
    if (!wb_rtps_participant_decode(data->payload, data->payload_bytes, &peers->scope.first,
                                    &said)) {
        return WB_RTPS_GARBLED;
    }
    if (!wb_rtps_same_prefix(&said.prefix, data->source) || !admits(peers, &said)) {
        return WB_RTPS_OUTSIDER;
    }
    const uint32_t data_port = said.data.kind != 0 ? said.data.port : said.discovery.port;
    *peer = &peers->known[peers->count++];
    **peer = (wb_rtps_peer){.prefix = said.prefix,
                            .discovery = wb_rtps_peers_locator(peers, said.discovery.port),
                            .data = wb_rtps_peers_locator(peers, data_port),
                            .lease_ns = said.lease_ns,
                            .heard_ns = now_ns};
    announce(peers, said.discovery.port);
    return WB_RTPS_JOINED;
}

/* Once every port has a peer that knows us, only the lease needs announcements. Any more would show
 * in the tail of a measurement. */
static bool must_announce(const wb_rtps_peers *peers, int64_t now_ns)
{
    size_t informed = 0;
    for (size_t at = 0; at < peers->count; at++) {
        informed += peers->known[at].knows_us;
    }
    return informed < peers->scope.ports || now_ns - peers->announced_ns >= RENEWAL_NS;
}

int64_t wb_rtps_peers_advance(wb_rtps_peers *peers, int64_t now_ns)
{
    if (now_ns >= peers->announce_ns) {
        if (must_announce(peers, now_ns)) {
            for (uint32_t index = 0; index < peers->scope.ports; index++) {
                announce(peers, peers->scope.first.port + 2 * index);
            }
            peers->announced_ns = now_ns;
        }
        peers->announce_ns = now_ns + peers->pause_ns;
        peers->pause_ns = WB_MIN(4 * peers->pause_ns, LONGEST_PAUSE_NS);
    }
    int64_t due_ns = peers->announce_ns;
    for (size_t at = 0; at < peers->count; at++) {
        due_ns = WB_MIN(due_ns, peers->known[at].heard_ns + peers->known[at].lease_ns);
    }
    return due_ns;
}
