/* The publish and subscribe table of `rtps`. */
#ifndef WB_TRANSPORT_RTPS_PUBSUB_H
#define WB_TRANSPORT_RTPS_PUBSUB_H

#include <wirebench/pubsub.h>

extern const wb_pubsub wb_rtps_pubsub;

#endif
