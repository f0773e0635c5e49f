/* Participants on a simulated network, on virtual time. Node N has the discovery port 7410 + 2N. */
#ifndef WB_TESTS_RTPS_NETWORK_H
#define WB_TESTS_RTPS_NETWORK_H

#include "base/random.h"
#include "protocol/rtps/participant.h"

enum { NETWORK_NODES = 4, NETWORK_DATAGRAM_BYTES = 1472 };

#define NETWORK_TICK_NS (50 * WB_US)

typedef struct network network;
typedef struct flight flight;

typedef struct network_node {
    network *network;
    wb_rtps_prefix prefix;
    wb_rtps_participant *participant;
    bool unplugged;
} network_node;

/* Set the first fields, at any time; the rest start as zeros. */
struct network {
    wb_random random;
    double loss;
    double duplication;
    double reordering;
    bool (*drops)(void *context, const wb_rtps_submessage *submessage); /* its whole datagram */
    void *context;

    int64_t now_ns;
    uint64_t datagrams; /* one to a group counts once */
    uint8_t joins;
    network_node nodes[NETWORK_NODES];
    flight *flights;
    size_t flight_count;
};

/* Joins the parts of the burst's datagram at `index`, and gives its length. */
size_t burst_datagram(const wb_rtps_burst *burst, size_t index, uint8_t *bytes);

wb_rtps_locator network_locator(size_t node);
/* What is sent there reaches every other node, or is lost, for each on its own. */
extern const wb_rtps_locator network_group;

/* The participant looks for every node from the next tick on. */
wb_rtps_participant *network_join(network *net, size_t node, uint32_t domain);
/* The same with a scope for each node, whose number is the node's, and which it must seek itself.
 */
wb_rtps_participant *network_join_graph(network *net, size_t node, uint32_t endpoints);
void network_leave(network *net, size_t node);
void network_free(network *net);

/* Delivers what is due, then advances every participant. */
void network_tick(network *net);
void network_run(network *net, int64_t span_ns);
/* Fails the test unless that happens within a virtual minute. */
void network_await_audience(network *net, const wb_rtps_writer *writer, uint32_t readers);

static inline bool all_acknowledged(const wb_rtps_writer *writer)
{
    return wb_rtps_writer_unacked(writer) == writer->history.next;
}

/* Samples whose bytes follow from their number. Lengths are multiples of four. */
bool write_numbered(wb_rtps_writer *writer, uint64_t number, size_t length, int64_t now_ns);
void assert_numbered(const wb_rtps_sample *sample, uint64_t number, size_t length);

#endif
