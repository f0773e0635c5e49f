/* The parts of an HTML or Markdown report. Each adds to `outline` what the catalogue has for it. */
#ifndef WB_REPORT_SECTIONS_H
#define WB_REPORT_SECTIONS_H

#include "report/catalogue.h"
#include "report/outline.h"

#define WB_SUMMARY_ANCHOR "summary"

/* provenance.c: the title, the line of facts and the warnings; hosts, builds and commands. */
void wb_section_heading(json_t *outline, const wb_catalogue *catalogue);
void wb_section_provenance(json_t *outline, const wb_catalogue *catalogue);

/* answer.c: the fastest transport at each size, and what sweeps and logs come to. */
void wb_section_answer(json_t *outline, const wb_catalogue *catalogue);

/* curves.c: figures against size and against load. */
void wb_section_sizes(json_t *outline, const wb_catalogue *catalogue);
void wb_section_load(json_t *outline, const wb_catalogue *catalogue);

/* distributions.c: WB_BAD_INPUT names a point whose histogram is damaged. */
wb_status wb_section_percentiles(json_t *outline, const wb_catalogue *catalogue, wb_error *error);
void wb_section_rounds(json_t *outline, const wb_catalogue *catalogue);

/* changes.c: old against new. Each verdict also gets a line in the summary. */
void wb_section_changes(json_t *outline, const wb_catalogue *catalogue, double threshold_percent);

/* coverage.c: what was timed, and which points have no figure. */
void wb_section_coverage(json_t *outline, const wb_catalogue *catalogue);

/* figures.c: a group's headline figures, with transports down and sizes across; all figures of its
 * points, one row each; and those tables for every group by size. */
void wb_table_by_size(json_t *section, const wb_group *group);
json_t *wb_table_of_points(json_t *section, const wb_group *group, wb_layout layout);
void wb_section_points(json_t *outline, const wb_catalogue *catalogue);

#endif
