/* Prints the tag, count, percentiles, maximum, minimum and mean of each series in a histogram log.
 */
#include "base/file.h"
#include "model/latency.h"
#include "stats/histlog.h"

#include <inttypes.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    wb_error error = {"usage: read_histlog FILE"};
    char *text = NULL;
    size_t length;
    wb_histlog *log = NULL;
    if (argc != 2 || wb_file_read(argv[1], WB_HISTLOG_MAX_BYTES, &text, &length, &error) != WB_OK ||
        wb_histlog_parse(text, length, &log, &error) != WB_OK) {
        fprintf(stderr, "%s\n", error.text);
        free(text);
        return 2;
    }
    for (size_t at = 0; at < log->series_count; at++) {
        const wb_distribution *sum = &log->series[at].sum;
        const char *tag = log->series[at].tag;
        printf("%s %" PRIu64, tag[0] != '\0' ? tag : "untagged", sum->total);
        for (size_t which = 0; which < WB_PERCENTILES; which++) {
            printf(" %.17g", wb_distribution_percentile(sum, wb_percentiles[which].percent));
        }
        printf(" %.17g %.17g %.17g\n", wb_distribution_percentile(sum, 100), sum->min,
               wb_distribution_mean(sum));
    }
    wb_histlog_free(log);
    free(text);
    return 0;
}
