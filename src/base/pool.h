/* Memory that is given back all at once. The model's texts and lists live in one, so its structs
 * can be copied and shared freely for as long as their pool lasts.
 *
 * A pool never gives NULL: when memory is short, the program says so and ends with exit code 3. */
#ifndef WB_BASE_POOL_H
#define WB_BASE_POOL_H

#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>

typedef struct wb_pool wb_pool;

wb_pool *wb_pool_new(void);
/* Takes NULL. */
void wb_pool_free(wb_pool *pool);

/* Zeroed. */
__attribute__((returns_nonnull)) void *wb_pool_alloc(wb_pool *pool, size_t count, size_t size);

const char *wb_pool_text(wb_pool *pool, const char *format, ...) WB_PRINTF(2, 3);
const char *wb_pool_vtext(wb_pool *pool, const char *format, va_list arguments) WB_PRINTF(2, 0);

/* A list of `count` items with room for another. `items` is NULL or came from this function. */
__attribute__((returns_nonnull)) void *wb_pool_grow(wb_pool *pool, void *items, size_t count,
                                                    size_t size);

/* Adds a zeroed item to such a list, and gives its address. It may move the others. */
#define WB_APPEND(pool, items, count)                                                              \
    ((items) = wb_pool_grow(pool, items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* A list of texts. Starts as all zeros. */
typedef struct wb_texts {
    const char **items;
    size_t count;
} wb_texts;

/* Appends a copy. */
void wb_texts_add(wb_pool *pool, wb_texts *texts, const char *text);
bool wb_texts_have(const wb_texts *texts, const char *text);
const char *wb_texts_join(wb_pool *pool, const wb_texts *texts, const char *separator);

#endif
