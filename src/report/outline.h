/* What a report says, apart from how HTML or Markdown writes it. All text in it is plain: only the
 * writers know about markup. A text that is not set is "". */
#ifndef WB_REPORT_OUTLINE_H
#define WB_REPORT_OUTLINE_H

#include "report/chart.h"

typedef enum wb_block_type {
    WB_BLOCK_TEXT,
    WB_BLOCK_ASIDE,
    WB_BLOCK_HEADING,
    WB_BLOCK_ANSWER, /* its text is the answer, and its notes support it */
    WB_BLOCK_CODE,
    WB_BLOCK_GRAPH, /* its text is the JSON that page/graph.js draws */
    WB_BLOCK_TABLE,
    WB_BLOCK_CHART
} wb_block_type;

#define WB_BLOCK_NAMES "text|aside|heading|answer|code|graph|table|chart"

typedef enum wb_block_size {
    WB_WIDE,
    WB_HALF,
    WB_FOLDED /* on a screen, shown on request */
} wb_block_size;

typedef struct wb_cell {
    size_t column; /* 0 starts a row */
    const char *text;
    const char *aside; /* a second, smaller text */
    const char *mark;  /* a word that picks its look */
    double bar;        /* from 0 to 1: the length of a bar under it */
} wb_cell;

typedef struct wb_block {
    wb_pool *pool;
    wb_block_type type;
    wb_block_size size;
    const char *title;
    const char *lead;
    const char *text;
    wb_texts notes;
    wb_texts warnings;
    wb_texts columns; /* a '>' before a heading aligns its column to the right */
    wb_cell *cells;
    size_t cell_count;
    wb_chart chart;
} wb_block;

typedef struct wb_section {
    wb_pool *pool;
    const char *anchor;
    const char *title;
    const char *lead;
    wb_block **blocks;
    size_t count;
} wb_section;

/* Starts as {.pool = ..}. */
typedef struct wb_outline {
    wb_pool *pool;
    const char *title;
    wb_texts facts;
    wb_texts warnings; /* those that undo every answer, and so stand above them */
    wb_section **sections;
    size_t count;
} wb_outline;

/* These keep the texts that they are given. `columns` reads "Name|>Figure". */
wb_section *wb_add_section(wb_outline *outline, const char *anchor, const char *title);
wb_block *wb_add_block(wb_section *section, wb_block_type type, wb_block_size size,
                       const char *title);
wb_block *wb_add_table(wb_section *section, wb_block_size size, const char *title,
                       const char *columns);
wb_block *wb_add_chart(wb_section *section, wb_block_size size, const char *title, wb_chart_axis x,
                       wb_chart_axis y);

/* The first cell of a new row, and the next cell of the last row. They copy the text. A cell may
 * move when another is added. */
wb_cell *wb_add_row(wb_block *table, const char *text);
wb_cell *wb_add_cell(wb_block *table, const char *text);

/* Takes away the blocks that have nothing to show, and the sections left empty. */
void wb_outline_prune(wb_outline *outline);

void wb_outline_html(FILE *out, const wb_outline *outline);
/* Leaves charts and graphs out. */
void wb_outline_markdown(FILE *out, const wb_outline *outline);

#endif
