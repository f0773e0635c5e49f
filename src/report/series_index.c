#include "report/series_index.h"

#include "report/naming.h"

#include <stdlib.h>
#include <string.h>

/* There are never more series or groups than points, so every array has room for all points. */
struct wb_series_index_storage {
    wb_entry *entries;
    wb_series *series;
    wb_group *groups;
    size_t series_count;
    wb_entry **entries_by_x;
    wb_series **series_in_order;
};

/* JSON objects as maps from a key to a slot in the storage. */
typedef struct sorter {
    wb_series_index *index;
    json_t *groups;
    json_t *series;
    json_t *siblings; /* the series of a transport's ok points in one source */
    json_t *loads;    /* how many rates each paced curve has */
} sorter;

/* Joins the JSON forms of some values, which Jansson packs, into a key. The caller frees it. */
static char *key_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *parts = json_vpack_ex(NULL, 0, format, arguments);
    va_end(arguments);
    char *key = json_dumps(parts, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(parts);
    return key;
}

static bool find(const json_t *map, const char *key, size_t *slot)
{
    const json_t *found = json_object_get(map, key);
    *slot = (size_t)json_integer_value(found);
    return found != NULL;
}

static char *transport_key(const wb_entry *entry)
{
    const json_t *point = entry->point;
    return key_of("[ssf]", wb_transport_of(point), wb_json_text(point, "peer_transport"),
                  wb_json_number(point, "readers"));
}

/* The bench and the hosts. `fixed` is the rate of a group by size, or the size of one by load. */
static char *setting_key(const wb_entry *entry, wb_group_kind kind, double fixed)
{
    const json_t *host = json_object_get(entry->source->document, "host");
    return key_of("[isfsss]", (int)kind, wb_json_text(entry->point, "bench"), fixed,
                  wb_json_text(host, "name"), wb_json_text(host, "cpu"), wb_far_end_of(entry));
}

static char *curve_key(const wb_entry *entry)
{
    char *setting = setting_key(entry, WB_GROUP_BY_LOAD, wb_bytes_of(entry->point));
    char *transport = transport_key(entry);
    char *key = key_of("[s?s?]", setting, transport);
    free(setting);
    free(transport);
    return key;
}

/* Notes the rate of a paced point; a curve with two different rates is a curve of load. */
static void note_rate(sorter *sorting, const wb_entry *entry)
{
    const double rate = wb_rate_of(entry->point);
    char *key = rate > 0 ? curve_key(entry) : NULL;
    if (key != NULL) {
        const json_t *seen = json_object_get(sorting->loads, key);
        const bool several = seen != NULL && json_number_value(seen) != rate;
        json_object_set_new(sorting->loads, key, several ? json_true() : json_real(rate));
    }
    free(key);
}

static wb_group_kind kind_of(const sorter *sorting, const wb_entry *entry)
{
    if (entry->source->kind == WB_SOURCE_LOG) {
        return WB_GROUP_OF_LOGS;
    }
    if (wb_rate_of(entry->point) <= 0) {
        return WB_GROUP_BY_SIZE;
    }
    char *key = curve_key(entry);
    const bool several = json_is_true(json_object_get(sorting->loads, key));
    free(key);
    return several || wb_source_is_sweep(entry->source) ? WB_GROUP_BY_LOAD : WB_GROUP_BY_SIZE;
}

/* Round trips and streams have one definition. What `send` times depends on the transport. */
static const char *work_of(const json_t *point)
{
    if (strcmp(wb_json_text(point, "bench"), "send") != 0) {
        return "";
    }
    const char *timed = wb_json_text(point, "timed");
    return timed[0] == '\0' && strcmp(wb_transport_of(point), "shm") == 0 ? "shm" : timed;
}

/* A point without figures does not say what it timed, so it joins the first group that fits. */
static wb_group *group_for(sorter *sorting, const wb_entry *entry, wb_group_kind kind,
                           const char *setting)
{
    wb_series_index *index = sorting->index;
    const char *work = work_of(entry->point);
    /* What follows a semicolon is detail, such as the size of a timed batch. */
    char *key = key_of("[s?s%]", setting, work, strcspn(work, ";"));
    size_t slot;
    if (!find(sorting->groups, entry->ok ? key : setting, &slot)) {
        slot = index->group_count++;
        index->groups[slot] = &index->storage->groups[slot];
        *index->groups[slot] = (wb_group){.kind = kind, .first = entry};
        wb_json_set_count(sorting->groups, key, slot);
        if (json_object_get(sorting->groups, setting) == NULL) {
            wb_json_set_count(sorting->groups, setting, slot);
        }
    }
    free(key);
    return index->groups[slot];
}

static char *series_key(const wb_entry *entry, const char *setting, const char *transport)
{
    json_t *chosen = wb_chosen_settings(entry->point);
    /* A sweep picks its own rates, so two sweeps are two curves. */
    return key_of("[s?s?os]", setting, transport, chosen,
                  wb_source_is_sweep(entry->source) ? wb_source_name(entry->source) : "");
}

static void place(sorter *sorting, wb_entry *entry)
{
    struct wb_series_index_storage *storage = sorting->index->storage;
    const wb_group_kind kind = kind_of(sorting, entry);
    const double bytes = wb_bytes_of(entry->point);
    const double rate = wb_rate_of(entry->point);
    entry->x = kind == WB_GROUP_BY_LOAD ? rate : bytes;

    char *setting = setting_key(entry, kind, kind == WB_GROUP_BY_LOAD ? bytes : rate);
    char *transport = transport_key(entry);
    char *siblings = key_of("[s?s?s]", setting, transport, wb_source_name(entry->source));
    char *key = series_key(entry, setting, transport);
    size_t slot;
    /* A skipped point may have no settings, so it goes where its measured siblings went. */
    if ((entry->ok || !find(sorting->siblings, siblings, &slot)) &&
        !find(sorting->series, key, &slot)) {
        slot = storage->series_count++;
        storage->series[slot] =
            (wb_series){.group = group_for(sorting, entry, kind, setting),
                        .is_harness = strcmp(wb_transport_of(entry->point), "null") == 0};
        wb_json_set_count(sorting->series, key, slot);
    }
    wb_json_set_count(sorting->siblings, siblings, slot);
    entry->series = &storage->series[slot];
    free(setting);
    free(transport);
    free(siblings);
    free(key);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int order_groups(const wb_group *a, const wb_group *b)
{
    const int by_kind = ORDER(a->kind, b->kind);
    const int by_bench = ORDER(wb_bench_rank(a->first->point), wb_bench_rank(b->first->point));
    return by_kind != 0 ? by_kind : by_bench != 0 ? by_bench : ORDER(a, b);
}

static int order_by_series(const void *left, const void *right)
{
    const wb_entry *a = *(wb_entry *const *)left;
    const wb_entry *b = *(wb_entry *const *)right;
    if (a->series->group != b->series->group) {
        return order_groups(a->series->group, b->series->group);
    }
    if (a->series != b->series) {
        return ORDER(a->series, b->series);
    }
    return a->x != b->x ? ORDER(a->x, b->x) : ORDER(a, b);
}

static int order_by_x(const void *left, const void *right)
{
    const wb_entry *a = *(wb_entry *const *)left;
    const wb_entry *b = *(wb_entry *const *)right;
    return a->x != b->x ? ORDER(a->x, b->x) : ORDER(a->series, b->series);
}

static void drop_superseded(wb_series_index *index)
{
    size_t kept = 0;
    for (size_t at = 0; at < index->count; at++) {
        wb_entry *entry = index->entries[at];
        while (kept > 0 && index->entries[kept - 1]->series == entry->series &&
               index->entries[kept - 1]->x == entry->x &&
               index->entries[kept - 1]->source != entry->source) {
            kept--;
        }
        index->entries[kept++] = entry;
    }
    index->count = kept;
}

/* Gives each series and group its stretch of the sorted entries. */
static void slice(wb_series_index *index)
{
    struct wb_series_index_storage *storage = index->storage;
    size_t series_count = 0;
    index->group_count = 0;
    for (size_t at = 0; at < index->count; at++) {
        wb_entry *entry = storage->entries_by_x[at] = index->entries[at];
        wb_series *series = entry->series;
        wb_group *group = series->group;
        if (group->count++ == 0) {
            index->groups[index->group_count++] = group;
            group->first = entry;
            group->entries = &storage->entries_by_x[at];
            group->series = &storage->series_in_order[series_count];
        }
        if (series->count++ == 0) {
            series->first = entry;
            series->entries = &index->entries[at];
            storage->series_in_order[series_count++] = series;
            group->series_count++;
        }
        if (entry->ok) {
            series->first = series->first->ok ? series->first : entry;
            group->first = group->first->ok ? group->first : entry;
        }
    }
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        qsort(group->entries, group->count, sizeof(wb_entry *), order_by_x);
    }
}

static void place_all(wb_series_index *index)
{
    sorter sorting = {index, json_object(), json_object(), json_object(), json_object()};
    for (size_t from = 0; from < index->source_count; from++) {
        const wb_source *source = &index->sources[from];
        size_t at;
        json_t *point;
        json_array_foreach (wb_source_points(source), at, point) {
            wb_entry *entry = &index->storage->entries[index->count];
            *entry = (wb_entry){.point = point, .source = source, .ok = wb_point_is(point, "ok")};
            entry->cost = entry->ok ? wb_cost_of(point) : (wb_cost){0};
            index->entries[index->count++] = entry;
            note_rate(&sorting, entry);
        }
    }
    for (int ok = 1; ok >= 0; ok--) {
        for (size_t at = 0; at < index->count; at++) {
            if (index->entries[at]->ok == ok) {
                place(&sorting, index->entries[at]);
            }
        }
    }
    json_decref(sorting.groups);
    json_decref(sorting.series);
    json_decref(sorting.siblings);
    json_decref(sorting.loads);
}

wb_status wb_series_index_build(const wb_source *sources, size_t count, wb_series_index *index,
                                wb_error *error)
{
    size_t room = 1;
    for (size_t at = 0; at < count; at++) {
        room += json_array_size(wb_source_points(&sources[at]));
    }
    struct wb_series_index_storage *storage = malloc(sizeof *storage);
    if (storage == NULL) {
        return wb_fail_memory(error);
    }
    *storage =
        (struct wb_series_index_storage){.entries = calloc(room, sizeof(wb_entry)),
                                         .series = calloc(room, sizeof(wb_series)),
                                         .groups = calloc(room, sizeof(wb_group)),
                                         .entries_by_x = calloc(room, sizeof(wb_entry *)),
                                         .series_in_order = calloc(room, sizeof(wb_series *))};
    *index = (wb_series_index){.sources = sources,
                               .source_count = count,
                               .groups = calloc(room, sizeof(wb_group *)),
                               .entries = calloc(room, sizeof(wb_entry *)),
                               .storage = storage};
    if (storage->entries == NULL || storage->series == NULL || storage->groups == NULL ||
        storage->entries_by_x == NULL || storage->series_in_order == NULL ||
        index->groups == NULL || index->entries == NULL) {
        wb_series_index_release(index);
        return wb_fail_memory(error);
    }
    place_all(index);
    qsort(index->entries, index->count, sizeof(wb_entry *), order_by_series);
    drop_superseded(index);
    slice(index);
    return WB_OK;
}

void wb_series_index_release(wb_series_index *index)
{
    struct wb_series_index_storage *storage = index->storage;
    for (size_t at = 0; at < storage->series_count; at++) {
        json_decref(storage->series[at].name);
        json_decref(storage->groups[at].title);
    }
    free(storage->entries);
    free(storage->series);
    free(storage->groups);
    free(storage->entries_by_x);
    free(storage->series_in_order);
    free(storage);
    free(index->groups);
    free(index->entries);
}

size_t wb_group_run(const wb_group *group, size_t start)
{
    size_t end = start;
    while (end < group->count && group->entries[end]->x == group->entries[start]->x) {
        end++;
    }
    return end - start;
}

double wb_entry_floor_ratio(const wb_entry *entry)
{
    if (wb_floor_remark(entry->point) != NULL) {
        return 0;
    }
    const double paired = wb_json_number(entry->point, "floor_ratio");
    if (entry->ok && paired > 0 && !wb_cost_was_edited(entry->cost)) {
        return paired;
    }
    return entry->cost.floor_ns > 0 ? entry->cost.ns / entry->cost.floor_ns : 0;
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

const char *wb_far_end_of(const wb_entry *entry)
{
    const json_t *peer = json_object_get(entry->source->document, "peer_host");
    if (peer == NULL) {
        return wb_json_text(json_object_get(entry->point, "settings"), "remote");
    }
    return wb_json_text(peer, "name")[0] != '\0' ? wb_json_text(peer, "name") : "another host";
}
