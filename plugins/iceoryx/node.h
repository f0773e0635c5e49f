/* Publish and subscribe: every subscriber of a topic reads the one chunk that was written. */
#ifndef WB_PLUGINS_ICEORYX_NODE_H
#define WB_PLUGINS_ICEORYX_NODE_H

#include <wirebench/service.h>

extern const wb_pubsub iceoryx_pubsub;

/* With pools that this graph cannot exhaust. */
wb_status iceoryx_describe_roudi(const wb_node_config *graph, wb_service *service);

#endif
