/* What on this host will disturb a measurement, and what to do about it. */
#ifndef WB_HOST_DISTURBANCES_H
#define WB_HOST_DISTURBANCES_H

#include "base/json.h"
#include "host/jitter.h"

/* An array of checks, each with `name`, `value` (in words), `disturbs` and, when it does, `advice`.
 * `tuning` is from wb_knobs_summarise() and `knobs` from wb_knobs_read(), for the same root. */
json_t *wb_disturbances_find(const char *root, const json_t *knobs, const json_t *tuning,
                             wb_jitter jitter);

#endif
