#include "report/exports.h"

#include "report/naming.h"
#include "report/outline.h"

#include <string.h>

typedef enum holder { DOCUMENT, HOST, BUILD, POINT, SETTINGS } holder;

static const struct column {
    holder holder;
    const char *key;
} columns[] = {{POINT, "id"},
               {POINT, "transport"},
               {POINT, "peer_transport"},
               {POINT, "bench"},
               {POINT, "payload_bytes"},
               {POINT, "on_axis"},
               {POINT, "status"},
               {POINT, "reason"},
               {POINT, "sent"},
               {POINT, "received"},
               {POINT, "lost"},
               {POINT, "n"},
               {POINT, "min_ns"},
               {POINT, "p50_ns"},
               {POINT, "p50_low_ns"},
               {POINT, "p50_high_ns"},
               {POINT, "p90_ns"},
               {POINT, "p99_ns"},
               {POINT, "p999_ns"},
               {POINT, "p9999_ns"},
               {POINT, "p99999_ns"},
               {POINT, "max_ns"},
               {POINT, "mean_ns"},
               {POINT, "unsupported_percentiles"},
               {POINT, "timed_batch"},
               {POINT, "messages_per_sec"},
               {POINT, "low_messages_per_sec"},
               {POINT, "high_messages_per_sec"},
               {POINT, "bytes_per_sec"},
               {POINT, "interval_confidence"},
               {POINT, "floor_p50_ns"},
               {POINT, "floor_messages_per_sec"},
               {POINT, "floor_ratio"},
               {POINT, "requested_hz"},
               {POINT, "achieved_hz"},
               {POINT, "rate_shortfall"},
               {POINT, "lateness_p99_ns"},
               {POINT, "fragments"},
               {POINT, "readers"},
               {POINT, "cpu_ns_per_message"},
               {POINT, "cpu_percent"},
               {SETTINGS, "wait"},
               {SETTINGS, "batch"},
               {HOST, "name"},
               {BUILD, "commit"},
               {DOCUMENT, "date"}};

/* A spreadsheet runs a cell that starts like a formula, quoted or not; an apostrophe stops it. */
static void put_csv_text(FILE *out, const char *text)
{
    const char first = text[strspn(text, " \t\r\n")];
    const bool formula = first != '\0' && strchr("=+-@", first) != NULL;
    const bool quoted = formula || strpbrk(text, ",;\"\t\r\n") != NULL;
    fputs(formula ? "\"'" : quoted ? "\"" : "", out);
    for (; *text != '\0'; text++) {
        if (*text == '"') {
            fputc('"', out);
        }
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void put_csv_value(FILE *out, const json_t *value)
{
    if (json_is_number(value)) {
        fprintf(out, "%.15g", json_number_value(value));
        return;
    }
    json_t *text = wb_name_value(value, " ");
    put_csv_text(out, json_string_value(text));
    json_decref(text);
}

static void put_csv_warnings(FILE *out, const json_t *owner)
{
    json_t *lines = json_array();
    size_t at;
    const json_t *warning;
    json_array_foreach (json_object_get(owner, "warnings"), at, warning) {
        wb_add(lines, "%s: %s", wb_json_text(warning, "kind"), wb_json_text(warning, "text"));
    }
    json_t *text = wb_join(lines, " | ");
    fputc(',', out);
    put_csv_value(out, text);
    json_decref(text);
}

static void put_csv_additions(FILE *out, const json_t *document, const json_t *point)
{
    const json_t *sweep = wb_sweep_of(document, point);
    json_t *values =
        json_pack("[o? O? O? s? o? O? O? O?]",
                  wb_round_ns_of(point) > 0 ? json_real(wb_round_ns_of(point)) : NULL,
                  json_object_get(point, "floor_beaten"), json_object_get(point, "floor_shortfall"),
                  sweep != NULL ? wb_sweep_verdict(sweep) : NULL,
                  wb_sweep_low_hz(sweep) > 0 ? json_real(wb_sweep_low_hz(sweep)) : NULL,
                  json_object_get(sweep, "highest_high_hz"), json_object_get(sweep, "limited_by"),
                  json_object_get(sweep, "reason"));
    for (size_t at = 0; at < json_array_size(values); at++) {
        fputc(',', out);
        put_csv_value(out, json_array_get(values, at));
    }
    json_decref(values);
    put_csv_warnings(out, point);
    put_csv_warnings(out, document);
}

static void put_csv_row(FILE *out, const wb_source *source, const json_t *point)
{
    const json_t *holders[] = {[DOCUMENT] = source->document,
                               [HOST] = json_object_get(source->document, "host"),
                               [BUILD] = json_object_get(source->document, "build"),
                               [POINT] = point,
                               [SETTINGS] = json_object_get(point, "settings")};
    for (size_t at = 0; at < WB_COUNT(columns); at++) {
        put_csv_value(out, json_object_get(holders[columns[at].holder], columns[at].key));
        fputc(',', out);
    }
    put_csv_text(out, wb_source_name(source));
    put_csv_additions(out, source->document, point);
    fputs("\r\n", out);
}

void wb_export_csv(FILE *out, const wb_source *sources, size_t count)
{
    for (size_t at = 0; at < WB_COUNT(columns); at++) {
        fprintf(out, "%s,", columns[at].holder == HOST ? "host" : columns[at].key);
    }
    fputs("file,round_ns,floor_beaten,floor_shortfall,sweep_verdict,highest_low_hz,highest_high_hz,"
          "limited_by,sweep_reason,warnings,run_warnings\r\n",
          out);
    for (size_t from = 0; from < count; from++) {
        size_t at;
        const json_t *point;
        json_array_foreach (wb_source_points(&sources[from]), at, point) {
            put_csv_row(out, &sources[from], point);
        }
    }
}

static json_t *latest_by_id(const wb_source *sources, size_t count)
{
    json_t *latest = json_object();
    for (size_t from = 0; from < count; from++) {
        size_t at;
        json_t *point;
        json_array_foreach (wb_source_points(&sources[from]), at, point) {
            if (wb_point_is(point, "ok")) {
                json_object_set(latest, wb_json_text(point, "id"), point);
            } else {
                json_object_del(latest, wb_json_text(point, "id"));
            }
        }
    }
    return latest;
}

static void put_json(FILE *out, json_t *value)
{
    json_dumpf(value, out, WB_JSON_FORMAT);
    fputc('\n', out);
    json_decref(value);
}

static json_t *github_entry(const char *id, const json_t *point)
{
    const wb_cost cost = wb_cost_of(point);
    json_t *entry =
        json_pack("{ss ss}", "name", id, "unit", cost.from_throughput ? "ns/message" : "ns");
    wb_json_set_figure(entry, "value", cost.ns);
    if (cost.low_ns > 0 && cost.high_ns > 0 && !wb_cost_was_edited(cost)) {
        wb_set(entry, "range", "± %.3f", WB_MAX(cost.high_ns - cost.ns, cost.ns - cost.low_ns));
    }
    /* Nothing of the file's own text: the action's page and comments show this text as it comes. */
    json_t *extra = json_array();
    if (cost.from_throughput) {
        wb_add(extra, "%s", wb_name_rate(1e9 / cost.ns).text);
    } else if (wb_json_number(point, "p99_ns") > 0 && !wb_is_unsupported(point, "p99_ns")) {
        wb_add(extra, "p99 %s", wb_name_time(wb_json_number(point, "p99_ns")).text);
        if (wb_round_ns_of(point) > 0) {
            wb_add(extra, "rounds of %s", wb_name_time(wb_round_ns_of(point)).text);
        }
    }
    if (cost.floor_ns > 0) {
        wb_add(extra, "floor %s", wb_name_time(cost.floor_ns).text);
    }
    if (wb_floor_remark(point) != NULL) {
        wb_add(extra, "%s", wb_floor_remark(point));
    }
    if (wb_name_warning_kinds(point).text[0] != '\0') {
        wb_add(extra, "warnings: %s", wb_name_warning_kinds(point).text);
    }
    json_object_set_new(entry, "extra", wb_join(extra, ", "));
    return entry;
}

void wb_export_github(FILE *out, const wb_source *sources, size_t count)
{
    json_t *latest = latest_by_id(sources, count);
    json_t *entries = json_array();
    const char *id;
    const json_t *point;
    json_object_foreach (latest, id, point) {
        json_array_append_new(entries, github_entry(id, point));
    }
    put_json(out, entries);
    json_decref(latest);
}

static void add_measure(json_t *measures, const char *name, const json_t *point, const char *key,
                        const char *low_key, const char *high_key)
{
    if (!json_is_number(json_object_get(point, key))) {
        return;
    }
    const double value = wb_json_number(point, key);
    const double low = wb_json_number(point, low_key);
    const double high = wb_json_number(point, high_key);
    json_t *metric = json_pack("{sf}", "value", value);
    if (low > 0 && low <= value && value <= high) {
        json_object_set_new(metric, "lower_value", json_real(low));
        json_object_set_new(metric, "upper_value", json_real(high));
    }
    json_object_set_new(measures, name, metric);
}

void wb_export_bencher(FILE *out, const wb_source *sources, size_t count)
{
    json_t *latest = latest_by_id(sources, count);
    json_t *benchmarks = json_object();
    const char *id;
    const json_t *point;
    json_object_foreach (latest, id, point) {
        json_t *measures = json_object();
        add_measure(measures, "latency", point, "p50_ns", "p50_low_ns", "p50_high_ns");
        add_measure(measures, "throughput", point, "messages_per_sec", "low_messages_per_sec",
                    "high_messages_per_sec");
        json_object_set_new(benchmarks, id, measures);
    }
    put_json(out, benchmarks);
    json_decref(latest);
}
