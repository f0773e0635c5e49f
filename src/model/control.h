/* The messages between the controller, its agents and their workers. docs/architecture.md gives
 * their order. `ab` drives other builds with them, so they only gain fields. */
#ifndef WB_MODEL_CONTROL_H
#define WB_MODEL_CONTROL_H

#include "model/job.h"
#include "transport/transport_info.h"

enum {
    WB_PROTOCOL = 1, /* changes only when an older wirebench could no longer be driven */
    /* Rises with what a controller may ask. Level 2 has many workers for an agent, plugins by path,
     * and the settings that say so. An agent that names no level has 1. */
    WB_PROTOCOL_LEVEL = 2,
    WB_MAX_WORKERS = 2048,  /* in a round: its nodes, their restarts and the services */
    WB_SILENCE_SECONDS = 10 /* after which the other side is taken as gone or hung */
};

/* What a worker inherits: a socket to its agent, and the file that holds their wb_watch. */
enum { WB_WORKER_CHANNEL_FD = 3, WB_WORKER_WATCH_FD = 4 };

typedef enum wb_control_type {
    WB_CONTROL_UNKNOWN,
    WB_CONTROL_HELLO,
    WB_CONTROL_PLACE,
    WB_CONTROL_PLACED,
    WB_CONTROL_START,
    WB_CONTROL_OPEN,
    WB_CONTROL_OPENED,
    WB_CONTROL_CONNECT,
    WB_CONTROL_READY,
    WB_CONTROL_GO,
    WB_CONTROL_FINISH,
    WB_CONTROL_REPORT,
    WB_CONTROL_STOP,
    WB_CONTROL_ENDED,
    WB_CONTROL_ERROR,
    WB_CONTROL_BEAT,
    WB_CONTROL_CLOCK,
    WB_CONTROL_INTERRUPT, /* end the timed part early, and report as usual */
    /* Only in a graph; measure/node.h says what they mean. */
    WB_CONTROL_DISCONNECT,
    WB_CONTROL_RESTART,
    WB_CONTROL_PUBLISHED,
    WB_CONTROL_EXPECT,
    WB_CONTROL_DRAINED,
    WB_CONTROL_COLLECT,
    WB_CONTROL_TYPES
} wb_control_type;

#define WB_CONTROL_NAMES                                                                           \
    "unknown|hello|place|placed|start|open|opened|connect|ready|go|finish|report|stop|ended|"      \
    "error|"                                                                                       \
    "beat|clock|interrupt|disconnect|restart|published|expect|drained|collect"

/* Where an agent would put each role. */
typedef struct wb_host_placement {
    wb_texts cpus; /* by wb_role */
    uint32_t cpu_counts[2];
    bool overlaps;
    const char *graph_cpus; /* that the nodes of a graph may use, as a list and one by one */
    wb_texts each_graph_cpu;
    const char *relation;
    const char *one_spinner_refused; /* why, or "" */
    const char *spinning_refused;
} wb_host_placement;

typedef struct wb_peer {
    uint32_t node;
    const char *address;
} wb_peer;

/* Each type has only its own fields. One that was read has no NULL text among those. */
typedef struct wb_control {
    wb_control_type type;
    uint32_t worker; /* whom it is for, or from */

    uint32_t protocol; /* hello */
    uint32_t level;
    wb_fields build; /* hello, placed */

    wb_spec where; /* place: the settings with WB_PLACES */
    bool far;      /* the host is behind a launcher, and so has no initiator */

    wb_fields host; /* placed */
    wb_texts transports;
    wb_host_placement *placement;
    const char *temporary;
    const char *boot_id; /* of its kernel; "" when unknown */
    wb_warnings spinning_warnings;

    wb_job job; /* start */

    const char *address; /* open: that of the service; opened, connect: that of an end */
    wb_medium medium;
    wb_peer *peers; /* connect, in a graph */
    size_t peer_count;
    uint32_t subject; /* disconnect: the node; restart: the event */
    /* On the agent's host. go: when the round starts; clock: now. But interrupt: how far into a
     * graph's timed part it ends. */
    int64_t time_ns;
    uint64_t *sent; /* published, expect: for each topic */
    size_t sent_count;

    wb_node_report report;
    wb_transport_info *transport; /* report, of a job that describes */

    bool abort;        /* stop */
    const char *crash; /* ended: how, if not cleanly */
    bool killed;       /* it used up its time to close */
    wb_status status;  /* error */
    const char *text;
} wb_control;

static inline wb_control wb_control_error(uint32_t worker, wb_status status, const wb_error *error)
{
    return (wb_control){
        .type = WB_CONTROL_ERROR, .worker = worker, .status = status, .text = error->text};
}

#endif
