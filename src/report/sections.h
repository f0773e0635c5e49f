/* The parts of an HTML or Markdown report. Each adds to `outline` what the index has for it. */
#ifndef WB_REPORT_SECTIONS_H
#define WB_REPORT_SECTIONS_H

#include "judge/trend_history.h"
#include "report/naming.h"
#include "report/outline.h"
#include "report/series_index.h"

/* Stands wherever a figure and its floor might be divided. */
#define WB_FLOOR_NOTE                                                                                \
    "“× floor” divides each round by the floor of that same round, and takes the median. That " \
    "cancels changes in the host’s speed, so it can differ from the figure divided by the floor."

/* provenance.c: the title, which may be NULL, and the line of facts; hosts, builds and commands. */
void wb_section_heading(wb_outline *outline, const wb_series_index *index,
                        const wb_history *history, const char *title);
void wb_section_provenance(wb_outline *outline, const wb_series_index *index);

/* summary.c: the summary is the first section, and the others give it their answers. The warnings
 * come after the last answer. */
void wb_section_summary(wb_outline *outline);
wb_block *wb_add_answer(wb_outline *outline, const char *title);
void wb_section_warnings(wb_outline *outline, const wb_series_index *index);

/* side_by_side.c: which transport is the fastest, and what graphs come to. */
void wb_section_side_by_side(wb_outline *outline, const wb_series_index *index);

/* history.c, timelines.c, trip_parts.c and resources.c. */
void wb_section_history(wb_outline *outline, const wb_history *history, double threshold_percent);
void wb_section_timelines(wb_outline *outline, const wb_series_index *index);
void wb_section_trip_parts(wb_outline *outline, const wb_series_index *index);
void wb_section_resources(wb_outline *outline, const wb_series_index *index);

/* sweeps.c: their answers, and a table of them in `section`. */
void wb_report_sweeps(wb_outline *outline, wb_section *section, const wb_series_index *index);

/* curves.c: figures against size, load and the number of subscribers. */
void wb_section_sizes(wb_outline *outline, const wb_series_index *index);
void wb_section_load(wb_outline *outline, const wb_series_index *index);
void wb_chart_fanout(wb_section *section, const wb_group *group);
void wb_chart_resources(wb_section *section, const wb_group *group);

/* What a line shows. The numbers below these are the places of wb_percentiles. */
enum {
    WB_PLOT_CPU = WB_PERCENTILES,
    WB_PLOT_CPU_TIME,
    WB_PLOT_MEMORY,
    WB_PLOT_TIME,
    WB_PLOT_MESSAGES,
    WB_PLOT_BYTES,
    WB_PLOT_FLOOR_RATIO,
    WB_PLOT_LOST,
    WB_PLOT_MISSED,
    WB_PLOT_DELIVERED
};

/* Adds that figure to the chart's last line, if the entry has it. */
void wb_plot_entry(wb_chart *chart, const wb_entry *entry, size_t figure, double x);

/* links.c: figures against what differs between emulated links. */
void wb_section_links(wb_outline *outline, const wb_series_index *index);

/* graphs.c: each scenario's graph and tables, and those of fanout. */
void wb_section_graphs(wb_outline *outline, const wb_series_index *index);

/* distributions.c: WB_BAD_INPUT names a point whose histogram is damaged. */
wb_status wb_section_percentiles(wb_outline *outline, const wb_series_index *index,
                                 wb_error *error);
void wb_section_rounds(wb_outline *outline, const wb_series_index *index);

/* changes.c: old against new. `asked` judges results that did different work too. */
void wb_section_changes(wb_outline *outline, const wb_series_index *index, double threshold_percent,
                        bool asked);

/* coverage.c: what was timed, and which points have no figure. */
void wb_section_coverage(wb_outline *outline, const wb_series_index *index);

/* figures.c: a group's headline figures, with transports down and sizes across; all figures of its
 * points, one row each; and those tables for every group by size. */
void wb_table_by_size(wb_section *section, const wb_group *group);
wb_block *wb_table_of_points(wb_section *section, const wb_group *group, wb_block_size size);
void wb_section_points(wb_outline *outline, const wb_series_index *index);

/* A group's title and setup over its blocks; and an entry's full name, in a new row or a given
 * cell. */
void wb_add_heading(wb_section *section, const wb_group *group, const char *text);
wb_cell *wb_add_named_row(wb_block *table, const wb_entry *entry);
wb_cell *wb_fill_name(wb_pool *pool, wb_cell *cell, const wb_entry *entry);

#endif
