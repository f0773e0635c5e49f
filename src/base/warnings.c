#include "base/warnings.h"

#include <stdio.h>
#include <string.h>

bool wb_warn(wb_warnings *warnings, const char *kind, const char *format, ...)
{
    char text[2 * WB_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (size_t at = 0; at < warnings->count; at++) {
        if (strcmp(warnings->items[at].text, text) == 0) {
            return false;
        }
    }
    wb_pool *pool = warnings->pool = warnings->pool != NULL ? warnings->pool : wb_pool_new();
    *WB_APPEND(pool, warnings->items, warnings->count) = (wb_warning){
        .kind = wb_pool_text(pool, "%s", kind), .text = wb_pool_text(pool, "%s", text)};
    return true;
}

void wb_warnings_add_all(wb_warnings *warnings, const wb_warnings *more)
{
    for (size_t at = 0; at < more->count; at++) {
        wb_warn(warnings, more->items[at].kind, "%s", more->items[at].text);
    }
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
    wb_pool_free(warnings->pool);
    *warnings = (wb_warnings){0};
}
