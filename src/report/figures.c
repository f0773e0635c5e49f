/* Tables of the figures of a group. */
#include "report/naming.h"
#include "report/sections.h"
#include "result/latency.h"

#include <math.h>

static json_t *add_status(json_t *row, const wb_entry *entry)
{
    json_t *cell = wb_add_cell(row, "%s", wb_json_text(entry->point, "status"));
    wb_mark(cell, wb_json_text(entry->point, "status"));
    return cell;
}

static void add_headline_figure(json_t *row, const wb_entry *entry)
{
    if (entry == NULL) {
        wb_mark(wb_add_cell(row, WB_NO_FIGURE), "skipped");
    } else if (!entry->ok) {
        add_status(row, entry);
    } else {
        json_t *cell = wb_add_cell(row, "%s", wb_name_cost(entry, entry->cost.ns).text);
        if (wb_name_warning_kinds(entry->point).text[0] != '\0') {
            wb_set(cell, "text", "%s ⚠", wb_name_cost(entry, entry->cost.ns).text);
        }
        wb_mark(cell, "stacked");
        if (wb_json_bool(entry->point, "rate_shortfall")) {
            wb_set(cell, "aside", "rate not held");
        } else if (wb_floor_remark(entry->point) != NULL) {
            wb_set(cell, "aside", "%s", wb_floor_remark(entry->point));
        } else if (wb_entry_floor_ratio(entry) > 0) {
            wb_set(cell, "aside", "%s", wb_name_ratio(wb_entry_floor_ratio(entry)).text);
        }
    }
}

/* The sizes of the entries from `start` up to `end`, for each series that has any of them. */
static void add_size_columns(json_t *section, const wb_group *group, size_t start, size_t end)
{
    json_t *table = wb_add_table(section, WB_LAYOUT_WIDE, "Transport");
    for (size_t at = start; at < end; at += wb_group_run(group, at)) {
        wb_add(wb_list(table, "columns"), ">%s", wb_name_x(group->entries[at]).text);
    }
    for (size_t slot = 0; slot < group->series_count; slot++) {
        const wb_series *series = group->series[slot];
        size_t own = 0;
        while (own < series->count && series->entries[own]->x < group->entries[start]->x) {
            own++;
        }
        if (own == series->count || series->entries[own]->x > group->entries[end - 1]->x) {
            continue;
        }
        json_t *row = wb_add_row(table);
        wb_add_cell(row, "%s", wb_series_name(series));
        for (size_t at = start; at < end; at += wb_group_run(group, at)) {
            const wb_entry *found = NULL;
            for (; own < series->count && series->entries[own]->x == group->entries[at]->x; own++) {
                found = series->entries[own];
            }
            add_headline_figure(row, found);
        }
    }
}

void wb_table_by_size(json_t *section, const wb_group *group)
{
    enum { MOST_COLUMNS = 10 }; /* what fits across a page */
    for (size_t start = 0, end = 0; start < group->count; start = end) {
        for (size_t sizes = 0; sizes < MOST_COLUMNS && end < group->count; sizes++) {
            end += wb_group_run(group, end);
        }
        add_size_columns(section, group, start, end);
    }
}

/* Which columns a group has figures for. */
typedef struct shape {
    bool load;
    bool log;
    bool throughput;
    bool batched;
    bool unsupported;
} shape;

static void add_time(json_t *row, const json_t *point, const char *key, shape *has)
{
    const bool weak = wb_is_unsupported(point, key);
    const double ns = wb_json_number(point, key);
    const bool zero = ns == 0 && json_is_number(json_object_get(point, key));
    json_t *cell = wb_add_cell(row, "%s%s", zero ? "0" : wb_name_time(ns).text, weak ? "†" : "");
    if (weak) {
        wb_mark(cell, "weak");
        has->unsupported = true;
    }
}

static void add_latency(json_t *row, const json_t *point, shape *has)
{
    for (size_t at = 1; at < WB_PERCENTILES; at++) {
        add_time(row, point, wb_percentiles[at].key, has);
    }
    add_time(row, point, "max_ns", has);
    if (!has->log) {
        wb_add_cell(row, "%s", wb_name_time(wb_round_ns_of(point)).text);
    }
    const uint64_t samples = wb_json_count(point, "n");
    const uint64_t batch = wb_json_count(point, "timed_batch");
    json_t *cell =
        wb_add_cell(row, "%s", samples > 0 ? wb_format_count(samples).text : WB_NO_FIGURE);
    if (batch > 1) {
        wb_set(cell, "aside", "of %s", wb_format_count(batch).text);
        has->batched = true;
    }
}

static void add_figures(json_t *row, const wb_entry *entry, shape *has)
{
    const json_t *point = entry->point;
    if (has->load) {
        json_t *cell =
            wb_add_cell(row, "%s", wb_name_rate(wb_json_number(point, "achieved_hz")).text);
        if (wb_json_bool(point, "rate_shortfall")) {
            wb_set(cell, "aside", "short");
        }
    }
    if (entry->cost.from_throughput) {
        wb_add_cell(row, "%s", wb_name_cost(entry, entry->cost.ns).text);
    } else {
        add_time(row, point, "p50_ns", has);
    }
    if (!has->log && !has->load) {
        json_t *interval = wb_add_cell_of(row, wb_name_interval(entry));
        if (wb_has_weak_interval(point)) {
            wb_set(interval, "aside", "%.0f%%",
                   floor(100 * wb_json_number(point, "interval_confidence")));
        }
        wb_add_cell(row, "%s", wb_name_cost(entry, entry->cost.floor_ns).text);
    }
    if (has->throughput) {
        const double bytes = wb_json_number(point, "bytes_per_sec");
        const uint64_t received = wb_json_count(point, "received");
        wb_add_cell(row, "%s%s", bytes > 0 ? wb_format_bytes(bytes).text : WB_NO_FIGURE,
                    bytes > 0 ? "/s" : "");
        wb_add_cell(row, "%s", received > 0 ? wb_format_count(received).text : WB_NO_FIGURE);
        add_time(row, point, "cpu_ns_per_message", has);
    } else {
        add_latency(row, point, has);
    }
    if (!has->log) {
        const bool known = json_is_number(json_object_get(point, "cpu_percent"));
        wb_add_cell_of(row, known ? json_sprintf("%.0f%%", wb_json_number(point, "cpu_percent"))
                                  : json_string(WB_NO_FIGURE));
    }
}

static json_t *add_point_table(json_t *section, wb_layout layout, shape has)
{
    json_t *columns = json_sprintf(
        "%s|>%s%s|%s%s",
        has.log    ? "Log"
        : has.load ? "Transport|>Requested|>Achieved"
                   : "Transport|>Size",
        has.throughput ? "Messages" : "p50", has.log || has.load ? "" : "|>Interval|>Floor",
        has.throughput ? ">Payload|>Delivered|>CPU per message"
        : has.log      ? ">p90|>p99|>p99.9|>p99.99|>p99.999|>Max|>Samples"
                       : ">p90|>p99|>p99.9|>p99.99|>p99.999|>Max|>Round|>Samples",
        has.log ? "" : "|>CPU");
    json_t *table = wb_add_table(section, layout, json_string_value(columns));
    json_decref(columns);
    return table;
}

json_t *wb_table_of_points(json_t *section, const wb_group *group, wb_layout layout)
{
    shape has = {.load = group->kind == WB_GROUP_BY_LOAD,
                 .log = group->kind == WB_GROUP_OF_LOGS,
                 .throughput = group->first->cost.from_throughput};
    json_t *table = add_point_table(section, layout, has);
    wb_set(table, "title", "%s", wb_group_title(group));
    for (size_t at = 0; at < group->count; at++) {
        /* The entries of a group's series lie end to end. */
        const wb_entry *entry = group->series[0]->entries[at];
        if (!has.load && !has.log && wb_point_is(entry->point, "skipped")) {
            continue;
        }
        json_t *row = wb_add_row(table);
        const char *remark = wb_floor_remark(entry->point);
        const wb_error kinds = wb_name_warning_kinds(entry->point);
        const bool warned = kinds.text[0] != '\0';
        wb_set(wb_add_cell(row, "%s", wb_series_name(entry->series)), "aside", "%s%s%s%s",
               remark != NULL ? remark : "", remark != NULL && warned ? "; " : "",
               warned ? "⚠ " : "", kinds.text);
        if (!has.log) {
            wb_add_cell(row, "%s", wb_name_x(entry).text);
        }
        if (entry->ok) {
            add_figures(row, entry, &has);
        } else {
            add_status(row, entry);
        }
    }
    if (has.log) {
        wb_add(
            wb_list(table, "notes"),
            "A log does not state its unit. A value of 1 was read as %s; --log-unit changes that.",
            wb_name_time(group->first->source->unit_ns).text);
    }
    if (has.unsupported) {
        wb_add(wb_list(table, "notes"), "† Fewer than ten samples lie beyond this percentile.");
    }
    if (has.batched) {
        wb_add(wb_list(table, "notes"),
               "A sample “of N” is the average of N operations timed together, which hides a "
               "single slow one.");
    }
    return table;
}

void wb_section_points(json_t *outline, const wb_series_index *index)
{
    json_t *section = wb_add_section(outline, "points", "Every point");
    wb_set(section, "lead",
           "An interval is that of the median over rounds, with 95%% confidence or more unless it "
           "says otherwise. Round is the length of one round, and a tail shows nothing that takes "
           "longer to come. CPU is that of both ends together; 100%% is one CPU.");
    for (size_t at = 0; at < index->group_count; at++) {
        if (index->groups[at]->kind == WB_GROUP_BY_SIZE) {
            wb_table_of_points(section, index->groups[at], WB_LAYOUT_FOLDED);
            wb_drop_empty_table(section);
        }
    }
}
