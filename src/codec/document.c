#include "codec/document.h"

#include "base/file.h"
#include "codec/point.h"
#include "codec/tools.h"

#include <stdlib.h>
#include <string.h>

static bool is_paired(const void *result)
{
    return ((const wb_point_verdict *)result)->paired;
}

static bool has_counts(const void *result)
{
    return is_paired(result) && !((const wb_point_verdict *)result)->uncounted;
}

static void decode_paired(wb_decoder *decoder, json_t *in, void *object)
{
    (void)decoder;
    wb_point_verdict *result = object;
    result->paired = json_is_number(json_object_get(in, "pairs"));
    result->uncounted = json_object_get(in, "new_invalid_rounds") == NULL;
}

#define VERDICT_NAME                                                                               \
    WB_KEY_CHOICE, .choices = WB_VERDICT_NAMES, .absent = WB_INCONCLUSIVE, .stated = wb_always
#define METRIC(key, member) WB_KEY(key, wb_metric_verdict, member), .stated = wb_always

static const wb_key metric_keys[] = {
    {WB_KEY("verdict", wb_metric_verdict, verdict), VERDICT_NAME},
    {METRIC("gated", gated), .type = WB_KEY_FLAG},
    {METRIC("threshold_percent", threshold_percent), .type = WB_KEY_FIGURE},
    {METRIC("ratio", ratio.value), .type = WB_KEY_REAL},
    {METRIC("ratio_low", ratio.low), .type = WB_KEY_REAL},
    {METRIC("ratio_high", ratio.high), .type = WB_KEY_REAL},
    {WB_KEY("old", wb_metric_verdict, old_value), WB_KEY_FIGURE},
    {WB_KEY("new", wb_metric_verdict, new_value), WB_KEY_FIGURE},
    {METRIC("unit", unit), .type = WB_KEY_CHOICE, .choices = WB_METRIC_UNIT_NAMES},
    {WB_KEY("reason", wb_metric_verdict, reason), WB_KEY_TEXT}};
static const wb_layout metric_layout = {WB_LAYOUT(metric_keys, wb_metric_verdict),
                                        .other = offsetof(wb_metric_verdict, other)};

#define METRICS(key, metric)                                                                       \
    WB_KEY(key, wb_metric_verdicts, of[metric]), WB_KEY_OBJECT, .layout = &metric_layout

static const wb_key metrics_keys[] = {{METRICS("p50", WB_METRIC_P50)},
                                      {METRICS("p99", WB_METRIC_P99)},
                                      {METRICS("cpu", WB_METRIC_CPU)},
                                      {METRICS("memory", WB_METRIC_MEMORY)},
                                      {METRICS("missed", WB_METRIC_MISSED)}};
static const wb_layout metrics_layout = {WB_LAYOUT(metrics_keys, wb_metric_verdicts),
                                         .other = offsetof(wb_metric_verdicts, other)};

#define RESULT(member) WB_KEY(#member, wb_point_verdict, member)
#define RATIO(key, member) WB_KEY(key, wb_point_verdict, ratio.member)

static const wb_key result_keys[] = {
    {RESULT(id), WB_KEY_TEXT},
    {RESULT(verdict), VERDICT_NAME},
    {RATIO("ratio", value), WB_KEY_REAL, .stated = wb_always},
    {RATIO("ratio_low", low), WB_KEY_REAL, .stated = wb_always},
    {RATIO("ratio_high", high), WB_KEY_REAL, .stated = wb_always},
    {RESULT(old_ns), WB_KEY_FIGURE},
    {RESULT(new_ns), WB_KEY_FIGURE},
    {RESULT(pairs), WB_KEY_COUNT, .stated = is_paired},
    {RESULT(old_invalid_rounds), WB_KEY_COUNT, .stated = has_counts},
    {RESULT(new_invalid_rounds), WB_KEY_COUNT, .stated = has_counts},
    {RESULT(reason), WB_KEY_TEXT},
    {RESULT(metrics), WB_KEY_OBJECT, .layout = &metrics_layout}};
static const wb_layout result_layout = {WB_LAYOUT(result_keys, wb_point_verdict),
                                        .other = offsetof(wb_point_verdict, other),
                                        .decode = decode_paired};

#define COMPARISON(member) WB_KEY(#member, wb_comparison, member)

static const wb_key comparison_keys[] = {
    {COMPARISON(verdict), VERDICT_NAME},
    {COMPARISON(method), WB_KEY_TEXT},
    {COMPARISON(threshold_percent), WB_KEY_FIGURE, .stated = wb_always},
    {COMPARISON(gate), WB_KEY_FIELDS},
    {COMPARISON(labels), WB_KEY_FIELDS},
    {COMPARISON(notes), WB_KEY_TEXTS, .stated = wb_always},
    {COMPARISON(results), WB_KEY_LIST, .layout = &result_layout, .stated = wb_always},
    {COMPARISON(old_build), WB_KEY_FIELDS},
    {COMPARISON(new_build), WB_KEY_FIELDS},
    {COMPARISON(warnings), WB_KEY_WARNINGS}};
static const wb_layout comparison_layout = {WB_LAYOUT(comparison_keys, wb_comparison),
                                            .other = offsetof(wb_comparison, other)};

static const wb_key limit_keys[] = {
    {WB_KEY("percentile", wb_latency_limit, percentile), WB_KEY_TEXT},
    {WB_KEY("under_ns", wb_latency_limit, under_ns), WB_KEY_COUNT}};
static const wb_layout limit_layout = {WB_LAYOUT(limit_keys, wb_latency_limit),
                                       .other = offsetof(wb_latency_limit, other)};

static bool has_limit(const void *curve)
{
    return ((const wb_curve *)curve)->limit != NULL;
}

static bool has_verdict(const void *object)
{
    const wb_curve *curve = object;
    return curve->verdict != NULL && curve->verdict[0] != '\0';
}

#define CURVE(member) WB_KEY(#member, wb_curve, member)

static const wb_key curve_keys[] = {{CURVE(id), WB_KEY_TEXT},
                                    {CURVE(saturation_hz), WB_KEY_FIGURE},
                                    {CURVE(limit), WB_KEY_OBJECT, .layout = &limit_layout},
                                    {CURVE(verdict), WB_KEY_TEXT},
                                    {CURVE(highest_hz), WB_KEY_REAL, .stated = has_limit},
                                    {CURVE(highest_low_hz), WB_KEY_REAL, .stated = has_verdict},
                                    {CURVE(highest_high_hz), WB_KEY_REAL, .stated = has_verdict},
                                    {CURVE(limited_by), WB_KEY_TEXT},
                                    {CURVE(reason), WB_KEY_TEXT},
                                    {CURVE(samples_needed), WB_KEY_COUNT}};
static const wb_layout curve_layout = {WB_LAYOUT(curve_keys, wb_curve),
                                       .other = offsetof(wb_curve, other)};

#define NODE(member) WB_KEY(#member, wb_node_usage, member)

static const wb_key node_keys[] = {{NODE(graph), WB_KEY_TEXT},
                                   {NODE(transport), WB_KEY_TEXT},
                                   {NODE(node), WB_KEY_TEXT},
                                   {NODE(host), WB_KEY_TEXT},
                                   {NODE(service), WB_KEY_FLAG},
                                   {NODE(cpu_percent), WB_KEY_FIGURE, .stated = wb_always},
                                   {NODE(peak_rss_bytes), WB_KEY_COUNT, .stated = wb_always},
                                   {NODE(reason), WB_KEY_TEXT}};
static const wb_layout node_layout = {WB_LAYOUT(node_keys, wb_node_usage),
                                      .other = offsetof(wb_node_usage, other)};

#define HOST(member) WB_KEY(#member, wb_host_entry, member)

static const wb_key host_keys[] = {{HOST(name), WB_KEY_TEXT},      {HOST(address), WB_KEY_TEXT},
                                   {HOST(kernel_of), WB_KEY_TEXT}, {HOST(lost), WB_KEY_TEXT},
                                   {HOST(host), WB_KEY_FIELDS},    {HOST(build), WB_KEY_FIELDS}};
static const wb_layout host_layout = {WB_LAYOUT(host_keys, wb_host_entry),
                                      .other = offsetof(wb_host_entry, other)};

static bool is_sweep(const void *document)
{
    return ((const wb_document *)document)->sweeps != NULL;
}

#define DOCUMENT(member) WB_KEY(#member, wb_document, member)

static const wb_key document_keys[] = {
    {DOCUMENT(schema), WB_KEY_COUNT},
    {DOCUMENT(command), WB_KEY_TEXTS},
    {DOCUMENT(date), WB_KEY_TEXT},
    {DOCUMENT(labels), WB_KEY_FIELDS},
    {DOCUMENT(host), WB_KEY_FIELDS},
    {DOCUMENT(build), WB_KEY_FIELDS},
    {DOCUMENT(peer_host), WB_KEY_FIELDS},
    {DOCUMENT(peer_build), WB_KEY_FIELDS},
    {DOCUMENT(interrupted), WB_KEY_FLAG},
    {DOCUMENT(warnings), WB_KEY_WARNINGS},
    {WB_KEY("results", wb_document, points), WB_KEY_LIST, .layout = &wb_point_layout,
     .stated = wb_always, .most = WB_MAX_POINTS, .noun = "points"},
    {DOCUMENT(hosts), WB_KEY_LIST, .layout = &host_layout},
    {DOCUMENT(nodes), WB_KEY_LIST, .layout = &node_layout, .most = WB_MAX_NODE_USAGES,
     .noun = "nodes"},
    {DOCUMENT(sweeps), WB_KEY_LIST, .layout = &curve_layout, .stated = is_sweep},
    {DOCUMENT(comparison), WB_KEY_OBJECT, .layout = &comparison_layout}};
static const wb_layout document_layout = {WB_LAYOUT(document_keys, wb_document),
                                          .other = offsetof(wb_document, other)};

/* What a lone point has of a document: the rows from `command` to `warnings`. */
static const wb_layout provenance_layout = {.keys = &document_keys[1], .key_count = 9};

static json_t *encode(const wb_document *document)
{
    if (document->lone_point) {
        return wb_encode(&provenance_layout, document,
                         wb_encode(&wb_point_layout, document->points, json_object()));
    }
    return document->schema == 0
               ? wb_encode(&comparison_layout, document->comparison, json_object())
               : wb_encode(&document_layout, document, json_object());
}

static bool holds_verdicts(const json_t *in)
{
    const json_t *results = json_object_get(in, "results");
    bool judged = json_is_string(json_object_get(in, "verdict")) && json_is_array(results) &&
                  wb_json_number(in, "schema") <= WB_SCHEMA;
    for (size_t at = 0; judged && at < json_array_size(results); at++) {
        judged = json_is_string(json_object_get(json_array_get(results, at), "verdict"));
    }
    return judged;
}

static wb_status check_schema(const json_t *in, wb_error *error)
{
    const double schema = wb_json_number(in, "schema");
    if (schema > WB_SCHEMA) {
        return wb_fail(error, WB_BAD_INPUT,
                       "it has schema %g, from a newer wirebench; this one reads schema %d", schema,
                       WB_SCHEMA);
    }
    if (schema != WB_SCHEMA || !json_is_array(json_object_get(in, "results"))) {
        return wb_fail(error, WB_BAD_INPUT,
                       "it is not a wirebench result: it needs \"schema\": %d and \"results\"",
                       WB_SCHEMA);
    }
    return WB_OK;
}

static wb_status decode(wb_pool *pool, json_t *in, bool any_kind, wb_document *document,
                        wb_error *error)
{
    wb_decoder decoder = {.pool = pool};
    *document = (wb_document){.date = "", .warnings = {.pool = pool}};
    wb_tool_make_point(in);
    if (any_kind && holds_verdicts(in)) {
        document->comparison = wb_pool_alloc(pool, 1, sizeof(wb_comparison));
        wb_decode(&comparison_layout, &decoder, in, document->comparison);
    } else if (any_kind && json_object_get(in, "id") != NULL &&
               json_object_get(in, "results") == NULL) {
        document->schema = WB_SCHEMA;
        document->lone_point = true;
        wb_decode(&provenance_layout, &decoder, in, document);
        wb_decode(&wb_point_layout, &decoder, in,
                  WB_APPEND(pool, document->points, document->point_count));
    } else {
        WB_TRY(check_schema(in, error));
        wb_decode(&document_layout, &decoder, in, document);
    }
    return decoder.fault != NULL ? wb_fail(error, WB_BAD_INPUT, "%s", decoder.fault)
                                 : wb_document_check(pool, document, error);
}

static wb_status parse(wb_pool *pool, const char *text, size_t length, bool any_kind,
                       wb_document *document, wb_error *error)
{
    json_t *in;
    WB_TRY(wb_json_parse(text, length, &in, error));
    const wb_status status = decode(pool, in, any_kind, document, error);
    json_decref(in);
    return status;
}

wb_status wb_document_parse(wb_pool *pool, const char *text, size_t length, wb_document *document,
                            wb_error *error)
{
    return parse(pool, text, length, false, document, error);
}

wb_status wb_document_parse_any(wb_pool *pool, const char *text, size_t length,
                                wb_document *document, wb_error *error)
{
    return parse(pool, text, length, true, document, error);
}

wb_status wb_document_read(wb_pool *pool, const char *path, wb_document *document, wb_error *error)
{
    char *text;
    size_t length;
    WB_TRY(wb_file_read(path, WB_MAX_DOCUMENT_BYTES, &text, &length, error));
    const wb_status status = wb_document_parse(pool, text, length, document, error);
    free(text);
    if (status != WB_OK) {
        wb_error_prefix(error, "cannot use %s", path);
    }
    return status;
}

void wb_document_print(FILE *out, const wb_document *document)
{
    wb_json_print(out, encode(document));
}

wb_status wb_document_write(const wb_document *document, const char *path, bool replace,
                            wb_error *error)
{
    json_t *out = encode(document);
    char *text = json_dumps(out, WB_JSON_FORMAT);
    json_decref(out);
    if (text == NULL) {
        return wb_fail_memory(error);
    }
    const size_t length = strlen(text);
    text[length] = '\n';
    const wb_status status = wb_file_write(path, text, length + 1, replace, error);
    free(text);
    return status;
}
