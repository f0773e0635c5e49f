/* Fixed memory that is taken in unbroken pieces and given back oldest first. It starts over
 * whenever it is empty, so a user that keeps up stays in the same cache lines. */
#ifndef WB_PROTOCOL_RTPS_ARENA_H
#define WB_PROTOCOL_RTPS_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* Set `bytes` and `capacity`, and leave the rest zero. */
typedef struct wb_rtps_arena {
    uint8_t *bytes;
    size_t capacity;
    size_t oldest;
    size_t next;
    size_t wrapped_at; /* where the older pieces end while newer ones lie before them; else 0 */
} wb_rtps_arena;

/* NULL when there is no room. `length` is not 0. */
static inline uint8_t *wb_rtps_arena_take(wb_rtps_arena *arena, size_t length)
{
    const size_t limit = arena->wrapped_at != 0 ? arena->oldest : arena->capacity;
    if (length > limit - arena->next) {
        if (arena->wrapped_at != 0 || length > arena->oldest) {
            return NULL;
        }
        arena->wrapped_at = arena->next;
        arena->next = 0;
    }
    arena->next += length;
    return arena->bytes + arena->next - length;
}

/* NULL when nothing is taken. */
static inline uint8_t *wb_rtps_arena_oldest(const wb_rtps_arena *arena)
{
    return arena->next != 0 ? arena->bytes + arena->oldest : NULL;
}

/* Gives back the oldest piece, which is `length` long. */
static inline void wb_rtps_arena_give(wb_rtps_arena *arena, size_t length)
{
    arena->oldest += length;
    if (arena->oldest == arena->wrapped_at) {
        arena->oldest = 0;
        arena->wrapped_at = 0;
    } else if (arena->oldest == arena->next) {
        arena->oldest = 0;
        arena->next = 0;
    }
}

#endif
