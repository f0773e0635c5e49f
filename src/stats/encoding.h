/* A histogram as text: HdrHistogram's compressed V2 encoding, in base64. */
#ifndef WB_STATS_ENCODING_H
#define WB_STATS_ENCODING_H

#include "base/numbers.h"
#include "stats/histogram.h"

/* NULL when memory is short. The caller frees it. */
char *wb_histogram_encode(const wb_histogram *histogram);

/* Adds the counts in `text` to `sum`, whatever range and precision they were recorded with. A
 * coarser bucket counts at its highest value, so percentiles stay those that its writer gives.
 * WB_BAD_INPUT names what is wrong with it, which includes a value above a minute and a total
 * above 2^62, and leaves `sum` as it was. */
wb_status wb_histogram_decode(const char *text, size_t length, wb_histogram *sum, wb_error *error);

#endif
