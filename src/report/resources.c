/* What each transport costs in CPU time and memory. */
#include "benches/bench.h"
#include "report/sections.h"

#include <math.h>

static double cpu_of(const wb_point *point)
{
    return point->cpu_percent + point->service_cpu_percent;
}

static double memory_of(const wb_point *point)
{
    return (double)point->peak_rss_bytes + (double)point->service_peak_rss_bytes;
}

static bool has_costs(const wb_entry *entry)
{
    return entry->ok && (cpu_of(entry->point) > 0 || memory_of(entry->point) > 0);
}

static void add_table(wb_section *section, wb_entry *const *entries, size_t count)
{
    wb_pool *pool = section->pool;
    wb_block *table =
        wb_add_table(section, WB_HALF, wb_pool_text(pool, "At %s", wb_name_x(entries[0]).text),
                     "Transport|>CPU a message|>CPU|>Memory");
    double most_ns = 0;
    double most_cpu = 0;
    double most_memory = 0;
    for (size_t at = 0; at < count; at++) {
        if (has_costs(entries[at])) {
            most_ns = fmax(most_ns, entries[at]->point->cpu_ns_per_message);
            most_cpu = fmax(most_cpu, cpu_of(entries[at]->point));
            most_memory = fmax(most_memory, memory_of(entries[at]->point));
        }
    }
    for (size_t at = 0; at < count; at++) {
        const wb_point *point = entries[at]->point;
        if (!has_costs(entries[at])) {
            continue;
        }
        wb_add_named_row(table, entries[at]);
        wb_add_cell(table, wb_name_time(point->cpu_ns_per_message).text)->bar =
            point->cpu_ns_per_message / most_ns;
        wb_cell *cell =
            wb_add_cell(table, wb_name_if(point->cpu_percent, "%.0f%%", point->cpu_percent).text);
        cell->bar = cpu_of(point) / most_cpu;
        if (point->service_cpu_percent > 0) {
            cell->aside = wb_pool_text(pool, "+ %.0f%% daemon", point->service_cpu_percent);
        }
        cell = wb_add_cell(table, wb_name_memory((double)point->peak_rss_bytes).text);
        cell->bar = memory_of(point) / most_memory;
        if (point->service_peak_rss_bytes > 0) {
            cell->aside = wb_pool_text(pool, "+ %s daemon",
                                       wb_name_memory((double)point->service_peak_rss_bytes).text);
        }
    }
}

/* The tables are of the smallest and the largest size that has figures. */
static void add_group(wb_section *section, const wb_group *group)
{
    size_t first = SIZE_MAX;
    size_t last = 0;
    for (size_t at = 0, start = 0; at < group->count; at++) {
        start = group->entries[at]->x == group->entries[start]->x ? start : at;
        if (has_costs(group->entries[at])) {
            first = WB_MIN(first, start);
            last = start;
        }
    }
    if (first == SIZE_MAX) {
        return;
    }
    wb_add_heading(section, group, "");
    add_table(section, group->entries + first, wb_group_run(group, first));
    if (last != first) {
        add_table(section, group->entries + last, wb_group_run(group, last));
        wb_chart_resources(section, group);
    }
}

void wb_section_resources(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "resources", "CPU and memory");
    section->lead = "CPU is that of both ends together, and 100% is one CPU; an end that spins "
                    "uses all of one. Memory is the peak resident size of the larger end, "
                    "wirebench’s own included.";
    /* Benches with two ends come first, and tell the whole cost. */
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        const wb_bench *bench = wb_bench_named(group->first->point->spec.bench);
        if (group->kind == WB_GROUP_BY_SIZE &&
            (section->count == 0 || bench == NULL || wb_bench_has_two_ends(bench))) {
            add_group(section, group);
        }
    }
}
