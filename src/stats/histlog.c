#include "stats/histlog.h"

#include "base/units.h"
#include "stats/encoding.h"

#include <ctype.h>
#include <iconv.h>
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
    size_t inflated_bytes;
    size_t buckets;
    bool cut; /* the line that failed could be the beginning of a row */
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
    char *end;
    *number = strtod(text, &end);
    return end != text && *end == '\0';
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
    return WB_OK;
}

static wb_status add_interval(reader *self, span tag, wb_decoder *decoder)
{
    self->inflated_bytes += decoder->inflated_bytes;
    if (self->inflated_bytes > WB_HISTLOG_MAX_INFLATED_BYTES) {
        return wb_fail(self->error, WB_BAD_INPUT, "the log inflates to over the limit of %s",
                       wb_format_size(WB_HISTLOG_MAX_INFLATED_BYTES).text);
    }
    wb_histlog_series *series;
    WB_TRY(find_series(self, tag, &series));
    series->is_double |= decoder->is_double;
    for (wb_bucket bucket; wb_decoder_next(decoder, &bucket);) {
        const size_t before = series->sum.used;
        WB_TRY(wb_distribution_add(&series->sum, &bucket, self->error));
        self->buckets += series->sum.used - before;
        if (self->buckets > WB_HISTLOG_MAX_BUCKETS) {
            return wb_fail(self->error, WB_BAD_INPUT,
                           "the log is over the limit of %s different values",
                           wb_format_count(WB_HISTLOG_MAX_BUCKETS).text);
        }
    }
    return WB_OK;
}

static wb_status read_interval(reader *self, span row)
{
    const bool tag_begun = strncasecmp(row.at, "Tag=", WB_MIN(row.length, 4)) == 0;
    const span tag = take_prefix(&row, "Tag=") ? take_until(&row, ',') : (span){"", 0};
    double start_s = 0;
    double ignored;
    int numbers = 0;
    span field = take_until(&row, ',');
    for (; read_number(field, numbers == 0 ? &start_s : &ignored); numbers++) {
        field = take_until(&row, ',');
    }
    /* .NET writes decimal commas where the user's language has them, which makes six. */
    if ((numbers != 3 && numbers != 6) || field.length == 0 || row.length > 0) {
        self->cut = row.length == 0 && (tag_begun || numbers > 0) && field.length < 4;
        return wb_fail(self->error, WB_BAD_INPUT,
                       "it is no row of an HdrHistogram interval log, which reads "
                       "START,LENGTH,MAX,HIST...");
    }
    wb_decoder decoder;
    wb_status status = wb_decoder_open(&decoder, field.at, field.length, self->error);
    self->cut = decoder.cut;
    if (status == WB_OK) {
        status = add_interval(self, tag, &decoder);
    }
    wb_decoder_close(&decoder);
    if (status == WB_OK && self->log->start_s == 0 && start_s > YEAR_S) {
        self->log->start_s = start_s;
    }
    return status;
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
    if (memchr(rest.at, '\0', rest.length) != NULL) {
        return wb_fail(self->error, WB_BAD_INPUT,
                       "it holds zero bytes, so it is binary or UTF-16; save it as UTF-8");
    }
    while (rest.length > 0 && isspace((unsigned char)rest.at[rest.length - 1])) {
        rest.length--;
    }
    for (size_t number = 1; rest.length > 0; number++) {
        const wb_status status = read_line(self, take_line(&rest));
        if (status != WB_OK && self->cut && rest.length == 0 && self->log->series_count > 0) {
            if (!wb_warn(&self->log->warnings, "log_cut",
                         "the log ends in the middle of line %zu, so that row is left out",
                         number)) {
                return wb_fail_memory(self->error);
            }
        } else if (status != WB_OK) {
            wb_error_prefix(self->error, "line %zu", number);
            return status;
        }
    }
    for (size_t at = 0; at < self->log->series_count; at++) {
        wb_distribution_finish(&self->log->series[at].sum);
    }
    return self->log->series_count > 0
               ? WB_OK
               : wb_fail(self->error, WB_BAD_INPUT, "the log holds no interval");
}

static wb_status read_utf16(reader *self, span text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return wb_fail_errno(self->error, WB_FAILED, "cannot convert from UTF-16");
    }
    size_t room = text.length / 2 * 3;
    char *utf8 = malloc(room);
    char *end = utf8;
    wb_status status = utf8 != NULL ? WB_OK : wb_fail_memory(self->error);
    /* EINVAL: the text is cut within its last character. */
    if (status == WB_OK &&
        iconv(converter, (char **)&text.at, &text.length, &end, &room) == (size_t)-1 &&
        errno != EINVAL) {
        status = wb_fail(self->error, WB_BAD_INPUT, "it begins as UTF-16, but does not go on so");
    }
    if (status == WB_OK) {
        status = read_lines(self, (span){utf8, (size_t)(end - utf8)});
    }
    free(utf8);
    iconv_close(converter);
    return status;
}

static wb_status read_text(reader *self, span text)
{
    if (text.length > WB_HISTLOG_MAX_BYTES) {
        return wb_fail(self->error, WB_BAD_INPUT, "the log is over the limit of %s",
                       wb_format_size(WB_HISTLOG_MAX_BYTES).text);
    }
    /* As .NET's writer begins a log: a byte-order mark, then a comment. */
    const bool utf16 = text.length >= 4 && (memcmp(text.at, "\xff\xfe#\0", 4) == 0 ||
                                            memcmp(text.at, "\xfe\xff\0#", 4) == 0);
    return utf16 ? read_utf16(self, text) : read_lines(self, text);
}

wb_status wb_histlog_parse(const char *text, size_t length, wb_histlog **log, wb_error *error)
{
    reader self = {.log = calloc(1, sizeof(wb_histlog)), .error = error};
    const wb_status status =
        self.log != NULL ? read_text(&self, (span){text, length}) : wb_fail_memory(error);
    if (status != WB_OK) {
        wb_histlog_free(self.log);
        self.log = NULL;
    }
    *log = self.log;
    return status;
}

void wb_histlog_free(wb_histlog *log)
{
    if (log == NULL) {
        return;
    }
    for (size_t at = 0; at < log->series_count; at++) {
        wb_distribution_free(&log->series[at].sum);
    }
    wb_warnings_free(&log->warnings);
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
