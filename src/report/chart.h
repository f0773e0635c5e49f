/* A chart, as the data that page/page.js draws. Functions add to its last view and its last line,
 * and they keep the texts that they are given. */
#ifndef WB_REPORT_CHART_H
#define WB_REPORT_CHART_H

#include "base/pool.h"

#include <stdio.h>

/* The units are size, count, time, rate, byte_rate, bit_rate and ratio, which are logarithmic;
 * percent, share and delay, which start at 0; nines, where 2 is the 99th percentile; and row. A
 * chart of rows has dots, and its intervals lie along x. */
typedef struct wb_chart_axis {
    const char *unit;
    const char *title;
} wb_chart_axis;

/* Only x and y are required. */
typedef struct wb_chart_point {
    double x, y;
    double low, high, floor;
    bool weak; /* drawn hollow */
    const char *note;
    const char *status; /* in place of y: it breaks the line */
} wb_chart_point;

typedef struct wb_chart_line {
    const char *name;
    size_t style;
    const char *look; /* optional, in place of the style: a word that page.js knows */
    wb_chart_point *points;
    size_t count;
} wb_chart_line;

/* One shows at a time. Those without a figure are left out. */
typedef struct wb_chart_view {
    const char *label;
    wb_chart_axis y; /* optional */
    wb_chart_line *lines;
    size_t count;
    bool has_figure;
} wb_chart_view;

typedef struct wb_chart_rule {
    const char *axis; /* "x" or "y" */
    double at;
    const char *label;
} wb_chart_rule;

typedef struct wb_chart {
    wb_pool *pool;
    wb_chart_axis x, y;
    wb_texts rows; /* the labels of an axis of rows */
    wb_chart_rule rules[2];
    wb_chart_view *views;
    size_t count;
    bool has_figure;
} wb_chart;

/* Copies the label. */
wb_chart_view *wb_add_view(wb_chart *chart, const char *label);
void wb_add_line(wb_chart *chart, wb_chart_line line);
void wb_add_point(wb_chart *chart, wb_chart_point point);

/* Writes JSON as wb_chart_write() does. */
void wb_write_script_data(FILE *out, const char *json);

/* As JSON with no '<' in it, so that it cannot end a script element. */
void wb_chart_write(FILE *out, const wb_chart *chart);

#endif
