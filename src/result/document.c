#include "result/document.h"

#include "base/file.h"
#include "codec/build.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

json_t *wb_document_new(char *const *command)
{
    json_t *words = json_array();
    for (; *command != NULL; command++) {
        json_array_append_new(words, wb_json_string(*command));
    }
    const time_t now = time(NULL);
    struct tm utc;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    return json_pack("{si so ss s{} so s[]}", "schema", WB_SCHEMA, "command", words, "date", date,
                     "host", "build", wb_build_describe(), "results");
}

bool wb_point_is(const json_t *point, const char *status)
{
    return strcmp(wb_json_text(point, "status"), status) == 0;
}

static double time_per_message(const json_t *point, const char *rate_key)
{
    const double rate = wb_json_number(point, rate_key);
    return rate > 0 ? 1e9 / rate : 0;
}

/* The throughput of a paced stream is only the rate that was asked for. */
static bool goes_by_throughput(const json_t *point)
{
    const bool unpaced_stream = strcmp(wb_json_text(point, "bench"), "stream") == 0 &&
                                wb_json_number(point, "requested_hz") <= 0;
    return json_is_number(json_object_get(point, "messages_per_sec")) &&
           (unpaced_stream || !json_is_number(json_object_get(point, "p50_ns")));
}

wb_cost wb_cost_of(const json_t *point)
{
    if (goes_by_throughput(point)) {
        const double floor_ns = time_per_message(point, "floor_messages_per_sec");
        return (wb_cost){.ns = time_per_message(point, "messages_per_sec"),
                         .low_ns = time_per_message(point, "high_messages_per_sec"),
                         .high_ns = time_per_message(point, "low_messages_per_sec"),
                         .floor_ns =
                             floor_ns > 0 ? floor_ns : wb_json_number(point, "floor_p50_ns"),
                         .from_throughput = true};
    }
    return (wb_cost){.ns = wb_json_number(point, "p50_ns"),
                     .low_ns = wb_json_number(point, "p50_low_ns"),
                     .high_ns = wb_json_number(point, "p50_high_ns"),
                     .floor_ns = wb_json_number(point, "floor_p50_ns")};
}

bool wb_cost_was_edited(wb_cost cost)
{
    return cost.low_ns > 0 && cost.high_ns > 0 && (cost.ns < cost.low_ns || cost.ns > cost.high_ns);
}

static wb_status check_point(const json_t *point, size_t index, json_t *seen_ids, wb_error *error)
{
    const char *id = wb_json_text(point, "id");
    if (id[0] == '\0') {
        return wb_fail(error, WB_BAD_INPUT, "result %zu has no \"id\"", index + 1);
    }
    if (json_object_get(seen_ids, id) != NULL) {
        return wb_fail(error, WB_BAD_INPUT, "the point %s appears twice", id);
    }
    json_object_set_new(seen_ids, id, json_true());
    if (json_array_size(json_object_get(point, "rounds")) > WB_MAX_ROUNDS) {
        return wb_fail(error, WB_BAD_INPUT, "%s is over the limit of %d rounds", id, WB_MAX_ROUNDS);
    }
    if (wb_point_is(point, "ok")) {
        const double ns = wb_cost_of(point).ns;
        if (!(ns > 1e-6 && ns < 1e18)) {
            return wb_fail(error, WB_BAD_INPUT,
                           "%s is ok, but has no usable p50_ns or messages_per_sec", id);
        }
        if (wb_json_number(point, "lost") > 0) {
            return wb_fail(error, WB_BAD_INPUT,
                           "%s is ok, but lost messages; a point with loss is invalid", id);
        }
    } else if (!wb_point_is(point, "skipped") && !wb_point_is(point, "invalid") &&
               !wb_point_is(point, "failed")) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s has no \"status\" of ok, skipped, invalid or failed", id);
    }
    return WB_OK;
}

static wb_status check_document(const json_t *document, wb_error *error)
{
    const json_t *results = json_object_get(document, "results");
    const double schema = wb_json_number(document, "schema");
    if (schema > WB_SCHEMA) {
        return wb_fail(error, WB_BAD_INPUT,
                       "it has schema %g, from a newer wirebench; this one reads schema %d", schema,
                       WB_SCHEMA);
    }
    if (schema != WB_SCHEMA || !json_is_array(results)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "it is not a wirebench result: it needs \"schema\": %d and \"results\"",
                       WB_SCHEMA);
    }
    if (json_array_size(results) > WB_MAX_POINTS) {
        return wb_fail(error, WB_BAD_INPUT, "it is over the limit of %d points", WB_MAX_POINTS);
    }
    json_t *seen_ids = json_object();
    wb_status status = WB_OK;
    for (size_t at = 0; status == WB_OK && at < json_array_size(results); at++) {
        status = check_point(json_array_get(results, at), at, seen_ids, error);
    }
    json_decref(seen_ids);
    return status;
}

wb_status wb_document_parse(const char *text, size_t length, json_t **document, wb_error *error)
{
    json_t *parsed;
    WB_TRY(wb_json_parse(text, length, &parsed, error));
    const wb_status status = check_document(parsed, error);
    if (status != WB_OK) {
        json_decref(parsed);
        return status;
    }
    *document = parsed;
    return WB_OK;
}

wb_status wb_document_read(const char *path, json_t **document, wb_error *error)
{
    char *text;
    size_t length;
    WB_TRY(wb_file_read(path, WB_MAX_DOCUMENT_BYTES, &text, &length, error));
    const wb_status status = wb_document_parse(text, length, document, error);
    free(text);
    if (status != WB_OK) {
        wb_error_prefix(error, "cannot use %s", path);
    }
    return status;
}

wb_status wb_document_write(const json_t *document, const char *path, bool replace, wb_error *error)
{
    char *text = json_dumps(document, WB_JSON_FORMAT);
    if (text == NULL) {
        return wb_fail_memory(error);
    }
    const size_t length = strlen(text);
    text[length] = '\n';
    const wb_status status = wb_file_write(path, text, length + 1, replace, error);
    free(text);
    return status;
}
