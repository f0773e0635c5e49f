/* Aligned columns of text. Every table that a command prints on a terminal goes through this. */
#ifndef WB_REPORT_TABLE_H
#define WB_REPORT_TABLE_H

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

enum { WB_TABLE_COLUMNS = 72 };

/* Starts as {.align = "lrr"}: one letter for each column, left or right. */
typedef struct wb_table {
    const char *align;
    char *text; /* NULL while there is no row */
    size_t length;
    bool cut_short;
} wb_table;

/* Adds a row, whose cells are split at tabs. The last cell of a row that is short of cells runs on
 * over the columns after it, as a reason does. Other control characters become '?'. */
void wb_table_row(wb_table *table, const char *format, ...) WB_PRINTF(2, 3);

/* Goes on with the last row: a tab starts its next cell. */
void wb_table_extend(wb_table *table, const char *format, ...) WB_PRINTF(2, 3);

void wb_table_clear(wb_table *table);

/* Writes the rows, and empties the table. If memory was short, a last line says so. */
void wb_table_write(wb_table *table, FILE *out);

#endif
