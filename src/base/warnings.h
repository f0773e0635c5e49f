/* What was warned of while a figure was measured, kept so that it can be stored with that figure.
 * docs/results.md lists the kinds. */
#ifndef WB_BASE_WARNINGS_H
#define WB_BASE_WARNINGS_H

#include "base/fields.h"

typedef struct wb_warning {
    const char *kind; /* lower_case, as "cpu_throttled" */
    const char *text;
    wb_fields other;
} wb_warning;

/* Starts as {.pool = ..}, or as all zeros: then it has a pool of its own until wb_warnings_free().
 */
typedef struct wb_warnings {
    wb_warning *items;
    size_t count;
    wb_pool *pool;
} wb_warnings;

/* Appends one. False when the same is there already. */
bool wb_warn(wb_warnings *warnings, const char *kind, const char *format, ...) WB_PRINTF(3, 4);

void wb_warnings_add_all(wb_warnings *warnings, const wb_warnings *more);
bool wb_warnings_have(const wb_warnings *warnings, const char *kind);
void wb_warnings_free(wb_warnings *warnings);

#endif
