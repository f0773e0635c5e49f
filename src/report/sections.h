/* The parts of an HTML or Markdown report. Each adds to `outline` what the index has for it. */
#ifndef WB_REPORT_SECTIONS_H
#define WB_REPORT_SECTIONS_H

#include "report/naming.h"
#include "report/outline.h"
#include "report/series_index.h"

/* provenance.c: the title, the line of facts and the warnings; hosts, builds and commands. */
void wb_section_heading(wb_outline *outline, const wb_series_index *index);
void wb_section_provenance(wb_outline *outline, const wb_series_index *index);

/* summary.c: the fastest transport at each size, and what graphs, sweeps and logs come to. */
void wb_section_summary(wb_outline *outline, const wb_series_index *index);

/* curves.c: figures against size, load and the number of subscribers. */
void wb_section_sizes(wb_outline *outline, const wb_series_index *index);
void wb_section_load(wb_outline *outline, const wb_series_index *index);
void wb_chart_fanout(wb_section *section, const wb_group *group);

/* What a line shows. The numbers below these are the places of wb_percentiles. */
enum {
    WB_PLOT_CPU = WB_PERCENTILES,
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

/* changes.c: old against new. Each verdict also gets a line in the summary. */
void wb_section_changes(wb_outline *outline, const wb_series_index *index,
                        double threshold_percent);

/* coverage.c: what was timed, and which points have no figure. */
void wb_section_coverage(wb_outline *outline, const wb_series_index *index);

/* figures.c: a group's headline figures, with transports down and sizes across; all figures of its
 * points, one row each; and those tables for every group by size. */
void wb_table_by_size(wb_section *section, const wb_group *group);
wb_block *wb_table_of_points(wb_section *section, const wb_group *group, wb_block_size size);
void wb_section_points(wb_outline *outline, const wb_series_index *index);

#endif
