/* An agent's hold on its worker process. */
#ifndef WB_RUNNER_CHILD_H
#define WB_RUNNER_CHILD_H

#include "base/shared.h"
#include "host/placement.h"
#include "measure/link.h"
#include "runner/channel.h"

#include <limits.h>
#include <sys/types.h>

typedef struct wb_child {
    /* Set by the agent. */
    const wb_topology *topology;
    wb_placement placement;
    const char *temporary; /* folder */
    wb_shared watch;       /* holds a wb_watch */

    pid_t pid; /* 0 when there is no worker */
    wb_channel channel;
    char scratch_dir[PATH_MAX];
    uint64_t beats;
    int idle_ticks;
    bool stopped;
    bool reaped;
    int wait_status;
} wb_child;

/* Starts a placed worker in a private folder, and hands it the "start" message. */
wb_status wb_child_start(wb_child *child, const json_t *start, wb_error *error);

/* Asks the worker to leave its loop. */
void wb_child_finish(const wb_child *child);

/* Notes what became of the worker, without waiting. Says whether it has ended. */
bool wb_child_has_ended(wb_child *child);

/* Call once a second. Says whether the worker has made no progress for too long. */
bool wb_child_is_hung(wb_child *child);

/* Gives the worker `grace_ns` to close its endpoint, kills it if need be, and removes its folder.
 * SIGCHLD must be blocked. Gives the "ended" message: `crash` says how a worker ended that did not
 * do so cleanly, and `killed` that it used up its grace. */
json_t *wb_child_stop(wb_child *child, int64_t grace_ns);

#endif
