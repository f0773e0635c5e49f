/* Figures against size and against load. */
#include "report/chart.h"
#include "report/naming.h"
#include "report/sections.h"

/* Adds the point of an ok entry to a line, if the entry has the figure that `key` stands for. */
typedef void plotter(json_t *line, const wb_entry *entry, const char *key);

static void note_shortfall(json_t *point, const wb_entry *entry)
{
    if (wb_json_bool(entry->point, "rate_shortfall")) {
        wb_json_set_bool(point, "weak", true);
        wb_set(point, "note", "only %s achieved",
               wb_name_rate(wb_json_number(entry->point, "achieved_hz")).text);
    }
}

static void plot_time(json_t *line, const wb_entry *entry, const char *key)
{
    (void)key;
    json_t *point = wb_add_point(line, entry->x, entry->cost.ns);
    wb_set_measured(point, "low", entry->cost.low_ns);
    wb_set_measured(point, "high", entry->cost.high_ns);
    wb_set_measured(point, "floor", entry->cost.floor_ns);
    note_shortfall(point, entry);
}

static double per_second(double amount, double ns)
{
    return ns > 0 ? amount * 1e9 / ns : 0;
}

/* With a key the figure is bytes, and without one messages. */
static void plot_throughput(json_t *line, const wb_entry *entry, const char *key)
{
    const double amount = key != NULL ? wb_bytes_of(entry->point) : 1;
    json_t *point = wb_add_point(line, entry->x, per_second(amount, entry->cost.ns));
    wb_set_measured(point, "low", per_second(amount, entry->cost.high_ns));
    wb_set_measured(point, "high", per_second(amount, entry->cost.low_ns));
    wb_set_measured(point, "floor", per_second(amount, entry->cost.floor_ns));
    note_shortfall(point, entry);
}

static void plot_floor_ratio(json_t *line, const wb_entry *entry, const char *key)
{
    (void)key;
    if (wb_entry_floor_ratio(entry) > 0) {
        wb_add_point(line, entry->x, wb_entry_floor_ratio(entry));
    }
}

static void plot_field(json_t *line, const wb_entry *entry, const char *key)
{
    if (wb_json_number(entry->point, key) <= 0) {
        return;
    }
    json_t *point = wb_add_point(line, entry->x, wb_json_number(entry->point, key));
    if (wb_is_unsupported(entry->point, key)) {
        wb_json_set_bool(point, "weak", true);
    }
    const double round_ns = wb_round_ns_of(entry->point);
    wb_set(point, "note", "%s%s%s", wb_is_unsupported(entry->point, key) ? "too few samples " : "",
           round_ns > 0 ? "in rounds of " : "", round_ns > 0 ? wb_name_time(round_ns).text : "");
    note_shortfall(point, entry);
}

static void plot_series(json_t *line, const wb_series *series, plotter *plot, const char *key)
{
    for (size_t at = 0; at < series->count; at++) {
        const wb_entry *entry = series->entries[at];
        if (entry->x <= 0) {
            continue;
        }
        if (entry->ok) {
            plot(line, entry, key);
        } else if (wb_entry_went_wrong(entry)) {
            wb_append(wb_list(line, "points"), json_pack("{sf ss}", "x", entry->x, "status",
                                                         wb_json_text(entry->point, "status")));
        }
    }
}

static json_t *add_group_view(json_t *block, const char *label, const wb_group *group,
                              plotter *plot, const char *key)
{
    json_t *view = wb_add_view(block, label);
    for (size_t at = 0; at < group->series_count; at++) {
        plot_series(wb_add_series_line(view, group->series[at]), group->series[at], plot, key);
    }
    return view;
}

static json_t *add_curve_chart(json_t *section, const wb_group *group, const char *title,
                               const char *unit, const char *axis_title)
{
    const bool load = group->kind == WB_GROUP_BY_LOAD;
    json_t *block = wb_add_chart(section, WB_LAYOUT_HALF, title);
    wb_set_axis(wb_chart_of(block), "x", load ? "rate" : "size",
                load ? "Requested rate" : "Payload");
    wb_set_axis(wb_chart_of(block), "y", unit, axis_title);
    return block;
}

static void add_size_charts(json_t *section, const wb_group *group)
{
    if (group->first->cost.from_throughput) {
        json_t *block =
            add_curve_chart(section, group, "Delivered", "byte_rate", "Payload per second");
        add_group_view(block, "bytes", group, plot_throughput, "bytes");
        wb_set_axis(add_group_view(block, "messages", group, plot_throughput, NULL), "y", "rate",
                    "Messages per second");
    } else {
        add_group_view(add_curve_chart(section, group, "Median", "time", "Time"), "", group,
                       plot_time, NULL);
    }
    wb_drop_empty_chart(section);

    json_t *block = add_curve_chart(section, group, "Distance from the floor", "ratio",
                                    "Time over the floor’s");
    add_group_view(block, "", group, plot_floor_ratio, NULL);
    wb_add_rule(block, "y", 1, "");
    wb_drop_empty_chart(section);
}

static void add_group_heading(json_t *section, const wb_group *group, const char *text)
{
    json_t *heading = wb_add_block(section, "heading", WB_LAYOUT_WIDE);
    wb_set(heading, "title", "%s", wb_group_title(group));
    wb_set(heading, "text", "%s", text);
}

void wb_section_sizes(json_t *outline, const wb_series_index *index)
{
    json_t *section = wb_add_section(outline, "sizes", "By size");
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        if (group->kind == WB_GROUP_BY_SIZE) {
            add_group_heading(
                section, group,
                group->first->cost.from_throughput
                    ? "Messages delivered, where more is better, and their time over the floor’s."
                    : "The median time, and that time over its floor’s. Less is better.");
            add_size_charts(section, group);
            wb_table_by_size(section, group);
        }
    }
}

static const char *const load_keys[] = {"p50_ns", "p99_ns", "p999_ns"};

static void add_limit(json_t *block, const wb_group *group, const char *key)
{
    const json_t *sweeps = json_object_get(group->first->source->document, "sweeps");
    const json_t *limit = json_object_get(json_array_get(sweeps, 0), "limit");
    const char *limited = wb_name_percentile(wb_json_text(limit, "percentile"));
    if (wb_json_number(limit, "under_ns") > 0 &&
        (key == NULL || limited == wb_name_percentile(key))) {
        json_t *label = json_sprintf("%s limit", limited);
        wb_add_rule(block, "y", wb_json_number(limit, "under_ns"), json_string_value(label));
        json_decref(label);
    }
}

/* One transport has its percentiles in one chart; several have a chart for each percentile. */
static void add_latency_charts(json_t *section, const wb_group *group)
{
    if (group->series_count == 1) {
        json_t *block = add_curve_chart(section, group, "", "time", "Latency");
        wb_set(block, "title", "Latency of %s", wb_series_name(group->series[0]));
        json_t *view = wb_add_view(block, "");
        for (size_t at = 0; at < WB_COUNT(load_keys); at++) {
            plot_series(
                wb_add_line(view, wb_name_percentile(load_keys[at]), json_integer((json_int_t)at)),
                group->series[0], plot_field, load_keys[at]);
        }
        add_limit(block, group, NULL);
        wb_drop_empty_chart(section);
        return;
    }
    for (size_t at = 0; at < WB_COUNT(load_keys); at++) {
        json_t *block =
            add_curve_chart(section, group, wb_name_percentile(load_keys[at]), "time", "Latency");
        add_group_view(block, "", group, plot_field, load_keys[at]);
        add_limit(block, group, load_keys[at]);
        wb_drop_empty_chart(section);
    }
}

void wb_section_load(json_t *outline, const wb_series_index *index)
{
    json_t *section = wb_add_section(outline, "load", "Under load");
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        if (group->kind == WB_GROUP_BY_LOAD) {
            add_group_heading(section, group,
                              "Latency counts from when a message was due, so queueing is in it.");
            add_latency_charts(section, group);
            add_group_view(
                add_curve_chart(section, group, "CPU at both ends", "percent", "100% is one CPU"),
                "", group, plot_field, "cpu_percent");
            wb_drop_empty_chart(section);
            wb_set(wb_table_of_points(section, group, WB_LAYOUT_FOLDED), "title", "Every rate");
        }
    }
}
