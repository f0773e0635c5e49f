/* The inside of a wb_session, shared by the code that opens it and the code that measures. */
#ifndef WB_RUNNER_INSIDE_H
#define WB_RUNNER_INSIDE_H

#include "runner/agents.h"
#include "runner/session.h"

struct wb_session {
    wb_session_config config;
    wb_agents agents;
    json_t *transports[2]; /* descriptions by name, for each wb_role */
};

#endif
