#include "report/table.h"

#include "base/numbers.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* In `text`, a newline starts each row. */
static void append(wb_table *table, bool new_row, const char *format, va_list arguments)
{
    char cells[8 * WB_ERROR_MAX];
    vsnprintf(cells, sizeof cells, format, arguments);
    for (char *at = cells; *at != '\0'; at++) {
        *at = (char)(iscntrl((unsigned char)*at) && *at != '\t' ? '?' : *at);
    }
    char *text = table->cut_short ? NULL : realloc(table->text, table->length + strlen(cells) + 2);
    table->cut_short = text == NULL;
    if (text != NULL) {
        table->text = text;
        table->length += (size_t)sprintf(text + table->length, new_row ? "\n%s" : "%s", cells);
    }
}

void wb_table_row(wb_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(table, true, format, arguments);
    va_end(arguments);
}

void wb_table_extend(wb_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(table, false, format, arguments);
    va_end(arguments);
}

/* Widens the columns to fit each row, and writes it if there is an `out`. */
static void lay_out(const wb_table *table, int widths[WB_TABLE_COLUMNS], FILE *out)
{
    const size_t columns = WB_MIN(strlen(table->align), WB_TABLE_COLUMNS);
    size_t column = 0;
    int blanks = 0; /* held back until text follows, so that no line ends in them */
    for (const char *at = table->text; at != NULL && *at != '\0';) {
        const char *cell = ++at;
        int width = 0;
        for (; strchr("\t\n", *at) == NULL; at++) {
            width += (*at & 0xC0) != 0x80; /* UTF-8 characters, not bytes */
        }
        const bool last = *at != '\t';
        int padding = 0;
        if (column < columns && (!last || column + 1 == columns)) {
            widths[column] = WB_MAX(widths[column], width);
            padding = widths[column] - width;
        }
        const int before = padding > 0 && table->align[column] == 'r' ? padding : 0;
        if (out != NULL) {
            fprintf(out, "%*s%.*s%s", at > cell ? blanks + before : 0, "", (int)(at - cell), cell,
                    last ? "\n" : "");
        }
        blanks = last ? 0 : (at > cell ? -before : blanks) + padding + 2;
        column = last ? 0 : column + 1;
    }
}

void wb_table_write(wb_table *table, FILE *out)
{
    int widths[WB_TABLE_COLUMNS] = {0};
    lay_out(table, widths, NULL);
    lay_out(table, widths, out);
    fputs(table->cut_short ? "(the table is cut short: out of memory)\n" : "", out);
    wb_table_clear(table);
}

void wb_table_clear(wb_table *table)
{
    free(table->text);
    *table = (wb_table){.align = table->align};
}
