/* An agent's hold on one worker process. */
#ifndef WB_AGENT_CHILD_H
#define WB_AGENT_CHILD_H

#include "base/shared.h"
#include "codec/channel.h"
#include "host/placement.h"

#include <limits.h>
#include <sys/types.h>

/* Where an agent's workers run. */
typedef struct wb_site {
    wb_topology *topology;
    wb_placement placement;
} wb_site;

/* All zeros when there is no worker. */
typedef struct wb_child {
    pid_t pid;
    wb_channel channel;
    wb_shared watch; /* holds a wb_watch */
    char scratch_dir[PATH_MAX];
    uint64_t beats;
    int idle_ticks;
    int spare_ticks;    /* for a call that waits on a slow link */
    int64_t queued_ns;  /* its wait for a CPU, when it fell silent or got more time */
    bool closing;       /* at the end of a sound round */
    int64_t kill_at_ns; /* 0 until it is told to end */
    bool stopped;       /* by a signal */
    bool reaped;
    int wait_status;
} wb_child;

/* Starts a placed worker in a private folder, for that "start" message. */
wb_status wb_child_start(wb_child *child, const wb_site *site, const wb_control *start,
                         wb_error *error);

/* Asks the worker to leave its loop. */
void wb_child_finish(const wb_child *child);

/* Closes its channel, and gives it at most `grace_ns` to close its endpoint and exit. */
void wb_child_dismiss(wb_child *child, int64_t grace_ns);

/* The same, but time in which it waits for a CPU is added. */
void wb_child_let_close(wb_child *child, int64_t grace_ns);

/* Whether a dismissed worker has had its time. */
bool wb_child_is_overdue(wb_child *child);

/* Has it end its timed part early, and report as usual. */
void wb_child_interrupt(const wb_child *child);

/* Notes what became of the worker, without waiting. Says whether it has ended. */
bool wb_child_has_ended(wb_child *child);

/* Call once a second. Says whether the worker has made no progress for too long, apart from the
 * time in which it waited for a CPU. */
bool wb_child_is_hung(wb_child *child);

/* Kills a dismissed worker if it still runs, and removes its folder. Gives the "ended" message,
 * which points into `crash`. */
wb_control wb_child_remove(wb_child *child, wb_error *crash);

#endif
