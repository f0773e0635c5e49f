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
    WB_MAX_WORKERS = 1024,  /* in a round */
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
    WB_CONTROL_TYPES
} wb_control_type;

#define WB_CONTROL_NAMES                                                                           \
    "unknown|hello|place|placed|start|open|opened|connect|ready|go|finish|report|stop|ended|"      \
    "error|"                                                                                       \
    "beat"

/* Where an agent would put each role. */
typedef struct wb_host_placement {
    wb_texts cpus; /* by wb_role */
    uint32_t cpu_counts[2];
    bool overlaps;
    const char *relation;
    const char *one_spinner_refused; /* why, or "" */
    const char *spinning_refused;
} wb_host_placement;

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
    wb_warnings spinning_warnings;

    wb_job job; /* start */

    const char *address; /* open: that of the service; opened, connect: that of an end */
    wb_medium medium;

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
