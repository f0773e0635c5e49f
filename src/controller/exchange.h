/* The controller's steps through one job: from starting its workers to their reports. */
#ifndef WB_CONTROLLER_EXCHANGE_H
#define WB_CONTROLLER_EXCHANGE_H

#include "controller/agent_pool.h"

/* One process of a round. */
typedef struct wb_round_node {
    const char *name; /* in messages */
    wb_agent *agent;
    wb_job job;

    wb_worker *worker;        /* during the exchange */
    const wb_control *opened; /* these two are NULL until they have come */
    const wb_node_report *report;
    const char *failure;             /* in a graph: what happened to it, as "hung"; or NULL */
    uint64_t earlier_peak_rss_bytes; /* before it was restarted, as are the next */
    const wb_node_timeline **earlier_lives;
    size_t earlier_life_count;
} wb_round_node;

/* Two nodes that exchange addresses, by their places. */
typedef struct wb_flow {
    size_t from;
    size_t to;
} wb_flow;

/* The nodes start and open in their order, and end in the reverse: so services come first, and a
 * responder before its initiator. */
typedef struct wb_exchange {
    wb_round_node *nodes;
    size_t node_count;
    wb_flow *flows;
    size_t flow_count;
    bool joined; /* all ends were ready */
} wb_exchange;

/* Gives the jobs a fresh run id, starts their workers, and takes them as far as "ready". */
wb_status wb_exchange_join(wb_agent_pool *agents, wb_exchange *exchange, wb_error *error);

/* Tells a node to open, with the address of its host's service. */
void wb_exchange_tell_open(wb_agent_pool *agents, const wb_exchange *exchange,
                           const wb_round_node *node);

/* Has fresh workers do the jobs of a pair, or of a single process. On return they are gone, unless
 * the agents are broken. What they said is in `pool`. */
wb_status wb_exchange_measure(wb_agent_pool *agents, wb_pool *pool, wb_exchange *exchange,
                              wb_error *error);

/* Has a worker of that agent load a transport, by its name or path. */
wb_status wb_exchange_describe(wb_agent_pool *agents, wb_agent *agent, wb_role role,
                               const char *source, wb_transport_info *info, wb_error *error);

/* Has a worker on that host hash these files. The hashes are in their order, and in `pool`. There
 * are none when that fails. */
wb_texts wb_exchange_hash(wb_agent_pool *agents, wb_pool *pool, size_t host, wb_texts paths);

#endif
