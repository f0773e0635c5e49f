/* Publish and subscribe over a transport that has only the duplex table: one pair of endpoints for
 * each publisher and subscriber of a topic. A message is sent once for each subscriber.
 *
 * Quality of service. There is no depth. On a reliable topic, a subscriber that is behind holds up
 * the publisher, and so the other subscribers. On a best-effort one it loses the newest messages.
 * A transport that may drop datagrams gives best effort, whatever was asked.
 *
 * Blocking. A node sleeps on all its endpoints' descriptors. Where the transport has none, it
 * sleeps in receive() if it has one endpoint to hear from, and otherwise looks at them every 100
 * us, which it describes as "pair_poll_ns" with a warning. A publisher's endpoint is opened not to
 * block, unless it may have to wake its reader itself. Then send() may sleep, "pair_send" says so,
 * and the topic is held up like a reliable one.
 *
 * A pair that fails is given up and the others go on, since its far end may have been killed. */
#ifndef WB_TRANSPORT_PAIRS_H
#define WB_TRANSPORT_PAIRS_H

#include <wirebench/pubsub.h>

enum {
    WB_MAX_PAIRS = 1024, /* of one node */
    /* An address holds those of all the node's endpoints. */
    WB_PAIRS_ADDRESS_MAX = WB_MAX_PAIRS * (WB_ADDRESS_MAX + 32)
};

/* All operations but open(). */
extern const wb_pubsub wb_pairs;

/* `duplex` outlives the node. `restarts` says how often each node has been restarted so far, which
 * keeps the run ids of their pairs apart. WB_UNSUPPORTED for a transport with no far end, and for a
 * node with too many pairs. */
wb_status wb_pairs_open(const wb_transport *duplex, const wb_node_config *config,
                        const uint32_t *restarts, void **node);

/* It lasts until the next wb_pairs_renew(). */
const char *wb_pairs_address(const void *node);

/* An endpoint joins only once. So after disconnect(), this opens new ones for the life that the
 * other node has after so many restarts, and that life needs this node's new address. */
wb_status wb_pairs_renew(void *node, uint32_t other, uint32_t restarts);

/* WB_FAILED, with the cause, if a pair failed whose far end was never disconnected. */
wb_status wb_pairs_check(const void *node);

#endif
