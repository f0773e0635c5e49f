/* How samples spread within a point, and how its rounds spread about it. */
#include "report/chart.h"
#include "report/naming.h"
#include "report/sections.h"
#include "result/latency.h"
#include "stats/encoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Places on the percentile axis. Those of wb_percentiles are among them. */
static const double percents[] = {0,    25,   50,   65,    80,    90,    95,     98,     99,
                                  99.5, 99.8, 99.9, 99.95, 99.98, 99.99, 99.995, 99.998, 99.999};

static void add_percentile(json_t *line, double percent, double ns, bool supported)
{
    if (ns <= 0) {
        return;
    }
    json_t *point = wb_add_point(line, -log10(1 - percent / 100) + 0.0, ns);
    if (!supported) {
        wb_json_set_bool(point, "weak", true);
    }
}

static wb_status plot_histogram(json_t *line, const wb_entry *entry, wb_histogram *histogram,
                                wb_error *error)
{
    const json_t *text = json_object_get(entry->point, "histogram");
    wb_histogram_clear(histogram);
    const wb_status status =
        wb_histogram_decode(json_string_value(text), json_string_length(text), histogram, error);
    if (status != WB_OK) {
        wb_error_prefix(error, "cannot use %s: the histogram of %s", wb_source_name(entry->source),
                        wb_json_text(entry->point, "id"));
        return status;
    }
    const double scale =
        entry->source->unit_ns / fmax(1, wb_json_number(entry->point, "timed_batch"));
    for (size_t at = 0; at < WB_COUNT(percents); at++) {
        add_percentile(line, percents[at],
                       (double)wb_histogram_percentile(histogram, percents[at]) * scale,
                       wb_percentile_supported(histogram->total, percents[at]));
    }
    return WB_OK;
}

static wb_status plot_distribution(json_t *view, const wb_entry *entry, wb_histogram *histogram,
                                   wb_error *error)
{
    if (!entry->ok || entry->cost.from_throughput) {
        return WB_OK;
    }
    json_t *line = wb_add_series_line(view, entry->series);
    if (wb_json_count(entry->point, "timed_batch") > 1) {
        wb_set(line, "name", "%s, averages of %s", wb_series_name(entry->series),
               wb_format_count(wb_json_count(entry->point, "timed_batch")).text);
    }
    if (json_is_string(json_object_get(entry->point, "histogram"))) {
        return plot_histogram(line, entry, histogram, error);
    }
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        const wb_percentile *stored = &wb_percentiles[at];
        add_percentile(line, stored->percent, wb_json_number(entry->point, stored->key),
                       !wb_is_unsupported(entry->point, stored->key));
    }
    return WB_OK;
}

static void note_round_lengths(json_t *block, const wb_group *group)
{
    double shortest = 0;
    double longest = 0;
    for (size_t at = 0; at < group->count; at++) {
        const double ns = wb_round_ns_of(group->entries[at]->point);
        shortest = ns > 0 && (shortest == 0 || ns < shortest) ? ns : shortest;
        longest = fmax(longest, ns);
    }
    const bool range = strcmp(wb_name_time(shortest).text, wb_name_time(longest).text) != 0;
    if (longest > 0) {
        wb_add(wb_list(block, "notes"), "A round lasted %s%s%s.", wb_name_time(shortest).text,
               range ? " to " : "", range ? wb_name_time(longest).text : "");
    }
}

static wb_status add_percentile_chart(json_t *section, const wb_group *group,
                                      wb_histogram *histogram, wb_error *error)
{
    const bool logs = group->kind == WB_GROUP_OF_LOGS;
    json_t *block =
        wb_add_chart(section, logs ? WB_LAYOUT_WIDE : WB_LAYOUT_HALF, wb_group_title(group));
    wb_set_axis(wb_chart_of(block), "x", "nines", "Percentile");
    wb_set_axis(wb_chart_of(block), "y", "time", "Time");
    note_round_lengths(block, group);
    for (size_t start = 0, run; start < group->count; start += run) {
        run = wb_group_run(group, start);
        json_t *view = wb_add_view(block, logs ? "" : wb_name_x(group->entries[start]).text);
        for (size_t at = start; at < start + run; at++) {
            WB_TRY(plot_distribution(view, group->entries[at], histogram, error));
        }
    }
    wb_drop_empty_chart(section);
    return WB_OK;
}

wb_status wb_section_percentiles(json_t *outline, const wb_series_index *index, wb_error *error)
{
    json_t *section = wb_add_section(outline, "percentiles", "By percentile");
    wb_set(section, "lead",
           "Each step to the right is ten times rarer. A line is dashed where fewer than ten "
           "samples lie beyond it.");
    wb_histogram *histogram = wb_histogram_new();
    wb_status status = histogram != NULL ? WB_OK : wb_fail_memory(error);
    for (size_t at = 0; status == WB_OK && at < index->group_count; at++) {
        if (index->groups[at]->kind != WB_GROUP_BY_LOAD) {
            status = add_percentile_chart(section, index->groups[at], histogram, error);
        }
    }
    free(histogram);
    return status;
}

/* A series has one row, in which its sizes or rates lie from top to bottom. */
static void plot_rounds(json_t *line, const wb_series *series, size_t row)
{
    const double row_height = 0.7;
    for (size_t slot = 0; slot < series->count; slot++) {
        const wb_entry *entry = series->entries[slot];
        const json_t *rounds = json_object_get(entry->point, "rounds");
        const double y =
            (double)row + row_height * (((double)slot + 0.5) / (double)series->count - 0.5);
        for (size_t at = 0;
             entry->ok && json_array_size(rounds) > 1 && at < json_array_size(rounds); at++) {
            const wb_cost round = wb_cost_of(json_array_get(rounds, at));
            if (round.ns > 0 && round.from_throughput == entry->cost.from_throughput) {
                wb_set(wb_add_point(line, round.ns / entry->cost.ns, y), "note", "%s: %s",
                       wb_name_x(entry).text, wb_name_cost(entry, round.ns).text);
            }
        }
    }
}

static void add_round_chart(json_t *section, const wb_group *group)
{
    json_t *block = wb_add_chart(section, WB_LAYOUT_HALF, wb_group_title(group));
    wb_set_axis(wb_chart_of(block), "x", "ratio", "A round’s time over its point’s");
    json_t *labels = wb_list(wb_set_axis(wb_chart_of(block), "y", "row", ""), "labels");
    wb_add_rule(block, "x", 1, "");
    json_t *view = wb_add_view(block, "");
    for (size_t at = 0; at < group->series_count; at++) {
        const wb_series *series = group->series[at];
        if (series->first->ok) {
            plot_rounds(wb_add_series_line(view, series), series, json_array_size(labels));
            json_array_append(labels, series->name);
        }
    }
    wb_drop_empty_chart(section);
}

void wb_section_rounds(json_t *outline, const wb_series_index *index)
{
    json_t *section = wb_add_section(outline, "rounds", "Spread of rounds");
    wb_set(section, "lead",
           "Each mark is one round, in fresh processes. A difference smaller than this spread may "
           "be noise. Within a row, sizes and rates rise from top to bottom.");
    for (size_t at = 0; at < index->group_count; at++) {
        add_round_chart(section, index->groups[at]);
    }
}
