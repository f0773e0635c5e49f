/* The contract suite: what include/wirebench/transport.h promises, tried on a real transport.
 *
 * Each check runs in fresh processes, one for each end, so a transport that crashes or hangs fails
 * a check and leaves the caller alone. */
#ifndef WB_TRANSPORT_CONTRACT_SUITE_H
#define WB_TRANSPORT_CONTRACT_SUITE_H

#include "base/json.h"
#include "transport/options.h"

#include <signal.h>

typedef struct wb_contract_request {
    const char *transport; /* a name or a path, as wb_registry_load() takes it */
    const char *only;      /* the one check to run after `load`, or NULL for all */
    const wb_setting *settings;
    size_t setting_count;
    int64_t timeout_ns;                       /* for each check */
    const volatile sig_atomic_t *interrupted; /* optional: set to give up */
} wb_contract_request;

/* Appends one object for each check to `results`: `transport`, `check`, `promise`, `status`
 * ("pass", "fail" or "skipped") and, unless it passed, `reason`. WB_OK says that the suite ran, not
 * that it passed. WB_BAD_INPUT when the transport is unknown or refused, or does not take the
 * settings. The caller must have one thread. */
wb_status wb_contract_run(const wb_contract_request *request, json_t *results, wb_error *error);

#endif
