#include "base/json.h"

#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where the string, number or word at `at` ends. */
static size_t skip_token(const char *text, size_t length, size_t at)
{
    if (text[at++] != '"') {
        while (at < length && (isalnum((unsigned char)text[at]) || text[at] == '.' ||
                               text[at] == '-' || text[at] == '+')) {
            at++;
        }
        return at;
    }
    while (at < length && text[at] != '"') {
        at += text[at] == '\\' ? 2 : 1;
    }
    return at + 1;
}

static wb_status refuse(wb_error *error, const char *subject, size_t limit, const char *what)
{
    return wb_fail(error, WB_BAD_INPUT, "%s over the limit of %s %s", subject,
                   wb_format_count(limit).text, what);
}

wb_status wb_json_check_size(const char *text, size_t length, wb_json_size *size, wb_error *error)
{
    const char *subject = size->values > 0 ? "with the files before it, it is" : "it is";
    ptrdiff_t depth = 0;
    size_t token_bytes = 0; /* of the latest token, without quotes */
    for (size_t at = 0, next; at < length; at = next) {
        const char first = text[at];
        next = at + 1;
        if (first == '{' || first == '[') {
            size->values++;
            size->containers++;
            depth++;
        } else if (first == '}' || first == ']') {
            depth--;
        } else if (first == '"' || first == '-' || isalnum((unsigned char)first)) {
            next = skip_token(text, length, at);
            token_bytes = next - at - (first == '"' ? 2 : 0);
            size->values++;
        } else if (first == ':' && size->values > 0) {
            size->values--; /* that token was a key */
        }
        if (first == ':' && token_bytes > WB_JSON_MAX_KEY_BYTES) {
            return refuse(error, "it is", WB_JSON_MAX_KEY_BYTES, "bytes in a key");
        }
        if (token_bytes > WB_JSON_MAX_TOKEN_BYTES) {
            return refuse(error, "it is", WB_JSON_MAX_TOKEN_BYTES, "bytes in a string or number");
        }
        if (depth > WB_JSON_MAX_DEPTH) {
            return refuse(error, "it is", WB_JSON_MAX_DEPTH, "levels of nesting");
        }
        if (size->containers > WB_JSON_MAX_CONTAINERS) {
            return refuse(error, subject, WB_JSON_MAX_CONTAINERS, "JSON objects and arrays");
        }
        if (size->values > WB_JSON_MAX_VALUES) {
            return refuse(error, subject, WB_JSON_MAX_VALUES, "JSON values");
        }
    }
    return WB_OK;
}

wb_status wb_json_parse(const char *text, size_t length, json_t **value, wb_error *error)
{
    *value = NULL;
    size_t blanks = 0;
    while (blanks < length && isspace((unsigned char)text[blanks])) {
        blanks++;
    }
    if (blanks == length) {
        return wb_fail(error, WB_BAD_INPUT, "it is empty");
    }
    /* Jansson gives up on anything else at once, and its message says more. */
    if (text[blanks] == '{' || text[blanks] == '[') {
        WB_TRY(wb_json_check_size(text, length, &(wb_json_size){0}, error));
    }
    json_error_t fault;
    errno = 0;
    *value = json_loadb(text, length, JSON_REJECT_DUPLICATES, &fault);
    if (*value != NULL) {
        return WB_OK;
    }
    /* Jansson reports a failed allocation as a fault of syntax, or not at all. */
    if (errno == ENOMEM) {
        return wb_fail_memory(error);
    }
    /* A cut inside a word or a number shows as a bad token at the very end. */
    const bool cut =
        json_error_code(&fault) == json_error_premature_end_of_input ||
        (text[blanks] == '{' && (size_t)fault.position == length && text[length - 1] != '}');
    return wb_fail(error, WB_BAD_INPUT, "it is %s (line %d: %s)",
                   cut ? "truncated" : "not valid JSON in UTF-8", fault.line, fault.text);
}

void wb_json_print(FILE *out, json_t *value)
{
    json_dumpf(value, out, WB_JSON_FORMAT);
    fputc('\n', out);
    json_decref(value);
}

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
