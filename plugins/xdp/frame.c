#include "xdp/frame.h"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <string.h>

enum { IP4_BYTES = 20, IP4_TTL = 22, IP6_HOP_LIMIT = 21, ALL_ONES = 0xffff };

static uint16_t load(const uint8_t *at)
{
    uint16_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static void store(uint8_t *at, uint16_t word)
{
    memcpy(at, &word, sizeof word);
}

/* The Internet checksum does not depend on byte order, so all sums are of words as they lie. */
static uint64_t sum_of(const uint8_t *bytes, size_t length)
{
    uint64_t sum = 0;
    uint64_t carries = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        sum += word;
        carries += sum < word;
    }
    sum = (sum >> 32) + (uint32_t)sum + carries;
    for (; at + 2 <= length; at += 2) {
        sum += load(bytes + at);
    }
    return at < length ? sum + load((const uint8_t[]){bytes[at], 0}) : sum;
}

static uint16_t fold(uint64_t sum)
{
    sum = (sum >> 32) + (uint32_t)sum;
    for (int turn = 0; turn < 3; turn++) {
        sum = (sum >> 16) + (uint16_t)sum;
    }
    return (uint16_t)sum;
}

frame_flow frame_flow_between(bool ip6, const frame_end *from, const frame_end *to)
{
    frame_flow flow = {.ip6 = ip6};
    uint8_t *const header = flow.header;
    memcpy(header, to->ethernet, ETH_ALEN);
    memcpy(header + ETH_ALEN, from->ethernet, ETH_ALEN);
    store(header + FRAME_TYPE, htons(ip6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP));
    header[FRAME_IP] = ip6 ? 0x60 : 0x45;
    header[ip6 ? FRAME_IP6_PROTOCOL : FRAME_IP4_PROTOCOL] = IPPROTO_UDP;
    header[ip6 ? IP6_HOP_LIMIT : IP4_TTL] = IPDEFTTL;
    if (!ip6) {
        /* A packet that is never fragmented needs no id (RFC 6864). */
        store(header + FRAME_IP4_FRAGMENT, htons(IP_DF));
    }
    const size_t address_bytes = frame_address_bytes(ip6);
    uint8_t *const ports = header + frame_header_bytes(ip6) - FRAME_SOURCE_PORT;
    uint8_t *const addresses = ports - 2 * address_bytes;
    memcpy(addresses, from->ip, address_bytes);
    memcpy(addresses + address_bytes, to->ip, address_bytes);
    store(ports, htons(from->port));
    store(ports + 2, htons(to->port));
    flow.ip_sum = ip6 ? 0 : sum_of(header + FRAME_IP, IP4_BYTES);
    flow.pseudo_sum = sum_of(addresses, 2 * address_bytes) + htons(IPPROTO_UDP);
    flow.ports_sum = sum_of(ports, 4);
    return flow;
}

size_t frame_write(const frame_flow *flow, uint8_t *frame, const void *payload, size_t length)
{
    const uint16_t udp_length = htons((uint16_t)(FRAME_UDP_BYTES + length));
    if (flow->ip6) {
        memcpy(frame, flow->header, FRAME_IP6_HEADER_BYTES);
        store(frame + FRAME_IP6_LENGTH, udp_length);
    } else {
        const uint16_t ip_length = htons((uint16_t)(IP4_BYTES + FRAME_UDP_BYTES + length));
        memcpy(frame, flow->header, FRAME_IP4_HEADER_BYTES);
        store(frame + FRAME_IP4_LENGTH, ip_length);
        store(frame + FRAME_IP4_CHECKSUM, (uint16_t)~fold(flow->ip_sum + ip_length));
    }
    uint8_t *const body = frame + frame_header_bytes(flow->ip6);
    memcpy(body, payload, length);
    /* The length counts twice: in the pseudo-header, and in the header. */
    const uint16_t checksum = (uint16_t)~fold(flow->pseudo_sum + flow->ports_sum +
                                              2 * (uint64_t)udp_length + sum_of(payload, length));
    store(body - FRAME_UDP_LENGTH, udp_length);
    store(body - FRAME_UDP_CHECKSUM, checksum != 0 ? checksum : ALL_ONES);
    return frame_header_bytes(flow->ip6) + length;
}

/* A frame may be padded behind its IP packet. */
static bool has_sound_ip_header(bool ip6, const uint8_t *frame, size_t length, size_t udp_bytes)
{
    const size_t ip_bytes = ntohs(load(frame + (ip6 ? FRAME_IP6_LENGTH : FRAME_IP4_LENGTH)));
    return udp_bytes >= FRAME_UDP_BYTES && ip_bytes == udp_bytes + (ip6 ? 0 : IP4_BYTES) &&
           frame_header_bytes(ip6) + udp_bytes - FRAME_UDP_BYTES <= length &&
           (ip6 || fold(sum_of(frame + FRAME_IP, IP4_BYTES)) == ALL_ONES);
}

frame_verdict frame_read(const frame_flow *flow, const uint8_t *frame, size_t length,
                         wb_message *payload)
{
    const size_t header_bytes = frame_header_bytes(flow->ip6);
    const size_t from = header_bytes - FRAME_SOURCE_PORT - 2 * frame_address_bytes(flow->ip6);
    if (length < header_bytes ||
        memcmp(frame + from, flow->header + from, header_bytes - FRAME_UDP_LENGTH - from) != 0) {
        return FRAME_STRAY;
    }
    const uint8_t *const body = frame + header_bytes;
    const uint16_t udp_length = load(body - FRAME_UDP_LENGTH);
    const size_t udp_bytes = ntohs(udp_length);
    if (!has_sound_ip_header(flow->ip6, frame, length, udp_bytes)) {
        return FRAME_DAMAGED;
    }
    *payload = (wb_message){body, udp_bytes - FRAME_UDP_BYTES};
    const uint64_t pseudo_sum = flow->pseudo_sum + udp_length;
    if (fold(pseudo_sum + sum_of(body - FRAME_UDP_BYTES, udp_bytes)) == ALL_ONES) {
        return FRAME_GOOD;
    }
    /* Linux writes only the pseudo-header's sum, for the card to finish. A veth never does. */
    const uint16_t checksum = load(body - FRAME_UDP_CHECKSUM);
    return checksum == fold(pseudo_sum) || (checksum == 0 && !flow->ip6) ? FRAME_UNCHECKED
                                                                         : FRAME_DAMAGED;
}
