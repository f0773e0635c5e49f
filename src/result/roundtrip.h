/* What roundtrip-1us found, as one latency point. */
#ifndef WB_RESULT_ROUNDTRIP_H
#define WB_RESULT_ROUNDTRIP_H

#include "base/json.h"
#include "measure/roundtrip/ping.h"

enum { WB_GATE_LIMITS = 3 };

/* `failure` is the cause that ended the run, or NULL. Unlike a point of `run`, one that is invalid
 * or failed keeps the figures of the replies that did come. */
json_t *wb_roundtrip_describe(const wb_ping_config *config, const wb_ping_result *result,
                              const char *failure);

/* Adds `gate` to a point: whether it is ok, with p99, p99.9 and p99.99 under these. Says so too. */
bool wb_roundtrip_gate(json_t *point, const int64_t limits_ns[WB_GATE_LIMITS]);

#endif
