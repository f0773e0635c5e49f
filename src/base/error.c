#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy, so that an argument may be the error's own text. */
WB_PRINTF(2, 0)
static void compose(wb_error *error, const char *format, va_list arguments, const char *cause)
{
    wb_error composed;
    vsnprintf(composed.text, sizeof composed.text, format, arguments);
    if (cause[0] != '\0') {
        const size_t used = strlen(composed.text);
        snprintf(composed.text + used, sizeof composed.text - used, ": %s", cause);
    }
    *error = composed;
}

void wb_error_set(wb_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, "");
    va_end(arguments);
}

void wb_error_set_errno(wb_error *error, const char *format, ...)
{
    const int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, strerror(cause));
    va_end(arguments);
    errno = cause;
}

void wb_error_prefix(wb_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, error->text);
    va_end(arguments);
}
