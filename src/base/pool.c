#include "base/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_MEASUREMENT_FAILED = 3 };

/* Each block is an allocation of its own, so that a sanitiser sees its bounds. */
struct wb_pool {
    wb_pool *next;
    max_align_t bytes[];
};

static wb_pool *new_block(size_t count, size_t size)
{
    wb_pool *block = count <= SIZE_MAX / 2 / size ? calloc(1, sizeof *block + count * size) : NULL;
    if (block == NULL) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        _Exit(EXIT_MEASUREMENT_FAILED);
    }
    return block;
}

wb_pool *wb_pool_new(void)
{
    return new_block(0, 1);
}

void wb_pool_free(wb_pool *pool)
{
    while (pool != NULL) {
        wb_pool *next = pool->next;
        free(pool);
        pool = next;
    }
}

void *wb_pool_alloc(wb_pool *pool, size_t count, size_t size)
{
    wb_pool *block = new_block(count, size);
    block->next = pool->next;
    pool->next = block;
    return block->bytes;
}

const char *wb_pool_vtext(wb_pool *pool, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = wb_pool_alloc(pool, size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

const char *wb_pool_text(wb_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = wb_pool_vtext(pool, format, arguments);
    va_end(arguments);
    return text;
}

/* The room is the count, rounded up to a power of two. */
void *wb_pool_grow(wb_pool *pool, void *items, size_t count, size_t size)
{
    if (count == 0) {
        return wb_pool_alloc(pool, 1, size);
    }
    return (count & (count - 1)) != 0
               ? items
               : memcpy(wb_pool_alloc(pool, 2 * count, size), items, count * size);
}

void wb_texts_add(wb_pool *pool, wb_texts *texts, const char *text)
{
    *WB_APPEND(pool, texts->items, texts->count) = wb_pool_text(pool, "%s", text);
}

bool wb_texts_have(const wb_texts *texts, const char *text)
{
    for (size_t at = 0; at < texts->count; at++) {
        if (strcmp(texts->items[at], text) == 0) {
            return true;
        }
    }
    return false;
}

const char *wb_texts_join(wb_pool *pool, const wb_texts *texts, const char *separator)
{
    size_t size = 1;
    for (size_t at = 0; at < texts->count; at++) {
        size += strlen(separator) + strlen(texts->items[at]);
    }
    char *joined = wb_pool_alloc(pool, size, 1);
    char *end = joined;
    for (size_t at = 0; at < texts->count; at++) {
        end = stpcpy(stpcpy(end, at > 0 ? separator : ""), texts->items[at]);
    }
    return joined;
}
