/* Aligned columns of text, for a terminal. */
#ifndef WB_REPORT_TABLE_H
#define WB_REPORT_TABLE_H

#include "base/error.h"

#include <jansson.h>
#include <stdio.h>

enum { WB_TABLE_COLUMNS = 24 };

/* Starts as {.align = "lrr"}: one letter for each column, left or right. */
typedef struct wb_table {
    const char *align;
    json_t *rows;
} wb_table;

/* Adds a row, whose cells are split at tabs. The last cell of a row that is short of cells runs on
 * over the columns after it, as a reason does. Other control characters become '?'. */
void wb_table_row(wb_table *table, const char *format, ...) WB_PRINTF(2, 3);

/* Writes the rows, and empties the table. */
void wb_table_write(wb_table *table, FILE *out);

#endif
