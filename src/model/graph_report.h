/* What one node of a graph found in one round. It lives in a pool. Times count from the start of
 * the timed part, and counts leave out the warm-up. A restarted node carries on from the report of
 * its last life, so a node's latest report covers all its lives. */
#ifndef WB_MODEL_GRAPH_REPORT_H
#define WB_MODEL_GRAPH_REPORT_H

#include <wirebench/pubsub.h>

/* In place of a time: it did not happen. */
#define WB_NO_TIME INT64_C(-1)

typedef struct wb_publication_report {
    uint32_t topic;
    wb_qos given;
    uint64_t sent; /* messages that the transport took */
} wb_publication_report;

typedef struct wb_subscription_report {
    uint32_t topic;
    wb_qos given;
    uint64_t received;
    uint64_t late;       /* of those received: later than the topic's deadline */
    uint64_t reordered;  /* of those received: overtaken */
    uint64_t unworked;   /* of those received: left over after the round, and taken without work */
    uint64_t duplicated; /* these two are not received */
    uint64_t corrupt;
    const char *latency;     /* an encoded histogram of those received; "" when there is none */
    int64_t match_ns;        /* from the start of opening, in the first life; or WB_NO_TIME */
    int64_t last_arrival_ns; /* 0 when nothing came */
    int64_t longest_gap_ns;  /* up to the last arrival */
    uint64_t *next; /* for each of the topic's publishers: its highest number seen, plus 1 */
    size_t next_count;
    /* For each of the graph's events: when every publisher had been heard again, by a message that
     * was due after the event's end; or WB_NO_TIME. */
    int64_t *fresh_ns;
    size_t fresh_count;
} wb_subscription_report;

typedef struct wb_graph_report {
    uint32_t restarts; /* before the life that made this report */
    int64_t cpu_ns;    /* of all the process's threads, over `cpu_span_ns` of the timed part */
    int64_t cpu_span_ns;
    int64_t late_start_ns; /* how far into the timed part its first life began to run */
    wb_publication_report *publications; /* both lists are in the order of the topics */
    size_t publication_count;
    wb_subscription_report *subscriptions;
    size_t subscription_count;
} wb_graph_report;

/* These take a report that is NULL, and give NULL when it has nothing on that topic. */
static inline const wb_publication_report *wb_report_publication(const wb_graph_report *report,
                                                                 uint32_t topic)
{
    for (size_t at = 0; report != NULL && at < report->publication_count; at++) {
        if (report->publications[at].topic == topic) {
            return &report->publications[at];
        }
    }
    return NULL;
}

static inline const wb_subscription_report *wb_report_subscription(const wb_graph_report *report,
                                                                   uint32_t topic)
{
    for (size_t at = 0; report != NULL && at < report->subscription_count; at++) {
        if (report->subscriptions[at].topic == topic) {
            return &report->subscriptions[at];
        }
    }
    return NULL;
}

#endif
