/* Tables of the figures of a group. */
#include "report/sections.h"

#include <math.h>
#include <string.h>

static void add_status(wb_block *table, const wb_entry *entry)
{
    wb_cell *cell = wb_add_cell(table, wb_point_status_name(entry->point).text);
    cell->mark = cell->text;
}

void wb_add_heading(wb_section *section, const wb_group *group, const char *text)
{
    wb_block *heading = wb_add_block(section, WB_BLOCK_HEADING, WB_WIDE, group->title);
    heading->lead = group->setup;
    heading->text = text;
}

/* The entry's run, unless the details of its series name it. */
static const char *own_run_of(const wb_entry *entry)
{
    return entry->series->mixes_runs ? entry->run : "";
}

wb_cell *wb_fill_name(wb_pool *pool, wb_cell *cell, const wb_entry *entry)
{
    cell->text = entry->series->transport;
    cell->mark = "name";
    cell->aside = wb_name_both(pool, entry->series->details, own_run_of(entry));
    return cell;
}

wb_cell *wb_add_named_row(wb_block *table, const wb_entry *entry)
{
    return wb_fill_name(table->pool, wb_add_row(table, ""), entry);
}

/* An aside, with what else qualifies the point's figure. */
static const char *with_remarks(wb_pool *pool, const char *aside, const wb_point *point)
{
    return wb_name_both(pool, wb_name_both(pool, aside, point->interrupted ? "interrupted" : ""),
                        wb_name_interpreter(pool, point));
}

static void add_headline_figure(wb_block *table, const wb_entry *entry)
{
    if (entry == NULL) {
        wb_add_cell(table, WB_NO_FIGURE)->mark = "skipped";
    } else if (!entry->ok) {
        add_status(table, entry);
    } else {
        const wb_point *point = entry->point;
        wb_cell *cell = wb_add_cell(table, wb_pool_text(table->pool, "%s%s%s%s",
                                                        wb_name_cost(entry, entry->cost.ns).text,
                                                        point->clock_error_ns > 0 ? " " : "",
                                                        wb_name_clock_error(table->pool, point),
                                                        point->warnings.count > 0 ? " ⚠" : ""));
        cell->mark = "stacked";
        if (point->rate_shortfall) {
            cell->aside = "rate not held";
        } else if (wb_floor_remark(point) != NULL) {
            cell->aside = wb_floor_remark(point);
        } else if (wb_entry_floor_ratio(entry) > 0) {
            cell->aside =
                wb_pool_text(table->pool, "%s", wb_name_ratio(wb_entry_floor_ratio(entry)).text);
        }
        cell->aside = wb_name_both(table->pool, with_remarks(table->pool, cell->aside, point),
                                   own_run_of(entry));
    }
}

/* A column for each of those entries' sizes, and a row for each series that has any of them. */
static void add_size_columns(wb_section *section, const wb_group *group, const wb_entry **sizes,
                             size_t count)
{
    wb_block *table = wb_add_table(section, WB_WIDE, "", "Transport");
    for (size_t at = 0; at < count; at++) {
        wb_texts_addf(table->pool, &table->columns, ">%s", wb_name_x(sizes[at]).text);
    }
    for (size_t slot = 0; slot < group->series_count; slot++) {
        const wb_series *series = group->series[slot];
        size_t own = 0;
        while (own < series->count && series->entries[own]->x < sizes[0]->x) {
            own++;
        }
        if (own == series->count || series->entries[own]->x > sizes[count - 1]->x) {
            continue;
        }
        wb_add_named_row(table, series->first)->aside = series->details;
        for (size_t at = 0; at < count; at++) {
            const wb_entry *found = NULL;
            for (; own < series->count && series->entries[own]->x == sizes[at]->x; own++) {
                found = series->entries[own];
            }
            add_headline_figure(table, found);
        }
    }
}

void wb_table_by_size(wb_section *section, const wb_group *group)
{
    const wb_entry *sizes[10]; /* what fits across a page */
    for (size_t at = 0, count; at < group->count;) {
        for (count = 0; count < WB_COUNT(sizes) && at < group->count;
             at += wb_group_run(group, at)) {
            sizes[count++] = group->entries[at];
        }
        add_size_columns(section, group, sizes, count);
    }
    for (size_t at = 0; at < group->count; at++) {
        if (wb_entry_floor_ratio(group->entries[at]) > 0) {
            wb_texts_add(section->pool, &section->blocks[section->count - 1]->notes,
                         "With each figure is its “× floor”: the median over rounds of its time "
                         "over the floor’s time in the same round.");
            return;
        }
    }
}

/* A table of points, and which columns and marks it has. */
typedef struct sheet {
    wb_block *table;
    bool load;
    bool log;
    bool throughput;
    bool batched;
    bool unsupported;
    bool ratios_differ;
} sheet;

/* Only in a log may a time be 0. */
static void add_time(sheet *self, double ns, bool supported)
{
    wb_cell *cell = wb_add_cell(self->table, ns == 0 && self->log ? "0" : wb_name_time(ns).text);
    if (!supported) {
        cell->text = wb_pool_text(self->table->pool, "%s†", cell->text);
        cell->mark = "weak";
        self->unsupported = true;
    }
}

static wb_cell *add_count(wb_block *table, uint64_t count)
{
    return wb_add_cell(table, count > 0 ? wb_format_count(count).text : WB_NO_FIGURE);
}

static void add_tail(sheet *self, const wb_point *point)
{
    for (size_t at = WB_P90; at < WB_PERCENTILES; at++) {
        add_time(self, point->latency.percentile_ns[at], wb_latency_supports(&point->latency, at));
    }
    add_time(self, point->latency.max_ns, true);
    if (!self->log) {
        add_time(self, wb_round_ns_of(point), true);
    }
    wb_cell *samples = add_count(self->table, point->latency.n);
    if (point->timed_batch > 1) {
        samples->aside =
            wb_pool_text(self->table->pool, "of %s", wb_format_count(point->timed_batch).text);
        self->batched = true;
    }
}

static void add_interval(wb_block *table, const wb_entry *entry)
{
    const wb_cost cost = entry->cost;
    wb_cell *cell = wb_add_cell(table, WB_NO_FIGURE);
    if (cost.low_ns > 0 && cost.high_ns > 0) {
        cell->text = wb_pool_text(
            table->pool, "%s – %s",
            wb_name_cost(entry, cost.from_throughput ? cost.high_ns : cost.low_ns).text,
            wb_name_cost(entry, cost.from_throughput ? cost.low_ns : cost.high_ns).text);
    }
    if (wb_has_weak_interval(entry->point)) {
        cell->aside =
            wb_pool_text(table->pool, "%.0f%%", floor(100 * entry->point->interval_confidence));
    }
}

/* A reader who divides the two figures beside it should find the answer here too. */
static void add_floor_ratio(sheet *self, const wb_entry *entry)
{
    const double ratio = wb_entry_floor_ratio(entry);
    wb_cell *cell = wb_add_cell(self->table, wb_name_ratio(ratio).text);
    if (ratio > 0 && entry->cost.floor_ns > 0) {
        const wb_label quotient = wb_name_ratio(entry->cost.ns / entry->cost.floor_ns);
        if (strcmp(quotient.text, cell->text) != 0) {
            cell->aside = wb_pool_text(self->table->pool, "%s by division", quotient.text);
            cell->mark = "stacked";
            self->ratios_differ = true;
        }
    }
}

static void add_figures(sheet *self, const wb_entry *entry)
{
    wb_block *table = self->table;
    const wb_point *point = entry->point;
    if (self->load) {
        wb_add_cell(table, wb_name_rate(point->achieved_hz).text)->aside =
            point->rate_shortfall ? "short" : "";
    }
    if (entry->cost.from_throughput) {
        wb_add_cell(table, wb_name_cost(entry, entry->cost.ns).text);
    } else {
        add_time(self, entry->cost.ns, wb_latency_supports(&point->latency, WB_P50));
        table->cells[table->cell_count - 1].aside = wb_name_clock_error(table->pool, point);
    }
    if (!self->log && !self->load) {
        add_interval(table, entry);
        wb_add_cell(table, wb_name_cost(entry, entry->cost.floor_ns).text);
        add_floor_ratio(self, entry);
    }
    if (self->throughput) {
        wb_add_cell(table, wb_name_if(point->bytes_per_sec, "%s/s",
                                      wb_format_bytes(point->bytes_per_sec).text)
                               .text);
        add_count(table, point->received);
        add_time(self, point->cpu_ns_per_message, true);
    } else {
        add_tail(self, point);
    }
    if (!self->log) {
        wb_add_cell(table, wb_name_if(point->cpu_percent, "%.0f%%", point->cpu_percent).text);
        wb_add_cell(table, wb_name_memory((double)point->peak_rss_bytes).text);
    }
}

static const char *columns_of(wb_pool *pool, sheet has)
{
    return wb_pool_text(pool, "%s|>%s%s|%s%s",
                        has.log    ? "Log"
                        : has.load ? "Transport|>Requested|>Achieved"
                                   : "Transport|>Size",
                        has.throughput ? "Messages" : "p50",
                        has.log || has.load ? "" : "|>Interval|>Floor|>× floor",
                        has.throughput ? ">Payload|>Delivered|>CPU per message"
                        : has.log      ? ">p90|>p99|>p99.9|>p99.99|>p99.999|>Max|>Samples"
                                       : ">p90|>p99|>p99.9|>p99.99|>p99.999|>Max|>Round|>Samples",
                        has.log ? "" : "|>CPU|>Memory");
}

wb_block *wb_table_of_points(wb_section *section, const wb_group *group, wb_block_size size)
{
    wb_pool *pool = section->pool;
    sheet self = {.load = group->kind == WB_GROUP_BY_LOAD,
                  .log = group->kind == WB_GROUP_OF_LOGS,
                  .throughput = group->first->cost.from_throughput};
    wb_block *table = self.table =
        wb_add_table(section, size, group->title, columns_of(pool, self));
    for (size_t at = 0; at < group->count; at++) {
        /* The entries of a group's series lie end to end. */
        const wb_entry *entry = group->series[0]->entries[at];
        if (!self.load && !self.log && entry->point->status == WB_POINT_SKIPPED) {
            continue;
        }
        const char *remark = wb_floor_remark(entry->point);
        const bool warned = entry->point->warnings.count > 0;
        const char *aside = wb_pool_text(pool, "%s%s%s%s", remark != NULL ? remark : "",
                                         remark != NULL && warned ? "; " : "", warned ? "⚠ " : "",
                                         wb_name_warning_kinds(pool, &entry->point->warnings));
        wb_cell *name = wb_add_named_row(table, entry);
        name->aside = wb_name_both(pool, name->aside, with_remarks(pool, aside, entry->point));
        if (!self.log) {
            wb_add_cell(table, wb_name_x(entry).text);
        }
        if (entry->ok) {
            add_figures(&self, entry);
        } else {
            add_status(table, entry);
        }
    }
    if (self.log) {
        wb_texts_addf(
            pool, &table->notes,
            "A log does not state its unit. A value of 1 was read as %s; --log-unit changes that.",
            wb_name_time(group->first->source->unit_ns).text);
    }
    if (self.ratios_differ) {
        wb_texts_add(pool, &table->notes, WB_FLOOR_NOTE);
    }
    if (self.unsupported) {
        wb_texts_add(pool, &table->notes, "† Fewer than ten samples lie beyond this percentile.");
    }
    if (self.batched) {
        wb_texts_add(pool, &table->notes,
                     "A sample “of N” is the average of N operations timed together, which hides a "
                     "single slow one.");
    }
    return table;
}

void wb_section_points(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "points", "Every point");
    section->lead =
        "An interval is that of the median over rounds, with 95% confidence or more unless it "
        "says otherwise. Round is the length of one round, and a tail shows nothing that takes "
        "longer to come. CPU is that of both ends together; 100% is one CPU.";
    for (size_t at = 0; at < index->group_count; at++) {
        if (index->groups[at]->kind == WB_GROUP_BY_SIZE) {
            wb_table_of_points(section, index->groups[at], WB_FOLDED);
        }
    }
}
