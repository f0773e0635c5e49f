/* Conveniences over Jansson. Readers take a missing key, or one of another type, as absent. */
#ifndef WB_BASE_JSON_H
#define WB_BASE_JSON_H

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* How every document is written. */
#define WB_JSON_FORMAT (JSON_INDENT(2) | JSON_REAL_PRECISION(12))

/* Parsed JSON takes up to 80 times the memory of its text, so its size is limited by what it
 * holds. A result that fills 64 MiB with the shortest rounds there are stays within these. */
enum {
    WB_JSON_MAX_VALUES = 7000000,
    WB_JSON_MAX_CONTAINERS = 1200000, /* objects and arrays */
    WB_JSON_MAX_DEPTH = 100,
    WB_JSON_MAX_KEY_BYTES = 4096,
    WB_JSON_MAX_TOKEN_BYTES = 8 << 20 /* a string or a number */
};

/* Parses an object or array from outside the program. WB_BAD_INPUT names the fault or the limit,
 * and WB_FAILED means that memory ran out. `value` is NULL after either. */
wb_status wb_json_parse(const char *text, size_t length, json_t **value, wb_error *error);

/* Starts as all zeros. */
typedef struct wb_json_size {
    size_t values;
    size_t containers;
} wb_json_size;

/* The check that wb_json_parse() begins with. It allocates nothing and adds to `size`, so several
 * texts can be held to the limits together. */
wb_status wb_json_check_size(const char *text, size_t length, wb_json_size *size, wb_error *error);

/* Prints it in WB_JSON_FORMAT with a line end, and releases it. */
void wb_json_print(FILE *out, json_t *value);

/* A string value. In text that is not UTF-8, each byte beyond ASCII becomes '?'. */
json_t *wb_json_string(const char *text);
/* An integer when `number` is whole, else a real rounded to three decimals. */
json_t *wb_json_figure(double number);

void wb_json_set_text(json_t *object, const char *key, const char *text);
void wb_json_set_bool(json_t *object, const char *key, bool value);

/* "" when absent. */
const char *wb_json_text(const json_t *object, const char *key);
/* 0 when absent. 5180 and 5180.0 read the same. */
double wb_json_number(const json_t *object, const char *key);
/* 0 when absent, negative or above 2^62. */
uint64_t wb_json_count(const json_t *object, const char *key);
bool wb_json_bool(const json_t *object, const char *key);

#endif
