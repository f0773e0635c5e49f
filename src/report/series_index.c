#include "report/series_index.h"

#include "benches/bench.h"
#include "report/naming.h"

#include <stdlib.h>
#include <string.h>

/* These settings show in a group's title or beside the transport's name. */
#define NAMED_ELSEWHERE                                                                            \
    (WB_SETTING_BIT(WB_SETTING_rate_hz) | WB_SETTING_BIT(WB_SETTING_readers) |                     \
     WB_SETTING_BIT(WB_SETTING_peer_transport))

/* These differ along a series. The number of nodes decides how they wait, and where. */
#define OF_A_FANOUT                                                                                \
    (WB_SETTING_BIT(WB_SETTING_subscribers) | WB_SETTING_BIT(WB_SETTING_wait) |                    \
     WB_SETTING_BIT(WB_SETTING_cpus) | WB_SETTING_BIT(WB_SETTING_cpu_relation))
#define OF_A_SCENARIO                                                                              \
    (WB_SETTING_BIT(WB_SETTING_subscribers) | WB_SETTING_BIT(WB_SETTING_publishers) |              \
     WB_SETTING_BIT(WB_SETTING_graph) | WB_SETTING_BIT(WB_SETTING_reliability) |                   \
     WB_SETTING_BIT(WB_SETTING_depth) | WB_SETTING_BIT(WB_SETTING_deadline_ns))

typedef struct sorter {
    wb_pool *pool;
    wb_map rates;  /* of each paced curve */
    wb_map topics; /* of each scenario */
    wb_map groups;
    wb_map series;
    wb_map siblings; /* the last series of a transport and variant in one source */
} sorter;

static const char *name_transport(wb_pool *pool, const wb_point *point)
{
    const wb_spec *spec = &point->spec;
    return wb_pool_text(
        pool, "%s%s%s%s", wb_transport_of(point), spec->peer_transport[0] != '\0' ? " → " : "",
        spec->peer_transport,
        spec->readers > 1 ? wb_pool_text(pool, ", %s readers", wb_format_count(spec->readers).text)
                          : "");
}

/* What makes two points of one transport and group different lines. */
static wb_map conditions_of(wb_pool *pool, const wb_point *point, wb_group_kind kind)
{
    const uint64_t varying = kind == WB_GROUP_OF_FANOUT     ? OF_A_FANOUT
                             : kind == WB_GROUP_OF_SCENARIO ? OF_A_SCENARIO
                                                            : 0;
    wb_spec spec = point->spec;
    const wb_bench *bench = wb_bench_named(spec.bench);
    /* Some files state these defaults even for a bench that has no use for them. */
    spec.batch = WB_MAX(spec.batch, 1);
    if (bench != NULL && !wb_bench_takes(bench, WB_SETTING_wait) && spec.wait == WB_WAIT_SPIN) {
        wb_spec_unset(&spec, WB_SETTING_wait);
    }
    const wb_fields known = wb_spec_conditions(pool, &spec, NAMED_ELSEWHERE | varying);
    wb_map conditions = {0};
    for (size_t at = 0; at < known.count; at++) {
        const char between = at + spec.options.count < known.count ? ' ' : '=';
        wb_map_use(
            pool, &conditions,
            wb_pool_text(pool, "%s%c%s", known.items[at].key, between, known.items[at].text));
    }
    /* Then where the run's ends were, and the values that only a newer release knows. */
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        const unsigned traits = wb_settings[id].traits;
        const bool told = wb_spec_has(&point->spec, id) && (traits & WB_CONDITION) != 0;
        const char *value = (traits & (WB_CONDITION | WB_PLACES)) != 0 && !told
                                ? wb_stored_setting(pool, point, id)
                                : "";
        if (value[0] != '\0' && (varying & WB_SETTING_BIT(id)) == 0) {
            wb_map_use(pool, &conditions, wb_pool_text(pool, "%s %s", wb_setting_name(id), value));
        }
    }
    for (const char *part = spec.variant; *part != '\0'; part = strchrnul(part + 1, '/')) {
        const char *name = wb_pool_text(pool, "%.*s", (int)strcspn(part + 1, "=/"), part + 1);
        if (wb_fields_find(&known, name) == NULL && strcmp(name, "rate") != 0) {
            wb_map_use(pool, &conditions,
                       wb_pool_text(pool, "%.*s", (int)strcspn(part + 1, "/"), part + 1));
        }
    }
    wb_map_sort(&conditions);
    return conditions;
}

/* The bench and the hosts, and whatever of size, rate and graph is fixed in that kind of group. */
static const char *group_key(wb_pool *pool, const wb_entry *entry, wb_group_kind kind)
{
    const wb_point *point = entry->point;
    const wb_fields *host = &entry->source->document.host;
    const bool one_size = kind == WB_GROUP_BY_LOAD || kind == WB_GROUP_OF_FANOUT;
    const bool one_rate = kind != WB_GROUP_BY_LOAD && kind != WB_GROUP_OF_SCENARIO;
    return wb_pool_text(pool, "%d\n%s\n%zu\n%a\n%s\n%s\n%s\n%s", kind, point->spec.bench,
                        one_size ? point->spec.payload_bytes : 0, one_rate ? wb_rate_of(point) : 0,
                        point->spec.graph, wb_fields_text(host, "name"),
                        wb_fields_text(host, "cpu"), wb_far_end_of(entry));
}

/* Notes the rate of a paced entry, and gives how many different rates its curve has so far. */
static size_t note_rate(sorter *sorting, const wb_entry *entry)
{
    wb_pool *pool = sorting->pool;
    if (wb_rate_of(entry->point) == 0) {
        return 0;
    }
    const char *curve = wb_pool_text(pool, "%s\n%s", group_key(pool, entry, WB_GROUP_BY_LOAD),
                                     name_transport(pool, entry->point));
    wb_map *rates = &wb_map_use(pool, &sorting->rates, curve)->inner;
    wb_map_use(pool, rates, wb_pool_text(pool, "%a", wb_rate_of(entry->point)));
    return rates->count;
}

/* A bench with two ends has one definition. What one end alone times depends on the transport. */
static const char *work_of(const wb_point *point)
{
    const wb_bench *bench = wb_bench_named(point->spec.bench);
    if (bench == NULL || wb_is_of_graph(point) || wb_bench_has_two_ends(bench) ||
        bench->only_transport != NULL) {
        return "";
    }
    return point->timed[0] == '\0' && strcmp(point->spec.transport, "shm") == 0 ? "shm"
                                                                                : point->timed;
}

/* Those with two ends come first, and unknown ones last. */
static size_t bench_rank(const char *name)
{
    for (size_t at = 0; at < wb_bench_count; at++) {
        if (strcmp(wb_benches[at]->name, name) == 0) {
            return wb_bench_has_two_ends(wb_benches[at]) ? at : wb_bench_count + at;
        }
    }
    return 2 * wb_bench_count;
}

/* A point without figures does not say what it timed, so it joins the first group that fits. */
static wb_group *group_for(sorter *sorting, const wb_entry *entry, wb_group_kind kind,
                           const char *key)
{
    wb_pool *pool = sorting->pool;
    const char *work = work_of(entry->point);
    wb_map *works = &wb_map_use(pool, &sorting->groups, key)->inner;
    /* What follows a semicolon is detail, such as the size of a timed batch. */
    wb_map_item *item =
        !entry->ok && works->count > 0
            ? works->items[0]
            : wb_map_use(pool, works, wb_pool_text(pool, "%.*s", (int)strcspn(work, ";"), work));
    if (item->value == NULL) {
        wb_group *group = item->value = wb_pool_alloc(pool, 1, sizeof *group);
        /* By kind, then by bench, and then as they came. */
        group->kind = kind;
        group->rank =
            (size_t)kind << 28 | bench_rank(entry->point->spec.bench) << 20 | sorting->series.count;
    }
    return item->value;
}

static wb_group_kind kind_of(sorter *sorting, const wb_entry *entry)
{
    const wb_spec *spec = &entry->point->spec;
    if (wb_is_of_graph(entry->point)) {
        return wb_spec_is_scenario(spec) || strcmp(spec->bench, "scenario") == 0
                   ? WB_GROUP_OF_SCENARIO
                   : WB_GROUP_OF_FANOUT;
    }
    const bool swept = entry->source->document.sweep_count > 0;
    return entry->source->kind == WB_SOURCE_LOG          ? WB_GROUP_OF_LOGS
           : note_rate(sorting, entry) > (swept ? 0 : 1) ? WB_GROUP_BY_LOAD
                                                         : WB_GROUP_BY_SIZE;
}

static double x_of(sorter *sorting, const wb_point *point, wb_group_kind kind)
{
    switch (kind) {
    case WB_GROUP_BY_LOAD:
        return wb_rate_of(point);
    case WB_GROUP_OF_FANOUT:
        return (double)WB_MAX(point->spec.subscribers, point->subscriber_count);
    case WB_GROUP_OF_SCENARIO:
        return 1 + (double)wb_map_use(sorting->pool, &sorting->topics, point->spec.topic)->place;
    default:
        return (double)point->spec.payload_bytes;
    }
}

static void place(sorter *sorting, wb_entry *entry)
{
    wb_pool *pool = sorting->pool;
    const wb_point *point = entry->point;
    const wb_source *source = entry->source;
    const bool swept = source->document.sweep_count > 0;
    const wb_group_kind kind = kind_of(sorting, entry);
    entry->x = x_of(sorting, point, kind);

    const char *group = group_key(pool, entry, kind);
    const char *transport = name_transport(pool, point);
    wb_map_item *sibling = wb_map_use(
        pool, &sorting->siblings,
        wb_pool_text(pool, "%s\n%s\n%s\n%s", group, transport, source->name, point->spec.variant));
    /* A point without figures may lack settings, so it goes where its measured siblings went. */
    if (entry->ok || sibling->value == NULL) {
        const wb_map conditions = conditions_of(pool, point, kind);
        /* A sweep picks its own rates, so two sweeps are two curves. So are two graphs. */
        wb_map_item *item =
            wb_map_use(pool, &sorting->series,
                       wb_pool_text(pool, "%s\n%s\n%s\n%s", group, transport,
                                    swept || wb_is_of_graph(point) ? source->name : "",
                                    wb_map_join(pool, &conditions, "\n")));
        if (item->value == NULL) {
            wb_series *series = item->value = wb_pool_alloc(pool, 1, sizeof *series);
            *series = (wb_series){.group = group_for(sorting, entry, kind, group),
                                  .rank = item->place,
                                  .transport = transport,
                                  .conditions = conditions,
                                  .is_harness = strcmp(point->spec.transport, "null") == 0};
        }
        sibling->value = item->value;
    }
    entry->series = sibling->value;
}

static int order_by_series(const void *left, const void *right)
{
    const wb_entry *a = *(wb_entry *const *)left;
    const wb_entry *b = *(wb_entry *const *)right;
    return 8 * WB_ORDER(a->series->group->rank, b->series->group->rank) +
           4 * WB_ORDER(a->series->rank, b->series->rank) + 2 * WB_ORDER(a->x, b->x) +
           WB_ORDER(a, b);
}

static int order_by_x(const void *left, const void *right)
{
    const wb_entry *a = *(wb_entry *const *)left;
    const wb_entry *b = *(wb_entry *const *)right;
    return a->x != b->x ? WB_ORDER(a->x, b->x) : order_by_series(left, right);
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

/* Gives each series and group its share of the sorted entries. */
static void share_out(wb_series_index *index)
{
    wb_pool *pool = index->pool;
    for (size_t at = 0; at < index->count; at++) {
        wb_entry *entry = index->entries[at];
        wb_series *series = entry->series;
        wb_group *group = series->group;
        if (group->count == 0) {
            *WB_APPEND(pool, index->groups, index->group_count) = group;
            group->first = entry;
        }
        if (series->count++ == 0) {
            *WB_APPEND(pool, group->series, group->series_count) = series;
            series->first = entry;
            series->entries = &index->entries[at];
        }
        *WB_APPEND(pool, group->entries, group->count) = entry;
        series->mixes_runs |= entry->source != series->entries[0]->source;
        series->first = entry->ok && !series->first->ok ? entry : series->first;
        group->first = entry->ok && !group->first->ok ? entry : group->first;
    }
    for (size_t at = 0; at < index->group_count; at++) {
        qsort(index->groups[at]->entries, index->groups[at]->count, sizeof(wb_entry *), order_by_x);
    }
}

static wb_graph_usage *graph_named(wb_pool *pool, wb_map *graphs, const char *id)
{
    wb_map_item *item = wb_map_use(pool, graphs, id);
    if (item->value == NULL) {
        wb_graph_usage *graph = item->value = wb_pool_alloc(pool, 1, sizeof *graph);
        graph->id = item->key;
    }
    return item->value;
}

wb_series_index wb_series_index_build(wb_pool *pool, const wb_source *sources, size_t count)
{
    wb_series_index index = {.pool = pool, .sources = sources, .source_count = count};
    sorter sorting = {.pool = pool};
    wb_entry *entries = NULL;
    for (const wb_source *source = sources; source < sources + count; source++) {
        wb_map graphs = {0};
        for (size_t at = 0; at < source->document.node_count; at++) {
            const wb_node_usage *node = &source->document.nodes[at];
            wb_graph_usage *graph = graph_named(pool, &graphs, node->graph);
            *WB_APPEND(pool, graph->nodes, graph->count) = node;
        }
        for (size_t at = 0; at < source->document.point_count; at++) {
            const wb_point *point = &source->document.points[at];
            wb_entry *entry = WB_APPEND(pool, entries, index.count);
            *entry =
                (wb_entry){.point = point, .source = source, .ok = point->status == WB_POINT_OK};
            entry->cost = entry->ok ? wb_point_cost(point) : (wb_cost){0};
            if (wb_is_of_graph(point)) {
                entry->graph = graph_named(pool, &graphs, wb_spec_graph_id(&point->spec).text);
            }
            note_rate(&sorting, entry);
        }
    }
    index.entries = wb_pool_alloc(pool, index.count, sizeof(wb_entry *));
    for (int ok = 1; ok >= 0; ok--) {
        for (size_t at = 0; at < index.count; at++) {
            if (entries[at].ok == ok) {
                index.entries[at] = &entries[at];
                place(&sorting, &entries[at]);
            }
        }
    }
    qsort(index.entries, index.count, sizeof(wb_entry *), order_by_series);
    drop_superseded(&index);
    share_out(&index);
    return index;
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
    if (entry->ok && entry->point->floor_ratio > 0 && !wb_cost_was_edited(entry->cost)) {
        return entry->point->floor_ratio;
    }
    return entry->cost.floor_ns > 0 ? entry->cost.ns / entry->cost.floor_ns : 0;
}

const char *wb_far_end_of(const wb_entry *entry)
{
    const wb_fields *peer = &entry->source->document.peer_host;
    if (peer->count == 0) {
        return wb_fields_text(&entry->point->found, "remote");
    }
    return wb_fields_text(peer, "name")[0] != '\0' ? wb_fields_text(peer, "name") : "another host";
}

wb_label wb_name_cost(const wb_entry *entry, double ns)
{
    return entry->cost.from_throughput && ns > 0 ? wb_name_rate(1e9 / ns) : wb_name_time(ns);
}

wb_label wb_name_x(const wb_entry *entry)
{
    const char *topic = entry->point->spec.topic;
    size_t length = strnlen(topic, sizeof(wb_label) - sizeof "…");
    while (length > 0 && (topic[length] & 0xC0) == 0x80) {
        length--;
    }
    switch (entry->series->group->kind) {
    case WB_GROUP_BY_LOAD:
        return wb_name_rate(entry->x);
    case WB_GROUP_OF_FANOUT:
        return wb_name_if(entry->x, "%.0f subscriber%s", entry->x, entry->x > 1 ? "s" : "");
    case WB_GROUP_OF_SCENARIO:
        return wb_name_if(1, "%.*s%s", (int)length, topic, topic[length] != '\0' ? "…" : "");
    default:
        return wb_name_size(entry->x);
    }
}
