/* Tables that map a struct to a JSON object, in both directions.
 *
 * A member that is 0 or empty is left out, unless its row says when it is `stated`. Reading takes a
 * key that is missing, or of another type, as 0 or "". What no row takes goes to the struct's
 * `other`, if it has that, and is written again. */
#ifndef WB_CODEC_LAYOUT_H
#define WB_CODEC_LAYOUT_H

#include "base/fields.h"
#include "base/json.h"

typedef enum wb_key_type {
    WB_KEY_COUNT,    /* an integer or enum that is not negative */
    WB_KEY_INTEGER,  /* of 64 bits, exactly, and with a sign */
    WB_KEY_INTEGERS, /* a pointer to those; their count, a size_t, is the next member */
    WB_KEY_FIGURE,   /* a double, to three decimals */
    WB_KEY_REAL,     /* a double; null when it is 0 or infinite */
    WB_KEY_FLAG,
    WB_KEY_NEGATED, /* a bool that is written as false when it is set */
    WB_KEY_TEXT,
    WB_KEY_CHOICE, /* an enum, by its name */
    WB_KEY_TEXTS,
    WB_KEY_FIELDS,
    WB_KEY_WARNINGS,
    WB_KEY_OBJECT, /* a pointer to a struct */
    WB_KEY_LIST    /* a pointer to structs; their count, a size_t, is the next member */
} wb_key_type;

typedef struct wb_key {
    const char *name;
    size_t offset;
    size_t size;
    wb_key_type type;
    /* Optional: whether it is written even when 0. It may look at the members of earlier rows. */
    bool (*stated)(const void *object);
    const char *choices;
    unsigned absent; /* the choice that stands for none, or for an unknown one */
    const struct wb_layout *layout;
    size_t most; /* items in a list, and what they are called */
    const char *noun;
} wb_key;

/* The start of a row: {WB_KEY("sent", wb_point, sent), WB_KEY_COUNT}. */
#define WB_KEY(key, type, member)                                                                  \
    .name = (key), offsetof(type, member), sizeof(__typeof__(((type *)0)->member))

typedef struct wb_decoder {
    wb_pool *pool;
    const char *fault; /* NULL until something is over a limit, and then what */
} wb_decoder;

typedef struct wb_layout {
    const wb_key *keys;
    size_t key_count;
    size_t size;  /* of the struct */
    size_t other; /* the offset of its `other`; 0 for none */
    /* Optional, for what rows cannot say. Both run first; `decode` removes the keys it takes. */
    void (*encode)(const void *object, json_t *out);
    void (*decode)(wb_decoder *decoder, json_t *in, void *object);
} wb_layout;

#define WB_LAYOUT(rows, type) .keys = (rows), .key_count = WB_COUNT(rows), .size = sizeof(type)

bool wb_always(const void *object);

/* Adds the struct's keys to `out`, and gives that back. */
json_t *wb_encode(const wb_layout *layout, const void *object, json_t *out);

/* Fills a zeroed struct. It uses `in` up: the keys that it takes are removed. */
void wb_decode(const wb_layout *layout, wb_decoder *decoder, json_t *in, void *object);

/* Adds the fields that `out` has no key for, and gives that back. */
json_t *wb_fields_encode(const wb_fields *fields, json_t *out);
wb_fields wb_fields_decode(wb_decoder *decoder, const json_t *in);

#endif
