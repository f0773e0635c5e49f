/* What a report says, apart from how HTML or Markdown writes it. It is held as Jansson values, and
 * all text in it is plain: only the writers know about markup.
 *
 *   outline  title, facts[], warnings[], sections[]
 *   section  anchor, title, lead, blocks[]; one without blocks is not shown
 *   block    type, layout, title, lead, notes[], and by type:
 *              text, aside, headline (one large figure), code: text
 *              table: columns[], rows[]
 *              chart: see chart.h
 *   row      an array of cells
 *   cell     text, aside (a second, smaller text), mark (a word that picks its look)
 *
 * Functions that add something return it, borrowed from its parent. */
#ifndef WB_REPORT_OUTLINE_H
#define WB_REPORT_OUTLINE_H

#include "base/error.h"
#include "base/json.h"

#include <stdio.h>

typedef enum wb_layout {
    WB_LAYOUT_WIDE,
    WB_LAYOUT_HALF,
    WB_LAYOUT_FOLDED /* on a screen, shown on request */
} wb_layout;

json_t *wb_outline_new(void);
json_t *wb_add_section(json_t *outline, const char *anchor, const char *title);
json_t *wb_find_section(const json_t *outline, const char *anchor);
json_t *wb_add_block(json_t *section, const char *type, wb_layout layout);
/* `columns` reads "Name|>Figure", where '>' aligns a column to the right. */
json_t *wb_add_table(json_t *section, wb_layout layout, const char *columns);
json_t *wb_add_row(json_t *table);
json_t *wb_add_cell(json_t *row, const char *format, ...) WB_PRINTF(2, 3);
/* Takes the string `text`. */
json_t *wb_add_cell_of(json_t *row, json_t *text);
void wb_mark(json_t *cell, const char *mark);
/* Takes the last block of a section away again if it is a table without rows. */
void wb_drop_empty_table(json_t *section);

/* The array under `key`, made if it is not there. */
json_t *wb_list(json_t *object, const char *key);
/* Takes `value`. */
json_t *wb_append(json_t *array, json_t *value);
/* Appends a string to an array, or sets one in an object. */
void wb_add(json_t *array, const char *format, ...) WB_PRINTF(2, 3);
void wb_set(json_t *object, const char *key, const char *format, ...) WB_PRINTF(3, 4);
/* The keys of an object as a new array, in the order of their setting or sorted. */
json_t *wb_keys(const json_t *object);
json_t *wb_sorted_keys(const json_t *object);
/* Takes an array of strings, and gives one string. */
json_t *wb_join(json_t *parts, const char *separator);

void wb_outline_html(FILE *out, const json_t *outline);
/* Leaves charts and headlines out. */
void wb_outline_markdown(FILE *out, const json_t *outline);

#endif
