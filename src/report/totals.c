/* What a graph comes to under each transport. */
#include "report/naming.h"
#include "report/topics.h"

#include <math.h>
#include <string.h>

typedef struct totals {
    const wb_entry *first;
    const wb_point *worst; /* by p99 */
    double due, lost, missed;
    double cpu_percent, memory, largest; /* of the costliest graph */
    size_t points;
    size_t silent; /* points at which nothing arrived */
    size_t by_status[WB_POINT_FAILED + 1];
    wb_map notes;
} totals;

static const char *name_of(wb_pool *pool, const wb_entry *entry)
{
    return wb_pool_text(pool, "%s%s", wb_transport_of(entry->point), entry->point->spec.variant);
}

static totals *totals_for(wb_pool *pool, wb_map *rows, const wb_entry *entry)
{
    wb_map_item *row = wb_map_use(
        pool, rows, wb_pool_text(pool, "%p %s", (const void *)entry->source, name_of(pool, entry)));
    if (row->value == NULL) {
        totals *fresh = row->value = wb_pool_alloc(pool, 1, sizeof *fresh);
        fresh->first = entry;
    }
    return row->value;
}

static double p99_of(const wb_point *point)
{
    return point != NULL ? point->latency.percentile_ns[WB_P99] : 0;
}

static void count_point(wb_pool *pool, totals *sum, const wb_point *point)
{
    sum->points++;
    sum->by_status[point->status]++;
    if (wb_has_deliveries(point)) {
        sum->worst = p99_of(point) > p99_of(sum->worst) ? point : sum->worst;
        sum->due += (double)point->sent;
        sum->lost += (double)point->lost;
        sum->missed += (double)point->missed_deadline;
        sum->silent += point->received == 0;
        sum->cpu_percent = fmax(sum->cpu_percent, point->cpu_percent);
        sum->largest = fmax(sum->largest, (double)point->peak_rss_bytes);
        wb_note_caveats(pool, point, &sum->notes);
    }
}

static void note_terms(wb_pool *pool, totals *sum, const wb_point *point, bool mixes_waits)
{
    wb_texts terms = {0};
    if (mixes_waits && wb_spec_has(&point->spec, WB_SETTING_wait)) {
        wb_texts_addf(pool, &terms, "wait %s", wb_stored_setting(pool, point, WB_SETTING_wait));
    }
    wb_name_terms(pool, point, &terms);
    for (size_t at = 0; at < terms.count; at++) {
        wb_map_use(pool, &sum->notes, terms.items[at]);
    }
}

static void count_graph(totals *sum, const wb_graph_usage *graph)
{
    double cpu_percent = 0;
    double memory = 0;
    for (size_t at = 0; at < graph->count; at++) {
        cpu_percent += graph->nodes[at]->cpu_percent;
        memory += (double)graph->nodes[at]->peak_rss_bytes;
        sum->largest = fmax(sum->largest, (double)graph->nodes[at]->peak_rss_bytes);
    }
    sum->cpu_percent = fmax(sum->cpu_percent, cpu_percent);
    sum->memory = fmax(sum->memory, memory);
}

/* A transport that left out the hard points must not look the best. */
static const char *notes_of(wb_pool *pool, totals *sum)
{
    if (sum->silent > 0) {
        wb_map_use(
            pool, &sum->notes,
            wb_pool_text(pool, "NOTHING ARRIVED at %zu of %zu points", sum->silent, sum->points));
    }
    for (unsigned status = WB_POINT_SKIPPED; status <= WB_POINT_FAILED; status++) {
        if (sum->by_status[status] > 0) {
            wb_map_use(pool, &sum->notes,
                       wb_pool_text(pool, "%zu of %zu points %s", sum->by_status[status],
                                    sum->points,
                                    wb_format_choice(WB_POINT_STATUS_NAMES, status).text));
        }
    }
    return wb_map_join(pool, &sum->notes, "; ");
}

/* Its id, less what the row's name says. */
static const char *place_of(wb_pool *pool, const wb_point *point)
{
    const char *slash = strchr(point->id, '/');
    const char *rest = slash != NULL ? slash + 1 : point->id;
    const size_t length = strlen(rest);
    return wb_spec_is_scenario(&point->spec)
               ? point->spec.topic
               : wb_pool_text(pool, "%.*s",
                              (int)(length - WB_MIN(length, strlen(point->spec.variant))), rest);
}

static void add_figures(wb_block *table, totals *sum)
{
    if (sum->worst != NULL) {
        wb_add_latency(table, sum->worst, WB_P99);
    } else {
        wb_add_cell(table, WB_NO_FIGURE);
    }
    if (sum->due > 0) {
        wb_add_shortfall(table, sum->missed, sum->due);
        wb_add_shortfall(table, sum->lost, sum->due);
    } else {
        wb_add_cell(table, WB_NO_FIGURE);
        wb_add_cell(table, WB_NO_FIGURE);
    }
    wb_add_cell(table, wb_name_if(sum->cpu_percent, "%.1f%%", sum->cpu_percent).text);
    wb_add_cell(table, wb_name_memory(sum->memory).text);
    wb_add_cell(table, wb_name_memory(sum->largest).text);
    wb_add_cell(table, sum->worst != NULL ? place_of(table->pool, sum->worst) : WB_NO_FIGURE);
    wb_add_cell(table, notes_of(table->pool, sum));
}

wb_block *wb_table_of_totals(wb_section *section, wb_topics topics)
{
    wb_pool *pool = section->pool;
    wb_map rows = {0};
    const bool mixes_waits = wb_topics_mix_waits(topics);
    for (size_t at = 0; at < topics.count; at++) {
        const wb_entry *entry = topics.entries[at];
        totals *sum = totals_for(pool, &rows, entry);
        note_terms(pool, sum, entry->point, mixes_waits);
        count_point(pool, sum, entry->point);
        if (wb_starts_graph(topics, at)) {
            count_graph(sum, entry->graph);
        }
    }
    const wb_group *group = topics.entries[0]->series->group;
    const bool fanout = group->kind == WB_GROUP_OF_FANOUT;
    wb_block *table = wb_add_table(
        section, WB_WIDE, wb_pool_text(pool, "%s, by transport", fanout ? "Fan-out" : group->title),
        "Transport|>Worst p99|>Missed|>Lost|>CPU|>Memory|>Largest node|Worst p99 at|Notes");
    table->lead =
        wb_pool_text(pool, "CPU and memory add up the nodes and services%s; 100%% is one CPU.",
                     fanout ? " of the costliest point" : "");
    for (size_t at = 0; at < rows.count; at++) {
        totals *sum = rows.items[at]->value;
        wb_add_row(table, name_of(pool, sum->first))->aside = sum->first->run;
        add_figures(table, sum);
    }
    return table;
}
