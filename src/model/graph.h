/* Nodes and the topics between them: what `fanout` and a scenario measure. It lives in a pool. */
#ifndef WB_MODEL_GRAPH_H
#define WB_MODEL_GRAPH_H

#include "base/pool.h"

#include <stdbool.h>
#include <wirebench/pubsub.h>

/* pubsub.h has the limits on nodes and topics. */
enum {
    WB_MAX_HOSTS = 250, /* emulated ones share a /24 */
    WB_MAX_EVENTS = 1024,
    WB_MAX_SUBSCRIPTIONS = 4096,
    WB_MAX_GRAPH_PAIRS = 16384, /* of a publisher and a subscriber on one topic */
    WB_MAX_DEPTH = 65536,
    WB_MAX_NAME_BYTES = 128,
    WB_MAX_TOPIC_BYTES = 64 << 20
};

/* Of a message at each publisher and `depth` messages, or one, at each subscriber. */
#define WB_MAX_GRAPH_BYTES (UINT64_C(4) << 30)

typedef struct wb_graph_topic {
    wb_topic topic;      /* as a transport sees it */
    const char *title;   /* as the user wrote it; `topic.name` is made from that */
    int64_t deadline_ns; /* 0 for none: then only a lost delivery misses */
    unsigned line;       /* here and below: in the graph's file, or 0 */
} wb_graph_topic;

typedef struct wb_graph_node {
    const char *name;
    size_t host;      /* its place in `hosts` */
    const char *cpus; /* a list, as "2-3"; "" leaves the choice to wirebench */
    int64_t work_ns;  /* it sleeps this long after each message that it receives */
    unsigned line;
} wb_graph_node;

/* A text that was not given is "". */
typedef struct wb_graph_host {
    const char *name;
    const char *address;
    const char *launch;
    unsigned line;
} wb_graph_host;

typedef enum wb_event_kind { WB_EVENT_RESTART, WB_EVENT_CUT } wb_event_kind;

#define WB_EVENT_NAMES "restart|cut"

typedef struct wb_graph_event {
    wb_event_kind kind;
    int64_t at_ns;  /* from the start of each round's timed part */
    size_t target;  /* the place of the node that restarts, or of the host that is cut off */
    int64_t for_ns; /* of a cut */
    unsigned line;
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
    const char *file; /* that it was read from, or NULL */
} wb_graph;

/* Gives each topic a `topic.name` that is made from its title. */
void wb_graph_name_topics(wb_pool *pool, wb_graph *graph);

/* WB_BAD_INPUT for the first fault, or the first limit that is passed. The rest of the program
 * relies on a graph that passed. Events are held to `duration_ns` when that is known. */
wb_status wb_graph_check(const wb_graph *graph, wb_error *error);

/* The same for graphs that do the same work, whatever their files, durations and addresses. */
const char *wb_graph_fingerprint(wb_pool *pool, const wb_graph *graph);

size_t wb_graph_largest_payload(const wb_graph *graph);

/* The graph as a transport sees it at that node. `hosts` has each node's IP address, or is NULL. */
wb_node_config wb_graph_node_config(wb_pool *pool, const wb_graph *graph, uint32_t node,
                                    const char *const *hosts, const wb_config *common);

/* When the last event is over; 0 with none. A round must be longer. */
int64_t wb_graph_events_end_ns(const wb_graph *graph);
/* WB_BAD_INPUT names the first event that is not over before a round of that length is. */
wb_status wb_graph_check_round(const wb_graph *graph, int64_t round_ns, wb_error *error);

/* Writes the cause after "FILE:LINE: ", or as much of that as is known, and gives WB_BAD_INPUT. */
#define wb_graph_fail(graph, line, error, ...)                                                     \
    (wb_error_set(error, __VA_ARGS__), wb_graph_locate(graph, line, error), WB_BAD_INPUT)
void wb_graph_locate(const wb_graph *graph, unsigned line, wb_error *error);

#endif
