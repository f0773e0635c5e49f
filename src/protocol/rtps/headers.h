/* Writes the fixed parts of submessages in place, always little-endian. */
#ifndef WB_PROTOCOL_RTPS_HEADERS_H
#define WB_PROTOCOL_RTPS_HEADERS_H

#include "protocol/rtps/wire.h"

enum { WB_RTPS_MINOR_VERSION = 3 };

/* `bytes` counts the header too. */
static inline void wb_rtps_put_header(uint8_t *at, wb_rtps_kind kind, unsigned flags, size_t bytes)
{
    wb_store_le32(at, (uint32_t)kind | (flags | WB_RTPS_LITTLE_ENDIAN) << 8 |
                          (uint32_t)(bytes - 4) << 16);
}

/* Sequence numbers and times both go as two words, the upper first. */
static inline void wb_rtps_put_pair(uint8_t *at, uint64_t value)
{
    wb_store_le64(at, value << 32 | value >> 32);
}

static inline void wb_rtps_put_entities(uint8_t *at, uint32_t reader, uint32_t writer,
                                        int64_t sequence)
{
    wb_store_be32(at, reader);
    wb_store_be32(at + 4, writer);
    wb_rtps_put_pair(at + 8, (uint64_t)sequence);
}

static inline void wb_rtps_put_info_ts(uint8_t *at, uint64_t stamp)
{
    wb_rtps_put_header(at, WB_RTPS_INFO_TS, 0, WB_RTPS_INFO_TS_BYTES);
    wb_rtps_put_pair(at + 4, stamp);
}

/* The start of a DATA, which `following` bytes complete. */
static inline void wb_rtps_put_data(uint8_t *at, unsigned flags, uint32_t reader, uint32_t writer,
                                    int64_t sequence, size_t following)
{
    wb_rtps_put_header(at, WB_RTPS_DATA, flags, WB_RTPS_DATA_BYTES + following);
    wb_store_le32(at + 4, (WB_RTPS_DATA_BYTES - 8) << 16);
    wb_rtps_put_entities(at + 8, reader, writer, sequence);
}

#endif
