/* The worker: a fresh process that does one job for its agent. */
#ifndef WB_RUNNER_WORKER_H
#define WB_RUNNER_WORKER_H

#include "base/error.h"

/* What it inherits: a socket to its agent, and the file that holds their wb_watch. */
enum { WB_WORKER_CHANNEL_FD = 3, WB_WORKER_WATCH_FD = 4 };

/* Returns when the agent has closed the socket. A job that fails is reported there; this fails only
 * when the process is not an agent's worker. */
wb_status wb_worker_serve(wb_error *error);

#endif
