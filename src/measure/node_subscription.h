/* The header of a graph's messages, and the counts that one subscriber keeps of them. Times count
 * from the start of the timed part. */
#ifndef WB_MEASURE_NODE_SUBSCRIPTION_H
#define WB_MEASURE_NODE_SUBSCRIPTION_H

#include "base/pool.h"
#include "model/graph_report.h"
#include "model/graph_schedule.h"

/* A message's sequence word has its publisher's place in the topic above its number. All those of
 * the warm-up have one number. Its time is when it was due or, if unpaced, when it was sent. */
enum { WB_NUMBER_BITS = 48 };
#define WB_WARM_UP_NUMBER ((UINT64_C(1) << WB_NUMBER_BITS) - 1)

static inline uint64_t wb_sequence_word(uint32_t place, int64_t number)
{
    return (uint64_t)place << WB_NUMBER_BITS | (number < 0 ? WB_WARM_UP_NUMBER : (uint64_t)number);
}

typedef struct wb_subscription {
    wb_subscription_report counts; /* but for `latency` and `next`, which a report fills in */
    uint64_t expected;

    /* The rest is private. */
    const wb_graph *graph;
    const wb_topic *topic;
    int64_t deadline_ns;
    int64_t life_end_ns;
    struct wb_source *sources; /* one for each publisher */
    uint64_t *missing;         /* their windows, one after the other */
    uint64_t window;
    uint32_t *unheard; /* for each event: publishers that no fresh message has come from */
    /* A histogram in halves, since only the lower need be resident. */
    uint32_t *low_counts;
    uint32_t *high_counts;
} wb_subscription;

/* `earlier` is what to carry on from, or NULL. An event that ends at `life_end_ns` or later is left
 * to the next life. Free it even after a failure. */
wb_status wb_subscription_start(wb_subscription *self, const wb_graph *graph,
                                const wb_schedule *schedule, uint32_t topic, int64_t life_end_ns,
                                const wb_subscription_report *earlier, wb_error *error);
void wb_subscription_free(wb_subscription *self);

typedef enum wb_arrival { WB_ARRIVAL_SAMPLE, WB_ARRIVAL_WARM_UP, WB_ARRIVAL_BAD } wb_arrival;

/* Counts an intact message with that header. */
wb_arrival wb_subscription_take(wb_subscription *self, uint64_t word, int64_t time_ns,
                                int64_t now_ns);

wb_status wb_subscription_make_report(const wb_subscription *self, wb_pool *pool,
                                      wb_subscription_report *report, wb_error *error);

#endif
