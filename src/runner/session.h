/* The controller's side of a run: two agents, and the rounds that they measure. */
#ifndef WB_RUNNER_SESSION_H
#define WB_RUNNER_SESSION_H

#include "host/placement.h"
#include "result/point.h"

#include <signal.h>

typedef struct wb_session wb_session;

/* All that it points to outlives the session. Lists of words end with NULL. */
typedef struct wb_session_config {
    char *const *program;     /* words that start a wirebench here; NULL for this program */
    char *const *launch;      /* words that run a command on the far host; NULL for one host */
    const char *peer_program; /* wirebench on the far host; NULL for this program's path */
    const char *local_host;   /* IP addresses of the two ends, or NULL for loopback */
    const char *peer_host;
    wb_placement_request placement;
    const volatile sig_atomic_t *interrupted; /* optional: set to give up the round in hand */
} wb_session_config;

/* Starts both agents, checks that they speak our protocol, and places them. WB_BAD_INPUT when a
 * command is no wirebench, or the placement cannot be had. */
wb_status wb_session_open(const wb_session_config *config, wb_session **session, wb_error *error);

/* Ends the agents and their workers, and removes their files. Takes NULL. */
void wb_session_close(wb_session *session);

/* What the agent of that end said of itself: `host`, `build`, `transports` (names) and
 * `placement` (`cpus`, `cpu_counts`, `overlaps`, `relation`). */
const json_t *wb_session_agent(const wb_session *session, wb_role role);

bool wb_session_spans_hosts(const wb_session *session);

/* What that end knows of a transport, as `wirebench list --json` shows it. One that cannot be
 * loaded has `available` false, and a `reason`. The session owns the description. */
wb_status wb_session_transport(wb_session *session, wb_role role, const char *name,
                               const json_t **description, wb_error *error);

/* Measures one more round of an open point, in fresh processes. A round that goes wrong closes the
 * point and is still WB_OK. Any other status ends the run: an agent is lost, the run was
 * interrupted, or (WB_BAD_INPUT) the user's settings cannot be had. */
wb_status wb_session_measure(wb_session *session, wb_point *point, wb_error *error);

#endif
