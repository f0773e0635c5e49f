/* Reads the buckets of one histogram in base64, as any HdrHistogram library wrote it: V0, V1 or V2,
 * compressed or not, of integers or a DoubleHistogram. */
#ifndef WB_STATS_DECODER_H
#define WB_STATS_DECODER_H

#include "base/error.h"
#include "base/numbers.h"

#include <stdbool.h>

/* The most that one histogram may inflate to. Ours take 243 KiB at the very most. In V0 and V1,
 * which spend up to eight bytes even on a zero, each count is taken as one byte. */
#define WB_HISTOGRAM_MAX_INFLATED_BYTES (4 * WB_MIB)

/* The values that Java calls the lowest, median and highest equivalent. */
typedef struct wb_bucket {
    double lowest;
    double middle;
    double highest;
    uint64_t count;
} wb_bucket;

typedef struct wb_decoder {
    bool cut;       /* it failed to open because the text ends too early */
    bool is_double; /* its values need not be whole */
    uint64_t total;
    wb_bucket last;
    size_t inflated_bytes; /* so that a reader of many can bound its work */

    /* The rest is private. */
    uint8_t *bytes;
    const uint8_t *at;
    const uint8_t *end;
    uint64_t index;
    unsigned word_bytes; /* 1 for the varints of V2 */
    unsigned half_bits;  /* each doubling has 2^half_bits buckets */
    unsigned unit_bits;  /* the narrowest bucket is 2^unit_bits wide */
    double scale;
} wb_decoder;

/* Checks the whole histogram; WB_BAD_INPUT names what is wrong with it. Close it even then. */
wb_status wb_decoder_open(wb_decoder *decoder, const char *text, size_t length, wb_error *error);
/* The next bucket that holds samples, going up. False after the last. */
bool wb_decoder_next(wb_decoder *decoder, wb_bucket *bucket);
void wb_decoder_close(wb_decoder *decoder);

/* WB_BAD_INPUT when the two counts, of which `total` has passed, add up to more than 2^62. */
static inline wb_status wb_check_total(uint64_t total, uint64_t more, wb_error *error)
{
    return more <= (UINT64_C(1) << 62) - total
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "the histogram counts more than 2^62 samples");
}

#endif
