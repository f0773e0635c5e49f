/* Who connects to whom, and who has been heard from.
 *
 * A session must be told its peers when it is made, so a node first only reserves its port. Of two
 * nodes the younger connects, which lets a restarted one come back: an address is BIRTH@LOCATOR. */
#ifndef WB_PLUGINS_ZENOH_PEERS_H
#define WB_PLUGINS_ZENOH_PEERS_H

#include "zenoh/settings.h"

#include <stdatomic.h>
#include <wirebench/pubsub.h>

enum { ZENOH_LOCATOR_MAX = 80, ZENOH_KEY_MAX = 256 };

typedef struct zenoh_peers {
    const wb_node_config *graph;
    int reserved; /* a socket that keeps the port, or -1 */
    int64_t birth_ns;
    char own[ZENOH_LOCATOR_MAX];
    char elders[WB_MAX_NODES][ZENOH_LOCATOR_MAX]; /* by node; empty for the others */
    bool joined;
    atomic_bool alive[WB_MAX_NODES];
} zenoh_peers;

/* Reserves the port, and writes an address of under WB_ADDRESS_MAX bytes. */
wb_status zenoh_peers_open(zenoh_peers *peers, const wb_node_config *graph, char *address);
wb_status zenoh_peers_add(zenoh_peers *peers, uint32_t other, const char *address);
/* Opens the session, which listens and starts to connect. */
wb_status zenoh_peers_join(zenoh_peers *peers, zenoh_settings *settings,
                           z_owned_session_t *session);
/* Declares this node's liveliness token, and watches the others'. A token that is declared after
 * its node's subscribers arrives after them, so it shows that they are matched. */
wb_status zenoh_peers_announce(zenoh_peers *peers, const z_loaned_session_t *session,
                               z_owned_liveliness_token_t *token);
bool zenoh_peers_are_alive(const zenoh_peers *peers, const uint32_t *nodes, uint32_t count);
void zenoh_peers_close(zenoh_peers *peers);

#endif
