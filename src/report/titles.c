#include "report/titles.h"

#include "report/naming.h"
#include "report/outline.h"

#include <string.h>

static const char *wait_of(const json_t *point)
{
    return wb_json_text(json_object_get(point, "settings"), "wait");
}

static const char *host_of(const wb_entry *entry)
{
    return wb_json_text(json_object_get(entry->source->document, "host"), "name");
}

static json_t *title_of(const wb_group *group, bool several_hosts)
{
    if (group->kind == WB_GROUP_OF_LOGS) {
        return json_string("Histogram logs");
    }
    const json_t *point = group->first->point;
    const double rate = wb_rate_of(point);
    json_t *parts = json_array();
    if (wb_bench_title(point) != NULL) {
        wb_add(parts, "%s", wb_bench_title(point));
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

static void title_groups(wb_series_index *index)
{
    bool several_hosts = false;
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        several_hosts |= group->kind != WB_GROUP_OF_LOGS &&
                         strcmp(host_of(group->first), host_of(index->entries[0])) != 0;
    }
    json_t *counts = json_object();
    for (size_t at = 0; at < index->group_count; at++) {
        wb_group *group = index->groups[at];
        group->title = title_of(group, several_hosts);
        count_name(counts, group->title);
    }
    for (size_t at = 0; at < index->group_count; at++) {
        wb_group *group = index->groups[at];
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

/* The settings in which a series differs from another of its transport. */
static void add_differences(json_t *asides, const wb_series *series)
{
    const json_t *point = series->first->point;
    json_t *own = wb_chosen_settings(point);
    json_t *differing = json_object();
    json_object_del(own, "wait");
    json_object_del(own, "batch");
    for (size_t at = 0; at < series->group->series_count; at++) {
        const wb_entry *other = series->group->series[at]->first;
        if (!other->ok || strcmp(wb_transport_of(other->point), wb_transport_of(point)) != 0) {
            continue;
        }
        json_t *theirs = wb_chosen_settings(other->point);
        const char *key;
        const json_t *name;
        json_object_foreach (own, key, name) {
            if (!json_equal(name, json_object_get(theirs, key))) {
                wb_list(differing, json_string_value(name));
            }
        }
        json_decref(theirs);
    }
    json_t *names = wb_sorted_keys(differing);
    json_array_extend(asides, names);
    json_decref(names);
    json_decref(differing);
    json_decref(own);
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
        add_differences(asides, series);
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

void wb_name_groups_and_series(wb_series_index *index)
{
    title_groups(index);
    json_t *styles = json_object();
    for (size_t at = 0; at < index->group_count; at++) {
        name_series(index->groups[at], styles);
    }
    json_decref(styles);
}
