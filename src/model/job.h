/* What one node is to do in one round, and what it reports. */
#ifndef WB_MODEL_JOB_H
#define WB_MODEL_JOB_H

#include "base/warnings.h"
#include "host/cpu_wait.h"
#include "model/clock_map.h"
#include "model/graph.h"
#include "model/graph_report.h"
#include "model/graph_schedule.h"
#include "model/network.h"
#include "model/recording.h"
#include "model/spec.h"

/* When a timed part ends: after `count` messages or, when that is 0, after `duration_ns`. */
typedef struct wb_budget {
    uint64_t count;
    int64_t duration_ns;
    int64_t warmup_ns; /* of untimed traffic before it, beyond the usual moment */
    bool floorless;    /* a bench that alternates with its floor gives that no turn */
} wb_budget;

static inline wb_schedule wb_budget_schedule(const wb_budget *budget)
{
    return (wb_schedule){
        .warmup_ns = budget->warmup_ns, .duration_ns = budget->duration_ns, .count = budget->count};
}

/* The further job of a graph's node, or of the service on that node's host. */
typedef struct wb_graph_job {
    const wb_graph *graph; /* of its hosts, only each node's number is sent */
    uint32_t node;
    wb_texts addresses;             /* each node's IP address; empty on loopback */
    int64_t link_delay_ns;          /* the most that the link adds */
    const wb_graph_report *earlier; /* after a restart, the report of its last life */
} wb_graph_job;

typedef enum wb_probe_task {
    WB_PROBE_NONE,
    WB_PROBE_LINK, /* all of a wb_network, and the clocks */
    WB_PROBE_CLOCK
} wb_probe_task;

typedef struct wb_job {
    const char *describe; /* a transport's name or path: only load that, and say what it is */
    wb_texts hash;        /* paths: only report the hashes of these files */
    wb_spec spec;
    wb_budget budget;
    wb_timeline_plan timeline;
    size_t round; /* of its point, from 0; only the controller has it */
    bool responder;
    bool single_process; /* this worker holds both ends, and measures the floor too */
    bool service;        /* this worker keeps the daemon that the transport needs */
    bool awaits_service; /* a single process: it starts only at "open" */
    bool floor;          /* measure the floor of `medium`, not the transport */
    bool lists_libraries;
    wb_medium medium;
    bool one_clock; /* both ends are on one host */
    const char *run_id;
    uint32_t host;    /* in a graph, its number: hosts may share their temporary folder */
    const char *cpus; /* in place of its role's, as "2" or "0-3+6"; or "" */
    const wb_graph_job *in_graph;  /* NULL in a pair */
    const char *plugin;            /* the file of this node's transport, if the user named one */
    const char *emulated_host;     /* the namespace that it runs in; "" for the agent's own */
    const char *initiator_address; /* IP addresses; "" for loopback */
    const char *responder_address;
    wb_port_range ports;
    wb_probe_task probe;       /* probe the link, and measure no transport */
    const wb_network *network; /* NULL on loopback */
    wb_clock_map clock;        /* of a far host, where one-way latency needs it */
} wb_job;

static inline wb_job wb_job_of(const wb_spec *spec)
{
    return (wb_job){.describe = "",
                    .spec = *spec,
                    .run_id = "",
                    .cpus = "",
                    .plugin = "",
                    .emulated_host = "",
                    .initiator_address = "",
                    .responder_address = ""};
}

static inline wb_role wb_job_role(const wb_job *job)
{
    return job->responder ? WB_RESPONDER : WB_INITIATOR;
}

/* Whether the responder of a stream can tell how long each message took. */
static inline bool wb_job_times_one_way(const wb_job *job)
{
    return job->spec.rate_hz > 0 && (job->one_clock || job->clock.far_ns > 0);
}

/* The IP addresses of a job as the host of one role must spell them; "" for loopback. */
typedef struct wb_hosts {
    const char *local;
    const char *peer;
    const char *peer_at_home; /* as the other host spells its own */
} wb_hosts;

wb_hosts wb_job_hosts(wb_pool *pool, const wb_job *job, wb_role role);

/* What the other end gave as its address, with its host as this one must spell it. */
const char *wb_hosts_translate(wb_pool *pool, wb_hosts hosts, const char *address);

static inline const char *wb_job_address_flag(wb_role role)
{
    return role == WB_INITIATOR ? "--local-addr" : "--peer-addr";
}

/* Puts the job on IPv6 loopback if a transport gave such an address, so that its floor follows. */
void wb_job_follow_address(wb_job *job, const char *address);

/* Where this host keeps such folders. */
const char *wb_job_temporary(void);

/* The private folder of that worker, below its agent's `temporary`. False when the job's run id is
 * no plain name, or the path is too long. */
bool wb_job_scratch_path(const wb_job *job, uint32_t worker, const char *temporary, char *path,
                         size_t size);

/* The fields that a wb_tally has too mean the same there. */
typedef struct wb_node_report {
    uint64_t sent;
    uint64_t received;
    uint64_t corrupt;
    int64_t elapsed_ns;
    int64_t cpu_ns;
    int64_t cpu_span_ns;
    int64_t pacing_ns;
    uint64_t window;
    uint32_t timed_batch;
    double first_half_ns; /* the typical time of a message there; 0 when unknown */
    double second_half_ns;
    const char *latency; /* encoded histograms; "" when empty */
    const char *lateness;
    const char *trouble;
    bool interrupted;
    wb_node_timeline *timeline; /* NULL unless its job asks for one */
    int64_t *trips; /* under timestamps=kernel: the members of each wb_trip_share in turn */
    size_t trip_value_count;

    const char *timed; /* in words */
    wb_fields settings;
    wb_fields counters;
    wb_warnings warnings;
    uint64_t peak_rss_bytes;
    wb_cpu_wait cpu_wait; /* over the whole job, warm-up included */

    wb_texts libraries; /* their paths, if the job asks */
    wb_texts hashes;    /* of the job's `hash`, in its order */

    wb_clock_reading clock; /* these two are from a probe */
    wb_network *network;

    wb_graph_report *graph;       /* from a node of a graph; else NULL */
    struct wb_node_report *floor; /* from a single process; else NULL */
} wb_node_report;

#endif
