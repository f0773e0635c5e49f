/* The emulated hosts of one round. Each round has a relay and namespaces of its own, so that it
 * inherits nothing from the last: no packets in flight, no stray fragments, no TCP metrics. */
#ifndef WB_CONTROLLER_EMULATION_H
#define WB_CONTROLLER_EMULATION_H

#include "controller/measurement.h"
#include "link/relay.h"
#include "model/graph.h"
#include "model/job.h"

/* Starts as all zeros, and stays so for a point with no link. The calls below then do nothing. */
typedef struct wb_emulation {
    wb_link_spec link;
    bool is_last_round;
    wb_texts addresses; /* of a graph's nodes */
    wb_relay relay;
    wb_relay_record *record; /* in the round's pool; complete after wb_emulation_stop() */
} wb_emulation;

/* What a probe would find on that link, were it not for loss. NULL if the text is no link. */
const wb_network *wb_emulation_network(wb_pool *pool, const char *text);

/* For the round that the job is of. `graph` gives the hosts and
 * the cuts; NULL means two hosts, numbered by wb_role. */
wb_status wb_emulation_start(wb_emulation *self, wb_pool *pool, const wb_job *job,
                             const wb_graph *graph, wb_error *error);

/* Puts a job on that host, and gives it the addresses of the hosts. */
void wb_emulation_place(const wb_emulation *self, wb_pool *pool, size_t host, wb_job *job);

/* Gives the moment at which the round's timed part starts. */
void wb_emulation_time_cuts(wb_emulation *self, int64_t start_ns);

/* `status` and `error` say how the round went. The answer is the same, unless the relay died. */
wb_status wb_emulation_stop(wb_emulation *self, wb_status status, wb_error *error);

/* Adds the relay's record to the point; do so before loss can close it. That makes the point
 * invalid if the relay did not keep up, and skipped if far less crossed the link than the
 * `delivered` messages that should have. */
void wb_emulation_add_to(const wb_emulation *self, wb_measurement *measurement, uint64_t delivered);

/* Once the point has the round's outcome. Skips it if its messages were quicker than the link, and
 * adds the link's drops to the reason of one that went wrong. */
void wb_emulation_judge(const wb_emulation *self, wb_measurement *measurement);

/* For a floor's round: WB_FAILED with the reason, unless the relay kept up. */
wb_status wb_emulation_check(const wb_emulation *self, wb_error *error);

#endif
