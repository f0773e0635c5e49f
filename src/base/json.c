#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *wb_json_string(const char *text)
{
    json_t *value = json_string(text);
    char *plain = value == NULL ? strdup(text) : NULL;
    if (plain != NULL) {
        for (char *at = plain; *at != '\0'; at++) {
            if ((unsigned char)*at > 0x7f) {
                *at = '?';
            }
        }
        value = json_string(plain);
        free(plain);
    }
    return value;
}

json_t *wb_json_figure(double number)
{
    const double rounded = round(number * 1000) / 1000;
    if (rounded == floor(rounded) && fabs(rounded) < 0x1p62) {
        return json_integer((json_int_t)rounded);
    }
    return isfinite(rounded) ? json_real(rounded) : json_null();
}

void wb_json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, wb_json_string(text));
}

void wb_json_set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

void wb_json_set_figure(json_t *object, const char *key, double number)
{
    json_object_set_new(object, key, wb_json_figure(number));
}

void wb_json_set_bool(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

const char *wb_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

double wb_json_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

uint64_t wb_json_count(const json_t *object, const char *key)
{
    const double number = wb_json_number(object, key);
    return number >= 0 && number <= 0x1p62 ? (uint64_t)number : 0;
}

bool wb_json_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
