#include "model/network.h"

#include "base/numbers.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

/* From here on a probe measures its own sender, and buffers drain in a moment. */
#define FAST_BITS_PER_SEC UINT64_C(1000000000)

enum { PACKET_HEADER_BYTES = 42, LEAST_PORTS = 4 };

wb_status wb_port_range_parse(const char *text, wb_port_range *range, wb_error *error)
{
    char first[8];
    char last[8];
    char rest;
    uint64_t ports[2];
    if (sscanf(text, " %7[0-9] %*1[-:.]%*[. ]%7[0-9] %c", first, last, &rest) != 2 &&
        sscanf(text, " %7[0-9] %*1[-:]%7[0-9] %c", first, last, &rest) != 2) {
        return wb_fail(error, WB_BAD_INPUT, "'%.40s' is not a range of ports, such as 7400-7419",
                       text);
    }
    WB_TRY(wb_parse_count(first, 1, UINT16_MAX, &ports[0], error));
    WB_TRY(wb_parse_count(last, 1, UINT16_MAX, &ports[1], error));
    if (ports[1] < ports[0] + LEAST_PORTS - 1) {
        return wb_fail(error, WB_BAD_INPUT, "a range has at least %d ports, the lowest first",
                       LEAST_PORTS);
    }
    *range = (wb_port_range){(uint32_t)ports[0], (uint32_t)ports[1]};
    return WB_OK;
}

static int64_t sending_ns(uint64_t bits_per_sec, size_t bytes)
{
    return bits_per_sec > 0 ? (int64_t)(8e9 * (double)bytes / (double)bits_per_sec) : 0;
}

int64_t wb_network_transit_ns(const wb_network *network, size_t bytes)
{
    if (network == NULL) {
        return 0;
    }
    const int64_t out_ns = sending_ns(network->bits_per_sec, bytes);
    const int64_t back_ns = sending_ns(network->return_bits_per_sec, bytes);
    return WB_MAX(out_ns, back_ns);
}

int64_t wb_network_allowance_ns(const wb_network *network, size_t bytes)
{
    return network != NULL ? 4 * (network->round_trip_ns + wb_network_transit_ns(network, bytes))
                           : 0;
}

static double messages_in(const wb_network *network, int64_t span_ns, size_t bytes)
{
    return (double)network->bits_per_sec * (double)span_ns / 8e9 / (double)bytes;
}

uint64_t wb_network_window(const wb_network *network, size_t payload_bytes, bool lossy)
{
    if (network == NULL || network->bits_per_sec == 0 ||
        network->bits_per_sec >= FAST_BITS_PER_SEC) {
        return 0;
    }
    /* A transport that repairs loss must go on sending while it does, so it gets far more. */
    const int64_t trip_ns = network->round_trip_ns;
    const double messages = lossy ? messages_in(network, 3 * trip_ns / 2 + 20 * WB_MS,
                                                payload_bytes + PACKET_HEADER_BYTES)
                                  : messages_in(network, 6 * trip_ns + 250 * WB_MS, payload_bytes);
    return 2 + (uint64_t)messages;
}

double wb_network_capacity(const wb_network *network, size_t payload_bytes)
{
    return network != NULL
               ? messages_in(network, network->round_trip_ns, payload_bytes + PACKET_HEADER_BYTES)
               : 0;
}

int64_t wb_network_warm_up_ns(const wb_network *network)
{
    if (network == NULL) {
        return 0;
    }
    const int64_t burst_ns = sending_ns(network->bits_per_sec, 128 * WB_KIB);
    return 10 * network->round_trip_ns + WB_MIN(burst_ns, 250 * WB_MS);
}

int64_t wb_network_round_ns(const wb_network *network)
{
    if (network == NULL) {
        return 0;
    }
    const int64_t packets_ns = sending_ns(network->bits_per_sec, 128 * WB_KIB);
    return WB_MAX(20 * network->round_trip_ns, WB_MIN(packets_ns, WB_SECOND));
}

/* A table may name the medium that it has on one host. */
static bool is_stream(wb_medium medium)
{
    return medium == WB_MEDIUM_TCP || medium == WB_MEDIUM_UNIX_STREAM;
}

wb_passage wb_network_passage(const wb_network *network, wb_medium medium)
{
    return network == NULL ? WB_PASSES_BOTH_WAYS : is_stream(medium) ? network->tcp : network->udp;
}

wb_opening wb_network_opening(const wb_network *network, wb_medium medium, wb_role role)
{
    const wb_passage passage = wb_network_passage(network, medium);
    if (network == NULL || (passage == WB_PASSES_BOTH_WAYS && !network->nat)) {
        return WB_OPENING_EITHER;
    }
    return (role == WB_RESPONDER) == (passage == WB_PASSES_IN) ? WB_OPENING_CALLS
                                                               : WB_OPENING_ANSWERS;
}

wb_error wb_network_obstacle(const wb_network *network, wb_medium medium, size_t payload_bytes)
{
    wb_error found = {""};
    if (network == NULL) {
        return found;
    }
    const char *protocol = is_stream(medium) ? "TCP" : "UDP";
    const wb_passage passage = wb_network_passage(network, medium);
    const bool split = payload_bytes + PACKET_HEADER_BYTES > network->mtu_bytes;
    if (passage == WB_PASSES_NOT) {
        wb_error_set(&found,
                     "no %s passes between the hosts; open a range of ports in the firewall, and "
                     "name it with --ports",
                     protocol);
    } else if (split && network->mtu_unannounced) {
        wb_error_set(&found,
                     "packets over %u B vanish between the hosts, and no ICMP error says so; give "
                     "both interfaces that MTU, or let ICMP pass",
                     network->mtu_bytes);
    } else if (split && network->drops_fragments && medium == WB_MEDIUM_UDP) {
        wb_error_set(&found,
                     "IP fragments do not pass between the hosts, so a datagram must fit the "
                     "path's MTU of %u B",
                     network->mtu_bytes);
    } else if (network->nat) {
        const wb_role hidden = strcmp(network->own_address[0], network->outer_address[0]) == 0;
        wb_error_set(&found, "NAT lies between the hosts, and turns %s into %s",
                     network->own_address[hidden], network->outer_address[hidden]);
    } else if (passage != WB_PASSES_BOTH_WAYS) {
        wb_error_set(&found, "a firewall lets only %s host start a %s exchange",
                     passage == WB_PASSES_OUT ? "this" : "the far", protocol);
    }
    return found;
}
