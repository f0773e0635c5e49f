#include "stats/decoder.h"

#include "base/bytes.h"
#include "base/units.h"
#include "stats/encoding_format.h"

#include <resolv.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { MAX_DIGITS = 5, MAX_WORD_BYTES = 8, ZLIB_HEADER_BYTES = 2, ZLIB_CHECKSUM_BYTES = 4 };

/* .NET's writer puts this before its deflate data, and no checksum after it. It compresses its
 * whole buffer, of which the counts may be a thousandth. */
enum { DOTNET_ZLIB_HEADER = 0x5885 };

#define MAX_BYTES (MAX_WORD_BYTES * WB_HISTOGRAM_MAX_INFLATED_BYTES + HEADER_BYTES)

static size_t bytes_left(const wb_decoder *self)
{
    return (size_t)(self->end - self->at);
}

static wb_status fail_cut(wb_decoder *self, wb_error *error)
{
    self->cut = true;
    return wb_fail(error, WB_BAD_INPUT, "the histogram is cut short");
}

static wb_status need(wb_decoder *self, size_t bytes, wb_error *error)
{
    return bytes_left(self) >= bytes ? WB_OK : fail_cut(self, error);
}

static wb_status fail_too_large(wb_error *error)
{
    return wb_fail(error, WB_BAD_INPUT, "the histogram inflates to over the limit of %s",
                   wb_format_size(WB_HISTOGRAM_MAX_INFLATED_BYTES).text);
}

static uint32_t cookie_of(const uint8_t *bytes)
{
    return wb_load_be32(bytes + AT_COOKIE) & ~(uint32_t)COOKIE_WORD_SIZE;
}

static wb_status read_base64(wb_decoder *self, const char *text, size_t length, wb_error *error)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    char *terminated = strndup(text, length);
    self->bytes = malloc(length + 1);
    wb_status status = terminated != NULL && self->bytes != NULL ? WB_OK : wb_fail_memory(error);
    if (status == WB_OK) {
        const int decoded = b64_pton(terminated, self->bytes, length + 1);
        self->at = self->bytes;
        self->end = self->at + WB_MAX(decoded, 0);
        if (decoded < 0) {
            status = length % 4 != 0 && strspn(terminated, alphabet) == length
                         ? fail_cut(self, error)
                         : wb_fail(error, WB_BAD_INPUT, "the histogram is not base64");
        }
    }
    free(terminated);
    return status;
}

static bool holds_whole_v2(const uint8_t *plain, size_t length)
{
    return length >= HEADER_BYTES && cookie_of(plain) == COOKIE_V2 &&
           length - HEADER_BYTES >= wb_load_be32(plain + AT_LENGTH);
}

/* Gives zlib's code. Z_OK means that there is more than MAX_BYTES. */
static int inflate_all(z_stream *stream, bool dotnet, uint8_t **plain)
{
    int result = inflateInit2(stream, -MAX_WBITS);
    for (size_t capacity = 2 * WB_KIB; result == Z_OK && stream->total_out <= MAX_BYTES;
         capacity = WB_MIN(4 * capacity, MAX_BYTES + 1)) {
        uint8_t *grown = realloc(*plain, capacity);
        if (grown == NULL) {
            result = Z_MEM_ERROR;
            break;
        }
        *plain = grown;
        stream->next_out = grown + stream->total_out;
        stream->avail_out = (uInt)(capacity - stream->total_out);
        result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_OK && dotnet && holds_whole_v2(grown, stream->total_out)) {
            result = Z_STREAM_END;
        } else if (result == Z_OK && stream->avail_out > 0) {
            result = Z_DATA_ERROR;
        }
    }
    inflateEnd(stream);
    return result;
}

/* Replaces the wrapper with what it holds. */
static wb_status unwrap(wb_decoder *self, wb_error *error)
{
    WB_TRY(need(self, WRAPPER_BYTES, error));
    const uint32_t length = WB_MAX(wb_load_be32(self->at + AT_LENGTH), ZLIB_HEADER_BYTES);
    self->at += WRAPPER_BYTES;
    WB_TRY(need(self, length, error));
    z_stream stream = {.next_in = self->at + ZLIB_HEADER_BYTES,
                       .avail_in = length - ZLIB_HEADER_BYTES};
    uint8_t *plain = NULL;
    const bool dotnet = wb_load_be16(self->at) == DOTNET_ZLIB_HEADER;
    const int result = inflate_all(&stream, dotnet, &plain);
    const bool sound =
        result == Z_STREAM_END &&
        (dotnet || (stream.avail_in >= ZLIB_CHECKSUM_BYTES &&
                    wb_load_be32(stream.next_in) == adler32_z(1, plain, stream.total_out)));
    free(self->bytes);
    self->at = self->bytes = plain;
    if (result == Z_MEM_ERROR || plain == NULL) {
        return wb_fail_memory(error);
    }
    self->end = plain + stream.total_out;
    if (result == Z_OK) {
        return fail_too_large(error);
    }
    return sound ? WB_OK
                 : wb_fail(error, WB_BAD_INPUT, "the histogram's compressed data is damaged");
}

/* The header's normalizing offset is passed over. It tells how the writer's array was rotated in
 * memory, and Java takes the counts to be in the order of their values all the same. */
static wb_status read_header(wb_decoder *self, wb_error *error)
{
    static const unsigned half_bits[MAX_DIGITS + 1] = {0, 4, 7, 10, 14, 17};
    WB_TRY(need(self, sizeof(uint32_t), error));
    const uint8_t *header = self->at;
    const uint32_t cookie = cookie_of(header);
    const unsigned word_bytes = (wb_load_be32(header) & COOKIE_WORD_SIZE) >> 4;
    const bool v0 = cookie == COOKIE_V0;
    if (cookie != COOKIE_V2 &&
        !((v0 || cookie == COOKIE_V1) && (word_bytes == 2 || word_bytes == 4 || word_bytes == 8))) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the histogram is in none of HdrHistogram's encodings, which start with "
                       "HIST or DHIS");
    }
    self->word_bytes = cookie == COOKIE_V2 ? 1 : word_bytes;
    self->inflated_bytes = bytes_left(self) / self->word_bytes;
    WB_TRY(need(self, v0 ? V0_HEADER_BYTES : HEADER_BYTES, error));
    self->at += v0 ? V0_HEADER_BYTES : HEADER_BYTES;
    const size_t length = v0 ? bytes_left(self) : wb_load_be32(header + AT_LENGTH);
    if (length / self->word_bytes > WB_HISTOGRAM_MAX_INFLATED_BYTES) {
        return fail_too_large(error);
    }
    WB_TRY(need(self, length, error));
    self->end = self->at + length - length % self->word_bytes;
    self->total = v0 ? wb_load_be64(header + V0_AT_TOTAL) : 0;

    const uint32_t digits = wb_load_be32(header + (v0 ? V0_AT_DIGITS : AT_DIGITS));
    const uint64_t lowest = wb_load_be64(header + (v0 ? V0_AT_LOWEST : AT_LOWEST));
    if (self->is_double && !v0) {
        const uint64_t bits = wb_load_be64(header + AT_RATIO);
        memcpy(&self->scale, &bits, sizeof bits);
    }
    /* An empty DoubleHistogram has a scale of nearly 2^800. */
    if (digits > MAX_DIGITS || lowest < 1 || lowest > INT64_MAX ||
        !(self->scale > 0 && self->scale <= 0x1p800)) {
        return wb_fail(error, WB_BAD_INPUT, "the histogram has an impossible precision or range");
    }
    self->half_bits = half_bits[digits];
    self->unit_bits = (unsigned)(63 - __builtin_clzll(lowest));
    return WB_OK;
}

/* ZigZag LEB128 as HdrHistogram has it: a ninth byte carries eight bits. */
static bool get_varint(wb_decoder *self, int64_t *number)
{
    uint64_t bits = 0;
    for (int index = 0; self->at < self->end; index++) {
        const uint64_t byte = *self->at++;
        const bool last = index == MAX_VARINT_BYTES - 1 || byte < 0x80;
        bits |= (last ? byte : byte & 0x7f) << (7 * index);
        if (last) {
            *number = (int64_t)((bits >> 1) ^ (0 - (bits & 1)));
            return true;
        }
    }
    return false;
}

/* A count, or below 0 a run of zeros. False when it is neither. */
static bool get_count(wb_decoder *self, int64_t *number)
{
    if (self->word_bytes == 1) {
        return get_varint(self, number) && *number >= INT32_MIN;
    }
    *number = self->word_bytes == 2   ? (int16_t)wb_load_be16(self->at)
              : self->word_bytes == 4 ? (int32_t)wb_load_be32(self->at)
                                      : (int64_t)wb_load_be64(self->at);
    self->at += self->word_bytes;
    return *number >= 0;
}

/* False when its values lie beyond 2^63. */
static bool locate(const wb_decoder *self, uint64_t index, wb_bucket *bucket)
{
    const uint64_t doublings = index >> self->half_bits;
    const uint64_t shift = doublings > 0 ? doublings - 1 : 0;
    const uint64_t width_bits = shift + self->unit_bits;
    const uint64_t position = index - (shift << self->half_bits);
    if (width_bits > 62 || position >> (63 - width_bits) != 0) {
        return false;
    }
    const uint64_t lowest = position << width_bits;
    const uint64_t width = UINT64_C(1) << width_bits;
    bucket->lowest = (double)lowest * self->scale;
    bucket->middle = (double)(lowest + (width >> 1)) * self->scale;
    bucket->highest = (double)(lowest + width - 1) * self->scale;
    return true;
}

typedef enum step { FOUND, ENDED, DAMAGED } step;

static step advance(wb_decoder *self, wb_bucket *bucket)
{
    while (self->at < self->end) {
        int64_t number = 0;
        if (!get_count(self, &number)) {
            return DAMAGED;
        }
        if (number > 0) {
            bucket->count = (uint64_t)number;
            return locate(self, self->index++, bucket) ? FOUND : DAMAGED;
        }
        self->index += (uint64_t)WB_MAX(-number, 1);
    }
    return ENDED;
}

static wb_status check_counts(wb_decoder *self, wb_error *error)
{
    wb_decoder ahead = *self;
    step found;
    self->total = 0;
    while ((found = advance(&ahead, &self->last)) == FOUND) {
        WB_TRY(wb_check_total(self->total, self->last.count, error));
        self->total += self->last.count;
    }
    return found == ENDED ? WB_OK
                          : wb_fail(error, WB_BAD_INPUT, "the histogram's counts are damaged");
}

wb_status wb_decoder_open(wb_decoder *decoder, const char *text, size_t length, wb_error *error)
{
    *decoder = (wb_decoder){.scale = 1};
    WB_TRY(read_base64(decoder, text, length, error));
    WB_TRY(need(decoder, sizeof(uint32_t), error));
    const uint32_t outer = wb_load_be32(decoder->at);
    decoder->is_double = outer == COOKIE_DOUBLE || outer == COOKIE_DOUBLE_COMPRESSED;
    if (decoder->is_double) {
        WB_TRY(need(decoder, DOUBLE_HEADER_BYTES + sizeof(uint32_t), error));
        decoder->at += DOUBLE_HEADER_BYTES;
    }
    const uint32_t cookie = cookie_of(decoder->at);
    const bool compressed = cookie == COOKIE_V0_COMPRESSED || cookie == COOKIE_V1_COMPRESSED ||
                            cookie == COOKIE_V2_COMPRESSED;
    if (compressed) {
        WB_TRY(unwrap(decoder, error));
    }
    WB_TRY(read_header(decoder, error));
    /* Bare V0 states no length, so only its total shows a cut. */
    const uint64_t stated_total = compressed ? 0 : decoder->total;
    WB_TRY(check_counts(decoder, error));
    return decoder->total >= stated_total ? WB_OK : fail_cut(decoder, error);
}

bool wb_decoder_next(wb_decoder *decoder, wb_bucket *bucket)
{
    return advance(decoder, bucket) == FOUND;
}

void wb_decoder_close(wb_decoder *decoder)
{
    free(decoder->bytes);
}
