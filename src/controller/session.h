/* The controller's side of a run: one agent for each host, and the rounds that they measure. */
#ifndef WB_CONTROLLER_SESSION_H
#define WB_CONTROLLER_SESSION_H

#include "controller/measurement.h"
#include "model/control.h"

#include <signal.h>

typedef struct wb_session wb_session;

/* A host behind a launcher. */
typedef struct wb_far_host {
    const char *name;
    const char *command; /* that runs a program there */
    char *const *launch; /* its words */
    const char *address; /* its IP address */
} wb_far_host;

/* All that it points to outlives the session. Lists of words end with NULL. */
typedef struct wb_session_config {
    char *const *program;       /* words that start a wirebench here; NULL for this program */
    char *const *launch;        /* words that run a command on the far host; NULL for one host */
    const char *launch_command; /* --launch as it was typed */
    const char *peer_program;   /* wirebench on the far host; NULL for this program's path */
    const char *local_address;  /* IP addresses of the two ends, or NULL for loopback */
    const char *peer_address;
    wb_far_host *far_hosts; /* all of them; `launch` and `peer_address` are those of the first */
    size_t far_count;
    bool slurm;                          /* they are the nodes of an allocation */
    void (*say_lost)(const char *cause); /* optional: hears at once of a host that a graph loses */
    wb_port_range ports;
    wb_spec where;                            /* its settings with WB_PLACES count */
    const volatile sig_atomic_t *interrupted; /* optional: set to give up the round in hand */
    bool keeps_interrupted_round;       /* the points get what that round has measured so far */
    void (*say_progress)(double share); /* optional: hears each second how far a round has come */
} wb_session_config;

/* Starts the agents, checks that they speak our protocol, and places them. WB_BAD_INPUT when a
 * command is no wirebench, or the placement cannot be had. The session lives in `pool`, and so do
 * the facts that it gives. */
wb_status wb_session_open(wb_pool *pool, const wb_session_config *config, wb_session **session,
                          wb_error *error);

/* Ends the agents and their workers, and removes their files. Takes NULL. */
void wb_session_close(wb_session *session);

const wb_session_config *wb_session_config_of(const wb_session *session);

/* Hosts have numbers: 0 is this one, and the far ones follow. A wb_role is the number of that end's
 * host, even when both are here. */
size_t wb_session_host_count(const wb_session *session);
const char *wb_session_host_name(const wb_session *session, size_t host);
/* NULL on loopback. */
const char *wb_session_host_address(const wb_session *session, size_t host);
/* Its "placed" message. */
const wb_control *wb_session_host(const wb_session *session, size_t host);

/* Whether two hosts run on one kernel, as namespaces and containers do, and so have the same CPUs.
 */
bool wb_session_share_kernel(const wb_session *session, size_t one, size_t other);
/* How it was lost, or NULL. */
const char *wb_session_host_loss(const wb_session *session, size_t host);

bool wb_session_spans_hosts(const wb_session *session);

/* What lies between the ends of that point; NULL for loopback. It lasts as long as the session. */
const wb_network *wb_session_network(const wb_session *session, const wb_spec *spec);

/* Whether the two ends of a pair share a CPU. */
bool wb_session_ends_overlap(const wb_session *session);

/* The lowest level of the control protocol among its agents. */
uint32_t wb_session_level(const wb_session *session);

/* What the host of that role knows of a transport. One that cannot be loaded is not `available`.
 * `name` may be a plugin's path, and from then on the plugin's own name stands for that file. */
wb_status wb_session_transport(wb_session *session, wb_role role, const char *name,
                               const wb_transport_info **info, wb_error *error);

/* Gives another name to a plugin that was loaded here by its path. `to` outlives the session. */
void wb_session_rename_transport(wb_session *session, const char *from, const char *to);

/* Measures one more round of an open point, in fresh processes. A round that goes wrong closes the
 * point and is still WB_OK. Any other status ends the run: an agent is lost, the run was
 * interrupted, or (WB_BAD_INPUT) the user's settings cannot be had. */
wb_status wb_session_measure(wb_session *session, wb_measurement *measurement, wb_error *error);

#endif
