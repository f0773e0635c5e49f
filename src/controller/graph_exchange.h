/* The controller's steps through one round of a graph, as measure/node.h lists them. */
#ifndef WB_CONTROLLER_GRAPH_EXCHANGE_H
#define WB_CONTROLLER_GRAPH_EXCHANGE_H

#include "controller/emulation.h"
#include "controller/exchange.h"
#include "controller/link_probe.h"

/* The exchange has the services, then the graph's nodes in their order, and a flow for every two
 * nodes that share a topic. */
typedef struct wb_graph_exchange {
    wb_exchange exchange;
    const wb_graph *graph;
    wb_far_links links;
    wb_emulation emulation;
    bool addresses_change; /* at a node whose neighbour restarts */

    int64_t cut_ns;         /* how far into the timed part an interrupt ended it; 0 for none */
    int64_t clock_error_ns; /* of a latency between the two worst clocks; 0 with one clock */
} wb_graph_exchange;

/* As wb_exchange_measure(). But once the round has started, a node that fails or whose host is lost
 * only gets its `failure`, and the others go on. A lost host still leaves the agents broken. */
wb_status wb_graph_exchange_measure(wb_agent_pool *agents, wb_pool *pool, wb_graph_exchange *self,
                                    wb_error *error);

#endif
