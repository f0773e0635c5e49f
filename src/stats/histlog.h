/* HdrHistogram's interval log: a few comments, then one encoded histogram on each line. */
#ifndef WB_STATS_HISTLOG_H
#define WB_STATS_HISTLOG_H

#include "base/warnings.h"
#include "stats/distribution.h"

#include <stdio.h>

#define WB_HISTLOG_MAX_BYTES (64 * WB_MIB)
#define WB_HISTLOG_MAX_INFLATED_BYTES (256 * WB_MIB) /* of all its histograms together */

enum { WB_HISTLOG_MAX_TAGS = 256, WB_HISTLOG_TAG_MAX = 256 };
enum { WB_HISTLOG_MAX_BUCKETS = 8000000 }; /* in use, in all its series together */

/* All the intervals that share a tag. A log does not say what unit its values have. */
typedef struct wb_histlog_series {
    char tag[WB_HISTLOG_TAG_MAX]; /* "" for the untagged rows; any bytes but a comma */
    wb_distribution sum;          /* empty if all its intervals are */
    bool is_double;               /* some interval is a DoubleHistogram */
} wb_histlog_series;

typedef struct wb_histlog {
    double start_s; /* since the epoch; 0 when the log does not say */
    size_t series_count;
    wb_histlog_series series[WB_HISTLOG_MAX_TAGS]; /* in order of first appearance */
    wb_warnings warnings;
} wb_histlog;

/* Reads a log of any tool, in any encoding that stats/decoder.h knows. A byte-order mark, CRLF,
 * blank lines, blanks around fields and comments anywhere make no difference. A last row that is
 * cut short is left out with a warning. What passes has at least one interval.
 * WB_BAD_INPUT names the line and the cause. `text` need not be terminated. */
wb_status wb_histlog_parse(const char *text, size_t length, wb_histlog **log, wb_error *error);
/* NULL is allowed. */
void wb_histlog_free(wb_histlog *log);

/* Writes a log of one untagged interval of nanoseconds, which began at `start_ns` after the epoch.
 * False when memory is short. */
bool wb_histlog_write(FILE *out, const wb_histogram *histogram, int64_t start_ns,
                      int64_t length_ns);

#endif
