/* Figures against size, load and the number of subscribers. */
#include "report/sections.h"

#include <string.h>

static const size_t load_percentiles[] = {WB_P50, WB_P99, WB_P999};

static double per_second(double amount, double ns)
{
    return ns > 0 ? amount * 1e9 / ns : 0;
}

/* Its y is 0 when the entry lacks that figure. */
static wb_chart_point point_of(wb_pool *pool, const wb_entry *entry, size_t figure)
{
    const wb_point *point = entry->point;
    const wb_cost cost = entry->cost;
    if (figure == WB_PLOT_FLOOR_RATIO) {
        return (wb_chart_point){.y = wb_entry_floor_ratio(entry)};
    }
    if (figure == WB_PLOT_CPU_TIME || figure == WB_PLOT_MEMORY) {
        return (wb_chart_point){.y = figure == WB_PLOT_MEMORY ? (double)point->peak_rss_bytes
                                                              : point->cpu_ns_per_message};
    }
    if (figure >= WB_PLOT_LOST) {
        const uint64_t count = figure == WB_PLOT_LOST     ? point->lost
                               : figure == WB_PLOT_MISSED ? point->missed_deadline
                                                          : point->received;
        return (wb_chart_point){.y = 100 * (double)count / (double)WB_MAX(point->sent, 1)};
    }
    if (figure == WB_PLOT_TIME) {
        return (wb_chart_point){
            .y = cost.ns, .low = cost.low_ns, .high = cost.high_ns, .floor = cost.floor_ns};
    }
    if (figure == WB_PLOT_MESSAGES || figure == WB_PLOT_BYTES) {
        const double amount = figure == WB_PLOT_BYTES ? (double)point->spec.payload_bytes : 1;
        return (wb_chart_point){.y = per_second(amount, cost.ns),
                                .low = per_second(amount, cost.high_ns),
                                .high = per_second(amount, cost.low_ns),
                                .floor = per_second(amount, cost.floor_ns)};
    }
    const bool weak = figure != WB_PLOT_CPU && !wb_latency_supports(&point->latency, figure);
    const double round_ns = wb_round_ns_of(point);
    return (wb_chart_point){.y = figure == WB_PLOT_CPU ? point->cpu_percent
                                                       : point->latency.percentile_ns[figure],
                            .weak = weak,
                            .note = wb_pool_text(pool, "%s%s%s", weak ? "too few samples " : "",
                                                 round_ns > 0 ? "in rounds of " : "",
                                                 round_ns > 0 ? wb_name_time(round_ns).text : "")};
}

void wb_plot_entry(wb_chart *chart, const wb_entry *entry, size_t figure, double x)
{
    const wb_point *measured = entry->point;
    /* A point that is invalid because it lost messages still has its counts. */
    const bool counted = figure >= WB_PLOT_LOST && measured->sent > 0 &&
                         (entry->ok || measured->status == WB_POINT_INVALID);
    wb_chart_point point =
        entry->ok || counted ? point_of(chart->pool, entry, figure) : (wb_chart_point){0};
    point.x = x;
    if (wb_point_went_wrong(measured) && !counted) {
        point.status = wb_pool_text(chart->pool, "%s", wb_point_status_name(measured).text);
    } else if (measured->rate_shortfall && figure != WB_PLOT_FLOOR_RATIO) {
        point.weak = true;
        point.note =
            wb_pool_text(chart->pool, "only %s achieved", wb_name_rate(measured->achieved_hz).text);
    }
    if (entry->ok && wb_point_is_topic(measured)) {
        point.note = wb_name_shortfalls(chart->pool, measured);
        point.weak |= measured->lost > 0 && figure < WB_PERCENTILES;
        point.status = measured->received == 0 && !counted ? "nothing arrived" : NULL;
    }
    if (measured->clock_error_ns > 0 && (figure < WB_PERCENTILES || figure == WB_PLOT_TIME)) {
        point.note =
            wb_pool_text(chart->pool, "clocks %s %s", wb_name_clock_error(chart->pool, measured),
                         point.note != NULL ? point.note : "");
    }
    if (measured->interrupted) {
        point.weak = true;
        point.note = wb_name_both(chart->pool, "interrupted", point.note != NULL ? point.note : "");
    }
    if (entry->run[0] != '\0') {
        point.note = wb_name_both(chart->pool, point.note != NULL ? point.note : "", entry->run);
    }
    if (point.y > 0 || counted || point.status != NULL) {
        wb_add_point(chart, point);
    }
}

static void plot_series(wb_chart *chart, wb_chart_line line, const wb_series *series, size_t figure)
{
    wb_add_line(chart, line);
    for (size_t at = 0; at < series->count; at++) {
        if (series->entries[at]->x > 0) {
            wb_plot_entry(chart, series->entries[at], figure, series->entries[at]->x);
        }
    }
}

static wb_chart_view *plot_group(wb_chart *chart, const char *label, const wb_group *group,
                                 size_t figure)
{
    wb_chart_view *view = wb_add_view(chart, label);
    for (size_t at = 0; at < group->series_count; at++) {
        plot_series(chart, group->series[at]->line, group->series[at], figure);
    }
    return view;
}

static wb_chart *add_chart(wb_section *section, const wb_group *group, const char *title,
                           const char *unit, const char *axis_title)
{
    const wb_chart_axis x =
        group->kind == WB_GROUP_BY_LOAD     ? (wb_chart_axis){"rate", "Requested rate"}
        : group->kind == WB_GROUP_OF_FANOUT ? (wb_chart_axis){"count", "Subscribers"}
                                            : (wb_chart_axis){"size", "Payload"};
    return &wb_add_chart(section, WB_HALF, title, x, (wb_chart_axis){unit, axis_title})->chart;
}

/* Lines need two sizes. With one, each series gets a row. */
static void add_rows(wb_section *section, const wb_group *group)
{
    const bool throughput = group->first->cost.from_throughput;
    wb_chart *chart =
        &wb_add_chart(section, WB_WIDE,
                      wb_pool_text(section->pool, "At %s", wb_name_x(group->first).text),
                      throughput ? (wb_chart_axis){"rate", "Messages per second"}
                                 : (wb_chart_axis){"time", "Median time"},
                      (wb_chart_axis){"row", ""})
             ->chart;
    wb_add_view(chart, "");
    for (size_t at = 0; at < group->count; at++) {
        const wb_entry *entry = group->entries[at];
        if (entry->ok) {
            wb_chart_point point =
                point_of(chart->pool, entry, throughput ? WB_PLOT_MESSAGES : WB_PLOT_TIME);
            point.x = point.y;
            point.y = (double)chart->labels.count;
            point.weak = entry->point->interrupted || entry->point->rate_shortfall;
            point.note = entry->run;
            wb_add_line(chart, entry->series->line);
            wb_add_point(chart, point);
            wb_texts_add(chart->pool, &chart->labels, entry->series->line.name);
        }
    }
}

static void add_lines(wb_section *section, const wb_group *group)
{
    if (group->first->cost.from_throughput) {
        wb_chart *chart = add_chart(section, group, "Delivered", "byte_rate", "Payload per second");
        plot_group(chart, "bytes", group, WB_PLOT_BYTES);
        plot_group(chart, "messages", group, WB_PLOT_MESSAGES)->y =
            (wb_chart_axis){"rate", "Messages per second"};
    } else {
        plot_group(add_chart(section, group, "Median", "time", "Time"), "", group, WB_PLOT_TIME);
    }
    wb_chart *chart =
        add_chart(section, group, "Distance from the floor", "ratio", "Time over the floor’s");
    plot_group(chart, "", group, WB_PLOT_FLOOR_RATIO);
    chart->rules[0] = (wb_chart_rule){"y", 1, ""};
}

static void add_sizes(wb_section *section, const wb_group *group)
{
    wb_add_heading(section, group,
                   group->first->cost.from_throughput ? "Messages delivered. More is better."
                                                      : "The median time. Less is better.");
    if (wb_group_run(group, 0) < group->count) {
        add_lines(section, group);
    } else if (group->count > 1) {
        add_rows(section, group);
    }
    wb_table_by_size(section, group);
}

void wb_section_sizes(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "sizes", "By size");
    for (size_t at = 0; at < index->group_count; at++) {
        if (index->groups[at]->kind == WB_GROUP_BY_SIZE) {
            add_sizes(section, index->groups[at]);
        }
    }
}

void wb_chart_resources(wb_section *section, const wb_group *group)
{
    wb_chart *chart = add_chart(section, group, "CPU", "time", "CPU time for a message");
    plot_group(chart, "time", group, WB_PLOT_CPU_TIME);
    plot_group(chart, "share", group, WB_PLOT_CPU)->y =
        (wb_chart_axis){"percent", "100% is one CPU"};
    plot_group(add_chart(section, group, "Memory", "memory", "Peak resident size"), "", group,
               WB_PLOT_MEMORY);
}

void wb_chart_fanout(wb_section *section, const wb_group *group)
{
    wb_chart *chart = add_chart(section, group, "Latency", "time", "One way");
    plot_group(chart, "p50", group, WB_P50);
    plot_group(chart, "p99", group, WB_P99);
    chart = add_chart(section, group, "Deliveries", "share", "Share of those due");
    plot_group(chart, "lost", group, WB_PLOT_LOST);
    plot_group(chart, "missed", group, WB_PLOT_MISSED);
    if (wb_rate_of(group->first->point) == 0) {
        plot_group(add_chart(section, group, "Delivered to each", "rate", "Messages per second"),
                   "", group, WB_PLOT_MESSAGES);
    }
}

/* With a `key`, only if the limit is on that percentile. */
static void add_limit(wb_chart *chart, const wb_group *group, const char *key)
{
    const wb_document *document = &group->first->source->document;
    const wb_latency_limit *limit = document->sweep_count > 0 ? document->sweeps[0].limit : NULL;
    if (limit != NULL && limit->under_ns > 0 &&
        (key == NULL || strcmp(key, limit->percentile) == 0)) {
        chart->rules[0] =
            (wb_chart_rule){"y", (double)limit->under_ns,
                            wb_pool_text(chart->pool, "%s limit",
                                         wb_name_percentile(limit->percentile, limit->percentile))};
    }
}

/* One transport has its percentiles in one chart; several have a chart for each percentile. */
static void add_latency_charts(wb_section *section, const wb_group *group)
{
    if (group->series_count == 1) {
        wb_chart *chart =
            add_chart(section, group,
                      wb_pool_text(section->pool, "Latency of %s", group->series[0]->line.name),
                      "time", "Latency");
        wb_add_view(chart, "");
        for (size_t at = 0; at < WB_COUNT(load_percentiles); at++) {
            const wb_chart_line line = {.name = wb_percentiles[load_percentiles[at]].label,
                                        .style = at};
            plot_series(chart, line, group->series[0], load_percentiles[at]);
        }
        add_limit(chart, group, NULL);
        return;
    }
    for (size_t at = 0; at < WB_COUNT(load_percentiles); at++) {
        const wb_percentile *percentile = &wb_percentiles[load_percentiles[at]];
        wb_chart *chart = add_chart(section, group, percentile->label, "time", "Latency");
        plot_group(chart, "", group, load_percentiles[at]);
        add_limit(chart, group, percentile->key);
    }
}

void wb_section_load(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "load", "Under load");
    wb_report_sweeps(outline, section, index);
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        if (group->kind == WB_GROUP_BY_LOAD) {
            wb_add_heading(section, group,
                           "Latency counts from when a message was due, so queueing is in it.");
            add_latency_charts(section, group);
            plot_group(add_chart(section, group, "CPU at both ends", "percent", "100% is one CPU"),
                       "", group, WB_PLOT_CPU);
            wb_table_of_points(section, group, WB_FOLDED)->title = "Every rate";
        }
    }
}
