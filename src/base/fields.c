#include "base/fields.h"

#include <string.h>

const wb_field *wb_fields_find(const wb_fields *fields, const char *key)
{
    for (size_t at = 0; at < fields->count; at++) {
        if (strcmp(fields->items[at].key, key) == 0) {
            return &fields->items[at];
        }
    }
    return NULL;
}

const char *wb_fields_text(const wb_fields *fields, const char *key)
{
    const wb_field *field = wb_fields_find(fields, key);
    return field != NULL ? field->text : "";
}

double wb_fields_number(const wb_fields *fields, const char *key)
{
    const wb_field *field = wb_fields_find(fields, key);
    return field != NULL ? field->number : 0;
}

const wb_fields *wb_fields_group(const wb_fields *fields, const char *key)
{
    static const wb_fields none;
    const wb_field *field = wb_fields_find(fields, key);
    return field != NULL ? &field->members : &none;
}

void wb_fields_set(wb_pool *pool, wb_fields *fields, wb_field field)
{
    wb_field *place = (wb_field *)wb_fields_find(fields, field.key);
    field.key = place != NULL ? place->key : wb_pool_text(pool, "%s", field.key);
    field.text = field.kind == WB_FIELD_NUMBER ? wb_pool_text(pool, "%.15g", field.number)
                                               : wb_pool_text(pool, "%s", field.text);
    *(place != NULL ? place : WB_APPEND(pool, fields->items, fields->count)) = field;
}

void wb_fields_set_text(wb_pool *pool, wb_fields *fields, const char *key, const char *text)
{
    wb_fields_set(pool, fields, (wb_field){.key = key, .kind = WB_FIELD_TEXT, .text = text});
}

void wb_fields_set_number(wb_pool *pool, wb_fields *fields, const char *key, double number)
{
    wb_fields_set(pool, fields, (wb_field){.key = key, .kind = WB_FIELD_NUMBER, .number = number});
}

void wb_fields_add_number(wb_pool *pool, wb_fields *fields, const char *key, double number)
{
    wb_fields_set_number(pool, fields, key, wb_fields_number(fields, key) + number);
}

wb_fields wb_fields_without(wb_pool *pool, const wb_fields *fields, const char *key)
{
    wb_fields rest = {0};
    for (size_t at = 0; at < fields->count; at++) {
        if (strcmp(fields->items[at].key, key) != 0) {
            *WB_APPEND(pool, rest.items, rest.count) = fields->items[at];
        }
    }
    return rest;
}
