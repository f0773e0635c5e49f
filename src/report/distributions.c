/* How samples spread within a point, and how its rounds spread about it. */
#include "report/sections.h"
#include "stats/encoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Places on the percentile axis. Those of wb_percentiles are among them. */
static const double percents[] = {0,    25,   50,   65,    80,    90,    95,     98,     99,
                                  99.5, 99.8, 99.9, 99.95, 99.98, 99.99, 99.995, 99.998, 99.999};

static void add_percentile(wb_chart *chart, double percent, double ns, bool supported)
{
    if (ns > 0) {
        wb_add_point(chart, (wb_chart_point){
                                .x = -log10(1 - percent / 100) + 0.0, .y = ns, .weak = !supported});
    }
}

static wb_status plot_distribution(wb_chart *chart, const wb_entry *entry, wb_histogram *histogram,
                                   wb_error *error)
{
    if (!entry->ok || entry->cost.from_throughput) {
        return WB_OK;
    }
    const wb_latency *latency = &entry->point->latency;
    const uint32_t batch = WB_MAX(entry->point->timed_batch, 1);
    wb_chart_line line = entry->series->line;
    if (batch > 1) {
        line.name =
            wb_pool_text(chart->pool, "%s, averages of %s", line.name, wb_format_count(batch).text);
    }
    if (wb_point_is_topic(entry->point)) {
        line.name = wb_pool_text(chart->pool, "%s, %s", line.name,
                                 wb_name_shortfalls(chart->pool, entry->point));
    }
    wb_add_line(chart, line);
    if (latency->histogram[0] == '\0') {
        for (size_t at = 0; at < WB_PERCENTILES; at++) {
            add_percentile(chart, wb_percentiles[at].percent, latency->percentile_ns[at],
                           wb_latency_supports(latency, at));
        }
        return WB_OK;
    }
    wb_histogram_clear(histogram);
    const wb_status status =
        wb_histogram_decode(latency->histogram, strlen(latency->histogram), histogram, error);
    if (status != WB_OK) {
        wb_error_prefix(error, "cannot use %s: the histogram of %s", entry->source->name,
                        entry->point->id);
        return status;
    }
    for (size_t at = 0; at < WB_COUNT(percents); at++) {
        const double value = (double)wb_histogram_percentile(histogram, percents[at]);
        add_percentile(chart, percents[at], value * entry->source->unit_ns / batch,
                       wb_percentile_supported(histogram->total, percents[at]));
    }
    return WB_OK;
}

static void note_round_lengths(wb_block *block, const wb_group *group)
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
        wb_texts_addf(block->pool, &block->notes, "A round lasted %s%s%s.",
                      wb_name_time(shortest).text, range ? " to " : "",
                      range ? wb_name_time(longest).text : "");
    }
}

static wb_status add_percentile_chart(wb_section *section, const wb_group *group,
                                      wb_histogram *histogram, wb_error *error)
{
    const bool logs = group->kind == WB_GROUP_OF_LOGS;
    wb_block *block =
        wb_add_chart(section, logs ? WB_WIDE : WB_HALF, group->title,
                     (wb_chart_axis){"nines", "Percentile"}, (wb_chart_axis){"time", "Time"});
    block->lead = group->setup;
    note_round_lengths(block, group);
    for (size_t at = 0; at < group->count; at++) {
        const wb_entry *entry = group->entries[at];
        if (at == 0 || entry->x != group->entries[at - 1]->x) {
            wb_add_view(&block->chart, logs ? "" : wb_name_x(entry).text);
        }
        WB_TRY(plot_distribution(&block->chart, entry, histogram, error));
    }
    return WB_OK;
}

/* Logs have no rounds, so they are described and not ranked. */
static void answer_for_logs(wb_outline *outline, const wb_group *group)
{
    enum { MOST_SENTENCES = 4 };
    wb_block *answer = wb_add_answer(outline, "Logs");
    for (size_t at = 0; at < group->count && answer->notes.count < MOST_SENTENCES; at++) {
        const wb_latency *latency = &group->entries[at]->point->latency;
        if (latency->percentile_ns[WB_P50] > 0) {
            wb_texts_addf(answer->pool, &answer->notes,
                          "%s has a median of %s, a p99 of %s and a maximum of %s, in %s samples.",
                          group->entries[at]->point->id,
                          wb_name_time(latency->percentile_ns[WB_P50]).text,
                          wb_name_time(latency->percentile_ns[WB_P99]).text,
                          wb_name_time(latency->max_ns).text, wb_format_count(latency->n).text);
        }
    }
}

wb_status wb_section_percentiles(wb_outline *outline, const wb_series_index *index, wb_error *error)
{
    wb_section *section = wb_add_section(outline, "percentiles", "By percentile");
    section->lead = "In the charts, each step to the right is ten times rarer. A line is dashed "
                    "where fewer than ten "
                    "samples lie beyond it.";
    for (size_t at = 0; at < index->group_count; at++) {
        if (index->groups[at]->kind == WB_GROUP_OF_LOGS) {
            answer_for_logs(outline, index->groups[at]);
            wb_table_of_points(section, index->groups[at], WB_WIDE);
        }
    }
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
static void plot_rounds(wb_chart *chart, const wb_series *series)
{
    const double row_height = 0.7;
    wb_add_line(chart, series->line);
    for (size_t slot = 0; slot < series->count; slot++) {
        const wb_entry *entry = series->entries[slot];
        const wb_point *point = entry->point;
        const double y = (double)chart->labels.count +
                         row_height * (((double)slot + 0.5) / (double)series->count - 0.5);
        for (size_t at = 0; entry->ok && point->round_count > 1 && at < point->round_count; at++) {
            const wb_cost round = wb_round_cost(&point->rounds[at]);
            if (round.ns > 0 && round.from_throughput == entry->cost.from_throughput) {
                const char *note = wb_pool_text(chart->pool, "%s: %s", wb_name_x(entry).text,
                                                wb_name_cost(entry, round.ns).text);
                wb_add_point(
                    chart, (wb_chart_point){.x = round.ns / entry->cost.ns, .y = y, .note = note});
            }
        }
    }
    wb_texts_add(chart->pool, &chart->labels, series->line.name);
}

void wb_section_rounds(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "rounds", "Spread of rounds");
    section->lead =
        "Each mark is one round, in fresh processes. A difference smaller than this spread may "
        "be noise. Within a row, sizes and rates rise from top to bottom.";
    const wb_chart_axis x = {"ratio", "A round’s time over its point’s"};
    for (size_t slot = 0; slot < index->group_count; slot++) {
        const wb_group *group = index->groups[slot];
        wb_chart *chart =
            &wb_add_chart(section, WB_HALF, group->title, x, (wb_chart_axis){"row", ""})->chart;
        chart->rules[0] = (wb_chart_rule){"x", 1, ""};
        wb_add_view(chart, "");
        for (size_t at = 0; at < group->series_count; at++) {
            if (group->series[at]->first->ok) {
                plot_rounds(chart, group->series[at]);
            }
        }
    }
}
