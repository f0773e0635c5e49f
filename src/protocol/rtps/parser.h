/* Reads one datagram, a submessage at a time. It takes both byte orders, trusts no length, copies
 * no payload, and skips what it does not know. */
#ifndef WB_PROTOCOL_RTPS_PARSER_H
#define WB_PROTOCOL_RTPS_PARSER_H

#include "protocol/rtps/wire.h"

typedef struct wb_rtps_parser {
    const uint8_t *at;
    const uint8_t *end;
    const wb_rtps_prefix *self;
    wb_rtps_prefix source;
    uint64_t stamp;
    bool for_self;
    bool own_vendor;
} wb_rtps_parser;

/* Only the fields of its kind are set. It points into the datagram and the parser. */
typedef struct wb_rtps_submessage {
    wb_rtps_kind kind;
    const wb_rtps_prefix *source;
    uint32_t reader;
    uint32_t writer;
    int64_t sequence; /* the sample meant; the first of a HEARTBEAT or GAP */
    int64_t last;     /* sample of a HEARTBEAT, fragment of a HEARTBEAT_FRAG */
    uint32_t count;   /* of those two, ACKNACK and NACK_FRAG */
    bool final;       /* HEARTBEAT and ACKNACK: no answer is asked for */
    wb_rtps_set set;  /* ACKNACK, NACK_FRAG and GAP */

    /* DATA and DATA_FRAG. */
    wb_rtps_content content;
    uint64_t stamp; /* as wb_rtps_stamp() gives, or 0 */
    const uint8_t *payload;
    uint32_t payload_bytes;
    uint32_t sample_bytes;
    /* DATA_FRAG. The fragments lie within the sample, and are exactly the payload. */
    uint32_t first_fragment; /* from 0, unlike on the wire */
    uint32_t fragments;
    uint32_t fragment_bytes;

    /* PROBE and ECHO. All before `sequence` has been sent, and `count` fragments of that. */
    wb_rtps_probe probe;
} wb_rtps_submessage;

/* False unless the bytes start as an RTPS 2.x message. */
bool wb_rtps_parser_start(wb_rtps_parser *parser, const wb_rtps_prefix *self, const uint8_t *bytes,
                          size_t length);

/* WB_OK with the next submessage that is for a reader or writer of `self`; WB_AGAIN at the end;
 * WB_BAD_INPUT at a malformed one, which voids the rest of the datagram. */
wb_status wb_rtps_parser_next(wb_rtps_parser *parser, wb_rtps_submessage *submessage);

/* Whether a datagram, whose header is whole, has no vendor id, as ours have none. */
static inline bool wb_rtps_is_own_vendor(const uint8_t *datagram)
{
    return wb_load_le16(datagram + 6) == 0;
}

#endif
