/* Publish and subscribe: a participant for each node, and one wait set for its readers. */
#ifndef WB_PLUGINS_CYCLONEDDS_NODE_H
#define WB_PLUGINS_CYCLONEDDS_NODE_H

#include <wirebench/pubsub.h>

extern const wb_pubsub cyclone_pubsub;

#endif
