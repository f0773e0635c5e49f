/* The table of benches. A bench is one file in this folder, and one name in bench.c. */
#ifndef WB_BENCHES_BENCH_H
#define WB_BENCHES_BENCH_H

#include "measure/single_process.h"
#include "model/point.h"

typedef struct wb_bench {
    const char *name;
    const char *title;       /* of its charts */
    const char *paced_title; /* of those that have a rate */
    const char *heading;     /* of its table in the terminal */
    const char *paced_heading;

    wb_pattern pattern;
    uint64_t settings;          /* the bits of those with WB_BY_BENCH that it takes */
    const char *only_transport; /* optional: no other has this bench */
    bool counts_throughput;
    bool has_graph;   /* its nodes publish and subscribe. It runs only when named */
    bool has_command; /* of its own name, so --bench does not take it */

    /* These run in a worker. A bench with two ends has the first two. One with a single process has
     * the third, which also measures a transport that has no far end. A graph has none. */
    wb_status (*measure_end)(wb_link *link, const wb_job *job);
    const char *(*timed)(const wb_job *job); /* in words */
    wb_status (*measure_single)(wb_single_process *self);

    /* Optional. Runs in the controller, and adds the bench's own figures to a point that is ok. */
    void (*summarise)(wb_pool *pool, wb_point *point);
} wb_bench;

/* The settings that a topic has. */
#define WB_GRAPH_SETTINGS                                                                          \
    (WB_SETTING_BIT(WB_SETTING_rate_hz) | WB_SETTING_BIT(WB_SETTING_wait) |                        \
     WB_SETTING_BIT(WB_SETTING_reliability) | WB_SETTING_BIT(WB_SETTING_depth) |                   \
     WB_SETTING_BIT(WB_SETTING_deadline_ns))

/* In the order of a run. */
extern const wb_bench *const wb_benches[];
extern const size_t wb_bench_count;

/* NULL for a name that this release does not know. */
const wb_bench *wb_bench_named(const char *name);

/* As "send, rtt or stream". */
const char *wb_bench_names(wb_pool *pool);

static inline bool wb_bench_takes(const wb_bench *bench, wb_setting_id id)
{
    return (wb_settings[id].traits & WB_BY_BENCH) == 0 ||
           (bench->settings & WB_SETTING_BIT(id)) != 0;
}

static inline bool wb_bench_has_two_ends(const wb_bench *bench)
{
    return bench->measure_end != NULL;
}

#endif
