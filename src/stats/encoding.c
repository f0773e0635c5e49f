#include "stats/encoding.h"

#include "base/bytes.h"
#include "stats/decoder.h"
#include "stats/encoding_format.h"

#include <resolv.h>
#include <stdlib.h>
#include <zlib.h>

enum { COOKIE_VARINTS = 0x10, SIGNIFICANT_DIGITS = 3 };

#define RATIO_OF_ONE UINT64_C(0x3ff0000000000000) /* 1.0 as an IEEE double */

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
    wb_store_be32(plain + AT_COOKIE, COOKIE_V2 | COOKIE_VARINTS);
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
        wb_store_be32(wrapper + AT_COOKIE, COOKIE_V2_COMPRESSED | COOKIE_VARINTS);
        wb_store_be32(wrapper + AT_LENGTH, (uint32_t)packed_length);
        text = to_base64(wrapper, WRAPPER_BYTES + packed_length);
    }
    free(plain);
    return text;
}

wb_status wb_histogram_decode(const char *text, size_t length, wb_histogram *sum, wb_error *error)
{
    wb_decoder decoder;
    wb_status status = wb_decoder_open(&decoder, text, length, error);
    if (status == WB_OK && (decoder.is_double || decoder.last.lowest > WB_HISTOGRAM_HIGHEST)) {
        status = wb_fail(error, WB_BAD_INPUT,
                         "the histogram holds a fraction, or a value above the limit of "
                         "60,000,000,000 (a minute in nanoseconds)");
    }
    if (status == WB_OK) {
        status = wb_check_total(sum->total, decoder.total, error);
    }
    for (wb_bucket bucket; status == WB_OK && wb_decoder_next(&decoder, &bucket);) {
        sum->counts[wb_histogram_bucket((int64_t)bucket.highest)] += bucket.count;
        sum->total += bucket.count;
    }
    wb_decoder_close(&decoder);
    return status;
}
