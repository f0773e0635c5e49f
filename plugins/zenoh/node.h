#ifndef WB_PLUGINS_ZENOH_NODE_H
#define WB_PLUGINS_ZENOH_NODE_H

#include <wirebench/pubsub.h>

extern const wb_pubsub zenoh_pubsub;

/* How many messages of a topic a publisher may have on their way to a queue of a node. */
uint32_t zenoh_node_window(const void *opened, const wb_topic *topic);

#endif
