#include "report/naming.h"

#include "report/outline.h"
#include "result/latency.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct bench {
    const char *name;
    const char *title;
    const char *paced_title;
} benches[] = {{"rtt", "Round trip", "Round trip"},
               {"stream", "Throughput", "Paced stream"},
               {"send", "Send cost", "Send cost"},
               {"fragmented", "Fragmented send", "Fragmented send"}};

size_t wb_bench_rank(const json_t *point)
{
    size_t at = 0;
    while (at < WB_COUNT(benches) && strcmp(wb_json_text(point, "bench"), benches[at].name) != 0) {
        at++;
    }
    return at;
}

const char *wb_transport_of(const json_t *point)
{
    const char *transport = wb_json_text(point, "transport");
    return transport[0] != '\0' ? transport : wb_json_text(point, "id");
}

double wb_bytes_of(const json_t *point)
{
    return (double)wb_json_count(point, "payload_bytes");
}

double wb_rate_of(const json_t *point)
{
    double hz = wb_json_number(point, "requested_hz");
    const char *in_id = strstr(wb_json_text(point, "id"), "/rate=");
    if (hz <= 0 && in_id != NULL) {
        hz = strtod(in_id + strlen("/rate="), NULL);
    }
    return isfinite(hz) && hz > 0 ? hz : 0;
}

double wb_batch_of(const json_t *point)
{
    return fmax(1, wb_json_number(json_object_get(point, "settings"), "batch"));
}

static const char *wait_of(const json_t *point)
{
    return wb_json_text(json_object_get(point, "settings"), "wait");
}

bool wb_is_unsupported(const json_t *point, const char *key)
{
    size_t at;
    const json_t *listed;
    json_array_foreach (json_object_get(point, "unsupported_percentiles"), at, listed) {
        if (json_is_string(listed) && strcmp(json_string_value(listed), key) == 0) {
            return true;
        }
    }
    return false;
}

bool wb_has_weak_interval(const json_t *point)
{
    const json_t *confidence = json_object_get(point, "interval_confidence");
    return json_is_number(confidence) && json_number_value(confidence) < 0.95;
}

const char *wb_name_percentile(const char *key)
{
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        if (strcmp(key, wb_percentiles[at].key) == 0) {
            return wb_percentiles[at].label;
        }
    }
    return key;
}

static wb_label name_if(double figure, const char *format, ...) WB_PRINTF(2, 3);

static wb_label name_if(double figure, const char *format, ...)
{
    wb_label label = {WB_NO_FIGURE};
    /* The upper bound keeps the text within the label, so that no character is cut in two. */
    if (figure > 0 && figure < 1e21) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(label.text, sizeof label.text, format, arguments);
        va_end(arguments);
    }
    return label;
}

wb_label wb_name_size(double bytes)
{
    const wb_label exact = wb_format_size((size_t)bytes);
    const int digits = (int)strspn(exact.text, "0123456789");
    return name_if(bytes, "%.*s %s", digits, exact.text, exact.text + digits);
}

wb_label wb_name_time(double ns)
{
    const wb_label plain = wb_format_ns(ns);
    const char *micro = strstr(plain.text, "us");
    return micro != NULL ? name_if(ns, "%.*sµs", (int)(micro - plain.text), plain.text)
                         : name_if(ns, "%s", plain.text);
}

wb_label wb_name_rate(double hz)
{
    return name_if(hz, "%s/s", wb_format_quantity(hz).text);
}

wb_label wb_name_ratio(double ratio)
{
    return name_if(ratio, "%.*f×", ratio < 9.995 ? 2 : ratio < 99.95 ? 1 : 0, ratio);
}

wb_label wb_name_cost(const wb_entry *entry, double ns)
{
    return entry->cost.from_throughput && ns > 0 ? wb_name_rate(1e9 / ns) : wb_name_time(ns);
}

wb_label wb_name_x(const wb_entry *entry)
{
    return entry->series->group->kind == WB_GROUP_BY_LOAD ? wb_name_rate(entry->x)
                                                          : wb_name_size(entry->x);
}

json_t *wb_name_interval(const wb_entry *entry)
{
    const wb_cost cost = entry->cost;
    if (cost.low_ns <= 0 || cost.high_ns <= 0) {
        return json_string(WB_NO_FIGURE);
    }
    return json_sprintf(
        "%s – %s", wb_name_cost(entry, cost.from_throughput ? cost.high_ns : cost.low_ns).text,
        wb_name_cost(entry, cost.from_throughput ? cost.low_ns : cost.high_ns).text);
}

static json_t *name_item(const json_t *value)
{
    if (json_is_number(value)) {
        return json_sprintf("%.15g", json_number_value(value));
    }
    if (json_is_string(value)) {
        return json_string(json_string_value(value));
    }
    char *text = json_is_null(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    json_t *name = json_string(text != NULL ? text : "");
    free(text);
    return name;
}

json_t *wb_name_value(const json_t *value, const char *separator)
{
    if (!json_is_array(value)) {
        return name_item(value);
    }
    json_t *items = json_array();
    for (size_t at = 0; at < json_array_size(value); at++) {
        json_array_append_new(items, name_item(json_array_get(value, at)));
    }
    return wb_join(items, separator);
}

static const char *host_of(const wb_entry *entry)
{
    return wb_json_text(json_object_get(entry->source->document, "host"), "name");
}

const char *wb_far_end_of(const wb_entry *entry)
{
    const json_t *peer = json_object_get(entry->source->document, "peer_host");
    if (peer == NULL) {
        return wb_json_text(json_object_get(entry->point, "settings"), "remote");
    }
    return wb_json_text(peer, "name")[0] != '\0' ? wb_json_text(peer, "name") : "another host";
}

static json_t *title_of(const wb_group *group, bool several_hosts)
{
    if (group->kind == WB_GROUP_OF_LOGS) {
        return json_string("Histogram logs");
    }
    const json_t *point = group->first->point;
    const size_t rank = wb_bench_rank(point);
    const double rate = wb_rate_of(point);
    json_t *parts = json_array();
    if (rank < WB_COUNT(benches)) {
        wb_add(parts, "%s", rate > 0 ? benches[rank].paced_title : benches[rank].title);
    } else {
        wb_add(parts, "Bench “%s”", wb_json_text(point, "bench"));
    }
    if (group->kind == WB_GROUP_BY_LOAD) {
        wb_add(parts, "at %s", wb_name_size(wb_bytes_of(point)).text);
    } else if (rate > 0) {
        wb_add(parts, "at %s", wb_name_rate(rate).text);
    }
    const char *far_end = wb_far_end_of(group->first);
    if (several_hosts && host_of(group->first)[0] != '\0') {
        wb_add(parts, "%s %s", far_end[0] != '\0' ? "from" : "on", host_of(group->first));
    }
    if (far_end[0] != '\0') {
        wb_add(parts, "to %s", far_end);
    }
    return wb_join(parts, " ");
}

static void count_name(json_t *counts, const json_t *name)
{
    const char *key = json_string_value(name);
    wb_json_set_count(counts, key, wb_json_count(counts, key) + 1);
}

/* Replaces `name` by "name (aside)". Takes `aside`. */
static void qualify(json_t **name, json_t *aside)
{
    json_t *longer = json_sprintf("%s (%s)", json_string_value(*name), json_string_value(aside));
    json_decref(*name);
    json_decref(aside);
    *name = longer;
}

static json_t *members_of(const wb_group *group)
{
    size_t measured = 0;
    for (size_t at = 0; at < group->series_count; at++) {
        measured += group->series[at]->first->ok;
    }
    const char *first = measured > 0 ? wb_transport_of(group->first->point) : "not measured";
    return measured > 1 ? json_sprintf("%s and %zu more", first, measured - 1) : json_string(first);
}

static void title_groups(wb_catalogue *catalogue)
{
    bool several_hosts = false;
    for (size_t at = 0; at < catalogue->group_count; at++) {
        const wb_group *group = catalogue->groups[at];
        several_hosts |= group->kind != WB_GROUP_OF_LOGS &&
                         strcmp(host_of(group->first), host_of(catalogue->entries[0])) != 0;
    }
    json_t *counts = json_object();
    for (size_t at = 0; at < catalogue->group_count; at++) {
        wb_group *group = catalogue->groups[at];
        group->title = title_of(group, several_hosts);
        count_name(counts, group->title);
    }
    for (size_t at = 0; at < catalogue->group_count; at++) {
        wb_group *group = catalogue->groups[at];
        if (wb_json_count(counts, wb_group_title(group)) > 1) {
            qualify(&group->title, members_of(group));
        }
    }
    json_decref(counts);
}

static void note_mixtures(wb_group *group)
{
    const json_t *sample = NULL;
    for (size_t at = 0; at < group->series_count; at++) {
        const wb_series *series = group->series[at];
        const json_t *point = series->first->point;
        if (series->first->ok && !series->is_harness) {
            sample = sample != NULL ? sample : point;
            group->mixed_waits |= strcmp(wait_of(point), wait_of(sample)) != 0;
            group->mixed_batches |= wb_batch_of(point) != wb_batch_of(sample);
        }
    }
}

static json_t *plain_name(const json_t *point)
{
    json_t *parts = json_array();
    wb_add(parts, "%s", wb_transport_of(point));
    if (wb_json_text(point, "peer_transport")[0] != '\0') {
        wb_add(parts, " → %s", wb_json_text(point, "peer_transport"));
    }
    const uint64_t readers = wb_json_count(point, "readers");
    if (readers > 1) {
        wb_add(parts, ", %s readers", wb_format_count(readers).text);
    }
    return wb_join(parts, "");
}

static void qualify_series(wb_series *series)
{
    const json_t *point = series->first->point;
    json_t *asides = json_array();
    if (series->is_harness) {
        wb_add(asides, "harness");
    } else if (series->first->ok) {
        if (series->group->mixed_waits && wait_of(point)[0] != '\0') {
            wb_add(asides, "%s", wait_of(point));
        }
        if (series->group->mixed_batches && wb_batch_of(point) > 1) {
            wb_add(asides, "batch %g", wb_batch_of(point));
        }
    }
    if (json_array_size(asides) > 0) {
        qualify(&series->name, wb_join(json_incref(asides), ", "));
    }
    json_decref(asides);
}

/* A transport keeps its style from group to group; its second series in one group gets another. */
static size_t style_for(json_t *styles, json_t *seen_in_group, const json_t *name)
{
    count_name(seen_in_group, name);
    json_t *key =
        json_sprintf("%zu %s", (size_t)wb_json_count(seen_in_group, json_string_value(name)),
                     json_string_value(name));
    if (json_object_get(styles, json_string_value(key)) == NULL) {
        wb_json_set_count(styles, json_string_value(key), json_object_size(styles));
    }
    const size_t style = wb_json_count(styles, json_string_value(key));
    json_decref(key);
    return style;
}

static void name_series(wb_group *group, json_t *styles)
{
    json_t *plain_counts = json_object();
    json_t *counts = json_object();
    note_mixtures(group);
    for (size_t at = 0; at < group->series_count; at++) {
        wb_series *series = group->series[at];
        series->name = plain_name(series->first->point);
        series->style = series->is_harness ? 0 : style_for(styles, plain_counts, series->name);
        qualify_series(series);
        count_name(counts, series->name);
    }
    for (size_t at = 0; at < group->series_count; at++) {
        wb_series *series = group->series[at];
        if (wb_json_count(counts, wb_series_name(series)) > 1) {
            qualify(&series->name, json_incref(series->first->source->name));
        }
    }
    json_decref(plain_counts);
    json_decref(counts);
}

void wb_catalogue_name(wb_catalogue *catalogue)
{
    title_groups(catalogue);
    json_t *styles = json_object();
    for (size_t at = 0; at < catalogue->group_count; at++) {
        name_series(catalogue->groups[at], styles);
    }
    json_decref(styles);
}
