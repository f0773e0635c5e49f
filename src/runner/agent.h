/* The agent: one end's servant for a whole run. It sleeps while its worker measures. */
#ifndef WB_RUNNER_AGENT_H
#define WB_RUNNER_AGENT_H

#include "base/error.h"

/* Serves a controller on standard input and output, until that input ends or SIGTERM comes. Either
 * way it leaves no worker and no file. */
wb_status wb_agent_serve(wb_error *error);

#endif
