/* Conveniences over Jansson. Readers take a missing key, or one of another type, as absent. */
#ifndef WB_BASE_JSON_H
#define WB_BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* How every document is written. */
#define WB_JSON_FORMAT (JSON_INDENT(2) | JSON_REAL_PRECISION(12))

/* A string value. In text that is not UTF-8, each byte beyond ASCII becomes '?'. */
json_t *wb_json_string(const char *text);
/* An integer when `number` is whole, else a real rounded to three decimals. */
json_t *wb_json_figure(double number);

void wb_json_set_text(json_t *object, const char *key, const char *text);
void wb_json_set_count(json_t *object, const char *key, uint64_t count);
void wb_json_set_figure(json_t *object, const char *key, double number);
void wb_json_set_bool(json_t *object, const char *key, bool value);

/* "" when absent. */
const char *wb_json_text(const json_t *object, const char *key);
/* 0 when absent. 5180 and 5180.0 read the same. */
double wb_json_number(const json_t *object, const char *key);
/* 0 when absent, negative or above 2^62. */
uint64_t wb_json_count(const json_t *object, const char *key);
bool wb_json_bool(const json_t *object, const char *key);

#endif
