#ifndef WB_CODEC_HOST_H
#define WB_CODEC_HOST_H

#include "base/json.h"
#include "host/knobs.h"

/* The `host` object of a result document, for this host. A fact that it lacks is left out. */
json_t *wb_host_describe(void);

/* The `tuning` object: `state`, and the value of each knob that the host has. */
json_t *wb_tuning_encode(const wb_tuning *tuning);

#endif
