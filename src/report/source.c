#include "report/source.h"

#include "base/json.h"
#include "base/map.h"
#include "codec/document.h"
#include "report/naming.h"
#include "stats/histlog.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *wb_as_utf8(wb_pool *pool, const char *bytes)
{
    json_t *string = wb_json_string(bytes);
    const char *text = wb_pool_text(pool, "%s", string != NULL ? json_string_value(string) : "");
    json_decref(string);
    return text;
}

/* The figures come from the log's own buckets. Ours serve only to draw the curve. */
static wb_latency latency_of(wb_pool *pool, const wb_histlog_series *series, double unit_ns)
{
    const wb_distribution *sum = &series->sum;
    const double max = wb_distribution_percentile(sum, 100);
    wb_histogram *rounded = wb_distribution_round(sum);
    wb_latency latency =
        rounded != NULL ? wb_latency_of(pool, rounded, 1, sum->total) : (wb_latency){0};
    if (rounded == NULL || series->is_double || max > WB_HISTOGRAM_HIGHEST) {
        latency.histogram = "";
    }
    free(rounded);
    latency.n = sum->total;
    latency.min_ns = sum->min * unit_ns;
    latency.mean_ns = wb_distribution_mean(sum) * unit_ns;
    latency.max_ns = max * unit_ns;
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        latency.percentile_ns[at] =
            wb_distribution_percentile(sum, wb_percentiles[at].percent) * unit_ns;
    }
    return latency;
}

static wb_status parse_log(wb_pool *pool, const char *text, size_t length, wb_source *source,
                           wb_error *error)
{
    wb_histlog *log;
    const wb_status status = wb_histlog_parse(text, length, &log, error);
    if (status != WB_OK) {
        wb_error_prefix(error, "it is not JSON, so it was read as an interval log");
        return status;
    }
    wb_document *document = &source->document;
    *document = (wb_document){.date = "", .warnings = {.pool = pool}};
    const wb_spec blank = wb_spec_blank();
    for (const wb_histlog_series *series = log->series; series < log->series + log->series_count;
         series++) {
        wb_point *point = WB_APPEND(pool, document->points, document->point_count);
        *point = wb_point_of(pool, &blank);
        point->id = wb_pool_text(pool, "%s%s%s", source->name, series->tag[0] != '\0' ? "/" : "",
                                 wb_as_utf8(pool, series->tag));
        point->status = series->sum.total > 0 ? WB_POINT_OK : WB_POINT_SKIPPED;
        if (series->sum.total > 0) {
            point->latency = latency_of(pool, series, source->unit_ns);
        } else {
            point->reason = "its intervals hold no sample";
        }
    }
    for (size_t at = 0; at < log->warnings.count; at++) {
        wb_warn(&document->warnings, log->warnings.items[at].kind, "%s",
                wb_as_utf8(pool, log->warnings.items[at].text));
    }
    wb_histlog_free(log);
    return WB_OK;
}

bool wb_source_is_log(const char *text, size_t length)
{
    size_t at = 0;
    while (at < length && isspace((unsigned char)text[at])) {
        at++;
    }
    return at < length && text[at] != '{' && text[at] != '[';
}

wb_status wb_source_parse(wb_pool *pool, const char *text, size_t length, const char *name,
                          double log_unit_ns, wb_source *source, wb_error *error)
{
    *source =
        (wb_source){.kind = WB_SOURCE_LOG, .name = wb_as_utf8(pool, name), .unit_ns = log_unit_ns};
    if (wb_source_is_log(text, length)) {
        return parse_log(pool, text, length, source, error);
    }
    WB_TRY(wb_document_parse_any(pool, text, length, &source->document, error));
    source->kind = source->document.schema > 0 ? WB_SOURCE_RESULT : WB_SOURCE_VERDICTS;
    source->unit_ns = 1;
    return WB_OK;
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

const wb_fields *wb_source_labels(const wb_source *source)
{
    return source->kind == WB_SOURCE_VERDICTS ? &source->document.comparison->labels
                                              : &source->document.labels;
}

/* `kinds` maps a kind to its texts, and each of those to its places. */
static void collect(wb_pool *pool, wb_map *kinds, const wb_warnings *warnings, const char *place)
{
    for (size_t at = 0; at < warnings->count; at++) {
        wb_map *texts = &wb_map_use(pool, kinds, warnings->items[at].kind)->inner;
        wb_map_use(pool, &wb_map_use(pool, texts, warnings->items[at].text)->inner, place);
    }
}

void wb_list_warnings(wb_pool *pool, const wb_source *sources, size_t count, wb_texts *first,
                      wb_texts *rest)
{
    enum { FIRST_OF_A_KIND = 3, NAMED_PLACES = 3 };
    wb_map kinds = {0};
    for (const wb_source *source = sources; source < sources + count; source++) {
        const wb_document *document = &source->document;
        collect(pool, &kinds, &document->warnings, source->name);
        for (size_t at = 0; at < document->point_count; at++) {
            const wb_point *point = &document->points[at];
            collect(pool, &kinds, &point->warnings,
                    count > 1 ? wb_pool_text(pool, "%s in %s", point->id, source->name)
                              : point->id);
        }
        if (document->comparison != NULL) {
            collect(pool, &kinds, &document->comparison->warnings, source->name);
        }
    }
    for (size_t slot = 0; slot < kinds.count; slot++) {
        const wb_map_item *kind = kinds.items[slot];
        for (size_t at = 0; at < kind->inner.count; at++) {
            const wb_map_item *text = kind->inner.items[at];
            wb_texts_addf(pool, at < FIRST_OF_A_KIND ? first : rest, "%s: %s (%s)",
                          wb_map_abridge(pool, &text->inner, NAMED_PLACES), text->key, kind->key);
        }
        if (kind->inner.count > FIRST_OF_A_KIND) {
            wb_texts_addf(pool, first, "and %zu more of the kind %s",
                          kind->inner.count - FIRST_OF_A_KIND, kind->key);
        }
    }
}
