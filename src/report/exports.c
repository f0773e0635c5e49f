#include "report/exports.h"

#include "base/map.h"
#include "base/payload.h"
#include "codec/point.h"
#include "report/naming.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* The first columns, which keep their places: keys of a point or of its settings. */
static const char *const point_columns[] = {"id",
                                            "transport",
                                            "peer_transport",
                                            "bench",
                                            "payload_bytes",
                                            "on_axis",
                                            "status",
                                            "reason",
                                            "sent",
                                            "received",
                                            "lost",
                                            "n",
                                            "min_ns",
                                            "p50_ns",
                                            "p50_low_ns",
                                            "p50_high_ns",
                                            "p90_ns",
                                            "p99_ns",
                                            "p999_ns",
                                            "p9999_ns",
                                            "p99999_ns",
                                            "max_ns",
                                            "mean_ns",
                                            "unsupported_percentiles",
                                            "timed_batch",
                                            "messages_per_sec",
                                            "low_messages_per_sec",
                                            "high_messages_per_sec",
                                            "bytes_per_sec",
                                            "interval_confidence",
                                            "floor_p50_ns",
                                            "floor_messages_per_sec",
                                            "floor_ratio",
                                            "requested_hz",
                                            "achieved_hz",
                                            "rate_shortfall",
                                            "lateness_p99_ns",
                                            "fragments",
                                            "readers",
                                            "cpu_ns_per_message",
                                            "cpu_percent",
                                            "wait",
                                            "batch"};

static const char *figure(wb_pool *pool, double number)
{
    return number > 0 ? wb_pool_text(pool, "%.15g", number) : "";
}

/* A count that only a topic has. */
static const char *count_of(wb_pool *pool, const wb_point *point, uint64_t count)
{
    return wb_point_is_topic(point) ? wb_pool_text(pool, "%.0f", (double)count) : "";
}

/* "" where a document leaves the key out. A log may state a latency of 0. */
static const char *cell_of(wb_pool *pool, const wb_key *key, const wb_point *point, bool log)
{
    const void *member = (const char *)point + key->offset;
    const bool stated = (key->stated != NULL && key->stated(point)) ||
                        (log && point->latency.n > 0 &&
                         key->offset - offsetof(wb_point, latency) < sizeof point->latency);
    const bool counted = key->type == WB_KEY_COUNT;
    if (counted || key->type == WB_KEY_FIGURE) {
        const double number =
            counted ? (double)wb_load_integer(member, key->size) : *(const double *)member;
        return number > 0 ? figure(pool, log ? round(number * 1000) / 1000 : number)
               : stated && !(log && counted) ? "0"
                                             : "";
    }
    if (key->type == WB_KEY_FLAG) {
        return *(const bool *)member ? "true" : stated ? "false" : "";
    }
    if (key->type == WB_KEY_CHOICE) {
        return wb_pool_text(
            pool, "%s",
            wb_format_choice(key->choices, (unsigned)wb_load_integer(member, key->size)).text);
    }
    return key->type == WB_KEY_TEXTS ? wb_texts_join(pool, member, " ")
                                     : *(const char *const *)member;
}

/* The sweep with a limit that a point is a step of; NULL when there is none. */
static const wb_curve *sweep_of(const wb_document *document, const wb_point *point)
{
    const char *rate = strstr(point->id, "/rate=");
    for (size_t at = 0; rate != NULL && at < document->sweep_count; at++) {
        const wb_curve *sweep = &document->sweeps[at];
        const size_t length = (size_t)(rate - point->id);
        if (sweep->limit != NULL && strncmp(sweep->id, point->id, length) == 0 &&
            strcmp(sweep->id + length, strchrnul(rate + 1, '/')) == 0) {
            return sweep;
        }
    }
    return NULL;
}

static const char *name_warnings(wb_pool *pool, const wb_warnings *warnings)
{
    wb_texts lines = {0};
    for (size_t at = 0; at < warnings->count; at++) {
        wb_texts_addf(pool, &lines, "%s: %s", warnings->items[at].kind, warnings->items[at].text);
    }
    return wb_texts_join(pool, &lines, " | ");
}

/* The cells of a row, by the headings of their columns. Setting one again keeps its place. */
static wb_fields csv_row(wb_pool *pool, const wb_source *source, const wb_point *point)
{
    const wb_document *document = &source->document;
    wb_fields row = {0};
    for (size_t at = 0; at < WB_COUNT(point_columns); at++) {
        *WB_APPEND(pool, row.items, row.count) = (wb_field){.key = point_columns[at], .text = ""};
    }
    for (size_t at = 0; at < wb_point_layout.key_count; at++) {
        const wb_key *key = &wb_point_layout.keys[at];
        if (wb_fields_find(&row, key->name) != NULL) {
            wb_fields_set_text(pool, &row, key->name,
                               cell_of(pool, key, point, source->kind == WB_SOURCE_LOG));
        }
    }
    const size_t bytes = point->spec.payload_bytes;
    wb_fields_set_text(pool, &row, "on_axis",
                       bytes == 0          ? ""
                       : wb_on_axis(bytes) ? "true"
                                           : "false");
    wb_fields_set_text(pool, &row, "host", wb_fields_text(&document->host, "name"));
    wb_fields_set_text(pool, &row, "commit", wb_fields_text(&document->build, "commit"));
    wb_fields_set_text(pool, &row, "date", document->date);
    wb_fields_set_text(pool, &row, "file", source->name);
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_settings[id].key != NULL) {
            wb_fields_set_text(pool, &row, wb_settings[id].key, wb_stored_setting(pool, point, id));
        }
    }
    const wb_curve *step_of = sweep_of(document, point);
    const wb_curve *sweep = step_of != NULL ? step_of : &(wb_curve){.reason = "", .limited_by = ""};
    const char *const last[][2] = {
        {"options", wb_name_fields(pool, &point->spec.options)},
        {"labels", wb_name_fields(pool, &document->labels)},
        {"round_ns", figure(pool, wb_round_ns_of(point))},
        {"floor_beaten", point->floor_beaten ? "true" : ""},
        {"floor_shortfall", point->floor_shortfall ? "true" : ""},
        {"sweep_verdict", step_of != NULL ? wb_sweep_verdict(sweep) : ""},
        {"highest_low_hz", figure(pool, wb_sweep_low_hz(sweep))},
        {"highest_high_hz", figure(pool, sweep->highest_high_hz)},
        {"limited_by", sweep->limited_by},
        {"sweep_reason", sweep->reason},
        {"warnings", name_warnings(pool, &point->warnings)},
        {"run_warnings", name_warnings(pool, &document->warnings)},
        {"published", count_of(pool, point, point->published)},
        {"unsent", count_of(pool, point, point->unsent)},
        {"missed_deadline", count_of(pool, point, point->missed_deadline)},
        {"pubsub", wb_fields_text(&point->found, "pubsub")},
        {"peak_rss_bytes", figure(pool, (double)point->peak_rss_bytes)},
        {"clock_error_ns", figure(pool, point->clock_error_ns)},
        {"interpreter_ns", figure(pool, point->interpreter_ns)}};
    for (size_t at = 0; at < WB_COUNT(last); at++) {
        wb_fields_set_text(pool, &row, last[at][0], last[at][1]);
    }
    return row;
}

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

static void put_csv_row(FILE *out, const wb_source *source, const wb_point *point, bool headings)
{
    wb_pool *pool = wb_pool_new();
    const wb_fields row = csv_row(pool, source, point);
    for (size_t at = 0; at < row.count; at++) {
        put_csv_text(out, headings ? row.items[at].key : row.items[at].text);
        fputs(at + 1 < row.count ? "," : "\r\n", out);
    }
    wb_pool_free(pool);
}

void wb_export_csv(wb_pool *pool, FILE *out, const wb_source *sources, size_t count)
{
    const wb_spec spec = wb_spec_blank();
    const wb_point blank = wb_point_of(pool, &spec);
    put_csv_row(out, sources, &blank, true);
    for (const wb_source *source = sources; source < sources + count; source++) {
        for (size_t at = 0; at < source->document.point_count; at++) {
            put_csv_row(out, source, &source->document.points[at], false);
        }
    }
}

typedef struct tracked {
    const wb_point *point;
    const wb_fields *labels;
} tracked;

/* The last point with each id, if that is ok. A point of NULL ends the list. */
static const tracked *latest_by_id(wb_pool *pool, const wb_source *sources, size_t count)
{
    wb_map ids = {0};
    for (const wb_source *source = sources; source < sources + count; source++) {
        for (size_t at = 0; at < source->document.point_count; at++) {
            const wb_point *point = &source->document.points[at];
            tracked *last = wb_map_use(pool, &ids, point->id)->value =
                wb_pool_alloc(pool, 1, sizeof *last);
            *last = (tracked){point, &source->document.labels};
        }
    }
    tracked *list = wb_pool_alloc(pool, ids.count + 1, sizeof *list);
    for (size_t at = 0, kept = 0; at < ids.count; at++) {
        const tracked *last = ids.items[at]->value;
        if (wb_point_is_ok(last->point)) {
            list[kept++] = *last;
        }
    }
    return list;
}

/* The action's page and comments show this as it comes, so no markup may come through. */
static const char *github_extra(wb_pool *pool, const tracked *each, wb_cost cost)
{
    const wb_point *point = each->point;
    wb_texts extra = {0};
    if (wb_point_is_topic(point)) {
        wb_texts_addf(pool, &extra, "lost %s of %s", wb_format_count(point->lost).text,
                      wb_format_count(point->sent).text);
        wb_texts_addf(pool, &extra, "missed %s", wb_format_count(point->missed_deadline).text);
    }
    if (point->interpreter_ns > 0) {
        wb_texts_add(pool, &extra, wb_name_interpreter(pool, point));
    }
    if (point->clock_error_ns > 0) {
        wb_texts_addf(pool, &extra, "clocks %s", wb_name_clock_error(pool, point));
    }
    if (cost.from_throughput) {
        wb_texts_add(pool, &extra, wb_name_rate(1e9 / cost.ns).text);
    } else if (point->latency.percentile_ns[WB_P99] > 0 &&
               wb_latency_supports(&point->latency, WB_P99)) {
        wb_texts_addf(pool, &extra, "p99 %s",
                      wb_name_time(point->latency.percentile_ns[WB_P99]).text);
        if (wb_round_ns_of(point) > 0) {
            wb_texts_addf(pool, &extra, "rounds of %s", wb_name_time(wb_round_ns_of(point)).text);
        }
    }
    if (cost.floor_ns > 0) {
        wb_texts_addf(pool, &extra, "floor %s", wb_name_time(cost.floor_ns).text);
    }
    if (wb_floor_remark(point) != NULL) {
        wb_texts_add(pool, &extra, wb_floor_remark(point));
    }
    if (each->labels->count > 0) {
        char labels[WB_ERROR_MAX];
        snprintf(labels, sizeof labels, "%s", wb_name_fields(pool, each->labels));
        for (char *at = labels; *at != '\0'; at++) {
            *at =
                (char)(isalnum((unsigned char)*at) || strchr(" ,./=+-_", *at) != NULL ? *at : '?');
        }
        wb_texts_addf(pool, &extra, "labels: %s", labels);
    }
    if (point->warnings.count > 0) {
        wb_texts_addf(pool, &extra, "warnings: %s", wb_name_warning_kinds(pool, &point->warnings));
    }
    return wb_texts_join(pool, &extra, ", ");
}

static double percent_of(const wb_point *point, uint64_t deliveries)
{
    return 100 * (double)deliveries / (double)WB_MAX(point->sent, 1);
}

/* An entry of its own, so that the action can alert on it. */
static json_t *github_share(wb_pool *pool, const wb_point *point, const char *name, uint64_t count)
{
    return json_pack("{ss ss sf}", "name", wb_pool_text(pool, "%s %s", point->id, name), "unit",
                     "%", "value", percent_of(point, count));
}

void wb_export_github(wb_pool *pool, FILE *out, const wb_source *sources, size_t count)
{
    json_t *entries = json_array();
    for (const tracked *each = latest_by_id(pool, sources, count); each->point != NULL; each++) {
        const wb_cost cost = wb_point_cost(each->point);
        const bool ranged = cost.low_ns > 0 && cost.high_ns > 0 && !wb_cost_was_edited(cost);
        const char *range =
            wb_pool_text(pool, "± %.3f", WB_MAX(cost.high_ns - cost.ns, cost.ns - cost.low_ns));
        if (cost.ns > 0 || !wb_point_is_topic(each->point)) {
            json_array_append_new(entries,
                                  json_pack("{ss ss so ss* ss}", "name", each->point->id, "unit",
                                            cost.from_throughput ? "ns/message" : "ns", "value",
                                            wb_json_figure(cost.ns), "range", ranged ? range : NULL,
                                            "extra", github_extra(pool, each, cost)));
        }
        if (wb_point_is_topic(each->point)) {
            json_array_append_new(entries,
                                  github_share(pool, each->point, "lost", each->point->lost));
            json_array_append_new(
                entries, github_share(pool, each->point, "missed", each->point->missed_deadline));
        }
    }
    wb_json_print(out, entries);
}

static json_t *measure(double value, double low, double high)
{
    return low > 0 && low <= value && value <= high
               ? json_pack("{sf sf sf}", "value", value, "lower_value", low, "upper_value", high)
               : json_pack("{sf}", "value", value);
}

void wb_export_bencher(wb_pool *pool, FILE *out, const wb_source *sources, size_t count)
{
    json_t *benchmarks = json_object();
    for (const tracked *each = latest_by_id(pool, sources, count); each->point != NULL; each++) {
        const wb_point *point = each->point;
        const double p50_ns = point->latency.percentile_ns[WB_P50];
        const double per_sec = point->messages_per_sec;
        const bool topic = wb_point_is_topic(point);
        json_object_set_new(
            benchmarks, point->id,
            json_pack("{so* so* so* so*}", "latency",
                      p50_ns > 0 || (per_sec == 0 && !topic)
                          ? measure(p50_ns, point->p50_low_ns, point->p50_high_ns)
                          : NULL,
                      "throughput",
                      per_sec > 0 ? measure(per_sec, point->low_messages_per_sec,
                                            point->high_messages_per_sec)
                                  : NULL,
                      "lost-percent", topic ? measure(percent_of(point, point->lost), 0, 0) : NULL,
                      "missed-percent",
                      topic ? measure(percent_of(point, point->missed_deadline), 0, 0) : NULL));
    }
    wb_json_print(out, benchmarks);
}

wb_texts wb_export_remarks(wb_pool *pool, const wb_source *sources, size_t count)
{
    wb_texts lines = {0};
    for (const wb_source *source = sources; source < sources + count; source++) {
        const wb_document *document = &source->document;
        if (document->labels.count > 0) {
            wb_texts_addf(pool, &lines, "labels of %s: %s", source->name,
                          wb_name_fields(pool, &document->labels));
        }
        for (size_t at = 0; at < document->point_count; at++) {
            const wb_point *point = &document->points[at];
            if (wb_point_went_wrong(point)) {
                wb_texts_addf(pool, &lines, "warning: %s in %s is %s, so it is left out", point->id,
                              source->name, wb_point_status_name(point).text);
            } else if (wb_floor_remark(point) != NULL) {
                wb_texts_addf(pool, &lines, "%s: %s", point->id, wb_floor_remark(point));
            }
        }
        for (size_t at = 0; at < document->sweep_count; at++) {
            const wb_curve *sweep = &document->sweeps[at];
            if (sweep->limit != NULL) {
                wb_texts_addf(pool, &lines, "%s: %s%s%s", sweep->id,
                              wb_name_sweep_answer(pool, sweep),
                              sweep->reason[0] != '\0' ? "; " : "", sweep->reason);
            }
        }
    }
    wb_texts warnings = {0};
    wb_list_warnings(pool, sources, count, &warnings, &(wb_texts){0});
    for (size_t at = 0; at < warnings.count; at++) {
        wb_texts_addf(pool, &lines, "warning: %s", warnings.items[at]);
    }
    return lines;
}
