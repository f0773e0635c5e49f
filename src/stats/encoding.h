/* A histogram as text: HdrHistogram's compressed V2 encoding, in base64. */
#ifndef WB_STATS_ENCODING_H
#define WB_STATS_ENCODING_H

#include "stats/histogram.h"

/* NULL when memory is short. The caller frees it. */
char *wb_histogram_encode(const wb_histogram *histogram);

/* Adds the counts in `text` to `sum`, whatever range and precision they were recorded with.
 * WB_BAD_INPUT names what is wrong with it. */
wb_status wb_histogram_decode(const char *text, size_t length, wb_histogram *sum, wb_error *error);

#endif
