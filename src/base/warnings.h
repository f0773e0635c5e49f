/* What was warned of while a figure was measured, kept so that it can be stored with that figure.
 * docs/results.md lists the kinds. */
#ifndef WB_BASE_WARNINGS_H
#define WB_BASE_WARNINGS_H

#include "base/error.h"

#include <stdbool.h>

typedef struct wb_warning {
    char kind[40]; /* lower_case, as "cpu_throttled" */
    char text[WB_ERROR_MAX];
} wb_warning;

/* Starts as all zeros. */
typedef struct wb_warnings {
    wb_warning *items;
    size_t count;
} wb_warnings;

/* Appends one. False when the same is there already, or memory is short. */
bool wb_warn(wb_warnings *warnings, const char *kind, const char *format, ...) WB_PRINTF(3, 4);

bool wb_warnings_have(const wb_warnings *warnings, const char *kind);
void wb_warnings_free(wb_warnings *warnings);

#endif
