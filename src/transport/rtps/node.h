/* A participant on real sockets and real time, with one writer and one reader of KeyedSeq, or
 * with as many as its owner adds to the participant. */
#ifndef WB_TRANSPORT_RTPS_NODE_H
#define WB_TRANSPORT_RTPS_NODE_H

#include "protocol/rtps/keyed_seq.h"
#include "protocol/rtps/participant.h"
#include "transport/rtps/port.h"
#include "transport/rtps/settings.h"

enum { WB_RTPS_DEEPEST_HISTORY = 4096 };

/* One direction. Sizes count the octets of a value. */
typedef struct wb_rtps_flow {
    const char *topic; /* NULL for no such endpoint. The texts outlive the node */
    const char *partition;
    size_t max_bytes;
    bool one_at_a_time; /* so a short history will do */
} wb_rtps_flow;

typedef struct wb_rtps_node_config {
    wb_rtps_settings settings;
    wb_rtps_prefix prefix;
    wb_address local;
    uint32_t domain;
    const char *user_data;
    uint32_t batch;
    bool spins; /* pumps follow each other with no sleep between */
    wb_rtps_flow out;
    wb_rtps_flow in;
    const wb_rtps_limits *limits; /* for a node of a graph, which has no flows; else NULL */
    wb_error *error;
} wb_rtps_node_config;

/* All zeros is closed. */
typedef struct wb_rtps_node {
    wb_rtps_node_config config;
    wb_rtps_port *port;
    wb_rtps_participant *participant;
    wb_rtps_writer *writer;
    wb_rtps_reader *reader;
    int64_t epoch_ns; /* the Unix time at which the steady clock read 0 */
    int64_t batch_ns; /* the samples of a batch share the time of its first */
    uint64_t batch_stamp;
    uint32_t written; /* to `writer` */
    uint64_t undecodable;
    bool put_off;        /* the last pump left what was due to the next */
    int64_t request_ns;  /* with `spins`, the time of that pump until the next write; else 0 */
    uint32_t idle_pumps; /* since the last packet */
} wb_rtps_node;

/* A prefix that no other participant has. */
wb_status wb_rtps_new_prefix(wb_rtps_prefix *prefix, wb_error *error);

/* Fits the settings to the interface, which the owner of a node of a graph does beforehand.
 * After a failure the node is closed. */
wb_status wb_rtps_node_open(wb_rtps_node *node, const wb_rtps_node_config *config);
void wb_rtps_node_close(wb_rtps_node *node);

/* Starts looking for peers at `ports` discovery ports, from that of `first` on. */
wb_status wb_rtps_node_seek(wb_rtps_node *node, const wb_address *first, uint32_t ports);

/* Whether each endpoint has a partner, so that what is written from now on arrives. */
bool wb_rtps_node_matched(wb_rtps_node *node);

/* Writes a value whose counter is the number of those before it. False when the history is full. */
bool wb_rtps_node_write_to(wb_rtps_node *node, wb_rtps_writer *writer, const void *octets,
                           size_t length);
void wb_rtps_node_flush(wb_rtps_node *node);

static inline bool wb_rtps_node_write(wb_rtps_node *node, const void *octets, size_t length)
{
    const bool taken = wb_rtps_node_write_to(node, node->writer, octets, length);
    node->written += taken;
    return taken;
}

/* Lends the octets of the reader's next value, and passes over samples that are none. */
static inline bool wb_rtps_node_lend(wb_rtps_node *node, wb_rtps_reader *reader,
                                     wb_message *message)
{
    const wb_rtps_sample *sample;
    while ((sample = wb_rtps_reader_peek(reader)) != NULL) {
        wb_keyed_seq value;
        if (WB_LIKELY(wb_keyed_seq_decode(sample, &value))) {
            *message = (wb_message){value.octets, value.length};
            return true;
        }
        node->undecodable += sample->content == WB_RTPS_VALUE;
        wb_rtps_reader_release(reader);
    }
    return false;
}

/* Gives each datagram of the packet to the participant. */
void wb_rtps_node_take(wb_rtps_node *node, const wb_rtps_packet *packet, int64_t now_ns);

/* Takes in one packet and sends what is due. WB_AGAIN when none came, which may be before the
 * timeout; with a timeout of 0 it never waits. */
wb_status wb_rtps_node_pump(wb_rtps_node *node, int64_t timeout_ns);

/* As a pump that never waits, for a node that will only ever have one peer, until traffic starts.
 * If the peer turns out to be our own stack, the port keeps to it. */
wb_status wb_rtps_node_meet(wb_rtps_node *node);

/* How many of the values with that many octets the receive buffer is sure to hold; at least 1. */
uint32_t wb_rtps_node_window(const wb_rtps_node *node, size_t max_bytes);
/* How many fragments it is sure to hold. */
uint32_t wb_rtps_node_fragment_window(const wb_rtps_node *node);

void wb_rtps_node_describe(const wb_rtps_node *node, const wb_describer *describer);

#endif
