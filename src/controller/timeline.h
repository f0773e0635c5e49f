/* A point's timeline, while it gathers its rounds. */
#ifndef WB_CONTROLLER_TIMELINE_H
#define WB_CONTROLLER_TIMELINE_H

#include "judge/spike_cause.h"
#include "model/point.h"

/* Starts as all zeros, but for its pool and the interval that was asked for. */
typedef struct wb_timeline {
    wb_pool *pool;
    int64_t interval_ns; /* doubles whenever there would be too many */
    int64_t length_ns;   /* of the rounds so far */
    wb_recorded_interval *intervals;
    size_t interval_count;
    wb_spike *spikes; /* the worst first; latencies are of whole samples */
    size_t spike_count;
} wb_timeline;

/* For the next round, which is to last `round_ns`, or 0 when nobody knows. Its workers will hold
 * `recorders` in all, and at most `at_one_node` in one process. */
wb_timeline_plan wb_timeline_plan_round(wb_timeline *self, int64_t round_ns, size_t recorders,
                                        size_t at_one_node);

int64_t wb_recording_median_ns(const wb_recording *recording);

/* Adds its samples. Each message that it counts as sent is due `copies` times. */
void wb_timeline_add_recording(wb_timeline *self, const wb_recording *recording, uint64_t copies);

/* Adds deliveries that were due at that time of the point. */
void wb_timeline_add_due(wb_timeline *self, int64_t t_ns, uint64_t count);

/* Keeps a stall of the round in hand as a spike, if it is one and among the worst. */
void wb_timeline_add_stall(wb_timeline *self, const wb_spike_path *path, wb_stall stall,
                           int64_t usual_ns);

void wb_timeline_end_round(wb_timeline *self, int64_t round_ns);

/* Gives the point its timeline and spikes. The more `points` a document has, the fewer of those
 * each gets, so that the file can still be read. */
void wb_timeline_summarise(const wb_timeline *self, wb_pool *pool, size_t points,
                           uint32_t timed_batch, wb_point *point);

#endif
