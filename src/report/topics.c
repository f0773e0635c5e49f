#include "report/topics.h"

#include "report/naming.h"

#include <stdlib.h>
#include <string.h>

static const wb_group *group_of(const wb_entry *entry)
{
    return entry->series->group;
}

wb_topics wb_topics_of_group(const wb_group *group)
{
    /* The entries of a group's series lie end to end. */
    return (wb_topics){.entries = group->series[0]->entries, .count = group->count};
}

wb_topics wb_next_topics(const wb_series_index *index, size_t *next)
{
    while (*next < index->count && !wb_group_has_topics(group_of(index->entries[*next]))) {
        ++*next;
    }
    wb_topics topics = {.entries = index->entries + *next};
    for (; *next < index->count; ++*next, topics.count++) {
        const wb_group *first = group_of(topics.entries[0]);
        const wb_group *group = group_of(index->entries[*next]);
        if (first->kind == WB_GROUP_OF_FANOUT ? group->kind != first->kind : group != first) {
            break;
        }
    }
    return topics;
}

bool wb_topics_mix_waits(wb_topics topics)
{
    bool mixed = false;
    for (size_t at = 1; at < topics.count; at++) {
        mixed |= wb_waits_differ(topics.entries[at - 1]->point, topics.entries[at]->point);
    }
    return mixed;
}

static const char *const caveats[][2] = {{"pairs", "pairs, not native"},
                                         {"shared_cpu", "shared CPUs"},
                                         {"qos", "lesser quality of service"},
                                         {"node_failed", "A NODE FAILED"}};

void wb_note_caveats(wb_pool *pool, const wb_point *point, wb_map *notes)
{
    const char *pubsub = wb_fields_text(&point->found, "pubsub");
    if (pubsub[0] != '\0' && strcmp(pubsub, "native") != 0) {
        wb_map_use(pool, notes, caveats[0][1]);
    }
    for (size_t at = 0; at < WB_COUNT(caveats); at++) {
        if (wb_warnings_have(&point->warnings, caveats[at][0])) {
            wb_map_use(pool, notes, caveats[at][1]);
        }
    }
    if (wb_point_was_starved(point)) {
        wb_map_use(pool, notes, "lacked CPU time");
    }
    if (point->rate_shortfall) {
        wb_map_use(pool, notes, "RATE NOT REACHED");
    }
}

wb_cell *wb_add_shortfall(wb_block *table, double count, double due)
{
    wb_cell *cell =
        wb_add_cell(table, wb_format_count(count < 0x1p63 ? (uint64_t)count : INT64_MAX).text);
    if (count > 0) {
        cell->aside = wb_pool_text(table->pool, "%s", wb_name_share(count, due).text);
        cell->mark = "short";
    }
    return cell;
}

wb_cell *wb_add_latency(wb_block *table, const wb_point *point, size_t percentile)
{
    const double ns = point->latency.percentile_ns[percentile];
    const bool weak = ns > 0 && !wb_latency_supports(&point->latency, percentile);
    wb_cell *cell = wb_add_cell(
        table, wb_pool_text(table->pool, "%s%s", wb_name_time(ns).text, weak ? "†" : ""));
    cell->aside = ns > 0 ? wb_name_clock_error(table->pool, point) : "";
    if (weak && table->notes.count == 0) {
        wb_texts_add(table->pool, &table->notes,
                     "† Fewer than ten samples lie beyond this percentile.");
    }
    return cell;
}

static const char *name_row(wb_pool *pool, wb_topics topics, const wb_entry *entry)
{
    return topics.by_id ? entry->point->id
                        : wb_pool_text(pool, "%s: %s", entry->series->line.name,
                                       group_of(entry)->kind == WB_GROUP_OF_SCENARIO
                                           ? entry->point->spec.topic
                                           : wb_name_x(entry).text);
}

static const char *notes_of(wb_pool *pool, const wb_point *point, bool mixes_waits)
{
    const char *wait = wb_stored_setting(pool, point, WB_SETTING_wait);
    wb_texts notes = {0};
    if (!wb_point_is_ok(point)) {
        wb_texts_addf(pool, &notes, "%s: %s", wb_point_status_name(point).text, point->reason);
    }
    if (point->interrupted) {
        wb_texts_add(pool, &notes, "interrupted");
    }
    if (point->interpreter_ns > 0) {
        wb_texts_add(pool, &notes, wb_name_interpreter(pool, point));
    }
    if (point->received == 0) {
        wb_texts_add(pool, &notes, "NOTHING ARRIVED");
    }
    if (wait[0] != '\0' && (mixes_waits || strcmp(wait, "spin") != 0)) {
        wb_texts_addf(pool, &notes, "wait %s", wait);
    }
    wb_name_terms(pool, point, &notes);
    if (point->warnings.count > 0) {
        wb_texts_addf(pool, &notes, "warnings: %s", wb_name_warning_kinds(pool, &point->warnings));
    }
    return wb_texts_join(pool, &notes, ", ");
}

static void add_topic(wb_block *table, const wb_point *point, bool scenario)
{
    const double hz = point->spec.rate_hz;
    wb_add_latency(table, point, WB_P50);
    wb_add_latency(table, point, WB_P99);
    wb_add_shortfall(table, (double)point->lost, (double)point->sent);
    wb_add_shortfall(table, (double)point->unsent, (double)point->published);
    wb_add_shortfall(table, (double)point->missed_deadline, (double)point->sent);
    wb_add_cell(table, wb_name_time((double)point->spec.deadline_ns).text);
    wb_add_cell(table, wb_name_time(point->latency.max_ns).text);
    wb_add_cell(table, wb_name_rate(point->messages_per_sec).text);
    if (scenario) {
        wb_add_cell(table, hz > 0 ? wb_name_rate(hz).text : "max");
        wb_add_cell(table, wb_name_memory((double)point->spec.payload_bytes).text);
    } else {
        wb_add_cell(table, wb_name_if(point->cpu_percent, "%.1f%%", point->cpu_percent).text);
    }
}

static bool have_no_figures_alike(const wb_entry *one, const wb_entry *other)
{
    return one->series == other->series && one->point->status == other->point->status &&
           !wb_has_deliveries(other->point) &&
           strcmp(one->point->reason, other->point->reason) == 0;
}

wb_block *wb_table_of_topics(wb_section *section, wb_topics topics)
{
    wb_pool *pool = section->pool;
    const bool scenario = group_of(topics.entries[0])->kind == WB_GROUP_OF_SCENARIO;
    wb_block *table = wb_add_table(
        section, WB_WIDE, scenario ? "Topics" : "Fan-out",
        wb_pool_text(pool,
                     "Point|>p50|>p99|>Lost|>Unsent|>Missed|>Deadline|>Max|>Delivered|%s|Notes",
                     scenario ? ">Rate|>Size" : ">CPU"));
    table->lead = "Latency is one way, from when a message was due; missed is lost or late.";
    const bool mixes_waits = wb_topics_mix_waits(topics);
    for (size_t at = 0; at < topics.count; at++) {
        const wb_entry *entry = topics.entries[at];
        wb_cell *name = wb_add_row(table, name_row(pool, topics, entry));
        if (wb_has_deliveries(entry->point)) {
            add_topic(table, entry->point, scenario);
            wb_add_cell(table, notes_of(pool, entry->point, mixes_waits));
            continue;
        }
        size_t more = 0;
        for (; at + 1 < topics.count && have_no_figures_alike(entry, topics.entries[at + 1]);
             at++) {
            more++;
        }
        name->aside = more > 0 ? wb_pool_text(pool, "and %zu more", more) : "";
        wb_cell *status = wb_add_cell(table, wb_point_status_name(entry->point).text);
        status->mark = status->text;
        status->aside = topics.by_id ? entry->point->reason : "";
    }
    return table;
}

wb_block *wb_table_of_events(wb_section *section, wb_topics topics)
{
    wb_pool *pool = section->pool;
    wb_block *table = wb_add_table(section, WB_WIDE, "Events",
                                   "Point|Event|>At|>Recovery|>Worst|>Rounds without recovery");
    table->lead = "Recovery lasts from an event's end until every subscriber gets fresh messages.";
    for (size_t slot = 0; slot < topics.count; slot++) {
        const wb_point *point = topics.entries[slot]->point;
        for (const wb_event *event = point->events;
             event != NULL && event < point->events + point->event_count; event++) {
            if (event->unrelated) {
                continue;
            }
            const bool never = event->recovery_ns == 0 && event->unrecovered_rounds > 0;
            wb_add_row(table, name_row(pool, topics, topics.entries[slot]));
            wb_add_cell(table, event->cut[0] != '\0'
                                   ? wb_pool_text(pool, "cut %s for %s", event->cut,
                                                  wb_format_ns((double)event->for_ns).text)
                                   : wb_pool_text(pool, "restart %s", event->restart));
            wb_add_cell(table, event->at_ns > 0 ? wb_name_time((double)event->at_ns).text : "0");
            wb_add_cell(table, never ? "never" : wb_name_time(event->recovery_ns).text)->mark =
                never ? "failed" : "";
            wb_add_cell(table, event->unrecovered_rounds > 0
                                   ? "never"
                                   : wb_name_time(event->worst_recovery_ns).text);
            wb_add_shortfall(table, (double)event->unrecovered_rounds, (double)point->round_count);
        }
    }
    return table;
}

/* A subscriber or a node, and what puts it before others. */
typedef struct ranked {
    double weights[2];
    size_t place;
    const void *item;
    const void *owner;
} ranked;

static int heaviest_first(const void *left, const void *right)
{
    const ranked *a = left;
    const ranked *b = right;
    for (size_t at = 0; at < WB_COUNT(a->weights); at++) {
        if (a->weights[at] != b->weights[at]) {
            return a->weights[at] > b->weights[at] ? -1 : 1;
        }
    }
    return a->place < b->place ? -1 : 1;
}

static double due_to(const wb_subscriber *subscriber)
{
    return (double)subscriber->received + (double)subscriber->lost;
}

wb_block *wb_table_of_subscribers(wb_section *section, wb_topics topics, size_t most)
{
    wb_pool *pool = section->pool;
    ranked *all = NULL;
    size_t count = 0;
    size_t short_of_some = 0;
    for (size_t slot = 0; slot < topics.count; slot++) {
        const wb_point *point = topics.entries[slot]->point;
        for (size_t at = 0; wb_has_deliveries(point) && at < point->subscriber_count; at++) {
            const wb_subscriber *each = &point->subscribers[at];
            const double share =
                (double)WB_MAX(each->missed_deadline, each->lost) / WB_MAX(due_to(each), 1);
            const ranked row = {{share, each->p99_ns}, count, each, topics.entries[slot]};
            *WB_APPEND(pool, all, count) = row;
            short_of_some += share > 0;
        }
    }
    const bool every = most == 0 || count <= most;
    const size_t shown = every ? count : WB_MIN(short_of_some, most);
    wb_block *table = wb_add_table(
        section, WB_FOLDED,
        every ? "Subscribers, the worst first" : "Subscribers that lost or missed something",
        "Point|Subscriber|>p50|>p99|>Max|>Lost|>Missed|>Longest gap|>Matched in");
    if (all != NULL) {
        qsort(all, count, sizeof *all, heaviest_first);
    }
    for (size_t at = 0; all != NULL && at < shown; at++) {
        const wb_subscriber *each = all[at].item;
        const wb_entry *entry = all[at].owner;
        wb_add_row(table, name_row(pool, topics, entry));
        wb_add_cell(table, each->node);
        wb_add_cell(table, wb_name_time(each->p50_ns).text)->aside =
            each->p50_ns > 0 ? wb_name_clock_error(pool, entry->point) : "";
        wb_add_cell(table, wb_name_time(each->p99_ns).text);
        wb_add_cell(table, wb_name_time(each->max_ns).text);
        wb_add_shortfall(table, (double)each->lost, due_to(each));
        wb_add_shortfall(table, (double)each->missed_deadline, due_to(each));
        wb_add_cell(table, wb_name_time(each->longest_gap_ns).text);
        wb_add_cell(table, wb_name_time(each->match_ns).text);
    }
    if (shown < short_of_some) {
        wb_texts_addf(pool, &table->notes, "and %zu more; `wirebench report` lists them all",
                      short_of_some - shown);
    }
    return table;
}

static void add_node(wb_block *table, const char *name, const wb_node_usage *node)
{
    wb_add_row(table, name);
    wb_add_cell(table, node->node)->aside = node->service ? "service" : "";
    wb_add_cell(table, node->host);
    wb_add_cell(table, wb_name_if(node->cpu_percent, "%.1f%%", node->cpu_percent).text);
    wb_add_cell(table, wb_name_memory((double)node->peak_rss_bytes).text);
    wb_cell *failure = wb_add_cell(table, node->reason[0] != '\0' ? "failed" : "");
    failure->mark = failure->text;
    failure->aside = node->reason;
}

wb_block *wb_table_of_nodes(wb_section *section, wb_topics topics, size_t most)
{
    wb_pool *pool = section->pool;
    ranked *all = NULL;
    size_t count = 0;
    for (size_t slot = 0; slot < topics.count; slot++) {
        const wb_graph_usage *graph = topics.entries[slot]->graph;
        for (size_t at = 0; wb_starts_graph(topics, slot) && at < graph->count; at++) {
            const wb_node_usage *node = graph->nodes[at];
            const ranked row = {
                {node->reason[0] != '\0', node->cpu_percent}, count, node, topics.entries[slot]};
            *WB_APPEND(pool, all, count) = row;
        }
    }
    const size_t shown = most > 0 ? WB_MIN(count, most) : count;
    wb_block *table = wb_add_table(section, WB_FOLDED, "Nodes, the costliest first",
                                   "Graph|Node|Host|>CPU|>Peak memory|Notes");
    if (all != NULL) {
        qsort(all, count, sizeof *all, heaviest_first);
    }
    for (size_t at = 0; all != NULL && at < shown; at++) {
        const wb_entry *entry = all[at].owner;
        add_node(table,
                 topics.by_id                                    ? entry->graph->id
                 : group_of(entry)->kind == WB_GROUP_OF_SCENARIO ? entry->series->line.name
                                                                 : name_row(pool, topics, entry),
                 all[at].item);
    }
    if (shown < count) {
        wb_texts_addf(pool, &table->notes, "and %zu more; `wirebench report` lists them all",
                      count - shown);
    }
    return table;
}
