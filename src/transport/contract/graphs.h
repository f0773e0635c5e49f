/* What the checks of the publish and subscribe table do; checks.c gives their promises. */
#ifndef WB_TRANSPORT_CONTRACT_GRAPHS_H
#define WB_TRANSPORT_CONTRACT_GRAPHS_H

#include "transport/contract/member.h"

extern const wb_check_graph wb_graph_nodes;
extern const wb_check_graph wb_graph_topics;
extern const wb_check_graph wb_graph_topic_claim;
extern const wb_check_graph wb_graph_fan_out;
extern const wb_check_graph wb_graph_fan_in;
extern const wb_check_graph wb_graph_reliable;
extern const wb_check_graph wb_graph_best_effort;
extern const wb_check_graph wb_graph_depth;
extern const wb_check_graph wb_graph_wake;
extern const wb_check_graph wb_graph_restart_sub;
extern const wb_check_graph wb_graph_restart_pub;

#endif
