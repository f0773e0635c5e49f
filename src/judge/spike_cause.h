/* Names the likely cause of a spike, from what the nodes on its way saw at the time. */
#ifndef WB_JUDGE_SPIKE_CAUSE_H
#define WB_JUDGE_SPIKE_CAUSE_H

#include "model/recording.h"

typedef struct wb_observed_node {
    const char *name;
    const wb_node_timeline *timeline;
} wb_observed_node;

typedef struct wb_spike_path {
    const wb_observed_node *nodes;
    size_t node_count;
    bool has_gaps; /* a network, a daemon or a node's own work may have held the message too */
} wb_spike_path;

/* Gives `spike` its cause, node, reason and evidence, which live in `pool`. `usual_ns` is the
 * median latency. */
void wb_spike_explain(wb_pool *pool, const wb_spike_path *path, wb_stall stall, int64_t usual_ns,
                      wb_spike *spike);

#endif
