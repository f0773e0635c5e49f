#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool wb_warn(wb_warnings *warnings, const char *kind, const char *format, ...)
{
    wb_warning warning = {0};
    snprintf(warning.kind, sizeof warning.kind, "%s", kind);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    for (size_t at = 0; at < warnings->count; at++) {
        if (memcmp(&warnings->items[at], &warning, sizeof warning) == 0) {
            return false;
        }
    }
    wb_warning *items = reallocarray(warnings->items, warnings->count + 1, sizeof warning);
    if (items == NULL) {
        return false;
    }
    warnings->items = items;
    items[warnings->count++] = warning;
    return true;
}

bool wb_warnings_have(const wb_warnings *warnings, const char *kind)
{
    for (size_t at = 0; at < warnings->count; at++) {
        if (strcmp(warnings->items[at].kind, kind) == 0) {
            return true;
        }
    }
    return false;
}

void wb_warnings_free(wb_warnings *warnings)
{
    free(warnings->items);
    *warnings = (wb_warnings){0};
}
