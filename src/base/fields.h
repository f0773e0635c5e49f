/* Named values whose names the code does not fix: a transport's options and counters, the facts of
 * a host, a user's labels, and the keys that a newer release wrote. They keep their order. */
#ifndef WB_BASE_FIELDS_H
#define WB_BASE_FIELDS_H

#include "base/pool.h"

enum { WB_MAX_FIELDS = 1000 }; /* in one list, since looking one up reads them all */

/* Starts as all zeros. */
typedef struct wb_fields {
    struct wb_field *items;
    size_t count;
} wb_fields;

typedef enum wb_field_kind {
    WB_FIELD_TEXT,
    WB_FIELD_NUMBER,
    WB_FIELD_FLAG,
    WB_FIELD_GROUP,
    WB_FIELD_OPAQUE /* anything else, kept as the file spelt it */
} wb_field_kind;

typedef struct wb_field {
    const char *key;
    wb_field_kind kind;
    const char *text; /* of every kind, as a person reads it; "" for a group */
    double number;    /* of a number; 1 or 0 for a flag */
    wb_fields members;
} wb_field;

/* NULL when absent. */
const wb_field *wb_fields_find(const wb_fields *fields, const char *key);

/* "", 0 or an empty list when absent. */
const char *wb_fields_text(const wb_fields *fields, const char *key);
double wb_fields_number(const wb_fields *fields, const char *key);
const wb_fields *wb_fields_group(const wb_fields *fields, const char *key);

/* These add a field or replace its value. They copy the key and the text, but not the members. */
void wb_fields_set(wb_pool *pool, wb_fields *fields, wb_field field);
void wb_fields_set_text(wb_pool *pool, wb_fields *fields, const char *key, const char *text);
void wb_fields_set_number(wb_pool *pool, wb_fields *fields, const char *key, double number);

/* A copy that lacks this key. */
wb_fields wb_fields_without(wb_pool *pool, const wb_fields *fields, const char *key);

/* Adds to a counter, which starts at 0. */
void wb_fields_add_number(wb_pool *pool, wb_fields *fields, const char *key, double number);

#endif
