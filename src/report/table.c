#include "report/table.h"

#include "base/json.h"
#include "base/numbers.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

void wb_table_row(wb_table *table, const char *format, ...)
{
    char line[4 * WB_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at != '\0'; at++) {
        if (iscntrl((unsigned char)*at) && *at != '\t') {
            *at = '?';
        }
    }
    json_t *cells = json_array();
    for (char *rest = line; rest != NULL;) {
        json_array_append_new(cells, wb_json_string(strsep(&rest, "\t")));
    }
    if (table->rows == NULL) {
        table->rows = json_array();
    }
    json_array_append_new(table->rows, cells);
}

/* How many cells of a row keep to their columns. */
static size_t aligned_cells(const wb_table *table, const json_t *cells)
{
    const size_t columns = WB_MIN(strlen(table->align), WB_TABLE_COLUMNS);
    return json_array_size(cells) < columns ? json_array_size(cells) - 1 : columns;
}

static void write_row(const wb_table *table, const json_t *cells, const int *widths, FILE *out)
{
    int blanks = 0; /* held back until text follows, so that no line ends in them */
    for (size_t column = 0; column < json_array_size(cells); column++) {
        const char *text = json_string_value(json_array_get(cells, column));
        const bool aligned = column < aligned_cells(table, cells);
        const int padding = aligned ? widths[column] - (int)strlen(text) : 0;
        const int before = aligned && table->align[column] == 'r' ? padding : 0;
        blanks += before;
        if (text[0] != '\0') {
            fprintf(out, "%*s%s", blanks, "", text);
            blanks = 0;
        }
        blanks += padding - before + 2;
    }
    fputc('\n', out);
}

void wb_table_write(wb_table *table, FILE *out)
{
    int widths[WB_TABLE_COLUMNS] = {0};
    size_t row;
    const json_t *cells;
    json_array_foreach (table->rows, row, cells) {
        for (size_t column = 0; column < aligned_cells(table, cells); column++) {
            const int width = (int)json_string_length(json_array_get(cells, column));
            widths[column] = WB_MAX(widths[column], width);
        }
    }
    json_array_foreach (table->rows, row, cells) {
        write_row(table, cells, widths, out);
    }
    json_decref(table->rows);
    table->rows = NULL;
}
