/* Keeps latency over time, and the worst stalls, in memory that is resident from the start. Times
 * count from the start of the round's timed part. */
#ifndef WB_MEASURE_RECORDER_H
#define WB_MEASURE_RECORDER_H

#include "model/recording.h"

/* Follows the median of some delays. Starts as all zeros. */
typedef struct wb_usual {
    int64_t ns;
    int64_t slow_until_ns; /* when the latest slow one ended */
} wb_usual;

/* Takes in a delay that began at `t_ns`. Gives its excess if it is slow, and otherwise 0. */
int64_t wb_usual_add(wb_usual *usual, int64_t t_ns, int64_t delay_ns);

/* Its members are private. */
typedef struct wb_recorder {
    wb_timeline_plan plan;
    uint32_t topic;
    int64_t latest_ns;
    wb_recorded_interval *intervals;
    uint64_t *bins; /* NULL when it takes no samples */
    wb_recorded_interval *current;
    int64_t current_from_ns;
    wb_usual usual;
    wb_stall open; /* no samples when there is none */
    wb_stall stalls[WB_MAX_SPIKES];
    size_t stall_count;
    size_t mildest; /* of the stalls, once there is no room for more */
} wb_recorder;

/* It lives in `pool`. Without `samples` it only counts what is sent. */
wb_recorder *wb_recorder_new(wb_pool *pool, wb_timeline_plan plan, uint32_t topic, bool samples);

/* About the median of the latest samples. */
static inline int64_t wb_recorder_usual_ns(const wb_recorder *self)
{
    return self->usual.ns;
}

void wb_recorder_count_sent(wb_recorder *self, int64_t t_ns);

/* A sample whose message was sent, or due, at `t_ns`. Gives its excess if it may become one of the
 * worst spikes, and otherwise 0. */
int64_t wb_recorder_add(wb_recorder *self, int64_t t_ns, int64_t latency_ns);

/* Ends the recording and adds it to `timeline`, which then points into the recorder. */
void wb_recorder_finish(wb_recorder *self, wb_pool *pool, wb_node_timeline *timeline);

#endif
