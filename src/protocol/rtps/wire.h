/* The names and sizes of DDSI-RTPS 2.x that the rest of this folder shares. */
#ifndef WB_PROTOCOL_RTPS_WIRE_H
#define WB_PROTOCOL_RTPS_WIRE_H

#include "base/bytes.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdbool.h>

typedef enum wb_rtps_kind {
    WB_RTPS_PAD = 0x01,
    WB_RTPS_ACKNACK = 0x06,
    WB_RTPS_HEARTBEAT = 0x07,
    WB_RTPS_GAP = 0x08,
    WB_RTPS_INFO_TS = 0x09,
    WB_RTPS_INFO_SRC = 0x0c,
    WB_RTPS_INFO_DST = 0x0e,
    WB_RTPS_NACK_FRAG = 0x12,
    WB_RTPS_HEARTBEAT_FRAG = 0x13,
    WB_RTPS_DATA = 0x15,
    WB_RTPS_DATA_FRAG = 0x16,
    /* Our own, in the range that the standard leaves to vendors. Other stacks skip them. */
    WB_RTPS_PROBE = 0xa0,
    WB_RTPS_ECHO = 0xa1
} wb_rtps_kind;

/* Submessage flags. All but the first depend on the kind. */
enum {
    WB_RTPS_LITTLE_ENDIAN = 0x01,
    WB_RTPS_FINAL = 0x02,
    WB_RTPS_NO_TIME = 0x02,
    WB_RTPS_INLINE_QOS = 0x02,
    WB_RTPS_HAS_DATA = 0x04,
    WB_RTPS_HAS_KEY = 0x08,
    WB_RTPS_FRAGMENT_OF_KEY = 0x04
};

/* Those of submessages include their four-byte header, and leave out any payload. */
enum {
    WB_RTPS_PREFIX_BYTES = 12,
    WB_RTPS_GUID_BYTES = 16,
    WB_RTPS_HEADER_BYTES = 20,
    WB_RTPS_INFO_DST_BYTES = 16,
    WB_RTPS_INFO_TS_BYTES = 12,
    WB_RTPS_DATA_BYTES = 24,
    WB_RTPS_DATA_FRAG_BYTES = 36,
    WB_RTPS_HEARTBEAT_BYTES = 32,
    WB_RTPS_PROBE_BYTES = 44,
    /* What every datagram starts with. */
    WB_RTPS_OPENING_BYTES = WB_RTPS_HEADER_BYTES + WB_RTPS_INFO_DST_BYTES,
    /* All that precedes a fragment in its datagram. */
    WB_RTPS_FRAGMENT_HEAD_BYTES =
        WB_RTPS_OPENING_BYTES + WB_RTPS_INFO_TS_BYTES + WB_RTPS_DATA_FRAG_BYTES,
    WB_RTPS_MIN_FRAGMENT_BYTES = 64,
    WB_RTPS_MIN_DATAGRAM_BYTES = 256,
    WB_RTPS_MAX_DATAGRAM_BYTES = 65507,
    WB_RTPS_SET_BITS = 256
};

/* Higher numbers are malformed, so that no sum of sequence numbers overflows. */
#define WB_RTPS_MAX_SEQUENCE (INT64_C(1) << 62)
#define WB_RTPS_NEVER INT64_MAX

/* Entity ids, read as big-endian numbers. */
enum {
    WB_RTPS_ANY_ENTITY = 0,
    WB_RTPS_PARTICIPANT = 0x000001c1,
    WB_RTPS_SPDP_WRITER = 0x000100c2,
    WB_RTPS_SPDP_READER = 0x000100c7,
    WB_RTPS_PUBLICATIONS_WRITER = 0x000003c2,
    WB_RTPS_PUBLICATIONS_READER = 0x000003c7,
    WB_RTPS_SUBSCRIPTIONS_WRITER = 0x000004c2,
    WB_RTPS_SUBSCRIPTIONS_READER = 0x000004c7,
    /* The last byte of a user's entity. */
    WB_RTPS_KEYED_WRITER = 0x02,
    WB_RTPS_KEYED_READER = 0x07
};

typedef struct wb_rtps_prefix {
    uint8_t bytes[WB_RTPS_PREFIX_BYTES];
} wb_rtps_prefix;

typedef struct wb_rtps_guid {
    wb_rtps_prefix prefix;
    uint32_t entity;
} wb_rtps_guid;

enum { WB_RTPS_UDP4 = 1, WB_RTPS_UDP6 = 2 };

typedef struct wb_rtps_locator {
    uint32_t kind;
    uint32_t port;
    uint8_t address[16]; /* an IPv4 address is in the last four bytes */
} wb_rtps_locator;

static inline bool wb_rtps_same_locator(const wb_rtps_locator *a, const wb_rtps_locator *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool wb_rtps_is_loopback(const wb_rtps_locator *locator)
{
    static const uint8_t v6[16] = {[15] = 1};
    return locator->kind == WB_RTPS_UDP6 ? memcmp(locator->address, v6, sizeof v6) == 0
                                         : locator->address[12] == 127;
}

/* That port of the same host. */
static inline wb_rtps_locator wb_rtps_at_port(const wb_rtps_locator *host, uint32_t port)
{
    wb_rtps_locator locator = *host;
    locator.port = port;
    return locator;
}

/* Sequence or fragment numbers from `base` up to, but never, `base + span`. */
typedef struct wb_rtps_set {
    int64_t base;
    uint32_t span;
    uint32_t words[WB_RTPS_SET_BITS / 32];
} wb_rtps_set;

/* What a writer puts in a PROBE. The reader fills in the last, and sends it back in an ECHO. The
 * byte counts wrap, and are of fragments and of whole samples with their INFO_TS and DATA. */
typedef struct wb_rtps_probe {
    int64_t sent_ns;
    uint32_t number; /* from 1 */
    uint32_t sent_bytes;
    uint32_t received_bytes;
} wb_rtps_probe;

/* What the bytes of a sample are. The last two say that an instance is gone. */
typedef enum wb_rtps_content { WB_RTPS_VALUE, WB_RTPS_KEY, WB_RTPS_KEY_HASH } wb_rtps_content;

static inline bool wb_rtps_same_prefix(const wb_rtps_prefix *a, const wb_rtps_prefix *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Whether `guid` is `entity` of that participant. WB_RTPS_ANY_ENTITY stands for all of them. */
static inline bool wb_rtps_guid_is(const wb_rtps_guid *guid, const wb_rtps_prefix *prefix,
                                   uint32_t entity)
{
    return (guid->entity == entity || entity == WB_RTPS_ANY_ENTITY) &&
           wb_rtps_same_prefix(&guid->prefix, prefix);
}

static inline bool wb_rtps_set_has(const wb_rtps_set *set, uint32_t offset)
{
    return (set->words[offset / 32] << (offset % 32)) >> 31;
}

/* `number` is in range, and above every member so far. */
static inline void wb_rtps_set_add(wb_rtps_set *set, int64_t number)
{
    const uint32_t offset = (uint32_t)(number - set->base);
    set->words[offset / 32] |= UINT32_C(0x80000000) >> (offset % 32);
    set->span = offset + 1;
}

static inline uint16_t wb_rtps_load16(const uint8_t *bytes, bool little_endian)
{
    return little_endian ? wb_load_le16(bytes) : wb_load_be16(bytes);
}

static inline uint32_t wb_rtps_load32(const uint8_t *bytes, bool little_endian)
{
    return little_endian ? wb_load_le32(bytes) : wb_load_be32(bytes);
}

/* A time on the wire: seconds since 1970 in the upper half, their fraction in the lower. It is
 * rounded up, so that a reader gets the same nanosecond back whether it rounds or truncates. */
static inline uint64_t wb_rtps_stamp(int64_t unix_ns)
{
    const uint64_t second = WB_SECOND;
    const uint64_t ns = (uint64_t)unix_ns;
    return (ns / second) << 32 | (((ns % second) << 32) + second - 1) / second;
}

#endif
