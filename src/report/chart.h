/* A chart, as the data that page/page.js draws.
 *
 *   chart  x, y (each an axis), views[], rules[]
 *   axis   unit, title, and for the unit "row" its labels[]
 *   view   label, lines[], and perhaps a y of its own. One shows at a time, at first the first
 *   line   name, style (a number, or a word that page.js knows), points[]
 *   point  x, y, low, high, floor, note, weak (drawn hollow); without y, a status breaks the line
 *   rule   x or y, label
 *
 * The units are size, time, rate, byte_rate and ratio, which are logarithmic; percent; nines, where
 * 2 is the 99th percentile; and row. A chart of rows has dots, and its intervals lie along x.
 * Functions that add something return it, borrowed from its parent. */
#ifndef WB_REPORT_CHART_H
#define WB_REPORT_CHART_H

#include "report/outline.h"
#include "report/series_index.h"

/* Gives the block, which takes a lead and notes like any other. The rest take that block. */
json_t *wb_add_chart(json_t *section, wb_layout layout, const char *title);
json_t *wb_chart_of(const json_t *block);

/* `owner` is a chart or a view, and `name` is "x" or "y". */
json_t *wb_set_axis(json_t *owner, const char *name, const char *unit, const char *title);
json_t *wb_add_view(json_t *block, const char *label);
void wb_add_rule(json_t *block, const char *axis, double at, const char *label);
/* Takes `style`. */
json_t *wb_add_line(json_t *view, const char *name, json_t *style);
json_t *wb_add_series_line(json_t *view, const wb_series *series);
json_t *wb_add_point(json_t *line, double x, double y);
/* Sets `key` unless the figure is missing. */
void wb_set_measured(json_t *point, const char *key, double figure);

/* Takes the views with no point to draw from the last block of a section, a chart; and the chart
 * itself if no view is left. */
void wb_drop_empty_chart(json_t *section);

#endif
