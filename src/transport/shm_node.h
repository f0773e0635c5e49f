/* The publish and subscribe table of `shm`. */
#ifndef WB_TRANSPORT_SHM_NODE_H
#define WB_TRANSPORT_SHM_NODE_H

#include <wirebench/pubsub.h>

extern const wb_pubsub wb_shm_pubsub;

#endif
