/* The result document, held as Jansson values. docs/results.md defines its fields. */
#ifndef WB_RESULT_DOCUMENT_H
#define WB_RESULT_DOCUMENT_H

#include "base/error.h"
#include "base/json.h"
#include "base/numbers.h"

enum { WB_SCHEMA = 1, WB_MAX_POINTS = 10000, WB_MAX_ROUNDS = 1000 };

#define WB_MAX_DOCUMENT_BYTES (64 * WB_MIB)

/* A document for this command line (NULL ends it), dated now, with this build, no host yet and
 * an empty `results`. */
json_t *wb_document_new(char *const *command);

/* Parses and checks a document: whatever passes has a known schema and an array `results` whose
 * points each have a unique `id` and a known `status`, and, when that is "ok", a figure above 0
 * and no loss. WB_BAD_INPUT names the cause. */
wb_status wb_document_parse(const char *text, size_t length, json_t **document, wb_error *error);
wb_status wb_document_read(const char *path, json_t **document, wb_error *error);

/* Whole or not at all; see wb_file_write(). */
wb_status wb_document_write(const json_t *document, const char *path, bool replace,
                            wb_error *error);

/* A point's headline figure as time per message, so that more is always worse: the inverse of
 * messages_per_sec for an unpaced stream and where there is no p50_ns, else p50_ns. What is missing
 * is 0. */
typedef struct wb_cost {
    double ns;
    double low_ns;
    double high_ns;
    double floor_ns;
    bool from_throughput;
} wb_cost;

/* Takes a point, or one element of its `rounds`. */
wb_cost wb_cost_of(const json_t *point);

/* Whether the figure lies outside its own interval, which no measurement gives. */
bool wb_cost_was_edited(wb_cost cost);

/* Whether a point has that `status`. */
bool wb_point_is(const json_t *point, const char *status);

#endif
