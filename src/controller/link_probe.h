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

    /* Of the round in hand; see clocks.h. */
    wb_clock_reading before;
    wb_clock_map map;
    int64_t error_ns;
    int64_t control_trip_ns;
    bool absent; /* the far host was lost before it */
} wb_far_link;

typedef struct wb_far_links {
    wb_far_link *items;
    size_t count;
} wb_far_links;

/* Gives the link its network, which lasts as long as the agents, and its first clock reading. It
 * fails within seconds when nothing passes. No worker may be running, here and in the next. */
wb_status wb_link_probe(wb_agent_pool *agents, wb_far_link *link, wb_error *error);

/* Gives the link its latest clock reading. A failure says that the link is lost. */
wb_status wb_link_read_clock(wb_agent_pool *agents, wb_far_link *link, wb_error *error);

/* About the longest that such a message takes between two of the hosts, by way of this one. */
int64_t wb_links_delay_ns(wb_far_links links, size_t payload_bytes);

#endif
