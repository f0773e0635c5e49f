/* A graph node's part in the timelines of its topics. Times count from the start of the timed part.
 */
#ifndef WB_MEASURE_NODE_RECORDER_H
#define WB_MEASURE_NODE_RECORDER_H

#include "measure/observer.h"
#include "model/graph_schedule.h"

typedef struct wb_node_recorder {
    int64_t reading_ns; /* when the loop is to call wb_node_recorder_attend(); or WB_NEVER */

    /* The rest is private. */
    wb_observer *observer;
    wb_recorder **recorders; /* by topic; NULL where it neither subscribes nor publishes unpaced */
    wb_usual *lateness;      /* by topic */
    size_t topic_count;
    int64_t period_ns;  /* of its fastest topic; 0 if one is unpaced */
    int64_t message_ns; /* when the latest left or came */
} wb_node_recorder;

/* It lives in `pool`. It works out the period and the readers of `observing` itself. */
wb_node_recorder *wb_node_recorder_new(wb_pool *pool, const wb_graph *graph, uint32_t node,
                                       wb_timeline_plan plan, wb_observer_plan observing);
void wb_node_recorder_start(const wb_node_recorder *self, int64_t now_ns);

/* A timed message that was due at `t_ns` has come, or has left in a call that began at `call_ns`.
 */
void wb_node_recorder_take(wb_node_recorder *self, uint32_t topic, int64_t t_ns, int64_t now_ns);
void wb_node_recorder_send(wb_node_recorder *self, uint32_t topic, int64_t t_ns, int64_t call_ns,
                           int64_t now_ns);

/* Reads the counters if it is time to, and else plans that. */
void wb_node_recorder_attend(wb_node_recorder *self, int64_t now_ns);

wb_node_timeline *wb_node_recorder_finish(const wb_node_recorder *self, wb_pool *pool);

#endif
