#include "protocol/rtps/parser.h"

#include "protocol/rtps/parameters.h"

/* A submessage after its header. */
typedef struct body {
    const uint8_t *bytes;
    size_t length;
    uint8_t flags;
} body;

static uint32_t load16(const body *from, size_t offset)
{
    return wb_rtps_load16(from->bytes + offset, from->flags & WB_RTPS_LITTLE_ENDIAN);
}

static uint32_t load32(const body *from, size_t offset)
{
    return wb_rtps_load32(from->bytes + offset, from->flags & WB_RTPS_LITTLE_ENDIAN);
}

static uint64_t load_pair(const body *from, size_t offset)
{
    return (uint64_t)load32(from, offset) << 32 | load32(from, offset + 4);
}

/* -1 when out of range. */
static int64_t load_sequence(const body *from, size_t offset)
{
    const uint64_t number = load_pair(from, offset);
    return number <= (uint64_t)WB_RTPS_MAX_SEQUENCE ? (int64_t)number : -1;
}

/* Reads the span and bits at `offset`. Gives the offset after them, or 0 unless they and
 * `trailing_bytes` more are there. */
static size_t load_bits(const body *from, size_t offset, size_t trailing_bytes, wb_rtps_set *set)
{
    set->span = load32(from, offset);
    const size_t words = ((size_t)set->span + 31) / 32;
    const size_t end = offset + 4 + 4 * words;
    if (set->span > WB_RTPS_SET_BITS || end + trailing_bytes > from->length) {
        return 0;
    }
    for (size_t at = 0; at < WB_COUNT(set->words); at++) {
        set->words[at] = at < words ? load32(from, offset + 4 + 4 * at) : 0;
    }
    return end;
}

static bool load_bits_and_count(const body *from, size_t offset, wb_rtps_submessage *out)
{
    const size_t end = load_bits(from, offset, 4, &out->set);
    out->count = load32(from, end);
    return end != 0;
}

/* Moves the payload past the inline QoS. */
static bool read_inline_qos(const body *from, wb_rtps_submessage *out, const uint8_t **key_hash)
{
    enum { DISPOSED_OR_UNREGISTERED = 3 };
    wb_rtps_parameters list = {out->payload, from->bytes + from->length,
                               from->flags & WB_RTPS_LITTLE_ENDIAN};
    wb_rtps_parameter parameter;
    wb_status status;
    while ((status = wb_rtps_parameters_next(&list, &parameter)) == WB_OK) {
        if (parameter.id == WB_RTPS_PID_KEY_HASH && parameter.length >= WB_RTPS_GUID_BYTES) {
            *key_hash = parameter.value;
        } else if (parameter.id == WB_RTPS_PID_STATUS && parameter.length >= 4 &&
                   (parameter.value[3] & DISPOSED_OR_UNREGISTERED)) {
            out->content = WB_RTPS_KEY;
        }
    }
    out->payload = list.at;
    out->payload_bytes = (uint32_t)(list.end - list.at);
    return status == WB_AGAIN;
}

/* What DATA and DATA_FRAG share. */
static inline bool read_payload(const body *from, size_t fixed_bytes, wb_rtps_submessage *out,
                                const uint8_t **key_hash)
{
    if (from->length < fixed_bytes) {
        return false;
    }
    const size_t start = 4 + load16(from, 2);
    out->reader = wb_load_be32(from->bytes + 4);
    out->writer = wb_load_be32(from->bytes + 8);
    out->sequence = load_sequence(from, 12);
    if (start < fixed_bytes || start > from->length || out->sequence < 1) {
        return false;
    }
    out->payload = from->bytes + start;
    out->payload_bytes = (uint32_t)(from->length - start);
    return !(from->flags & WB_RTPS_INLINE_QOS) || read_inline_qos(from, out, key_hash);
}

static bool read_data(const body *from, wb_rtps_submessage *out)
{
    const uint8_t *key_hash = NULL;
    out->content = from->flags & WB_RTPS_HAS_DATA ? WB_RTPS_VALUE : WB_RTPS_KEY;
    if (!read_payload(from, WB_RTPS_DATA_BYTES - 4, out, &key_hash)) {
        return false;
    }
    if (!(from->flags & (WB_RTPS_HAS_DATA | WB_RTPS_HAS_KEY))) {
        out->content = WB_RTPS_KEY_HASH;
        out->payload = key_hash != NULL ? key_hash : out->payload;
        out->payload_bytes = key_hash != NULL ? WB_RTPS_GUID_BYTES : 0;
    }
    out->sample_bytes = out->payload_bytes;
    return true;
}

static bool read_data_frag(const body *from, wb_rtps_submessage *out)
{
    const uint8_t *key_hash = NULL;
    out->content = from->flags & WB_RTPS_FRAGMENT_OF_KEY ? WB_RTPS_KEY : WB_RTPS_VALUE;
    if (!read_payload(from, WB_RTPS_DATA_FRAG_BYTES - 4, out, &key_hash)) {
        return false;
    }
    out->first_fragment = load32(from, 20) - 1;
    out->fragments = load16(from, 24);
    out->fragment_bytes = load16(from, 26);
    out->sample_bytes = load32(from, 28);

    const uint64_t start = (uint64_t)out->first_fragment * out->fragment_bytes;
    const uint64_t span = (uint64_t)out->fragments * out->fragment_bytes;
    if (span == 0 || start + span - out->fragment_bytes >= out->sample_bytes) {
        return false;
    }
    const uint64_t bytes = WB_MIN(span, out->sample_bytes - start);
    if (bytes > out->payload_bytes) {
        return false;
    }
    out->payload_bytes = (uint32_t)bytes;
    return true;
}

/* Every control submessage starts with the two entities and a sequence number. */
static bool read_control(const body *from, wb_rtps_submessage *out)
{
    const size_t least_bytes =
        out->kind == WB_RTPS_ACKNACK || out->kind == WB_RTPS_HEARTBEAT_FRAG ? 24 : 28;
    if (from->length < least_bytes) {
        return false;
    }
    out->reader = wb_load_be32(from->bytes);
    out->writer = wb_load_be32(from->bytes + 4);
    out->sequence = load_sequence(from, 8);
    out->final = from->flags & WB_RTPS_FINAL;
    switch (out->kind) {
    case WB_RTPS_ACKNACK:
        /* A base of 0 is how Fast DDS asks for a first heartbeat. */
        out->set.base = out->sequence;
        return out->sequence >= 0 && load_bits_and_count(from, 16, out);
    case WB_RTPS_NACK_FRAG:
        out->set.base = load32(from, 16);
        return out->sequence >= 1 && out->set.base >= 1 && load_bits_and_count(from, 20, out);
    case WB_RTPS_GAP:
        out->set.base = load_sequence(from, 16);
        return out->sequence >= 1 && out->set.base >= 1 && load_bits(from, 24, 0, &out->set) != 0;
    case WB_RTPS_HEARTBEAT:
        out->last = load_sequence(from, 16);
        out->count = load32(from, 24);
        return out->sequence >= 0 && out->last >= 0 && out->last >= out->sequence - 1;
    default:
        out->last = load32(from, 16);
        out->count = load32(from, 20);
        return out->sequence >= 1 && out->last >= 1;
    }
}

static bool read_probe(const body *from, wb_rtps_submessage *out)
{
    if (from->length < WB_RTPS_PROBE_BYTES - 4) {
        return false;
    }
    out->reader = wb_load_be32(from->bytes);
    out->writer = wb_load_be32(from->bytes + 4);
    out->sequence = load_sequence(from, 8);
    out->count = load32(from, 16);
    out->probe = (wb_rtps_probe){load_sequence(from, 20), load32(from, 28), load32(from, 32),
                                 load32(from, 36)};
    return out->sequence >= 0 && out->probe.sent_ns >= 0;
}

/* The submessages that change how later ones read. */
static bool read_info(wb_rtps_parser *parser, uint8_t kind, const body *from)
{
    static const wb_rtps_prefix anyone;
    if (kind == WB_RTPS_INFO_TS) {
        const bool timed = !(from->flags & WB_RTPS_NO_TIME);
        if (timed && from->length < 8) {
            return false;
        }
        parser->stamp = timed ? load_pair(from, 0) : 0;
    } else if (kind == WB_RTPS_INFO_DST) {
        if (from->length < WB_RTPS_PREFIX_BYTES) {
            return false;
        }
        parser->for_self = memcmp(from->bytes, parser->self, WB_RTPS_PREFIX_BYTES) == 0 ||
                           memcmp(from->bytes, &anyone, WB_RTPS_PREFIX_BYTES) == 0;
    } else if (kind == WB_RTPS_INFO_SRC) {
        if (from->length < 8 + WB_RTPS_PREFIX_BYTES) {
            return false;
        }
        memcpy(&parser->source, from->bytes + 8, WB_RTPS_PREFIX_BYTES);
        parser->stamp = 0;
    }
    return true;
}

bool wb_rtps_parser_start(wb_rtps_parser *parser, const wb_rtps_prefix *self, const uint8_t *bytes,
                          size_t length)
{
    if (length < WB_RTPS_HEADER_BYTES || memcmp(bytes, "RTPS\2", 5) != 0) {
        return false;
    }
    parser->at = bytes + WB_RTPS_HEADER_BYTES;
    parser->end = bytes + length;
    parser->self = self;
    memcpy(&parser->source, bytes + 8, WB_RTPS_PREFIX_BYTES);
    parser->stamp = 0;
    parser->for_self = true;
    parser->own_vendor = wb_rtps_is_own_vendor(bytes);
    return true;
}

wb_status wb_rtps_parser_next(wb_rtps_parser *parser, wb_rtps_submessage *submessage)
{
    while (parser->end - parser->at >= 4) {
        const uint8_t kind = parser->at[0];
        const size_t left = (size_t)(parser->end - parser->at) - 4;
        body from = {parser->at + 4, 0, parser->at[1]};
        from.length = wb_rtps_load16(parser->at + 2, from.flags & WB_RTPS_LITTLE_ENDIAN);
        if (from.length == 0 && kind != WB_RTPS_PAD && kind != WB_RTPS_INFO_TS) {
            from.length = left; /* the last submessage may leave its length out */
        }
        if (from.length > left) {
            return WB_BAD_INPUT;
        }
        parser->at = from.bytes + from.length;

        bool valid;
        submessage->kind = (wb_rtps_kind)kind;
        switch (kind) {
        case WB_RTPS_DATA:
            valid = read_data(&from, submessage);
            break;
        case WB_RTPS_DATA_FRAG:
            valid = read_data_frag(&from, submessage);
            break;
        case WB_RTPS_ACKNACK:
        case WB_RTPS_NACK_FRAG:
        case WB_RTPS_GAP:
        case WB_RTPS_HEARTBEAT:
        case WB_RTPS_HEARTBEAT_FRAG:
            valid = read_control(&from, submessage);
            break;
        case WB_RTPS_PROBE:
        case WB_RTPS_ECHO:
            if (!parser->own_vendor) {
                continue;
            }
            valid = read_probe(&from, submessage);
            break;
        default:
            if (!read_info(parser, kind, &from)) {
                return WB_BAD_INPUT;
            }
            continue;
        }
        if (!valid || submessage->writer == WB_RTPS_ANY_ENTITY) {
            return WB_BAD_INPUT;
        }
        if (parser->for_self) {
            submessage->source = &parser->source;
            submessage->stamp = parser->stamp;
            return WB_OK;
        }
    }
    return parser->at == parser->end ? WB_AGAIN : WB_BAD_INPUT;
}
