#include "stats/encoding.h"

#include "base/bytes.h"
#include "base/units.h"

#include <resolv.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    COOKIE_PLAIN = 0x1c849303,
    COOKIE_COMPRESSED = 0x1c849304,
    COOKIE_WORD_SIZE = 0xf0, /* V2 readers ignore these bits */
    COOKIE_VARINTS = 0x10,   /* and writers set them so */
    SIGNIFICANT_DIGITS = 3,
    MAX_SIGNIFICANT_DIGITS = 5,
    MAX_VARINT_BYTES = 9
};

/* Offsets in the wrapper, and in what it holds. */
enum { AT_COOKIE = 0, AT_LENGTH = 4, WRAPPER_BYTES = 8 };
enum { AT_DIGITS = 12, AT_LOWEST = 16, AT_HIGHEST = 24, AT_RATIO = 32, HEADER_BYTES = 40 };

#define RATIO_OF_ONE UINT64_C(0x3ff0000000000000) /* 1.0 as an IEEE double */
#define MAX_TOTAL (UINT64_C(1) << 62)

/* ZigZag LEB128 as HdrHistogram has it: a ninth byte carries eight bits. */
static uint8_t *put_varint(uint8_t *at, int64_t number)
{
    uint64_t bits = ((uint64_t)number << 1) ^ (number < 0 ? UINT64_MAX : 0);
    for (int written = 1; written < MAX_VARINT_BYTES && bits >= 0x80; written++) {
        *at++ = (uint8_t)(bits | 0x80);
        bits >>= 7;
    }
    *at++ = (uint8_t)bits;
    return at;
}

static bool get_varint(const uint8_t **at, const uint8_t *end, int64_t *number)
{
    uint64_t bits = 0;
    for (int index = 0; *at < end; index++) {
        const uint64_t byte = *(*at)++;
        const bool last = index == MAX_VARINT_BYTES - 1 || byte < 0x80;
        bits |= (last ? byte : byte & 0x7f) << (7 * index);
        if (last) {
            *number = (int64_t)((bits >> 1) ^ (0 - (bits & 1)));
            return true;
        }
    }
    return false;
}

static size_t write_plain(const wb_histogram *histogram, uint8_t *plain)
{
    const size_t last = wb_histogram_bucket(wb_histogram_max(histogram));
    uint8_t *at = plain + HEADER_BYTES;
    for (size_t bucket = 0; bucket <= last;) {
        size_t zeros = 0;
        while (bucket + zeros <= last && histogram->counts[bucket + zeros] == 0) {
            zeros++;
        }
        at = put_varint(at, zeros > 1 ? -(int64_t)zeros : (int64_t)histogram->counts[bucket]);
        bucket += WB_MAX(zeros, 1);
    }
    const size_t length = (size_t)(at - plain);
    memset(plain, 0, HEADER_BYTES);
    wb_store_be32(plain + AT_COOKIE, COOKIE_PLAIN | COOKIE_VARINTS);
    wb_store_be32(plain + AT_LENGTH, (uint32_t)(length - HEADER_BYTES));
    wb_store_be32(plain + AT_DIGITS, SIGNIFICANT_DIGITS);
    wb_store_be64(plain + AT_LOWEST, 1);
    wb_store_be64(plain + AT_HIGHEST, WB_HISTOGRAM_HIGHEST);
    wb_store_be64(plain + AT_RATIO, RATIO_OF_ONE);
    return length;
}

static char *to_base64(const uint8_t *bytes, size_t length)
{
    const size_t capacity = (length + 2) / 3 * 4 + 1;
    char *text = malloc(capacity);
    if (text != NULL) {
        b64_ntop(bytes, length, text, capacity);
    }
    return text;
}

char *wb_histogram_encode(const wb_histogram *histogram)
{
    const size_t plain_capacity = HEADER_BYTES + (size_t)MAX_VARINT_BYTES * WB_HISTOGRAM_BUCKETS;
    uLongf packed_length = compressBound(plain_capacity);
    uint8_t *plain = malloc(plain_capacity + WRAPPER_BYTES + packed_length);
    if (plain == NULL) {
        return NULL;
    }
    uint8_t *wrapper = plain + plain_capacity;
    const size_t plain_length = write_plain(histogram, plain);
    char *text = NULL;
    if (compress(wrapper + WRAPPER_BYTES, &packed_length, plain, plain_length) == Z_OK) {
        wb_store_be32(wrapper + AT_COOKIE, COOKIE_COMPRESSED | COOKIE_VARINTS);
        wb_store_be32(wrapper + AT_LENGTH, (uint32_t)packed_length);
        text = to_base64(wrapper, WRAPPER_BYTES + packed_length);
    }
    free(plain);
    return text;
}

static bool has_cookie(const uint8_t *bytes, uint32_t cookie)
{
    return (wb_load_be32(bytes + AT_COOKIE) & ~(uint32_t)COOKIE_WORD_SIZE) == cookie;
}

/* How the writer's indices map to values. */
typedef struct bucket_layout {
    unsigned half_bits; /* each doubling has 2^half_bits buckets */
    unsigned unit_bits; /* the narrowest bucket is 2^unit_bits wide */
} bucket_layout;

static wb_status read_layout(const uint8_t *header, bucket_layout *layout, wb_error *error)
{
    static const unsigned half_bits[MAX_SIGNIFICANT_DIGITS + 1] = {0, 4, 7, 10, 14, 17};
    const uint32_t digits = wb_load_be32(header + AT_DIGITS);
    const uint64_t lowest = wb_load_be64(header + AT_LOWEST);
    if (digits > MAX_SIGNIFICANT_DIGITS || lowest < 1 || lowest > WB_HISTOGRAM_HIGHEST) {
        return wb_fail(error, WB_BAD_INPUT, "the histogram has an impossible precision or range");
    }
    layout->half_bits = half_bits[digits];
    layout->unit_bits = (unsigned)(63 - __builtin_clzll(lowest));
    return WB_OK;
}

/* Our bucket for the writer's `index`; false when all of its values are above a minute. */
static bool translate(bucket_layout layout, uint64_t index, size_t *bucket)
{
    const uint64_t doublings = index >> layout.half_bits;
    const uint64_t shift = doublings > 0 ? doublings - 1 : 0;
    const uint64_t width_bits = shift + layout.unit_bits;
    const uint64_t position = index - (shift << layout.half_bits);
    if (width_bits > 40 || (position << width_bits) > WB_HISTOGRAM_HIGHEST) {
        return false;
    }
    *bucket = wb_histogram_bucket((int64_t)((position + 1) << width_bits) - 1);
    return true;
}

/* Goes through the counts, and adds them to `sum` only if `apply`. */
static wb_status walk_counts(const uint8_t *at, const uint8_t *end, bucket_layout layout,
                             bool apply, wb_histogram *sum, wb_error *error)
{
    uint64_t total = sum->total;
    for (uint64_t index = 0; at < end;) {
        int64_t number = 0;
        if (!get_varint(&at, end, &number) || number < INT32_MIN) {
            return wb_fail(error, WB_BAD_INPUT, "the histogram's counts are damaged");
        }
        if (number <= 0) {
            index += (uint64_t)WB_MAX(-number, 1);
            continue;
        }
        size_t bucket = 0;
        if (!translate(layout, index++, &bucket)) {
            return wb_fail(error, WB_BAD_INPUT,
                           "the histogram holds a value above the limit of 60,000,000,000 "
                           "(a minute in nanoseconds)");
        }
        total += (uint64_t)number;
        if (total > MAX_TOTAL) {
            return wb_fail(error, WB_BAD_INPUT, "the histogram counts more than 2^62 samples");
        }
        if (apply) {
            sum->counts[bucket] += (uint64_t)number;
            sum->total = total;
        }
    }
    return WB_OK;
}

/* Whether the stream had exactly or at least `length` more bytes, as `to_end` says. */
static bool inflate_into(z_stream *stream, uint8_t *bytes, size_t length, bool to_end)
{
    stream->next_out = bytes;
    stream->avail_out = (uInt)length;
    const int result = inflate(stream, Z_SYNC_FLUSH);
    return stream->avail_out == 0 && (result == Z_STREAM_END || (result == Z_OK && !to_end));
}

static wb_status decode_stream(z_stream *stream, wb_histogram *sum, wb_error *error)
{
    uint8_t header[HEADER_BYTES] = {0};
    if (!inflate_into(stream, header, sizeof header, false) || !has_cookie(header, COOKIE_PLAIN)) {
        return wb_fail(error, WB_BAD_INPUT, "the histogram's compressed data is damaged");
    }
    bucket_layout layout;
    WB_TRY(read_layout(header, &layout, error));
    const size_t length = wb_load_be32(header + AT_LENGTH);
    if (length > WB_HISTOGRAM_MAX_INFLATED_BYTES) {
        return wb_fail(error, WB_BAD_INPUT, "the histogram inflates to %s, over the limit of %s",
                       wb_format_bytes((double)length).text,
                       wb_format_size(WB_HISTOGRAM_MAX_INFLATED_BYTES).text);
    }
    uint8_t *counts = calloc(length + 1, 1);
    if (counts == NULL) {
        return wb_fail_memory(error);
    }
    wb_status status =
        inflate_into(stream, counts, length, true)
            ? walk_counts(counts, counts + length, layout, false, sum, error)
            : wb_fail(error, WB_BAD_INPUT, "the histogram's compressed data is damaged");
    if (status == WB_OK) {
        status = walk_counts(counts, counts + length, layout, true, sum, error);
    }
    free(counts);
    return status;
}

static wb_status decode_wrapper(const uint8_t *wrapper, size_t length, wb_histogram *sum,
                                size_t *inflated_bytes, wb_error *error)
{
    if (length < WRAPPER_BYTES || !has_cookie(wrapper, COOKIE_COMPRESSED)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the histogram is not in HdrHistogram's compressed V2 encoding for "
                       "integers, which starts with HISTF");
    }
    z_stream stream = {.next_in = wrapper + WRAPPER_BYTES,
                       .avail_in = wb_load_be32(wrapper + AT_LENGTH)};
    if (stream.avail_in > length - WRAPPER_BYTES) {
        return wb_fail(error, WB_BAD_INPUT, "the histogram is cut short");
    }
    if (inflateInit(&stream) != Z_OK) {
        return wb_fail_memory(error);
    }
    const wb_status status = decode_stream(&stream, sum, error);
    *inflated_bytes = stream.total_out;
    inflateEnd(&stream);
    return status;
}

wb_status wb_histogram_decode_sized(const char *text, size_t length, wb_histogram *sum,
                                    size_t *inflated_bytes, wb_error *error)
{
    if (length > 2 * WB_HISTOGRAM_MAX_INFLATED_BYTES) {
        return wb_fail(error, WB_BAD_INPUT, "the histogram is over the limit of %s",
                       wb_format_size(WB_HISTOGRAM_MAX_INFLATED_BYTES).text);
    }
    char *terminated = strndup(text, length);
    uint8_t *wrapper = malloc(length + 1);
    wb_status status = WB_OK;
    if (terminated == NULL || wrapper == NULL) {
        status = wb_fail_memory(error);
    } else {
        const int decoded = b64_pton(terminated, wrapper, length + 1);
        status = decoded >= 0
                     ? decode_wrapper(wrapper, (size_t)decoded, sum, inflated_bytes, error)
                     : wb_fail(error, WB_BAD_INPUT, "the histogram is cut short or is not base64");
    }
    free(wrapper);
    free(terminated);
    return status;
}

wb_status wb_histogram_decode(const char *text, size_t length, wb_histogram *sum, wb_error *error)
{
    return wb_histogram_decode_sized(text, length, sum, &(size_t){0}, error);
}
