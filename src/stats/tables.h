/* A histogram as the text tables that plotting tools read. Both are in microseconds. */
#ifndef WB_STATS_TABLES_H
#define WB_STATS_TABLES_H

#include "stats/histogram.h"

#include <stdio.h>

/* From here up, samples are counted as overflows and get no row. */
enum { WB_CYCLICTEST_ROWS = 10000 };

/* HdrHistogram's percentile distribution, row for row as its Java reference prints it. */
void wb_table_write_percentiles(FILE *out, const wb_histogram *histogram);

/* What `cyclictest -h` prints for one thread: a row for each microsecond, then totals. */
void wb_table_write_cyclictest(FILE *out, const wb_histogram *histogram);

#endif
