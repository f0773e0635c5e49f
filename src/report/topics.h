/* Tables of the points of `fanout` and scenarios. The terminal, HTML and Markdown share them. */
#ifndef WB_REPORT_TOPICS_H
#define WB_REPORT_TOPICS_H

#include "report/outline.h"
#include "report/series_index.h"

/* Entries of one kind of group, in the order of the index. */
typedef struct wb_topics {
    wb_entry *const *entries;
    size_t count;
    bool by_id; /* a row is named by its point's id, and not by its series */
} wb_topics;

wb_topics wb_topics_of_group(const wb_group *group);

/* All of fanout, or one scenario: those that start at the index's entry `*next` or after it, which
 * it moves past them. None when there are no more. */
wb_topics wb_next_topics(const wb_series_index *index, size_t *next);

/* Whether they ran under more than one wait strategy. */
bool wb_topics_mix_waits(wb_topics topics);

/* Whether it has counts. A point that a node's failure spoilt may still have them. */
static inline bool wb_has_deliveries(const wb_point *point)
{
    return wb_point_is_topic(point) && (wb_point_is_ok(point) || point->sent > 0);
}

/* Whether no earlier entry of `topics` is of the same run of a graph. */
static inline bool wb_starts_graph(wb_topics topics, size_t at)
{
    return at == 0 || topics.entries[at]->graph != topics.entries[at - 1]->graph;
}

/* Adds to `notes` what a reader must know to weigh the point: pairs, shared CPUs and the like. */
void wb_note_caveats(wb_pool *pool, const wb_point *point, wb_map *notes);

/* A count of deliveries, with its share of those due. */
wb_cell *wb_add_shortfall(wb_block *table, double count, double due);

/* A latency of the point, with the error of its clocks. */
wb_cell *wb_add_latency(wb_block *table, const wb_point *point, size_t percentile);

/* With a `most` above 0, the last two keep only that many of the worst or costliest. */
wb_block *wb_table_of_topics(wb_section *section, wb_topics topics);
wb_block *wb_table_of_events(wb_section *section, wb_topics topics);
wb_block *wb_table_of_subscribers(wb_section *section, wb_topics topics, size_t most);
wb_block *wb_table_of_nodes(wb_section *section, wb_topics topics, size_t most);

/* totals.c: one row for each transport. */
wb_block *wb_table_of_totals(wb_section *section, wb_topics topics);

#endif
