#include "stats/histlog.h"

#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Rows are dated from the log's start or from the epoch, and only their size tells which. */
#define YEAR_S (365 * 86400.0)

typedef struct span {
    const char *at;
    size_t length;
} span;

typedef struct reader {
    wb_histlog *log;
    size_t inflatable_bytes;
    wb_error *error;
} reader;

/* Takes the text up to `separator`, or all of it, off `rest`; without blanks around it. */
static span take_until(span *rest, char separator)
{
    const char *found = memchr(rest->at, separator, rest->length);
    span part = {rest->at, found != NULL ? (size_t)(found - rest->at) : rest->length};
    const size_t taken = part.length + (found != NULL);
    *rest = (span){rest->at + taken, rest->length - taken};
    while (part.length > 0 && isspace((unsigned char)part.at[0])) {
        part = (span){part.at + 1, part.length - 1};
    }
    while (part.length > 0 && isspace((unsigned char)part.at[part.length - 1])) {
        part.length--;
    }
    return part;
}

static bool take_prefix(span *rest, const char *prefix)
{
    const size_t length = strlen(prefix);
    if (rest->length < length || strncasecmp(rest->at, prefix, length) != 0) {
        return false;
    }
    *rest = (span){rest->at + length, rest->length - length};
    return true;
}

/* A line ends at LF, CR or both. */
static span take_line(span *rest)
{
    span line = {rest->at, 0};
    while (line.length < rest->length && line.at[line.length] != '\n' &&
           line.at[line.length] != '\r') {
        line.length++;
    }
    *rest = (span){rest->at + line.length, rest->length - line.length};
    take_prefix(rest, "\r");
    take_prefix(rest, "\n");
    return take_until(&line, '\n');
}

static bool read_number(span field, double *number)
{
    char text[64];
    if (field.length >= sizeof text) {
        return false;
    }
    snprintf(text, sizeof text, "%.*s", (int)field.length, field.at);
    wb_error ignored;
    return wb_parse_number(text, number, &ignored) == WB_OK;
}

static wb_status find_series(reader *self, span tag, wb_histlog_series **found)
{
    wb_histlog *log = self->log;
    if (tag.length >= WB_HISTLOG_TAG_MAX) {
        return wb_fail(self->error, WB_BAD_INPUT, "the tag is over the limit of %d bytes",
                       WB_HISTLOG_TAG_MAX - 1);
    }
    char name[WB_HISTLOG_TAG_MAX];
    snprintf(name, sizeof name, "%.*s", (int)tag.length, tag.at);
    for (size_t at = 0; at < log->series_count; at++) {
        if (strcmp(log->series[at].tag, name) == 0) {
            *found = &log->series[at];
            return WB_OK;
        }
    }
    if (log->series_count == WB_HISTLOG_MAX_TAGS) {
        return wb_fail(self->error, WB_BAD_INPUT, "the log is over the limit of %d tags",
                       WB_HISTLOG_MAX_TAGS);
    }
    *found = &log->series[log->series_count++];
    snprintf((*found)->tag, WB_HISTLOG_TAG_MAX, "%s", name);
    (*found)->sum = calloc(1, sizeof(wb_histogram));
    return (*found)->sum != NULL ? WB_OK : wb_fail_memory(self->error);
}

static wb_status read_interval(reader *self, span row)
{
    const span tag = take_prefix(&row, "Tag=") ? take_until(&row, ',') : (span){"", 0};
    double start_s;
    double length_s;
    if (!read_number(take_until(&row, ','), &start_s) ||
        !read_number(take_until(&row, ','), &length_s) || take_until(&row, ',').length == 0 ||
        row.length == 0) {
        return wb_fail(self->error, WB_BAD_INPUT,
                       "it is no row of an HdrHistogram interval log, which reads "
                       "START,LENGTH,MAX,HISTF...");
    }
    if (memchr(row.at, ',', row.length) != NULL) {
        return wb_fail(self->error, WB_BAD_INPUT,
                       "the row has too many commas; numbers need a decimal point");
    }
    wb_histlog_series *series;
    WB_TRY(find_series(self, tag, &series));
    size_t inflated_bytes;
    WB_TRY(
        wb_histogram_decode_sized(row.at, row.length, series->sum, &inflated_bytes, self->error));
    if (inflated_bytes > self->inflatable_bytes) {
        return wb_fail(self->error, WB_BAD_INPUT, "the log inflates to over the limit of %s",
                       wb_format_size(WB_HISTLOG_MAX_INFLATED_BYTES).text);
    }
    self->inflatable_bytes -= inflated_bytes;
    if (self->log->start_s == 0 && start_s > YEAR_S) {
        self->log->start_s = start_s;
    }
    return WB_OK;
}

static wb_status read_line(reader *self, span line)
{
    /* On any line, because logs get joined with `cat`. */
    take_prefix(&line, "\xef\xbb\xbf");
    line = take_until(&line, '\n');
    if (take_prefix(&line, "#[StartTime:") || take_prefix(&line, "#[BaseTime:")) {
        span date = take_until(&line, ']');
        double start_s;
        if (self->log->start_s == 0 && read_number(take_until(&date, '('), &start_s)) {
            self->log->start_s = start_s;
        }
        return WB_OK;
    }
    if (line.length == 0 || line.at[0] == '#' || take_prefix(&line, "\"StartTimestamp\"") ||
        take_prefix(&line, "StartTimestamp")) {
        return WB_OK;
    }
    if (take_prefix(&line, "Value ")) {
        return wb_fail(self->error, WB_BAD_INPUT,
                       "this is a table of percentiles, which has lost the counts; give the "
                       "interval log that it was made from");
    }
    return read_interval(self, line);
}

static wb_status read_lines(reader *self, span rest)
{
    if (rest.length > WB_HISTLOG_MAX_BYTES) {
        return wb_fail(self->error, WB_BAD_INPUT, "the log is over the limit of %s",
                       wb_format_size(WB_HISTLOG_MAX_BYTES).text);
    }
    if (memchr(rest.at, '\0', rest.length) != NULL) {
        return wb_fail(self->error, WB_BAD_INPUT,
                       "it holds zero bytes, so it is binary or UTF-16; save it as UTF-8");
    }
    for (size_t number = 1; rest.length > 0; number++) {
        const wb_status status = read_line(self, take_line(&rest));
        if (status != WB_OK) {
            wb_error_prefix(self->error, "line %zu", number);
            return status;
        }
    }
    return self->log->series_count > 0
               ? WB_OK
               : wb_fail(self->error, WB_BAD_INPUT, "the log holds no interval");
}

wb_status wb_histlog_parse(const char *text, size_t length, wb_histlog **log, wb_error *error)
{
    reader self = {calloc(1, sizeof(wb_histlog)), WB_HISTLOG_MAX_INFLATED_BYTES, error};
    const wb_status status =
        self.log != NULL ? read_lines(&self, (span){text, length}) : wb_fail_memory(error);
    if (status != WB_OK) {
        wb_histlog_free(self.log);
        self.log = NULL;
    }
    *log = self.log;
    return status;
}

void wb_histlog_free(wb_histlog *log)
{
    for (size_t at = 0; log != NULL && at < log->series_count; at++) {
        free(log->series[at].sum);
    }
    free(log);
}

bool wb_histlog_write(FILE *out, const wb_histogram *histogram, int64_t start_ns, int64_t length_ns)
{
    char *encoded = wb_histogram_encode(histogram);
    if (encoded == NULL) {
        return false;
    }
    const time_t start = start_ns / WB_SECOND;
    char date[40];
    strftime(date, sizeof date, "%a %b %d %H:%M:%S UTC %Y", gmtime_r(&start, &(struct tm){0}));
    fprintf(out,
            "#[Histogram log format version 1.3]\n"
            "#[StartTime: %.3f (seconds since epoch), %s]\n"
            "\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\","
            "\"Interval_Compressed_Histogram\"\n",
            (double)start_ns / WB_SECOND, date);
    /* By the reference's custom, the maximum is in millions of the unit. */
    fprintf(out, "0.000,%.3f,%.3f,%s\n", (double)length_ns / WB_SECOND,
            (double)wb_histogram_max(histogram) / WB_MS, encoded);
    free(encoded);
    return true;
}
