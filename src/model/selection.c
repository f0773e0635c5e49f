#include "model/selection.h"

#include "base/payload.h"

#include <stdlib.h>
#include <string.h>

wb_status wb_list_split(const char *text, wb_item_taker *take, void *context, wb_error *error)
{
    char *items = strdup(text);
    wb_status status = wb_fail(error, WB_BAD_INPUT, "the list is empty");
    for (char *rest = items; rest != NULL;) {
        const char *item = strsep(&rest, ",");
        if (item[strspn(item, " \t\r\n")] != '\0' &&
            (status = take(item, context, error)) != WB_OK) {
            break;
        }
    }
    free(items);
    return status;
}

wb_status wb_list_check_room(size_t count, wb_error *error)
{
    return count < WB_MAX_SELECTED
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "that is over the limit of %d", WB_MAX_SELECTED);
}

bool wb_is_grouped_number(const char *text)
{
    text += strspn(text, " \t");
    size_t groups = 0;
    for (size_t digits;
         (digits = strspn(text, "0123456789")) > 0 && digits <= 3 && (groups == 0 || digits == 3);
         text += digits + 1) {
        groups++;
        if (text[digits] != ',') {
            return groups > 1 && text[digits + strspn(text + digits, " \t\r\n")] == '\0';
        }
    }
    return false;
}

const char *wb_ungroup_number(wb_pool *pool, const char *text)
{
    if (!wb_is_grouped_number(text) || strstr(text, ",0") == NULL) {
        return text;
    }
    char *plain = wb_pool_alloc(pool, strlen(text), 1);
    for (char *to = plain; *text != '\0'; text++) {
        if (*text != ',') {
            *to++ = *text;
        }
    }
    return plain;
}

bool wb_values_have(const wb_values *values, wb_setting_id id, wb_value value)
{
    for (size_t at = 0; at < values->count; at++) {
        if (wb_values_equal(id, values->items[at], value)) {
            return true;
        }
    }
    return false;
}

typedef struct parser {
    wb_pool *pool;
    wb_setting_id id;
    wb_values *values;
} parser;

static wb_status add_value(const parser *self, wb_value value, wb_error *error)
{
    if (!wb_values_have(self->values, self->id, value)) {
        WB_TRY(wb_list_check_room(self->values->count, error));
        self->values->items[self->values->count++] = value;
    }
    return WB_OK;
}

/* An end that is left out keeps `bytes` as it is. */
static wb_status read_range_end(const char *text, size_t *bytes, wb_error *error)
{
    return text[strspn(text, " \t\r\n")] != '\0' ? wb_parse_size(text, bytes, error) : WB_OK;
}

/* 32..1k, 64k.. or ..1k: the sizes of the axis that lie within. */
static wb_status take_range(const parser *self, const char *item, wb_error *error)
{
    const char *dots = strstr(item, "..");
    size_t low = 0;
    size_t high = SIZE_MAX;
    if (dots[2] == '.') {
        return wb_fail(error, WB_BAD_INPUT, "a range has two dots, as 32..1k");
    }
    WB_TRY(read_range_end(wb_pool_text(self->pool, "%.*s", (int)(dots - item), item), &low, error));
    WB_TRY(read_range_end(dots + 2, &high, error));
    if (low > high) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' must have the smaller size first", item);
    }
    wb_texts axis = {0};
    bool found = false;
    for (size_t at = 0; at < WB_AXIS_POINTS; at++) {
        wb_texts_add(self->pool, &axis, wb_format_size(wb_axis[at]).text);
        if (wb_axis[at] >= low && wb_axis[at] <= high) {
            WB_TRY(add_value(self, (wb_value){.number = (double)wb_axis[at]}, error));
            found = true;
        }
    }
    return found ? WB_OK
                 : wb_fail(error, WB_BAD_INPUT, "'%.64s' holds no size of the axis: %s", item,
                           wb_texts_join(self->pool, &axis, ", "));
}

static wb_status take_value(const char *item, void *context, wb_error *error)
{
    const parser *self = context;
    if (self->id == WB_SETTING_payload_bytes && strstr(item, "..") != NULL) {
        return take_range(self, item, error);
    }
    wb_value value;
    WB_TRY(wb_setting_parse(self->pool, self->id, item, &value, error));
    return add_value(self, value, error);
}

wb_status wb_values_parse(wb_pool *pool, wb_setting_id id, const char *text, wb_values *values,
                          wb_error *error)
{
    parser self = {pool, id, values};
    const unsigned traits = wb_settings[id].traits;
    if ((traits & WB_SELECTS) == 0) {
        const bool is_number = (traits & WB_LIST) != 0 && !wb_setting_is_text(id);
        const wb_status status =
            take_value(is_number ? wb_ungroup_number(pool, text) : text, &self, error);
        if (status == WB_OK || (traits & WB_LIST) == 0) {
            return status;
        }
    }
    return wb_list_split(text, take_value, &self, error);
}

wb_spec wb_selection_first(const wb_selection *selection)
{
    wb_spec spec = wb_spec_blank();
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_selection_has(selection, id)) {
            wb_spec_set(&spec, id, selection->values[id].items[0]);
        }
    }
    return spec;
}

bool wb_selection_picks(const wb_selection *selection, const wb_spec *spec)
{
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        const wb_values *values = &selection->values[id];
        if ((wb_settings[id].traits & WB_SELECTS) != 0 && values->count > 0 &&
            wb_spec_has(spec, id) && !wb_values_have(values, id, wb_spec_get(spec, id)) &&
            !(id == WB_SETTING_transport &&
              wb_values_have(values, id, (wb_value){.text = "all"}))) {
            return false;
        }
    }
    return true;
}
