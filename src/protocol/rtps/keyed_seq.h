/* ddsperf's type, which every RTPS bench carries: a counter, a key and a sequence of octets. */
#ifndef WB_PROTOCOL_RTPS_KEYED_SEQ_H
#define WB_PROTOCOL_RTPS_KEYED_SEQ_H

#include "protocol/rtps/assembly.h"
#include "protocol/rtps/history.h"

#define WB_KEYED_SEQ_TYPE "KeyedSeq"

enum {
    WB_KEYED_SEQ_FIXED_BYTES = 12,
    WB_KEYED_SEQ_HEAD_BYTES = 4 + WB_KEYED_SEQ_FIXED_BYTES /* with the encapsulation */
};

typedef struct wb_keyed_seq {
    uint32_t counter;
    uint32_t key;
    const uint8_t *octets;
    size_t length;
} wb_keyed_seq;

/* The serialised size of a value with `length` octets. */
static inline size_t wb_keyed_seq_bytes(size_t length)
{
    return wb_round_up(WB_KEYED_SEQ_HEAD_BYTES + length, 4);
}

/* As little-endian CDR. The payload points at `head` and at the value's octets. */
static inline wb_rtps_payload wb_keyed_seq_encode(const wb_keyed_seq *value,
                                                  uint8_t head[WB_KEYED_SEQ_HEAD_BYTES])
{
    const uint32_t padding = (uint32_t)-value->length % 4;
    wb_store_be32(head, 0x00010000 | padding);
    wb_store_le32(head + 4, value->counter);
    wb_store_le32(head + 8, value->key);
    wb_store_le32(head + 12, (uint32_t)value->length);
    return (wb_rtps_payload){head, WB_KEYED_SEQ_HEAD_BYTES, value->octets, value->length};
}

/* False unless the sample is a value in plain CDR, version 1 or 2, of either byte order. */
static inline bool wb_keyed_seq_decode(const wb_rtps_sample *sample, wb_keyed_seq *value)
{
    enum { CDR = 0, CDR2 = 6 };
    if (sample->content != WB_RTPS_VALUE || sample->length < WB_KEYED_SEQ_HEAD_BYTES) {
        return false;
    }
    const unsigned encoding = wb_load_be16(sample->bytes) & ~1U;
    const bool little_endian = sample->bytes[1] & 1;
    value->counter = wb_rtps_load32(sample->bytes + 4, little_endian);
    value->key = wb_rtps_load32(sample->bytes + 8, little_endian);
    value->length = wb_rtps_load32(sample->bytes + 12, little_endian);
    value->octets = sample->bytes + WB_KEYED_SEQ_HEAD_BYTES;
    return (encoding == CDR || encoding == CDR2) &&
           value->length <= sample->length - WB_KEYED_SEQ_HEAD_BYTES;
}

#endif
