/* Runs the daemon that a transport asks for in include/wirebench/service.h.
 *
 * The daemon inherits the caller's CPUs and scheduling policy. Its parent is a shell in a session
 * of its own, which kills it and removes its files once the caller has gone, however it went. */
#ifndef WB_TRANSPORT_SERVICE_H
#define WB_TRANSPORT_SERVICE_H

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <wirebench/service.h>

typedef struct wb_daemon {
    wb_service service; /* its name is NULL when none is needed */
    bool borrowed;      /* it ran already, so it is neither placed nor counted */

    const wb_config *config;
    pid_t keeper;
    pid_t pid;
    int lifeline;
    int users_lock;
    int status_file;
    char log_path[PATH_MAX];
} wb_daemon;

typedef struct wb_daemon_usage {
    int64_t cpu_ns; /* of all its threads, since it started */
    uint64_t peak_rss_bytes;
} wb_daemon_usage;

/* Asks the transport, starts the daemon if one is needed, and waits until it takes clients, for at
 * most `timeout_ns`. `graph` is NULL for a pair. The config outlives the daemon, and takes the
 * cause of any failure, here and below. After a failure there is nothing to stop. */
wb_status wb_daemon_start(wb_daemon *daemon, const wb_transport *transport, const wb_config *config,
                          const wb_node_config *graph, int64_t timeout_ns);

/* WB_FAILED, with its last words, if the daemon has ended. */
wb_status wb_daemon_check(const wb_daemon *daemon);

/* False when there is nothing to count: no daemon is needed, it is borrowed, or it has ended. */
bool wb_daemon_read_usage(const wb_daemon *daemon, wb_daemon_usage *usage);

/* Returns when the daemon and its files are gone, or at once if another run still uses it. */
void wb_daemon_stop(wb_daemon *daemon);

#endif
