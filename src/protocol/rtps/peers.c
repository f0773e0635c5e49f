#include "protocol/rtps/peers.h"

#include "protocol/rtps/encode.h"
#include "protocol/rtps/parameters.h"

#include <stdlib.h>

/* Announcements start quickly, as the peer may be a moment late, and slow down to this. */
#define FIRST_PAUSE_NS (2 * WB_MS)
#define LONGEST_PAUSE_NS (500 * WB_MS)
#define RENEWAL_NS (WB_RTPS_LEASE_NS / 6)

enum { ANNOUNCEMENT_SEQUENCE = 1, FAREWELL_SEQUENCE = 2, DISPOSED_AND_UNREGISTERED = 3 };

static const wb_rtps_prefix anyone;

bool wb_rtps_peers_init(wb_rtps_peers *peers, const wb_rtps_participant_data *self,
                        uint32_t scope_count, size_t capacity, wb_rtps_outbox *outbox)
{
    *peers = (wb_rtps_peers){.outbox = outbox,
                             .domain = self->domain,
                             .scope_count = scope_count,
                             .searches = calloc(scope_count, sizeof *peers->searches),
                             .capacity = capacity,
                             .known = calloc(capacity, sizeof *peers->known)};
    peers->announcement_bytes = wb_rtps_participant_encode(self, peers->announcement);
    return peers->searches != NULL && peers->known != NULL;
}

void wb_rtps_peers_seek(wb_rtps_peers *peers, uint32_t index, const wb_rtps_scope *scope)
{
    peers->searches[index] = (wb_rtps_search){.scope = *scope, .pause_ns = FIRST_PAUSE_NS};
    peers->due_ns = 0;
}

static void send_data(wb_rtps_peers *peers, const wb_rtps_locator *to, unsigned flags,
                      int64_t sequence, const uint8_t *bytes, size_t length)
{
    const wb_rtps_route route = wb_rtps_outbox_route(peers->outbox, &anyone, to);
    wb_rtps_outbox_begin(peers->outbox, &route);
    uint8_t *head = wb_rtps_outbox_reserve(peers->outbox, WB_RTPS_DATA_BYTES, length);
    wb_rtps_put_data(head, flags, WB_RTPS_SPDP_READER, WB_RTPS_SPDP_WRITER, sequence, length);
    wb_rtps_outbox_attach(peers->outbox, bytes, length);
    wb_rtps_outbox_send(peers->outbox);
}

static void announce(wb_rtps_peers *peers, const wb_rtps_locator *to)
{
    send_data(peers, to, WB_RTPS_HAS_DATA, ANNOUNCEMENT_SEQUENCE, peers->announcement,
              peers->announcement_bytes);
}

void wb_rtps_peers_destroy(wb_rtps_peers *peers)
{
    uint8_t qos[32];
    wb_store_le32(qos, WB_RTPS_PID_KEY_HASH | WB_RTPS_GUID_BYTES << 16);
    memcpy(qos + 4, &peers->outbox->self, WB_RTPS_PREFIX_BYTES);
    wb_store_be32(qos + 16, WB_RTPS_PARTICIPANT);
    wb_store_le32(qos + 20, WB_RTPS_PID_STATUS | 4 << 16);
    wb_store_be32(qos + 24, DISPOSED_AND_UNREGISTERED);
    wb_store_le32(qos + 28, WB_RTPS_PID_SENTINEL);
    for (size_t at = 0; at < peers->count; at++) {
        send_data(peers, &peers->known[at].discovery, WB_RTPS_INLINE_QOS, FAREWELL_SEQUENCE, qos,
                  sizeof qos);
        free(peers->known[at].links);
    }
    free(peers->known);
    free(peers->searches);
}

wb_rtps_peer *wb_rtps_peers_find(wb_rtps_peers *peers, const wb_rtps_prefix *prefix)
{
    if (peers->last_found < peers->count &&
        wb_rtps_same_prefix(&peers->known[peers->last_found].prefix, prefix)) {
        return &peers->known[peers->last_found];
    }
    for (size_t at = 0; at < peers->count; at++) {
        if (wb_rtps_same_prefix(&peers->known[at].prefix, prefix)) {
            peers->last_found = at;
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
    wb_rtps_search *search = &peers->searches[peer->scope];
    search->informed -= peer->knows_us;
    search->announce_ns = WB_MIN(search->announce_ns, peer->heard_ns + LONGEST_PAUSE_NS);
    peers->due_ns = 0;
    free(peer->links);
    *peer = peers->known[--peers->count];
}

/* Two hosts may use one port number, so among several scopes the address must agree too. A lone
 * scope's host may know itself by another. */
static bool admits(const wb_rtps_peers *peers, const wb_rtps_scope *scope,
                   const wb_rtps_participant_data *data)
{
    const uint32_t offset = data->discovery.port - scope->first.port;
    const bool same_domain = data->domain == peers->domain || data->domain == WB_RTPS_NO_DOMAIN ||
                             peers->domain == WB_RTPS_NO_DOMAIN;
    const wb_rtps_locator expected = wb_rtps_at_port(&scope->first, data->discovery.port);
    return data->discovery.kind != 0 && offset % 2 == 0 && offset / 2 < scope->ports &&
           (peers->scope_count == 1 || wb_rtps_same_locator(&expected, &data->discovery)) &&
           same_domain && peers->count < peers->capacity;
}

static wb_rtps_peer *add_peer(wb_rtps_peers *peers, uint32_t scope,
                              const wb_rtps_participant_data *said, int64_t now_ns)
{
    const wb_rtps_locator *host = &peers->searches[scope].scope.first;
    const uint32_t data_port = said->data.kind != 0 ? said->data.port : said->discovery.port;
    wb_rtps_peer *peer = &peers->known[peers->count++];
    *peer = (wb_rtps_peer){.prefix = said->prefix,
                           .scope = scope,
                           .discovery = wb_rtps_at_port(host, said->discovery.port),
                           .data = wb_rtps_at_port(host, data_port),
                           .lease_ns = said->lease_ns,
                           .heard_ns = now_ns};
    peers->due_ns = WB_MIN(peers->due_ns, now_ns + peer->lease_ns);
    announce(peers, &peer->discovery);
    return peer;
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
    const wb_rtps_locator *host = NULL; /* the one that `said` was decoded for */
    for (uint32_t index = 0; index < peers->scope_count; index++) {
        const wb_rtps_scope *scope = &peers->searches[index].scope;
        if (scope->ports == 0) {
            continue;
        }
        if (host == NULL ||
            memcmp(host->address, scope->first.address, sizeof host->address) != 0) {
            host = &scope->first;
            if (!wb_rtps_participant_decode(data->payload, data->payload_bytes, host, &said)) {
                return WB_RTPS_GARBLED;
            }
        }
        if (wb_rtps_same_prefix(&said.prefix, data->source) && admits(peers, scope, &said)) {
            *peer = add_peer(peers, index, &said, now_ns);
            return WB_RTPS_JOINED;
        }
    }
    return WB_RTPS_OUTSIDER;
}

/* Once every port has a peer that knows us, only the lease needs announcements. Any more would show
 * in the tail of a measurement. */
static void continue_search(wb_rtps_peers *peers, wb_rtps_search *search, int64_t now_ns)
{
    const wb_rtps_scope *scope = &search->scope;
    const bool complete = search->informed >= scope->ports;
    if (!complete || now_ns - search->announced_ns >= RENEWAL_NS) {
        for (uint32_t index = 0; index < scope->ports; index++) {
            const wb_rtps_locator to =
                wb_rtps_at_port(&scope->first, scope->first.port + 2 * index);
            announce(peers, &to);
        }
        search->announced_ns = now_ns;
    }
    search->announce_ns = complete ? search->announced_ns + RENEWAL_NS : now_ns + search->pause_ns;
    search->pause_ns = WB_MIN(4 * search->pause_ns, LONGEST_PAUSE_NS);
}

int64_t wb_rtps_peers_advance(wb_rtps_peers *peers, int64_t now_ns)
{
    if (now_ns < peers->due_ns) {
        return peers->due_ns;
    }
    peers->due_ns = WB_RTPS_NEVER;
    for (uint32_t index = 0; index < peers->scope_count; index++) {
        wb_rtps_search *search = &peers->searches[index];
        if (search->scope.ports == 0) {
            continue;
        }
        if (now_ns >= search->announce_ns) {
            continue_search(peers, search, now_ns);
        }
        peers->due_ns = WB_MIN(peers->due_ns, search->announce_ns);
    }
    for (size_t at = 0; at < peers->count; at++) {
        peers->due_ns =
            WB_MIN(peers->due_ns, peers->known[at].heard_ns + peers->known[at].lease_ns);
    }
    return peers->due_ns;
}
