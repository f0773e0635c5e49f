/* The points of all sources, sorted into what may be shown side by side.
 *
 * A group holds points that timed the same work on the same hosts. A series is one transport in a
 * group under one set of conditions: a line in a chart. Where two sources have the same place in a
 * series, the later one is kept. */
#ifndef WB_REPORT_SERIES_INDEX_H
#define WB_REPORT_SERIES_INDEX_H

#include "base/map.h"
#include "report/chart.h"
#include "report/source.h"

#define WB_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The processes of one graph, as it ran under one transport. */
typedef struct wb_graph_usage {
    const char *id;
    const wb_node_usage **nodes;
    size_t count;
} wb_graph_usage;

typedef struct wb_entry {
    const wb_point *point;
    const wb_source *source;
    struct wb_series *series;
    const wb_graph_usage *graph; /* only in a group that has topics */
    double x; /* payload bytes; or by its group the rate, the subscribers or the topic's number */
    const char *run; /* its file and date, unless all that are shown have the same; or "" */
    bool ok;
    wb_cost cost;
} wb_entry;

typedef enum wb_group_kind {
    WB_GROUP_BY_SIZE,
    WB_GROUP_BY_LOAD,
    WB_GROUP_OF_LOGS,
    WB_GROUP_OF_FANOUT,
    WB_GROUP_OF_SCENARIO
} wb_group_kind;

typedef struct wb_group {
    wb_group_kind kind;
    size_t rank; /* in the order of showing */
    const char *title;
    const char *setup;     /* what its series share: hosts, wait and link */
    const wb_entry *first; /* an ok one, if there is any */
    struct wb_series **series;
    size_t series_count;
    wb_entry **entries; /* by x, then by series */
    size_t count;
} wb_group;

static inline bool wb_group_has_topics(const wb_group *group)
{
    return group->kind >= WB_GROUP_OF_FANOUT;
}

typedef struct wb_series {
    wb_group *group;
    size_t rank;
    const char *transport;        /* with its peer and its readers */
    wb_map conditions;            /* as "window off" and "buffer=64k" */
    wb_chart_line line;           /* its name and its style, without points */
    const char *name_on_its_link; /* among the series that crossed the same link */
    const char *details;          /* beside `transport` in a table: wait, path, hosts and run */
    bool mixes_runs;              /* so that `details` names none */
    bool is_harness;              /* the null transport, which is never ranked */
    const wb_entry *first;        /* an ok one, if there is any */
    wb_entry **entries;           /* by x */
    size_t count;
} wb_series;

typedef struct wb_series_index {
    wb_pool *pool;
    const wb_source *sources;
    size_t source_count;
    wb_group **groups; /* in the order of showing */
    size_t group_count;
    wb_entry **entries; /* those kept: by group, then by series, then by x */
    size_t count;
} wb_series_index;

/* It borrows `sources`. titles.h names its groups and series. */
wb_series_index wb_series_index_build(wb_pool *pool, const wb_source *sources, size_t count);

/* How many of a group's entries, from `start` on, have the same x. */
size_t wb_group_run(const wb_group *group, size_t start);

/* The entry's time over its floor's; 0 when it has no floor. */
double wb_entry_floor_ratio(const wb_entry *entry);

/* The far end: the name of its host, or the address that was pinged. "" for a run on one host. */
const char *wb_far_end_of(const wb_entry *entry);

/* A time per message as the entry's bench gives it: a time, or for throughput a rate. */
wb_label wb_name_cost(const wb_entry *entry, double ns);
/* The entry's place on its group's axis. */
wb_label wb_name_x(const wb_entry *entry);

#endif
