/* The worker: a fresh process that does one job for its agent. */
#ifndef WB_WORKER_WORKER_H
#define WB_WORKER_WORKER_H

#include "base/error.h"

/* Returns when the agent has closed the socket. A job that fails is reported there; this fails only
 * when the process is not an agent's worker. */
wb_status wb_worker_serve(wb_error *error);

#endif
