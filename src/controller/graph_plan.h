/* The graph that a point of `fanout` or a scenario measures, and where its nodes run. */
#ifndef WB_CONTROLLER_GRAPH_PLAN_H
#define WB_CONTROLLER_GRAPH_PLAN_H

#include "controller/session.h"

/* The spec's scenario, or its fan-out with the subscribers spread over the session's far hosts. */
wb_graph wb_spec_graph(wb_pool *pool, const wb_session *session, const wb_spec *spec);

typedef struct wb_graph_placement {
    size_t *hosts;     /* for each of the graph's hosts: its number in the session */
    const char **cpus; /* for each node, as a job takes them */
    bool shared;       /* some nodes share a CPU */
} wb_graph_placement;

/* Nodes get a CPU each on a host that has enough, and otherwise share all of its CPUs. */
void wb_graph_place(wb_pool *pool, const wb_session *session, const wb_graph *graph,
                    wb_graph_placement *placement);

/* As wb_spec_complete() and wb_spec_check_applies(), for these benches. */
void wb_graph_spec_complete(const wb_session *session, const wb_transport_info *transport,
                            wb_spec *spec);
wb_status wb_graph_spec_check(const wb_session *session, const wb_transport_info *transport,
                              const wb_spec *spec, wb_error *error);

/* Gives the same graph, but for the subscriptions of the nodes on lost hosts. WB_FAILED when a
 * topic cannot do without them: it lost a publisher, or its last subscriber. */
wb_status wb_graph_leave_out_lost(wb_pool *pool, const wb_session *session, const wb_graph *graph,
                                  const wb_graph_placement *placement, wb_graph *rest,
                                  wb_error *error);

#endif
