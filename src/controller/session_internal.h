/* The inside of a wb_session, shared by the code that opens it and the code that measures. */
#ifndef WB_CONTROLLER_SESSION_INTERNAL_H
#define WB_CONTROLLER_SESSION_INTERNAL_H

#include "base/map.h"
#include "controller/link_probe.h"
#include "controller/session.h"

/* The transports that a host was asked about. */
typedef struct wb_known_transports {
    wb_transport_info **items;
    size_t count;
} wb_known_transports;

struct wb_session {
    wb_pool *pool;
    wb_session_config config;
    wb_agent_pool agents;
    wb_far_links links;                /* to each far host; that of a pair is the first */
    wb_known_transports transports[2]; /* here, and on the far host */
    wb_map hashes;                     /* of files, by host number and then by path */
};

static inline wb_agent *wb_session_agent(wb_session *session, size_t host)
{
    return &session->agents.agents[WB_MIN(host, session->agents.agent_count - 1)];
}

/* The messages or the time of that round, counted from 0. */
wb_budget wb_round_budget(const wb_spec *spec, size_t round);

/* wb_session_measure() for a bench with a graph. `pool` lasts for the round. */
wb_status wb_graph_round_measure(wb_session *session, wb_pool *pool, wb_measurement *measurement,
                                 wb_error *error);

#endif
