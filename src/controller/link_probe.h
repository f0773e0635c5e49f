/* The controller's side of probing the link between two hosts. */
#ifndef WB_CONTROLLER_LINK_PROBE_H
#define WB_CONTROLLER_LINK_PROBE_H

#include "controller/agent_pool.h"

/* The link from this host to a far one, and what is known of it so far. */
typedef struct wb_far_link {
    wb_agent *agents[2]; /* by wb_role, as is the next */
    const char *addresses[2];
    wb_port_range ports;
    const wb_network *network; /* NULL until it has been probed */
    wb_clock_reading earliest;
    wb_clock_reading latest;
} wb_far_link;

/* Gives the link its network, which lasts as long as the agents, and its first clock reading. It
 * fails within seconds when nothing passes. No worker may be running, here and in the next. */
wb_status wb_link_probe(wb_agent_pool *agents, wb_far_link *link, wb_error *error);

/* Gives the link its latest clock reading. A failure says that the link is lost. */
wb_status wb_link_read_clock(wb_agent_pool *agents, wb_far_link *link, wb_error *error);

#endif
