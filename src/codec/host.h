#ifndef WB_CODEC_HOST_H
#define WB_CODEC_HOST_H

#include "base/fields.h"
#include "host/knobs.h"

/* The `host` object of a result document, for this host. A fact that it lacks is left out. */
wb_fields wb_host_describe(wb_pool *pool);

/* The `tuning` object: `state`, and the value of each knob that the host has. */
wb_fields wb_tuning_describe(wb_pool *pool, const wb_tuning *tuning);

#endif
