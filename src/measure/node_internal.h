/* What node.c and node_loop.c share. Times count from the start of the timed part. */
#ifndef WB_MEASURE_NODE_INTERNAL_H
#define WB_MEASURE_NODE_INTERNAL_H

#include "measure/node.h"
#include "measure/node_recorder.h"
#include "measure/node_subscription.h"

typedef struct wb_publication {
    wb_publication_report counts;
    uint32_t place; /* among the topic's publishers */
    size_t payload_bytes;
    wb_cadence cadence;
    int64_t number;   /* of the next message; below 0 in the warm-up */
    int64_t due_ns;   /* of that; WB_NEVER when there is none */
    int64_t moved_ns; /* when the transport last took one */
} wb_publication;

struct wb_node {
    wb_node_plan plan;
    wb_pool *pool;
    wb_config common;
    wb_node_config config;
    wb_pubsub ops;
    bool paired;
    bool matched;
    bool over_tcp; /* so even a best-effort topic has repairs */
    void *handle;  /* the transport's node */
    char *address;
    int64_t opened_ns; /* on the host's clock */

    uint8_t *message; /* from wb_payload_new(): what is sent, and what arrivals are checked by */
    wb_publication *publications;
    size_t publication_count;
    wb_subscription *subscriptions;
    size_t subscription_count;
    wb_subscription **subscription_of; /* by topic; NULL where it has none */
    wb_node_recorder *recorder;        /* NULL without a timeline */

    uint32_t restarts;
    int64_t born_ns;      /* the time of the restart that began this life; -1 in the first */
    int64_t life_end_ns;  /* that of the next, or WB_NEVER */
    int64_t *rejoined_ns; /* by node: the last of its restarts that it has been connected after */
    int64_t *prepared_ns; /* by node: the last that this one has prepared for */

    wb_node_stage stage;
    bool expecting;
    bool finished;
    int64_t cut_ns; /* 0 unless the loop has yet to heed wb_node_cut_short() */
    int64_t cpu_ns;
    int64_t cpu_span_ns;
    int64_t late_start_ns;
};

#endif
