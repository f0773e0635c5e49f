#include "report/source.h"

#include "base/file.h"
#include "codec/warnings.h"
#include "result/latency.h"
#include "stats/histlog.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool holds_verdicts(const json_t *document)
{
    const json_t *results = json_object_get(document, "results");
    bool judged = json_is_string(json_object_get(document, "verdict")) && json_is_array(results) &&
                  wb_json_number(document, "schema") <= WB_SCHEMA;
    for (size_t at = 0; judged && at < json_array_size(results); at++) {
        judged = json_is_string(json_object_get(json_array_get(results, at), "verdict"));
    }
    return judged;
}

/* roundtrip-1us prints one point, with the keys of a document among its own. */
static wb_status parse_lone_point(json_t *point, json_t **document, wb_error *error)
{
    json_t *wrapped = json_pack("{si s[O]}", "schema", WB_SCHEMA, "results", point);
    json_object_update_missing(wrapped, point);
    char *text = json_dumps(wrapped, 0);
    const wb_status status = text != NULL ? wb_document_parse(text, strlen(text), document, error)
                                          : wb_fail_memory(error);
    free(text);
    json_decref(wrapped);
    return status;
}

/* The figures come from the log's own buckets. Ours serve only to draw the curve. */
static void describe_figures(json_t *point, const wb_histlog_series *series, double unit_ns)
{
    const wb_distribution *sum = &series->sum;
    wb_histogram *rounded = wb_distribution_round(sum);
    if (rounded != NULL) {
        wb_latency_describe(point, rounded, 1);
        free(rounded);
    }
    const double max = wb_distribution_percentile(sum, 100);
    if (series->is_double || max > WB_HISTOGRAM_HIGHEST) {
        json_object_del(point, "histogram");
    }
    wb_json_set_count(point, "n", sum->total);
    wb_json_set_figure(point, "min_ns", sum->min * unit_ns);
    wb_json_set_figure(point, "mean_ns", wb_distribution_mean(sum) * unit_ns);
    wb_json_set_figure(point, "max_ns", max * unit_ns);
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        wb_json_set_figure(point, wb_percentiles[at].key,
                           wb_distribution_percentile(sum, wb_percentiles[at].percent) * unit_ns);
    }
}

/* A tag whose intervals are all empty is a skipped point. */
static json_t *describe_tag(const wb_histlog_series *series, const wb_source *source)
{
    json_t *tag = wb_json_string(series->tag);
    json_t *point =
        json_pack("{so ss}", "id",
                  json_sprintf("%s%s%s", wb_source_name(source), series->tag[0] != '\0' ? "/" : "",
                               json_string_value(tag)),
                  "status", series->sum.total > 0 ? "ok" : "skipped");
    json_decref(tag);
    if (series->sum.total == 0) {
        wb_json_set_text(point, "reason", "its intervals hold no sample");
        return point;
    }
    describe_figures(point, series, source->unit_ns);
    return point;
}

static wb_status parse_log(const char *text, size_t length, wb_source *source, wb_error *error)
{
    wb_histlog *log;
    const wb_status status = wb_histlog_parse(text, length, &log, error);
    if (status != WB_OK) {
        wb_error_prefix(error, "it is not JSON, so it was read as an interval log");
        return status;
    }
    json_t *points = json_array();
    for (size_t at = 0; at < log->series_count; at++) {
        json_array_append_new(points, describe_tag(&log->series[at], source));
    }
    source->document = json_pack("{so}", "results", points);
    wb_warnings_encode(source->document, &log->warnings);
    wb_histlog_free(log);
    return WB_OK;
}

static wb_status parse_json(const char *text, size_t length, wb_source *source, wb_error *error)
{
    wb_status status = wb_document_parse(text, length, &source->document, error);
    json_t *other = NULL;
    if (status == WB_BAD_INPUT) {
        WB_TRY(wb_json_parse(text, length, &other, error));
    }
    if (holds_verdicts(other)) {
        source->kind = WB_SOURCE_VERDICTS;
        source->document = json_incref(other);
        status = WB_OK;
    } else if (json_object_get(other, "id") != NULL && json_object_get(other, "results") == NULL) {
        status = parse_lone_point(other, &source->document, error);
    }
    json_decref(other);
    return status;
}

static bool is_log(const char *text, size_t length)
{
    size_t at = 0;
    while (at < length && isspace((unsigned char)text[at])) {
        at++;
    }
    return at < length && text[at] != '{' && text[at] != '[';
}

wb_status wb_source_parse(const char *text, size_t length, const char *name, double log_unit_ns,
                          wb_source *source, wb_error *error)
{
    const bool log = is_log(text, length);
    *source = (wb_source){.kind = log ? WB_SOURCE_LOG : WB_SOURCE_RESULT,
                          .name = wb_json_string(name),
                          .unit_ns = log ? log_unit_ns : 1};
    const wb_status status = (log ? parse_log : parse_json)(text, length, source, error);
    if (status != WB_OK) {
        wb_sources_release(source, 1);
    }
    return status;
}

/* Reports get passed on, so they name a file's folder only to tell it from another. */
static const char *name_of(char *const *paths, size_t count, size_t index)
{
    for (size_t at = 0; at < count; at++) {
        if (at != index && strcmp(basename(paths[at]), basename(paths[index])) == 0) {
            return paths[index];
        }
    }
    return basename(paths[index]);
}

typedef struct totals {
    size_t bytes;
    size_t points;
    wb_json_size json;
} totals;

static wb_status read_source(const char *path, const char *name, double log_unit_ns,
                             wb_source *source, totals *so_far, wb_error *error)
{
    char *text;
    size_t length;
    WB_TRY(wb_file_read(path, WB_MAX_DOCUMENT_BYTES, &text, &length, error));
    so_far->bytes += length;
    wb_status status = WB_OK;
    if (so_far->bytes > WB_MAX_DOCUMENT_BYTES) {
        status =
            wb_fail(error, WB_BAD_INPUT, "it takes the report over the limit of %zu MiB of input",
                    WB_MAX_DOCUMENT_BYTES / WB_MIB);
    } else if (!is_log(text, length)) {
        status = wb_json_check_size(text, length, &so_far->json, error);
    }
    if (status == WB_OK) {
        status = wb_source_parse(text, length, name, log_unit_ns, source, error);
    }
    free(text);
    so_far->points += json_array_size(json_object_get(source->document, "results"));
    if (so_far->points > WB_MAX_POINTS) {
        status = wb_fail(error, WB_BAD_INPUT, "it takes the report over the limit of %d points",
                         WB_MAX_POINTS);
    }
    if (status != WB_OK) {
        wb_error_prefix(error, "cannot use %s", path);
    }
    return status;
}

wb_status wb_sources_read(char *const *paths, size_t count, double log_unit_ns, wb_source *sources,
                          wb_error *error)
{
    memset(sources, 0, count * sizeof *sources);
    totals so_far = {0};
    for (size_t at = 0; at < count; at++) {
        const wb_status status = read_source(paths[at], name_of(paths, count, at), log_unit_ns,
                                             &sources[at], &so_far, error);
        if (status != WB_OK) {
            wb_sources_release(sources, count);
            return status;
        }
    }
    return WB_OK;
}

void wb_sources_release(wb_source *sources, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        json_decref(sources[at].document);
        json_decref(sources[at].name);
        sources[at] = (wb_source){0};
    }
}

const wb_source *wb_latest_result(const wb_source *sources, size_t count)
{
    while (count-- > 0) {
        if (sources[count].kind == WB_SOURCE_RESULT) {
            return &sources[count];
        }
    }
    return NULL;
}
