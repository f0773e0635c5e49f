/* What pairs.c, which makes and joins the pairs, shares with pairs_traffic.c. */
#ifndef WB_TRANSPORT_PAIRS_INTERNAL_H
#define WB_TRANSPORT_PAIRS_INTERNAL_H

#include "base/numbers.h"
#include "base/pool.h"
#include "transport/pairs.h"

#include <poll.h>

#define WB_PAIR_POLL_NS (100 * WB_US)

typedef enum wb_pair_state {
    WB_PAIR_OPENED,
    WB_PAIR_JOINING,
    WB_PAIR_JOINED,
    WB_PAIR_BROKEN, /* it failed, and its far end is not known to have ended */
    WB_PAIR_GONE
} wb_pair_state;

/* This node's end of a pair. */
typedef struct wb_pair_end {
    uint32_t topic;
    uint32_t other;
    uint32_t generation; /* the restarts of both its nodes */
    bool publishes;
    wb_pair_state state;
    void *endpoint;
    const char *address;
    void *former; /* a subscriber's endpoint to an ended publisher, until it has been read out */
    bool owed;    /* it has yet to take the topic's held message */
    bool unflushed;
    bool readable; /* receive() may have something */
} wb_pair_end;

typedef struct wb_pair_topic {
    wb_pair_end *pairs;
    size_t count;
    bool holds;    /* a pair with no room holds up the topic, rather than lose the message */
    uint8_t *held; /* a message that only some pairs have taken */
    size_t held_length;
    size_t owed; /* how many have not */
} wb_pair_topic;

typedef struct wb_pairs_node {
    const wb_transport *duplex;
    const wb_node_config *config;
    wb_pool *pool;
    wb_traits traits;
    uint32_t restarts; /* its own */
    const char *address;
    wb_pair_topic *topics;
    wb_pair_end *pairs; /* by topic, then by the other node */
    size_t count;
    size_t inputs;        /* the pairs that do not publish */
    struct pollfd *polls; /* one for each pair, used if the transport has descriptors */
    size_t joining;
    size_t turn;
    void *lender;      /* the endpoint whose message is on loan */
    int64_t driven_ns; /* when publishers' endpoints with no descriptor last had a receive() */
    bool refused;      /* one has said WB_AGAIN since */
    uint64_t dropped;
    wb_error failure; /* of the last pair that broke */
} wb_pairs_node;

void wb_pair_set_state(wb_pairs_node *self, wb_pair_end *pair, wb_pair_state state);
/* Asks a pair that is joining or joined whether it is ready. */
wb_status wb_pair_ready(wb_pairs_node *self, wb_pair_end *pair);
/* Whether a blocking node has no better way to wait than to look again and again. */
bool wb_pairs_must_poll(const wb_pairs_node *self);

wb_status wb_pairs_publish(void *node, uint32_t number, const void *bytes, size_t length);
wb_status wb_pairs_flush(void *node);
wb_status wb_pairs_receive(void *node, uint32_t *topic, wb_message *message, int64_t timeout_ns);
void wb_pairs_release(void *node);

#endif
