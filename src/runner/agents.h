/* The controller's hold on its two agents. */
#ifndef WB_RUNNER_AGENTS_H
#define WB_RUNNER_AGENTS_H

#include "runner/channel.h"

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

typedef struct wb_agent {
    pid_t pid; /* of the agent, or of its launcher; 0 before it is started */
    bool launched;
    wb_channel channel;
    json_t *mailbox; /* the latest message of each type, since the last "start" */
    json_t *facts;   /* its "placed" message */
    bool working;    /* between "start" and "ended" */
    bool lost;
    int silent_ticks;
    char scratch_dir[PATH_MAX]; /* of its worker */
} wb_agent;

/* Starts as all zeros. */
typedef struct wb_agents {
    wb_agent ends[2]; /* by wb_role */
    const volatile sig_atomic_t *interrupted;
    int64_t tick_at;
    bool broken; /* an agent is lost or the run was interrupted, for the reason in `cause` */
    wb_error cause;
} wb_agents;

/* Runs `words`, which end with NULL, as that end's agent. WB_BAD_INPUT if there is no such program.
 */
wb_status wb_agents_spawn(wb_agents *agents, wb_role role, char *const *words, wb_error *error);

/* Frees the message. A failure shows at the next wait. */
void wb_agents_send(wb_agents *agents, wb_role role, json_t *message);

/* Sends a "start" message, and frees it. */
void wb_agents_start_worker(wb_agents *agents, wb_role role, json_t *start);

/* Waits for a message of that type from that end, which stays in its mailbox. It gives up with the
 * status of an "error" from either end, and with WB_FAILED when a worker ends or all is broken. */
wb_status wb_agents_await(wb_agents *agents, wb_role role, const char *type, const json_t **message,
                          wb_error *error);

/* Ends the workers, the initiator's first. `status` and `error` say how their job went; the answer
 * is the same, unless a worker crashed, which is the better explanation. */
wb_status wb_agents_stop_workers(wb_agents *agents, wb_status status, wb_error *error);

/* Ends the agents, and removes what a lost one left on this host. */
void wb_agents_close(wb_agents *agents);

#endif
