/* A UCP worker on the devices that the config allows, and its endpoint to the far one. A worker's
 * address is too long for the harness, so the ends swap them over a TCP connection of their own. */
#ifndef WB_PLUGINS_UCX_WORKER_H
#define WB_PLUGINS_UCX_WORKER_H

#include "common/net.h"

#include <ucp/api/ucp.h>

enum { UCX_OPTIONS = 1, UCX_ADDRESS_MAX = 8192 };

extern const wb_option ucx_options[UCX_OPTIONS];

typedef struct ucx_worker {
    const wb_config *config;
    ucp_context_h context;
    ucp_worker_h handle;
    ucp_ep_h far;
    int events; /* what a blocking end sleeps on */
    int listener;
    int side; /* the connection, which stays open to tell when the far end has gone */
    size_t heard_bytes;
    uint8_t heard[UCX_ADDRESS_MAX];
} ucx_worker;

bool ucx_uses_memory(const wb_config *config);
wb_status ucx_fail(const ucx_worker *self, const char *action, ucs_status_t status);

/* Stop it after a failure too. */
wb_status ucx_worker_start(ucx_worker *self, const wb_config *config, char address[WB_ADDRESS_MAX]);
wb_status ucx_worker_connect(ucx_worker *self, const char *address);
/* WB_AGAIN until `far` is there. */
wb_status ucx_worker_meet(ucx_worker *self);

/* Of a blocking end: sleeps until the worker may have something to do. */
void ucx_worker_sleep(const ucx_worker *self, int64_t timeout_ns);
/* WB_FAILED once the far end has closed or died. */
wb_status ucx_worker_check_far(const ucx_worker *self);

void ucx_worker_describe(const ucx_worker *self, const wb_describer *describer);
void ucx_worker_stop(ucx_worker *self);

#endif
