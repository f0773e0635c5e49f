/* Which CPUs, memory node and scheduling class the ends run with. */
#ifndef WB_HOST_PLACEMENT_H
#define WB_HOST_PLACEMENT_H

#include "base/error.h"

#include <stdbool.h>

enum { WB_CPU_LIST_MAX = 128 };

typedef struct wb_topology wb_topology;

typedef struct wb_placement_request {
    const char *cpus; /* NULL to choose; else "A,B", where an end may have several: "0-1,2+5" */
    int numa_node;    /* -1 for none */
    int rt_priority;  /* 0 for the normal scheduler, else that of SCHED_FIFO */
} wb_placement_request;

typedef struct wb_placement {
    char cpus[2][WB_CPU_LIST_MAX]; /* by wb_role, in the form of the request: "0", "2-3" */
    unsigned cpu_count[2];
    char graph_cpus[WB_CPU_LIST_MAX]; /* for many nodes: all that were named, or all there are */
    int numa_node;
    int rt_priority;
    bool overlaps;     /* the ends share a CPU, so a spinner would starve the other */
    char relation[64]; /* the closest thing that the ends share, as "L3 cache" */
} wb_placement;

/* Reads the topology, and the CPUs that this process is allowed. */
wb_status wb_topology_load(wb_topology **topology, wb_error *error);
void wb_topology_free(wb_topology *topology);

/* Checks the request against the host (WB_BAD_INPUT) and fills in what it leaves open: two
 * separate physical cores within the allowed set, or what comes closest. */
wb_status wb_placement_choose(const wb_topology *topology, const wb_placement_request *request,
                              wb_placement *placement, wb_error *error);

/* Lists at most `room` of the placement's `graph_cpus`, one of each core before any core's second.
 * Gives how many. */
size_t wb_placement_spread(const wb_topology *topology, const wb_placement *placement,
                           unsigned *cpus, size_t room);

/* Whether two lists such as "0,2-3" or "0+2-3" have a CPU in common. */
bool wb_cpu_lists_overlap(const char *one, const char *other);

/* WB_BAD_INPUT when real-time ends that never sleep would take every CPU of the machine. With
 * `both_ends` false only the end `role` runs on this host. */
wb_status wb_placement_check_spinning(const wb_topology *topology, const wb_placement *placement,
                                      bool both_ends, wb_role role, wb_error *error);

/* Binds the calling thread as that end. Threads and programs that it starts inherit all of it. */
wb_status wb_placement_apply(const wb_topology *topology, const wb_placement *placement,
                             wb_role role, wb_error *error);

#endif
