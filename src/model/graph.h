/* Nodes and the topics between them: what `fanout` and a scenario measure. It lives in a pool. */
#ifndef WB_MODEL_GRAPH_H
#define WB_MODEL_GRAPH_H

#include <stdbool.h>
#include <wirebench/pubsub.h>

typedef struct wb_graph_topic {
    wb_topic topic;      /* as a transport sees it */
    const char *title;   /* as the user wrote it; `topic.name` is made from that */
    int64_t deadline_ns; /* 0 for none: then only a lost delivery misses */
} wb_graph_topic;

typedef struct wb_graph_node {
    const char *name;
    size_t host;      /* its place in `hosts` */
    const char *cpus; /* a list, as "2-3"; "" leaves the choice to wirebench */
    int64_t work_ns;  /* it sleeps this long after each message that it receives */
} wb_graph_node;

/* A text that was not given is "". */
typedef struct wb_graph_host {
    const char *name;
    const char *address;
    const char *launch;
} wb_graph_host;

typedef enum wb_event_kind { WB_EVENT_RESTART, WB_EVENT_CUT } wb_event_kind;

#define WB_EVENT_NAMES "restart|cut"

typedef struct wb_graph_event {
    wb_event_kind kind;
    int64_t at_ns;  /* from the start of each round's timed part */
    size_t target;  /* the place of the node that restarts, or of the host that is cut off */
    int64_t for_ns; /* of a cut */
} wb_graph_event;

typedef struct wb_graph {
    int64_t duration_ns; /* of all rounds together; 0 when the file names none */
    wb_graph_topic *topics;
    size_t topic_count;
    wb_graph_node *nodes;
    size_t node_count;
    wb_graph_host *hosts; /* the first is always there, and is this host: "local" */
    size_t host_count;
    wb_graph_event *events; /* in the order of their times */
    size_t event_count;
} wb_graph;

#endif
