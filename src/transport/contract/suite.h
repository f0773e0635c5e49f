/* The contract suite: what the headers in include/wirebench promise, tried on a real transport.
 *
 * Each check runs in fresh processes, one for each end, so a transport that crashes or hangs fails
 * a check and leaves the caller alone. */
#ifndef WB_TRANSPORT_CONTRACT_SUITE_H
#define WB_TRANSPORT_CONTRACT_SUITE_H

#include "transport/contract/checks.h"
#include "transport/options.h"

#include <signal.h>

typedef struct wb_contract_request {
    const char *transport; /* a name or a path, as wb_registry_load() takes it */
    const char *only;      /* the one check to run after `load`, or NULL for all */
    const wb_option_text *settings;
    size_t setting_count;
    int64_t timeout_ns;                       /* for each check */
    const volatile sig_atomic_t *interrupted; /* optional: set to give up */
} wb_contract_request;

typedef enum wb_check_status { WB_CHECK_PASS, WB_CHECK_FAIL, WB_CHECK_SKIPPED } wb_check_status;
#define WB_CHECK_STATUS_NAMES "pass|fail|skipped"

typedef struct wb_check_result {
    const char *name;
    const char *promise;
    wb_check_status status;
    wb_error reason; /* unless it passed */
} wb_check_result;

typedef struct wb_contract_results {
    wb_check_result items[WB_MAX_CHECKS];
    size_t count;
    size_t with_status[3];
} wb_contract_results;

/* WB_OK says that the suite ran, not that it passed. WB_BAD_INPUT when the transport is unknown or
 * refused, or does not take the settings. The caller must have one thread. */
wb_status wb_contract_run(const wb_contract_request *request, wb_contract_results *results,
                          wb_error *error);

#endif
