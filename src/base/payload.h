/* The payload axis, and the bytes of a message: a sequence number, a time, then fill. */
#ifndef WB_BASE_PAYLOAD_H
#define WB_BASE_PAYLOAD_H

#include "base/bytes.h"
#include "base/numbers.h"

#include <stdbool.h>

enum { WB_AXIS_POINTS = 9, WB_HEADER_BYTES = 16 };

#define WB_MAX_PAYLOAD_BYTES (64 * WB_MIB)
#define WB_MAX_DATAGRAM_BYTES (60 * WB_KIB)

extern const size_t wb_axis[WB_AXIS_POINTS];

bool wb_on_axis(size_t bytes);

/* A resident message of `length` bytes that holds the fill throughout; NULL when memory is short.
 * Give it back with free(). */
uint8_t *wb_payload_new(size_t length);

/* The fill repeats at this distance, so that checking a large message reads it once and keeps the
 * reference in the first-level cache. It is no multiple of a page or a usual fragment size. */
#define WB_FILL_PERIOD (131 * WB_CACHE_LINE)

bool wb_payload_long_intact(const uint8_t *reference, const uint8_t *message, size_t length);

/* Reads every byte after the header, and says whether they are the fill. `reference` comes from
 * wb_payload_new() with at least this length. */
static inline bool wb_payload_intact(const uint8_t *reference, const uint8_t *message,
                                     size_t length)
{
    if (length > WB_FILL_PERIOD) {
        return wb_payload_long_intact(reference, message, length);
    }
    return memcmp(message + WB_HEADER_BYTES, reference + WB_HEADER_BYTES,
                  length - WB_HEADER_BYTES) == 0;
}

static inline void wb_payload_stamp(void *message, uint64_t sequence, int64_t time_ns)
{
    wb_store_le64(message, sequence);
    wb_store_le64((uint8_t *)message + 8, (uint64_t)time_ns);
}

static inline uint64_t wb_payload_sequence(const void *message)
{
    return wb_load_le64(message);
}

static inline int64_t wb_payload_time_ns(const void *message)
{
    return (int64_t)wb_load_le64((const uint8_t *)message + 8);
}

#endif
