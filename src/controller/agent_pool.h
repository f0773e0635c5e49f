/* The controller's hold on its agents, and on the workers that they run for the job in hand. */
#ifndef WB_CONTROLLER_AGENT_POOL_H
#define WB_CONTROLLER_AGENT_POOL_H

#include "codec/channel.h"

#include <signal.h>
#include <sys/types.h>

enum { WB_MAX_AGENTS = 256 };

typedef struct wb_agent {
    const char *name; /* in messages, as "the agent on base" */
    pid_t pid;        /* of the agent, or of its launcher */
    bool launched;
    wb_channel channel;
    const wb_control *hello; /* each is NULL until it has come */
    const wb_control *placed;
    const wb_control *refusal; /* of "place" */
    const wb_control *clock;
    bool asked;       /* an answer of its own is awaited */
    uint32_t started; /* workers, in this job */
    uint32_t working;
    const char *lost; /* how, or NULL */
    int silent_ticks;
} wb_agent;

typedef struct wb_worker {
    const char *name; /* in messages, as "the initiator" */
    wb_agent *agent;
    uint32_t number; /* at that agent */
    const char *scratch_dir;
    bool dismissed;
    const wb_control *mailbox[WB_CONTROL_TYPES]; /* the latest message of each type */
} wb_worker;

/* Starts as all zeros, but for its two pools. */
typedef struct wb_agent_pool {
    wb_pool *lasting_pool;
    wb_pool *pool; /* takes the messages; a job may put its own here until its workers are gone */
    wb_agent agents[WB_MAX_AGENTS];
    size_t agent_count;
    wb_worker workers[WB_MAX_WORKERS];
    size_t worker_count;
    const volatile sig_atomic_t *interrupted;
    /* While this is not 0, an interrupt may end the round's timed part early, and so keep its
     * samples. It is when that part begins, or thereabouts. */
    int64_t timed_from_ns;
    int64_t cut_ns; /* how far into the timed part an interrupt ends it; 0 for none */
    bool keeps_interrupted_round;
    void (*say_progress)(double share); /* optional: called each second of a round */
    int64_t round_from_ns;              /* 0 between rounds */
    int64_t round_ns;                   /* as planned; 0 when unknown */
    int64_t tick_at;
    bool outlives_far_hosts; /* for now, losing a launched agent fails only its own workers */
    void (*say_lost)(const char *cause); /* optional: hears of such a loss */
    wb_texts leftovers;                  /* folders of workers whose end was not heard of */
    bool broken; /* an agent is lost or the run was interrupted, for the reason in `cause` */
    wb_error cause;
} wb_agent_pool;

/* Runs `words`, which end with NULL, as one more agent. WB_BAD_INPUT if there is no such program.
 */
wb_status wb_agents_spawn(wb_agent_pool *self, const char *name, bool launched, char *const *words,
                          wb_error *error);

/* Gives up on an agent, which then ends its workers if it still can. */
void wb_agents_lose(wb_agent_pool *self, wb_agent *agent, const char *how);

/* Both are placed. */
bool wb_agents_share_kernel(const wb_agent *one, const wb_agent *other);

/* A failure shows at the next wait. */
void wb_agents_send(wb_agent_pool *self, wb_agent *agent, const wb_control *message);

/* Waits until every agent has answered with `type`: "hello" or "placed". */
wb_status wb_agents_await_all(wb_agent_pool *self, wb_control_type type, wb_error *error);

/* There is room for WB_MAX_WORKERS in a job. */
wb_worker *wb_agents_start_worker(wb_agent_pool *self, wb_agent *agent, const char *name,
                                  const wb_job *job);

void wb_agents_tell(wb_agent_pool *self, const wb_worker *worker, wb_control message);

/* Waits for the next messages, for a second at most. It fails once all is broken. */
wb_status wb_agents_listen(wb_agent_pool *self, wb_error *error);

/* Says that the round in hand is over. It fails if an interrupt has cut that short. */
wb_status wb_agents_end_round(wb_agent_pool *self, wb_error *error);

/* Has the worker ended, without waiting. How it ends is then the caller's business. */
void wb_agents_dismiss(wb_agent_pool *self, wb_worker *worker, bool abort);

/* Waits until the worker's mailbox has a message of that type, unless it was dismissed. It gives up
 * with the status of an "error" from any worker, and with WB_FAILED when one ends or is lost, or
 * all is broken. */
wb_status wb_agents_await(wb_agent_pool *self, const wb_worker *worker, wb_control_type type,
                          wb_error *error);

/* Ends the workers one by one, the last to start first, and forgets them. `status` and `error` say
 * how their job went; the answer is the same, unless one crashed, which explains more. */
wb_status wb_agents_stop_workers(wb_agent_pool *self, wb_status status, wb_error *error);

/* Ends the agents, and removes what a lost one left on this host. */
void wb_agents_close(wb_agent_pool *self);

#endif
