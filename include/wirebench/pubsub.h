/* The optional second table of a transport: publish and subscribe, for `fanout` and scenarios.
 * Without it the harness makes one pair of endpoints for each subscription.
 *
 * A node is one process. It has at most one publisher or one subscriber on each topic, never both.
 * Every node is given the whole graph. One round goes like this:
 *
 *   open all nodes, connect each to every node that it shares a topic with, poll ready on each of
 *   its topics, traffic, describe, close
 *
 * A node is only ever called from one thread, which serves all its topics, so no operation but
 * receive() may wait. The harness owns the bytes of a message, and they name its publisher. A node
 * may be killed at any moment, and the others must then go on: see connect() and disconnect(). */
#ifndef WIREBENCH_PUBSUB_H
#define WIREBENCH_PUBSUB_H

#include <wirebench/transport.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WB_NODE_ADDRESS_MAX 4096 /* bytes of a node's address, with its terminator */
#define WB_MAX_NODES 512
#define WB_MAX_TOPICS 512

typedef enum wb_reliability {
    WB_RELIABLE = 0,   /* what the link loses is repaired */
    WB_BEST_EFFORT = 1 /* it is not, and a subscriber that is behind never holds up a publisher */
} wb_reliability;

typedef struct wb_qos {
    wb_reliability reliability;
    /* A subscriber that is behind gets only the newest this many messages, and holds up nobody.
     * 0 keeps all that fit; then a reliable publisher is held up, and a best-effort one loses. */
    uint32_t depth;
} wb_qos;

typedef struct wb_topic {
    const char *name;     /* [a-z0-9_], unique in the graph */
    size_t payload_bytes; /* of every message on it */
    double rate_hz;       /* of each publisher; 0 for as fast as it can */
    wb_qos qos;
    const uint32_t *publishers; /* node numbers, ascending */
    uint32_t publisher_count;
    const uint32_t *subscribers;
    uint32_t subscriber_count;
} wb_topic;

/* The config, and all that it points to, outlives the node. */
typedef struct wb_node_config {
    uint32_t struct_size;
    /* As for an endpoint. `run_id` is the same at every node, `max_payload_bytes` is that of the
     * graph's largest topic, and `role`, `pattern` and `peer_host` mean nothing. */
    const wb_config *common;
    uint32_t node; /* this one's number, below `node_count` */
    uint32_t node_count;
    const char *const *hosts;      /* each node's IP address, or NULL: all stay on loopback */
    const wb_topic *const *topics; /* a topic's number is its place here */
    uint32_t topic_count;
} wb_node_config;

typedef struct wb_pubsub {
    uint32_t struct_size; /* sizeof(wb_pubsub) */

    /* Makes the node with its publishers and subscribers, or as much as it can before it knows the
     * others, and writes its address. WB_UNSUPPORTED skips the transport for this graph. After a
     * failure, close() is not called. */
    wb_status (*open)(const wb_node_config *config, void **node, char address[WB_NODE_ADDRESS_MAX]);
    /* Starts joining another node, without waiting. All come before the first ready(). It is called
     * again, in the midst of traffic, with the new address of a node that was restarted. */
    wb_status (*connect)(void *node, uint32_t other, const char *address);
    /* Optional. That node has ended, so no publisher may wait for it any more. A library that finds
     * this out by itself leaves it out, since that takes time which a user would wait too. */
    void (*disconnect)(void *node, uint32_t other);
    /* WB_AGAIN until this node's publisher or subscriber on that topic is matched with all those of
     * the other nodes. It drives discovery, and is still called after it has said WB_OK, until all
     * nodes have. */
    wb_status (*ready)(void *node, uint32_t topic);

    /* Takes the whole message for all subscribers or, with WB_AGAIN, none of it. The bytes are the
     * caller's again on return. */
    wb_status (*publish)(void *node, uint32_t topic, const void *bytes, size_t length);
    /* Optional, as a pair: lends the real slot for `length` bytes, then hands it over. */
    wb_status (*claim)(void *node, uint32_t topic, size_t length, void **bytes);
    wb_status (*commit)(void *node, uint32_t topic);
    /* Optional. Pushes out what publish() held back; WB_AGAIN while some is left. The harness calls
     * it whenever no further message is due. */
    wb_status (*flush)(void *node);

    /* Lends the next whole message of any of the node's subscribers, which take turns fairly, or
     * says WB_AGAIN, which it may do before the timeout is over. A timeout of 0 never blocks;
     * others are only given under WB_WAIT_BLOCK, and never spin. A node that only publishes waits
     * here too, so it drives acknowledgements and timers, and should return when a publisher that
     * said WB_AGAIN has room. The loan ends with release(), which comes before any other call. */
    wb_status (*receive)(void *node, uint32_t *topic, wb_message *message, int64_t timeout_ns);
    /* Optional. Without it, a loan ends at the next receive(). */
    void (*release)(void *node);

    /* Optional. `qos` arrives as the topic asks for it; change it to what this transport gives. The
     * result names the difference. Called after open(). */
    void (*given_qos)(void *node, uint32_t topic, wb_qos *qos);
    /* Optional, as those of an endpoint. Only the traits' `medium` is used. */
    void (*traits)(void *node, wb_traits *traits);
    void (*describe)(void *node, const wb_describer *describer);
    void (*close)(void *node);
} wb_pubsub;

/* The place of `node` among a topic's publishers or subscribers, or -1. */
static inline int wb_node_place(const uint32_t *nodes, uint32_t count, uint32_t node)
{
    for (uint32_t at = 0; at < count; at++) {
        if (nodes[at] == node) {
            return (int)at;
        }
    }
    return -1;
}

static inline int wb_topic_has_publisher(const wb_topic *topic, uint32_t node)
{
    return wb_node_place(topic->publishers, topic->publisher_count, node) >= 0;
}

static inline int wb_topic_has_subscriber(const wb_topic *topic, uint32_t node)
{
    return wb_node_place(topic->subscribers, topic->subscriber_count, node) >= 0;
}

#ifdef __cplusplus
}
#endif

#endif
