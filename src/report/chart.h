/* A chart, as the data that page/chart.js draws. Functions add to its last view and its last line,
 * and they keep the texts that they are given. */
#ifndef WB_REPORT_CHART_H
#define WB_REPORT_CHART_H

#include "base/pool.h"

#include <stdio.h>

/* The units are size, count, time, rate, byte_rate, bit_rate, memory and ratio, which are
 * logarithmic; percent, share, delay and elapsed, which start at 0; nines, where 2 is the 99th
 * percentile; and row and run, which count the chart's `labels`. A chart of rows has dots, and its
 * intervals lie along x. */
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
    const char *look; /* optional, in place of the style: a word that chart.js knows */
    bool dots;        /* its points are not joined */
    wb_chart_point *points;
    size_t count;
} wb_chart_line;

typedef struct wb_chart_rule {
    const char *axis; /* "x" or "y" */
    double at;
    const char *label;
} wb_chart_rule;

/* One column of a heat map: how many samples fell between each two of the view's `edges`. */
typedef struct wb_heat_column {
    double from, to;
    const uint64_t *counts;
} wb_heat_column;

/* One shows at a time. Those without a figure are left out. */
typedef struct wb_chart_view {
    const char *label;
    wb_chart_axis y; /* optional */
    wb_chart_line *lines;
    size_t count;
    wb_chart_rule *rules; /* beside those of the chart */
    size_t rule_count;
    wb_heat_column *columns;
    size_t column_count;
    double *edges;
    size_t edge_count;
    bool has_figure;
} wb_chart_view;

typedef struct wb_chart {
    wb_pool *pool;
    wb_chart_axis x, y;
    wb_texts labels; /* of rows or runs. An axis shows the first line of each */
    wb_chart_rule rules[2];
    wb_chart_view *views;
    size_t count;
    bool has_figure;
} wb_chart;

/* Copies the label. */
wb_chart_view *wb_add_view(wb_chart *chart, const char *label);
void wb_add_line(wb_chart *chart, wb_chart_line line);
void wb_add_point(wb_chart *chart, wb_chart_point point);
void wb_add_rule(wb_chart *chart, wb_chart_rule rule);

/* Writes JSON as wb_chart_write() does. */
void wb_write_script_data(FILE *out, const char *json);

/* As JSON with no '<' in it, so that it cannot end a script element. */
void wb_chart_write(FILE *out, const wb_chart *chart);

#endif
