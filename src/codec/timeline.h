/* The intervals and spikes of a timeline, and what a node reports for one, as JSON. */
#ifndef WB_CODEC_TIMELINE_H
#define WB_CODEC_TIMELINE_H

#include "codec/layout.h"
#include "model/recording.h"

extern const wb_layout wb_interval_layout;
extern const wb_layout wb_spike_layout;
extern const wb_layout wb_node_timeline_layout;

#endif
