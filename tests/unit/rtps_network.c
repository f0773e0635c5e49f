#include "rtps_network.h"

#include "unit.h"

#include <stdlib.h>

enum { FIRST_PORT = 7410, MOST_FLIGHTS = 1 << 16, LONGEST_DELAY_TICKS = 60 };

struct flight {
    int64_t due_ns;
    size_t to;
    size_t length;
    uint8_t *bytes; /* exactly that long, so that a sanitiser sees any read past the end */
};

size_t burst_datagram(const wb_rtps_burst *burst, size_t index, uint8_t *bytes)
{
    const struct iovec *parts = burst->parts;
    for (size_t at = 0; at < index; at++) {
        parts += burst->datagrams[at].parts;
    }
    size_t length = 0;
    for (size_t at = 0; at < burst->datagrams[index].parts; at++) {
        memcpy(bytes + length, parts[at].iov_base, parts[at].iov_len);
        length += parts[at].iov_len;
    }
    assert_int_equal(length, burst->datagrams[index].bytes);
    return burst->datagrams[index].bytes;
}

wb_rtps_locator network_locator(size_t node)
{
    return (wb_rtps_locator){
        WB_RTPS_UDP4, (uint32_t)(FIRST_PORT + 2 * node), {[12] = 127, 0, 0, 1}};
}

const wb_rtps_locator network_group = {WB_RTPS_UDP4, 7400, {[12] = 239, 255, 1, 1}};

static bool happens(network *net, double chance)
{
    return wb_random_fraction(&net->random) < chance;
}

static bool is_picked_out(const network *net, size_t to, const uint8_t *bytes, size_t length)
{
    wb_rtps_parser parser;
    wb_rtps_submessage submessage;
    assert_true(wb_rtps_parser_start(&parser, &net->nodes[to].prefix, bytes, length));
    while (wb_rtps_parser_next(&parser, &submessage) == WB_OK) {
        if (net->drops(net->context, &submessage)) {
            return true;
        }
    }
    return false;
}

static void launch(network *net, size_t to, const uint8_t *bytes, size_t length)
{
    const uint64_t delay =
        happens(net, net->reordering) ? wb_random_below(&net->random, LONGEST_DELAY_TICKS) : 0;
    assert_true(net->flight_count < MOST_FLIGHTS);
    uint8_t *copy = malloc(length);
    memcpy(copy, bytes, length);
    net->flights[net->flight_count++] =
        (flight){net->now_ns + (int64_t)(1 + delay) * NETWORK_TICK_NS, to, length, copy};
}

static void carry_to(network *net, size_t to, const uint8_t *bytes, size_t length)
{
    if (happens(net, net->loss) || (net->drops != NULL && is_picked_out(net, to, bytes, length))) {
        return;
    }
    launch(net, to, bytes, length);
    if (happens(net, net->duplication)) {
        launch(net, to, bytes, length);
    }
}

static void carry(void *context, const wb_rtps_burst *burst)
{
    const network_node *from = context;
    network *net = from->network;
    const bool to_group = wb_rtps_same_locator(burst->to, &network_group);
    const size_t to = (burst->to->port - FIRST_PORT) / 2;
    const wb_rtps_locator expected = network_locator(to % NETWORK_NODES);
    assert_true(to_group || wb_rtps_same_locator(burst->to, &expected));
    for (size_t at = 0; at < burst->count && !from->unplugged; at++) {
        uint8_t bytes[NETWORK_DATAGRAM_BYTES];
        assert_in_range(burst->datagrams[at].bytes, WB_RTPS_OPENING_BYTES + 1, sizeof bytes);
        const size_t length = burst_datagram(burst, at, bytes);
        net->datagrams++;
        for (size_t node = 0; node < NETWORK_NODES; node++) {
            if (to_group ? &net->nodes[node] != from : node == to) {
                carry_to(net, node, bytes, length);
            }
        }
    }
}

static wb_rtps_participant *create(network *net, size_t node, uint32_t domain,
                                   const wb_rtps_limits *limits)
{
    if (net->flights == NULL) {
        net->flights = malloc(MOST_FLIGHTS * sizeof *net->flights);
    }
    network_node *joining = &net->nodes[node];
    *joining = (network_node){.network = net, .prefix = {{0, 0, ++net->joins}}};
    const wb_rtps_participant_config config = {.prefix = joining->prefix,
                                               .locator = network_locator(node),
                                               .domain = domain,
                                               .datagram_bytes = NETWORK_DATAGRAM_BYTES,
                                               .sink = {carry, joining},
                                               .limits = limits};
    joining->participant = wb_rtps_participant_create(&config);
    assert_non_null(joining->participant);
    return joining->participant;
}

wb_rtps_participant *network_join(network *net, size_t node, uint32_t domain)
{
    wb_rtps_participant *participant = create(net, node, domain, NULL);
    wb_rtps_participant_seek(participant, 0, &(wb_rtps_scope){network_locator(0), NETWORK_NODES});
    return participant;
}

wb_rtps_participant *network_join_graph(network *net, size_t node, uint32_t endpoints)
{
    const wb_rtps_limits limits = {NETWORK_NODES, NETWORK_NODES - 1, endpoints, endpoints,
                                   WB_RTPS_DESCRIPTION_BYTES};
    return create(net, node, WB_RTPS_NO_DOMAIN, &limits);
}

void network_leave(network *net, size_t node)
{
    wb_rtps_participant_destroy(net->nodes[node].participant);
    net->nodes[node].participant = NULL;
}

void network_free(network *net)
{
    for (size_t node = 0; node < NETWORK_NODES; node++) {
        network_leave(net, node);
    }
    for (size_t at = 0; at < net->flight_count; at++) {
        free(net->flights[at].bytes);
    }
    free(net->flights);
}

void network_tick(network *net)
{
    net->now_ns += NETWORK_TICK_NS;
    size_t kept = 0;
    for (size_t at = 0; at < net->flight_count; at++) {
        const flight next = net->flights[at];
        const network_node *node = &net->nodes[next.to];
        if (next.due_ns > net->now_ns) {
            net->flights[kept++] = next;
            continue;
        }
        if (node->participant != NULL && !node->unplugged) {
            wb_rtps_participant_receive(node->participant, next.bytes, next.length, net->now_ns);
        }
        free(next.bytes);
    }
    net->flight_count = kept;
    for (size_t node = 0; node < NETWORK_NODES; node++) {
        if (net->nodes[node].participant != NULL) {
            wb_rtps_participant_advance(net->nodes[node].participant, true, net->now_ns);
        }
    }
}

void network_run(network *net, int64_t span_ns)
{
    for (const int64_t end_ns = net->now_ns + span_ns; net->now_ns < end_ns;) {
        network_tick(net);
    }
}

void network_await_audience(network *net, const wb_rtps_writer *writer, uint32_t readers)
{
    const int64_t deadline_ns = net->now_ns + 60 * WB_SECOND;
    while (wb_rtps_writer_audience(writer) != readers) {
        assert_true(net->now_ns < deadline_ns);
        network_tick(net);
    }
}

static uint8_t *numbered_bytes(uint64_t number, size_t length)
{
    uint8_t *bytes = malloc(length);
    wb_random random = {number};
    for (size_t at = 0; at < length; at += 4) {
        wb_store_le32(bytes + at, (uint32_t)wb_random_next(&random));
    }
    return bytes;
}

bool write_numbered(wb_rtps_writer *writer, uint64_t number, size_t length, int64_t now_ns)
{
    uint8_t *bytes = numbered_bytes(number, length);
    const wb_rtps_payload payload = {bytes, 4, bytes + 4, length - 4};
    const bool taken = wb_rtps_writer_write(writer, &payload, number + 1, now_ns);
    explicit_bzero(bytes, length); /* The writer must have kept its own copy. */
    free(bytes);
    return taken;
}

void assert_numbered(const wb_rtps_sample *sample, uint64_t number, size_t length)
{
    assert_non_null(sample);
    assert_int_equal(sample->stamp, number + 1);
    assert_int_equal(sample->length, length);
    uint8_t *bytes = numbered_bytes(number, length);
    assert_true(memcmp(sample->bytes, bytes, length) == 0);
    free(bytes);
}
