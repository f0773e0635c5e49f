/* When each message of a graph is due. Publishers, subscribers and the tally all work it out from
 * here, so they agree without talking. Times count from the start of the round's timed part. */
#ifndef WB_MODEL_GRAPH_SCHEDULE_H
#define WB_MODEL_GRAPH_SCHEDULE_H

#include "model/graph.h"

#define WB_NEVER INT64_MAX
#define WB_ANY_NUMBER UINT64_MAX

/* The same for every node of a round. */
typedef struct wb_schedule {
    int64_t warmup_ns; /* of untimed traffic */
    int64_t duration_ns;
    uint64_t count; /* messages from each publisher; when above 0, it replaces the duration */
    int64_t cut_ns; /* when above 0, an interrupt ended the timed part no later than this */
} wb_schedule;

/* The times of one publisher. */
typedef struct wb_cadence {
    double period_ns; /* 0 when unpaced */
    int64_t phase_ns;
    uint64_t count; /* of its timed messages; WB_ANY_NUMBER when unpaced for a duration */
} wb_cadence;

/* `place` is among the topic's publishers. Each publisher of the graph gets a phase of its own. */
wb_cadence wb_cadence_of(const wb_graph *graph, const wb_schedule *schedule, uint32_t topic,
                         uint32_t place);

/* Timed messages are numbered from 0, and those of the warm-up are below that. */
static inline int64_t wb_cadence_due_ns(const wb_cadence *cadence, int64_t number)
{
    return cadence->phase_ns + (int64_t)((double)number * cadence->period_ns);
}

/* The number of a paced publisher's first message that is due at that time or later. */
int64_t wb_cadence_first_from(const wb_cadence *cadence, int64_t time_ns);

/* How long the timed part lasts on that topic; 0 for an unpaced count, where nobody can know. */
int64_t wb_schedule_span_ns(const wb_schedule *schedule, const wb_topic *topic);

static inline int64_t wb_event_end_ns(const wb_graph_event *event)
{
    return event->at_ns + (event->kind == WB_EVENT_CUT ? event->for_ns : 0);
}

#endif
