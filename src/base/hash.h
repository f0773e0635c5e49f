/* FNV-1a: tells values apart that nobody chose to collide. */
#ifndef WB_BASE_HASH_H
#define WB_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define WB_HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t wb_hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        hash = (hash ^ ((const unsigned char *)bytes)[at]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

#endif
