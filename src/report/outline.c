#include "report/outline.h"

#include <stdlib.h>
#include <string.h>

/* The string that a function's `format` and further arguments give. */
#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (text) = json_vsprintf(format, arguments);                                                 \
        va_end(arguments);                                                                         \
    } while (0)

json_t *wb_append(json_t *array, json_t *value)
{
    return json_array_append_new(array, value) == 0 ? value : NULL;
}

json_t *wb_list(json_t *object, const char *key)
{
    if (json_object_get(object, key) == NULL) {
        json_object_set_new(object, key, json_array());
    }
    return json_object_get(object, key);
}

json_t *wb_outline_new(void)
{
    return json_pack("{s[]}", "sections");
}

json_t *wb_add_section(json_t *outline, const char *anchor, const char *title)
{
    return wb_append(wb_list(outline, "sections"),
                     json_pack("{ss ss}", "anchor", anchor, "title", title));
}

json_t *wb_find_section(const json_t *outline, const char *anchor)
{
    size_t at;
    json_t *section;
    json_array_foreach (json_object_get(outline, "sections"), at, section) {
        if (strcmp(wb_json_text(section, "anchor"), anchor) == 0) {
            return section;
        }
    }
    return NULL;
}

json_t *wb_add_block(json_t *section, const char *type, wb_layout layout)
{
    return wb_append(wb_list(section, "blocks"),
                     json_pack("{ss si}", "type", type, "layout", (int)layout));
}

json_t *wb_add_table(json_t *section, wb_layout layout, const char *columns)
{
    json_t *table = wb_add_block(section, "table", layout);
    while (*columns != '\0') {
        const size_t length = strcspn(columns, "|");
        wb_add(wb_list(table, "columns"), "%.*s", (int)length, columns);
        columns += length + (columns[length] == '|');
    }
    return table;
}

json_t *wb_add_row(json_t *table)
{
    return wb_append(wb_list(table, "rows"), json_array());
}

json_t *wb_add_cell_of(json_t *row, json_t *text)
{
    return wb_append(row, json_pack("{so?}", "text", text));
}

json_t *wb_add_cell(json_t *row, const char *format, ...)
{
    json_t *text;
    FORMAT_INTO(text, format);
    return wb_add_cell_of(row, text);
}

void wb_mark(json_t *cell, const char *mark)
{
    wb_json_set_text(cell, "mark", mark);
}

void wb_drop_empty_table(json_t *section)
{
    json_t *blocks = wb_list(section, "blocks");
    const size_t last = json_array_size(blocks) - 1;
    const json_t *block = json_array_get(blocks, last);
    if (strcmp(wb_json_text(block, "type"), "table") == 0 &&
        json_array_size(json_object_get(block, "rows")) == 0) {
        json_array_remove(blocks, last);
    }
}

void wb_add(json_t *array, const char *format, ...)
{
    json_t *text;
    FORMAT_INTO(text, format);
    json_array_append_new(array, text);
}

void wb_set(json_t *object, const char *key, const char *format, ...)
{
    json_t *text;
    FORMAT_INTO(text, format);
    json_object_set_new(object, key, text);
}

json_t *wb_keys(const json_t *object)
{
    json_t *keys = json_array();
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        json_array_append_new(keys, json_string(key));
    }
    return keys;
}

json_t *wb_sorted_keys(const json_t *object)
{
    char *text = json_dumps(object, JSON_SORT_KEYS);
    json_t *sorted = json_loads(text, 0, NULL);
    json_t *keys = wb_keys(sorted);
    json_decref(sorted);
    free(text);
    return keys;
}

json_t *wb_join(json_t *parts, const char *separator)
{
    size_t at;
    size_t room = 1;
    const json_t *part;
    json_array_foreach (parts, at, part) {
        room += strlen(separator) + json_string_length(part);
    }
    char *text = calloc(room, 1);
    char *end = text;
    for (at = 0; text != NULL && at < json_array_size(parts); at++) {
        end = stpcpy(end, at > 0 ? separator : "");
        end = stpcpy(end, json_string_value(json_array_get(parts, at)));
    }
    json_t *joined = json_string(text);
    free(text);
    json_decref(parts);
    return joined;
}
