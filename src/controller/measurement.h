/* One point, while it gathers its rounds. */
#ifndef WB_CONTROLLER_MEASUREMENT_H
#define WB_CONTROLLER_MEASUREMENT_H

#include "benches/bench.h"
#include "controller/reports.h"
#include "controller/timeline.h"
#include "stats/mixture.h"

/* The rounds of the transport, or of its floor, added up. */
typedef struct wb_sums {
    wb_mixture *latency; /* NULL until it has a sample */
    uint64_t sent;
    double pacing_ns;
    double backlog_ns; /* how far deliveries fell behind the schedule */
} wb_sums;

typedef struct wb_cpu_sum {
    double ns;
    double span_ns;
} wb_cpu_sum;

typedef struct wb_topic_sums wb_topic_sums;

typedef struct wb_measurement {
    wb_pool *pool;
    const wb_bench *bench;
    wb_point point; /* without its figures. Its status is unknown while it is open */
    bool floorless;
    bool shares_cpu;
    uint64_t window; /* of its stream over a network; 0 for none */

    wb_sums own;
    wb_sums floor;
    wb_mixture *lateness;
    wb_cpu_sum cpu[2]; /* by wb_role, as is the next */
    wb_cpu_wait cpu_wait[2];
    wb_cpu_sum service_cpu;
    struct wb_relay_record *relay; /* NULL without an emulated link */
    double halves[WB_MAX_ROUNDS];  /* of the rounds that tell: the first's time over the second's */
    size_t halves_count;
    wb_timeline timeline;
    struct wb_trip_rounds *trips; /* NULL until a round has a trip with timestamps */

    /* The topics of one graph get their rounds together. */
    struct wb_measurement *first_topic; /* itself, unless it follows another */
    struct wb_measurement *next_topic;
    wb_topic_sums *topic; /* NULL before its first round, and for a pair */
} wb_measurement;

/* The spec names a known bench, and what it points to outlives the measurement. */
wb_measurement *wb_measurement_new(const wb_spec *spec);
/* If both are topics of one scenario's graph, makes `self` follow `last`, which may be NULL. */
void wb_measurement_follow(wb_measurement *self, wb_measurement *last);
/* Takes NULL. */
void wb_measurement_free(wb_measurement *self);

/* Whether it can take more rounds: it is neither skipped, invalid nor failed. */
static inline bool wb_measurement_is_open(const wb_measurement *self)
{
    return self->point.status == WB_POINT_UNKNOWN;
}

static inline bool wb_measurement_wants_floor(const wb_measurement *self)
{
    return wb_measurement_is_open(self) && !self->floorless;
}

/* The first reason stands. */
void wb_measurement_close(wb_measurement *self, wb_point_status status, const char *reason);

/* Adds to the reason of a point that got nothing across what the probe found in that medium's way.
 */
void wb_measurement_blame_network(wb_measurement *self, wb_medium medium);

/* Adds a round of the transport. One that lost or damaged a message closes the point as invalid. */
void wb_measurement_add_round(wb_measurement *self, const wb_reports *reports);

/* Adds the settings, counters and warnings of a node's report. */
void wb_measurement_add_description(wb_measurement *self, wb_role role,
                                    const wb_node_report *report);

/* Adds what the worker that kept a daemon for that round reported. */
void wb_measurement_add_service(wb_measurement *self, const wb_node_report *report);

/* Gives the latest round its floor. After a floor that lost a message, or a call of
 * wb_measurement_forgo_floor(), the point has none and wants none. */
void wb_measurement_add_floor(wb_measurement *self, const wb_reports *reports);
void wb_measurement_forgo_floor(wb_measurement *self, const char *reason, bool failed);

/* The point with its figures and warnings. It lasts as long as both `pool` and the measurement. */
wb_point wb_measurement_summarise(const wb_measurement *self, wb_pool *pool);

#endif
