/* The entries of a report that may be ranked against each other, and their rankings. */
#ifndef WB_REPORT_RIVALS_H
#define WB_REPORT_RIVALS_H

#include "judge/ranking.h"
#include "report/series_index.h"

typedef enum wb_outcome {
    WB_OUTCOME_ALONE, /* only one has a figure */
    WB_OUTCOME_WON,
    WB_OUTCOME_TIE,
    WB_OUTCOME_FEW_ROUNDS,
    WB_OUTCOME_STARVED
} wb_outcome;

/* The ranking at one size, number of subscribers or topic. */
typedef struct wb_placing {
    wb_outcome outcome;
    const wb_entry *best;
    const wb_entry *next; /* NULL when alone */
    wb_standing of_next;
    const wb_entry **leaders; /* the best and all not shown to be worse, in the group's order */
    size_t leader_count;
    bool mixes_runs;
} wb_placing;

/* The entries of a group that crossed one link. The harness is among them only when alone. */
typedef struct wb_rivals {
    const wb_group *group;
    const char *link;         /* "" unless the group has several */
    const wb_entry **entries; /* by x, with or without figures */
    size_t count;
    wb_placing *placings; /* for each x at which one is ranked */
    size_t placing_count;
    bool compete; /* some placing has two */
} wb_rivals;

/* Appends those of each link of the group to a list in `pool`. */
void wb_find_rivals(wb_pool *pool, const wb_group *group, wb_rivals **list, size_t *count);

/* The same, ranked among those whose path is UDP or TCP. */
wb_rivals wb_rivals_over_ip(wb_pool *pool, const wb_rivals *all);

/* The names of a placing's leaders. */
wb_texts wb_name_leaders(wb_pool *pool, const wb_placing *placing);

#endif
