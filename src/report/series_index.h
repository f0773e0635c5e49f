/* The points of all sources, sorted into what may be shown side by side.
 *
 * A group holds points that timed the same work on the same hosts. A series is one transport in a
 * group under one set of conditions: a line in a chart. Where two sources have the same place in a
 * series, the later one is kept. */
#ifndef WB_REPORT_SERIES_INDEX_H
#define WB_REPORT_SERIES_INDEX_H

#include "base/units.h"
#include "report/source.h"

typedef struct wb_series wb_series;

typedef struct wb_entry {
    json_t *point;
    const wb_source *source;
    wb_series *series;
    double x; /* payload bytes, or the requested rate in a group by load */
    bool ok;
    wb_cost cost;
} wb_entry;

typedef enum wb_group_kind { WB_GROUP_BY_SIZE, WB_GROUP_BY_LOAD, WB_GROUP_OF_LOGS } wb_group_kind;

typedef struct wb_group {
    wb_group_kind kind;
    json_t *title;         /* a string */
    const wb_entry *first; /* an ok one, if there is any */
    bool mixed_waits;      /* among its ok entries */
    bool mixed_batches;
    wb_series **series;
    size_t series_count;
    wb_entry **entries; /* by x, then by series */
    size_t count;
} wb_group;

struct wb_series {
    wb_group *group;
    json_t *name;    /* a string: the transport, and what sets the series apart in its group */
    size_t style;    /* the same for a transport in every group; distinct within one */
    bool is_harness; /* the null transport, which is never ranked */
    const wb_entry *first; /* an ok one, if there is any */
    wb_entry **entries;    /* by x */
    size_t count;
};

typedef struct wb_series_index {
    const wb_source *sources;
    size_t source_count;
    wb_group **groups; /* in the order of showing */
    size_t group_count;
    wb_entry **entries; /* those kept: by group, then by series, then by x */
    size_t count;
    struct wb_series_index_storage *storage;
} wb_series_index;

/* It borrows `sources`. It fails only when memory is short. */
wb_status wb_series_index_build(const wb_source *sources, size_t count, wb_series_index *index,
                                wb_error *error);
void wb_series_index_release(wb_series_index *index);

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
/* Its interval, as "5.10 µs – 5.31 µs". */
json_t *wb_name_interval(const wb_entry *entry);

/* Whether it is invalid or failed. */
static inline bool wb_entry_went_wrong(const wb_entry *entry)
{
    return !entry->ok && !wb_point_is(entry->point, "skipped");
}

static inline const char *wb_group_title(const wb_group *group)
{
    return json_string_value(group->title);
}

static inline const char *wb_series_name(const wb_series *series)
{
    return json_string_value(series->name);
}

#endif
