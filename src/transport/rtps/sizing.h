/* What the writers and readers of a graph's topic are given: memory, flow control and timers.
 * Every node works it out from the graph, so the two sides agree without a word. */
#ifndef WB_TRANSPORT_RTPS_SIZING_H
#define WB_TRANSPORT_RTPS_SIZING_H

#include "transport/rtps/node.h"

#include <wirebench/pubsub.h>

typedef struct wb_rtps_sizing {
    wb_rtps_writer_config writing;
    wb_rtps_reader_config reading;
} wb_rtps_sizing;

wb_qos wb_rtps_given_qos(const wb_rtps_settings *settings, const wb_topic *topic);

/* For each node, the number of unpaced writers that share its receive buffer. */
void wb_rtps_count_floods(const wb_node_config *graph, uint32_t floods[WB_MAX_NODES]);

wb_rtps_sizing wb_rtps_size_topic(const wb_rtps_node *node, const wb_topic *topic,
                                  const uint32_t floods[WB_MAX_NODES]);

#endif
