/* Publish and subscribe: a participant for each node, and one wait set for its readers. */
#ifndef WB_PLUGINS_FASTDDS_NODE_HPP
#define WB_PLUGINS_FASTDDS_NODE_HPP

#include <wirebench/pubsub.h>

extern const wb_pubsub fast_pubsub;

#endif
