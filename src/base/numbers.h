/* Small arithmetic. The macros evaluate their arguments twice. */
#ifndef WB_BASE_NUMBERS_H
#define WB_BASE_NUMBERS_H

#include <stddef.h>
#include <stdint.h>

/* In nanoseconds. */
#define WB_US INT64_C(1000)
#define WB_MS INT64_C(1000000)
#define WB_SECOND INT64_C(1000000000)

#define WB_KIB ((size_t)1024)
#define WB_MIB (WB_KIB * WB_KIB)
#define WB_CACHE_LINE ((size_t)64)
#define WB_PAGE (4 * WB_KIB) /* the smallest that a host has */
#define WB_HUGE_PAGE (2 * WB_MIB)

#define WB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WB_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline size_t wb_clamp(size_t value, size_t lowest, size_t highest)
{
    return WB_MAX(lowest, WB_MIN(value, highest));
}

/* For tables that describe a struct's members: an unsigned integer, enum or bool of `size` bytes.
 */
static inline uint64_t wb_load_integer(const void *member, size_t size)
{
    return size == 1   ? *(const uint8_t *)member
           : size == 4 ? *(const uint32_t *)member
                       : *(const uint64_t *)member;
}

static inline void wb_store_integer(void *member, size_t size, uint64_t value)
{
    if (size == 1) {
        *(uint8_t *)member = value != 0;
    } else if (size == 4) {
        *(uint32_t *)member = (uint32_t)WB_MIN(value, UINT32_MAX);
    } else {
        *(uint64_t *)member = value;
    }
}

/* `multiple` is a power of two. */
static inline size_t wb_round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) & ~(multiple - 1);
}

#endif
