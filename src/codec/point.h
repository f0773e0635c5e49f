/* A point, and the spec within it, as JSON. */
#ifndef WB_CODEC_POINT_H
#define WB_CODEC_POINT_H

#include "codec/layout.h"
#include "model/point.h"

extern const wb_layout wb_point_layout;
extern const wb_layout wb_network_layout;

/* Adds the spec's keys to a point's object, and those of `found` to its `settings`. */
json_t *wb_spec_encode(const wb_spec *spec, const wb_fields *found, json_t *point);

/* The reverse. A setting of the wrong type stays where it is, and gives the spec a `fault`. */
wb_spec wb_spec_decode(wb_decoder *decoder, json_t *point, wb_fields *found);

#endif
