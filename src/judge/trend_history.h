/* Sorts the points of many results into series over time, and finds the changes in each. */
#ifndef WB_JUDGE_TREND_HISTORY_H
#define WB_JUDGE_TREND_HISTORY_H

#include "judge/trend.h"
#include "model/document.h"

/* What is kept of one result. */
typedef struct wb_history_run {
    const char *file;
    size_t given; /* how many results were added before it */
    const char *date;
    const char *commit; /* its label `commit`, or else that of wirebench's own build; or "" */
    wb_fields labels;
} wb_history_run;

/* The points that share an id, hosts and every setting that makes them different work. */
typedef struct wb_history_series {
    const char *id;
    const char *variant; /* what tells it from the other series of that id, or "" */
    bool from_throughput;
    wb_trend_sample *samples; /* the oldest first; `run` is an index of the history's `runs` */
    size_t count;
    wb_changes changes;
} wb_history_series;

typedef struct wb_history {
    wb_history_run *runs; /* by date; those of one date as they were added */
    size_t run_count;
    wb_history_series *series; /* as they first appear */
    size_t series_count;
    wb_warnings warnings; /* of what was left out */
} wb_history;

typedef struct wb_history_builder wb_history_builder;

/* The builder and the history live in `pool`. With `any_host_name`, hosts that differ only in name
 * count as one. */
wb_history_builder *wb_history_start(wb_pool *pool, bool any_host_name);

/* Copies the little that it needs, so the document may be freed at once. */
void wb_history_add(wb_history_builder *builder, const char *file, const wb_document *document);

/* A result that was added twice counts once. Points that are not ok are gaps in their series. */
wb_history wb_history_finish(wb_history_builder *builder, double threshold_percent);

#endif
