/* The intervals and spikes of a timeline as JSON. */
#ifndef WB_CODEC_TIMELINE_H
#define WB_CODEC_TIMELINE_H

#include "codec/layout.h"
#include "model/timeline.h"

extern const wb_layout wb_interval_layout;
extern const wb_layout wb_spike_layout;

#endif
