/* The agent: one for each host and run. It starts the workers, and sleeps while they measure. */
#ifndef WB_AGENT_AGENT_H
#define WB_AGENT_AGENT_H

#include "base/error.h"

/* Serves a controller on standard input and output, until that input ends or SIGTERM comes. Either
 * way it leaves no worker and no file. */
wb_status wb_agent_serve(wb_error *error);

#endif
