#include "codec/layout.h"

#include "base/numbers.h"
#include "base/units.h"
#include "base/warnings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ITEMS = 20000 };

/* Any wb_key_type's list. */
typedef struct list {
    char *items;
    size_t count;
} list;

static const wb_key warning_keys[] = {
    {WB_KEY("kind", wb_warning, kind), WB_KEY_TEXT, .stated = wb_always},
    {WB_KEY("text", wb_warning, text), WB_KEY_TEXT, .stated = wb_always}};
static const wb_layout warning_layout = {WB_LAYOUT(warning_keys, wb_warning),
                                         .other = offsetof(wb_warning, other)};

bool wb_always(const void *object)
{
    (void)object;
    return true;
}

static json_t *encode_field(const wb_field *field)
{
    switch (field->kind) {
    case WB_FIELD_TEXT:
        return wb_json_string(field->text);
    case WB_FIELD_NUMBER:
        return field->number == floor(field->number) && fabs(field->number) < 0x1p63
                   ? json_integer((json_int_t)field->number)
                   : json_real(field->number);
    case WB_FIELD_FLAG:
        return json_boolean(field->number != 0);
    case WB_FIELD_GROUP:
        return wb_fields_encode(&field->members, json_object());
    default:
        return json_loads(field->text, JSON_DECODE_ANY, NULL);
    }
}

json_t *wb_fields_encode(const wb_fields *fields, json_t *out)
{
    for (size_t at = 0; at < fields->count; at++) {
        if (json_object_get(out, fields->items[at].key) == NULL) {
            json_object_set_new(out, fields->items[at].key, encode_field(&fields->items[at]));
        }
    }
    return out;
}

static wb_field decode_field(wb_decoder *decoder, const json_t *in)
{
    wb_pool *pool = decoder->pool;
    if (json_is_object(in)) {
        return (wb_field){
            .kind = WB_FIELD_GROUP, .text = "", .members = wb_fields_decode(decoder, in)};
    }
    if (json_is_string(in)) {
        return (wb_field){.text = wb_pool_text(pool, "%s", json_string_value(in))};
    }
    /* A double would round a larger integer, such as a date in nanoseconds. */
    if (json_is_real(in) || (json_is_integer(in) && fabs(json_number_value(in)) < 0x1p53)) {
        return (wb_field){.kind = WB_FIELD_NUMBER,
                          .text = wb_pool_text(pool, "%.15g", json_number_value(in)),
                          .number = json_number_value(in)};
    }
    const size_t length = json_dumpb(in, NULL, 0, JSON_ENCODE_ANY);
    char *text = wb_pool_alloc(pool, length + 1, 1);
    json_dumpb(in, text, length, JSON_ENCODE_ANY);
    return (wb_field){.kind = json_is_boolean(in) ? WB_FIELD_FLAG : WB_FIELD_OPAQUE,
                      .text = text,
                      .number = json_is_true(in) ? 1 : json_number_value(in)};
}

static bool is_within(wb_decoder *decoder, size_t count, size_t most, const char *noun)
{
    if (count > most && decoder->fault == NULL) {
        decoder->fault = wb_pool_text(decoder->pool, "it is over the limit of %zu %s", most, noun);
    }
    return decoder->fault == NULL;
}

wb_fields wb_fields_decode(wb_decoder *decoder, const json_t *in)
{
    wb_fields fields = {0};
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)in, key, value) {
        if (!is_within(decoder, json_object_size(in), WB_MAX_FIELDS, "keys in an object")) {
            break;
        }
        wb_field field = decode_field(decoder, value);
        field.key = wb_pool_text(decoder->pool, "%s", key);
        *WB_APPEND(decoder->pool, fields.items, fields.count) = field;
    }
    return fields;
}

static const wb_layout *item_layout(const wb_key *key)
{
    return key->type == WB_KEY_WARNINGS ? &warning_layout : key->layout;
}

static size_t item_size(const wb_key *key)
{
    return key->type == WB_KEY_TEXTS      ? sizeof(char *)
           : key->type == WB_KEY_INTEGERS ? sizeof(int64_t)
                                          : item_layout(key)->size;
}

static list list_at(const void *member)
{
    list found;
    memcpy(&found, member, sizeof found);
    return found;
}

static void *pointer_at(const void *member)
{
    void *found;
    memcpy(&found, member, sizeof found);
    return found;
}

static bool is_empty(const wb_key *key, const void *member)
{
    switch (key->type) {
    case WB_KEY_FIGURE:
        return *(const double *)member == 0;
    case WB_KEY_REAL:
        return !isfinite(*(const double *)member) || *(const double *)member <= 0;
    case WB_KEY_TEXT:
        return pointer_at(member) == NULL || *(const char *)pointer_at(member) == '\0';
    case WB_KEY_OBJECT:
        return pointer_at(member) == NULL;
    case WB_KEY_INTEGERS:
    case WB_KEY_TEXTS:
    case WB_KEY_FIELDS:
    case WB_KEY_WARNINGS:
    case WB_KEY_LIST:
        return list_at(member).count == 0;
    default:
        return wb_load_integer(member, key->size) == key->absent;
    }
}

static json_t *encode_list(const wb_key *key, list given)
{
    const wb_layout *layout = item_layout(key);
    json_t *out = json_array();
    for (size_t at = 0; at < given.count; at++) {
        const char *item = given.items + at * item_size(key);
        json_array_append_new(out, key->type == WB_KEY_TEXTS ? wb_json_string(pointer_at(item))
                                   : key->type == WB_KEY_INTEGERS
                                       ? json_integer((json_int_t)wb_load_integer(item, 8))
                                       : wb_encode(layout, item, json_object()));
    }
    return out;
}

static json_t *encode_member(const wb_key *key, const void *member)
{
    switch (key->type) {
    case WB_KEY_COUNT:
    case WB_KEY_INTEGER:
        return json_integer((json_int_t)wb_load_integer(member, key->size));
    case WB_KEY_FIGURE:
        return wb_json_figure(*(const double *)member);
    case WB_KEY_REAL:
        return is_empty(key, member) ? json_null()
                                     : encode_field(&(wb_field){.kind = WB_FIELD_NUMBER,
                                                                .number = *(const double *)member});
    case WB_KEY_FLAG:
    case WB_KEY_NEGATED:
        return json_boolean(*(const bool *)member == (key->type == WB_KEY_FLAG));
    case WB_KEY_TEXT:
        return wb_json_string(is_empty(key, member) ? "" : pointer_at(member));
    case WB_KEY_CHOICE:
        return json_string(
            wb_format_choice(key->choices, (unsigned)wb_load_integer(member, key->size)).text);
    case WB_KEY_FIELDS:
        return wb_fields_encode(member, json_object());
    case WB_KEY_OBJECT:
        return wb_encode(key->layout, pointer_at(member), json_object());
    default:
        return encode_list(key, list_at(member));
    }
}

static bool is_written(const wb_key *key, const void *object)
{
    return !is_empty(key, (const char *)object + key->offset) ||
           (key->stated != NULL && key->stated(object));
}

json_t *wb_encode(const wb_layout *layout, const void *object, json_t *out)
{
    const wb_fields *other = layout->other > 0
                                 ? (const wb_fields *)((const char *)object + layout->other)
                                 : &(wb_fields){0};
    if (layout->encode != NULL) {
        layout->encode(object, out);
    }
    for (const wb_key *key = layout->keys; key < layout->keys + layout->key_count; key++) {
        const void *member = (const char *)object + key->offset;
        if (is_written(key, object) &&
            !(is_empty(key, member) && wb_fields_find(other, key->name) != NULL)) {
            json_object_set_new(out, key->name, encode_member(key, member));
        }
    }
    return wb_fields_encode(other, out);
}

static bool decode_list(const wb_key *key, wb_decoder *decoder, const json_t *in, void *member)
{
    const wb_layout *layout = item_layout(key);
    const size_t size = item_size(key);
    const size_t count = json_array_size(in);
    list taken = {0};
    while (taken.count < count && is_within(decoder, count, key->most > 0 ? key->most : MOST_ITEMS,
                                            key->most > 0 ? key->noun : "items in a list")) {
        json_t *item = json_array_get(in, taken.count);
        taken.items = wb_pool_grow(decoder->pool, taken.items, taken.count, size);
        void *place = taken.items + taken.count++ * size;
        if (key->type == WB_KEY_TEXTS) {
            *(const char **)place = decode_field(decoder, item).text;
        } else if (key->type == WB_KEY_INTEGERS) {
            *(int64_t *)place = json_integer_value(item);
        } else {
            wb_decode(layout, decoder, item, place);
        }
    }
    memcpy(member, &taken, sizeof taken);
    if (key->type == WB_KEY_WARNINGS) {
        ((wb_warnings *)member)->pool = decoder->pool;
    }
    return json_is_array(in);
}

/* `in` is NULL when the key is missing. False unless it was of the key's type. */
static bool decode_member(const wb_key *key, wb_decoder *decoder, json_t *in, void *member)
{
    const double number = json_number_value(in);
    const char *text = json_is_string(in) ? json_string_value(in) : "";
    unsigned index = key->absent;
    wb_error unknown;
    switch (key->type) {
    case WB_KEY_COUNT: {
        const bool fits = json_is_number(in) && number >= 0 &&
                          number <= (key->size < sizeof(uint64_t) ? UINT32_MAX : 0x1p62);
        wb_store_integer(member, key->size, fits ? (uint64_t)ceil(number) : 0);
        return fits;
    }
    case WB_KEY_INTEGER:
        *(int64_t *)member = json_integer_value(in);
        return json_is_integer(in);
    case WB_KEY_FIGURE:
    case WB_KEY_REAL:
        *(double *)member = number;
        return json_is_number(in) || (key->type == WB_KEY_REAL && json_is_null(in));
    case WB_KEY_FLAG:
    case WB_KEY_NEGATED:
        *(bool *)member = key->type == WB_KEY_FLAG ? json_is_true(in) : json_is_false(in);
        return json_is_boolean(in);
    case WB_KEY_TEXT:
        *(const char **)member = *text != '\0' ? wb_pool_text(decoder->pool, "%s", text) : "";
        return json_is_string(in);
    case WB_KEY_CHOICE: {
        const bool known = wb_parse_choice(text, key->choices, &index, &unknown) == WB_OK;
        wb_store_integer(member, key->size, known ? index : key->absent);
        return known;
    }
    case WB_KEY_FIELDS:
        *(wb_fields *)member = wb_fields_decode(decoder, in);
        return json_is_object(in);
    case WB_KEY_OBJECT:
        if (json_is_object(in)) {
            void *object = wb_pool_alloc(decoder->pool, 1, key->layout->size);
            wb_decode(key->layout, decoder, in, object);
            memcpy(member, &object, sizeof object);
        }
        return json_is_object(in);
    default:
        return decode_list(key, decoder, in, member);
    }
}

void wb_decode(const wb_layout *layout, wb_decoder *decoder, json_t *in, void *object)
{
    if (layout->decode != NULL) {
        layout->decode(decoder, in, object);
    }
    for (const wb_key *key = layout->keys; key < layout->keys + layout->key_count; key++) {
        if (decode_member(key, decoder, json_object_get(in, key->name),
                          (char *)object + key->offset) &&
            is_written(key, object)) {
            json_object_del(in, key->name);
        }
    }
    if (layout->other > 0) {
        *(wb_fields *)((char *)object + layout->other) = wb_fields_decode(decoder, in);
    }
}
