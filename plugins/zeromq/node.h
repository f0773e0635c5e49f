/* Publish and subscribe: an XPUB or a SUB socket for each topic of a node. Publishers bind. */
#ifndef WB_PLUGINS_ZEROMQ_NODE_H
#define WB_PLUGINS_ZEROMQ_NODE_H

#include <wirebench/pubsub.h>

extern const wb_pubsub zeromq_pubsub;

#endif
