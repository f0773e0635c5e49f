/* From the reports of a round's nodes to the figures of each topic. */
#ifndef WB_MEASURE_GRAPH_TALLY_H
#define WB_MEASURE_GRAPH_TALLY_H

#include "base/pool.h"
#include "model/graph_report.h"
#include "model/graph_schedule.h"
#include "stats/histogram.h"

/* Deliveries: sent = received + lost. The other counts are those of a wb_subscription_report. */
typedef struct wb_deliveries {
    uint64_t sent; /* that were due */
    uint64_t received;
    uint64_t lost;
    uint64_t missed_deadline; /* lost or late */
    uint64_t reordered;
    uint64_t unworked;
    uint64_t duplicated;
    uint64_t corrupt;
    double per_second; /* received, from the start to the end or to the last arrival if later */
} wb_deliveries;

typedef struct wb_subscriber_tally {
    uint32_t node;
    bool reported; /* if not, all that was due to it counts as lost */
    wb_deliveries deliveries;
    const char *latency; /* the report's encoded histogram, for merging rounds; or "" */
    int64_t p50_ns;      /* these three are 0 when it received nothing */
    int64_t p99_ns;
    int64_t max_ns;
    int64_t match_ns;       /* or WB_NO_TIME */
    int64_t longest_gap_ns; /* the start and the end of the timed part count as arrivals */
} wb_subscriber_tally;

typedef struct wb_topic_tally {
    uint64_t published; /* due from all publishers. Unpaced for a duration, what they sent */
    uint64_t unsent;    /* of those. A publisher with no report sent as far as anyone heard it */
    wb_deliveries deliveries;
    int64_t elapsed_ns; /* what `deliveries.per_second` divides by */
    wb_qos given;       /* what the transport gave, if any node says that it differs */
    wb_subscriber_tally *subscribers; /* in the topic's order */
    size_t subscriber_count;
    /* For each of the graph's events: from its end until every subscriber had a fresh message from
     * every publisher; WB_NO_TIME when one never did. A restart ends as it starts. */
    int64_t *recovery_ns;
} wb_topic_tally;

/* `reports` has each node's latest report, or NULL for a node that made none. `latency` is cleared,
 * and gets all the topic's deliveries. WB_FAILED names a node whose report cannot be true. */
wb_status wb_graph_tally_topic(wb_pool *pool, const wb_graph *graph, const wb_schedule *schedule,
                               const wb_graph_report *const *reports, uint32_t topic,
                               wb_topic_tally *tally, wb_histogram *latency, wb_error *error);

#endif
