/* The one error convention: return a wb_status and leave the cause in a wb_error. */
#ifndef WB_BASE_ERROR_H
#define WB_BASE_ERROR_H

#include <errno.h>
#include <wirebench/transport.h>

#define WB_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define WB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WB_ALWAYS_INLINE __attribute__((always_inline)) inline
/* For a function that holds a timed loop. Seeing that it is called once, a compiler may otherwise
 * build it for size, with `rep movsb` for memcpy() and calls to the smallest helpers. */
#define WB_TIMED_LOOP __attribute__((hot, noinline))
#define WB_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Returns from the calling function unless `call` gives WB_OK. */
#define WB_TRY(call)                                                                               \
    do {                                                                                           \
        const wb_status tried = (call);                                                            \
        if (WB_UNLIKELY(tried != WB_OK)) {                                                         \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* Writes the cause and gives `status`. Macros, so that analysers see which status that is. */
#define wb_fail(error, status, ...) (wb_error_set(error, __VA_ARGS__), (wb_status)(status))
/* The same, followed by ": " and the text of errno. */
#define wb_fail_errno(error, status, ...)                                                          \
    (wb_error_set_errno(error, __VA_ARGS__), (wb_status)(status))
#define wb_fail_memory(error) wb_fail(error, WB_FAILED, "out of memory")

__attribute__((cold)) void wb_error_set(wb_error *error, const char *format, ...) WB_PRINTF(2, 3);
__attribute__((cold)) void wb_error_set_errno(wb_error *error, const char *format, ...)
    WB_PRINTF(2, 3);

/* Puts context and ": " before the cause, on its way up. */
void wb_error_prefix(wb_error *error, const char *format, ...) WB_PRINTF(2, 3);

#endif
