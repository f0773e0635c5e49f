/* Old against new: the verdicts in the sources, or else those of each result against an earlier. */
#include "report/chart.h"
#include "report/naming.h"
#include "report/sections.h"
#include "result/compare.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 24 }; /* in a chart, and in a table before those that pass are folded away */

static wb_label name_verdict(wb_verdict verdict)
{
    return wb_format_choice(WB_VERDICT_NAMES, verdict);
}

static wb_label name_change(double ratio)
{
    wb_label label = {WB_NO_FIGURE};
    if (ratio >= 10) {
        return wb_name_ratio(ratio);
    }
    if (ratio > 0) {
        snprintf(label.text, sizeof label.text, "%+.1f%%", round((ratio - 1) * 1000) / 10 + 0.0);
    }
    return label;
}

static void add_result(json_t *table, const json_t *result)
{
    json_t *row = wb_add_row(table);
    const wb_label verdict = name_verdict(wb_verdict_of(result));
    const double low = wb_json_number(result, "ratio_low");
    const double high = wb_json_number(result, "ratio_high");
    wb_add_cell(row, "%s", wb_json_text(result, "id"));
    wb_mark(wb_add_cell(row, "%s", verdict.text), verdict.text);
    wb_add_cell(row, "%s", wb_name_time(wb_json_number(result, "old_ns")).text);
    wb_add_cell(row, "%s", wb_name_time(wb_json_number(result, "new_ns")).text);
    wb_add_cell(row, "%s", name_change(wb_json_number(result, "ratio")).text);
    wb_add_cell_of(row, low > 0 && high > low ? json_sprintf("%s to %s", name_change(low).text,
                                                             name_change(high).text)
                                              : json_string(WB_NO_FIGURE));
    wb_add_cell(row, "%s", wb_json_text(result, "reason"));
}

static void add_tables(json_t *section, const json_t *results)
{
    static const char columns[] = "Point|Verdict|>Old|>New|>Change|>Interval|Reason";
    const bool fold = json_array_size(results) > MOST_ROWS;
    for (int passing = 0; passing <= 1; passing++) {
        json_t *table = wb_add_table(section, passing ? WB_LAYOUT_FOLDED : WB_LAYOUT_WIDE, columns);
        wb_set(table, "title", "%s", passing ? "Points that pass" : "");
        size_t at;
        const json_t *result;
        json_array_foreach (results, at, result) {
            if ((fold && wb_verdict_of(result) == WB_PASS) == passing) {
                add_result(table, result);
            }
        }
        wb_drop_empty_table(section);
    }
}

/* Gives how many results have a ratio. Those that pass get the rows that the others leave. */
static size_t plot_results(json_t *view, json_t *labels, const json_t *results)
{
    static const wb_verdict order[] = {WB_REGRESSED, WB_IMPROVED, WB_INCONCLUSIVE, WB_PASS};
    size_t with_ratio = 0;
    for (size_t slot = 0; slot < WB_COUNT(order); slot++) {
        const wb_label verdict = name_verdict(order[slot]);
        json_t *line = wb_add_line(view, verdict.text, json_string(verdict.text));
        size_t at;
        const json_t *result;
        json_array_foreach (results, at, result) {
            const double ratio = wb_json_number(result, "ratio");
            if (ratio > 0 && wb_verdict_of(result) == order[slot] && with_ratio++ < MOST_ROWS) {
                json_t *point = wb_add_point(line, ratio, (double)json_array_size(labels));
                wb_set_measured(point, "low", wb_json_number(result, "ratio_low"));
                wb_set_measured(point, "high", wb_json_number(result, "ratio_high"));
                wb_add(labels, "%s", wb_json_text(result, "id"));
            }
        }
    }
    return with_ratio;
}

static void add_chart(json_t *section, const json_t *verdicts)
{
    json_t *block = wb_add_chart(section, WB_LAYOUT_WIDE, "New time over old");
    wb_set_axis(wb_chart_of(block), "x", "ratio", "← faster · slower →");
    json_t *labels = wb_list(wb_set_axis(wb_chart_of(block), "y", "row", ""), "labels");
    const size_t count =
        plot_results(wb_add_view(block, ""), labels, json_object_get(verdicts, "results"));
    if (count > MOST_ROWS) {
        wb_add(wb_list(block, "notes"), "%d of %zu points; the tables have them all.", MOST_ROWS,
               count);
    }
    const double threshold = wb_json_number(verdicts, "threshold_percent");
    wb_add_rule(block, "x", 1, "");
    if (threshold > 0) {
        wb_add_rule(block, "x", 1 + threshold / 100, "threshold");
    }
    wb_drop_empty_chart(section);
}

static json_t *name_tally(const json_t *verdicts)
{
    size_t counts[WB_REGRESSED + 1] = {0};
    size_t at;
    const json_t *result;
    json_array_foreach (json_object_get(verdicts, "results"), at, result) {
        counts[wb_verdict_of(result)]++;
    }
    json_t *parts = json_array();
    for (at = WB_COUNT(counts); at-- > 0;) {
        if (counts[at] > 0) {
            wb_add(parts, "%zu %s", counts[at], name_verdict((wb_verdict)at).text);
        }
    }
    if (json_array_size(parts) == 0) {
        wb_add(parts, "none judged");
    }
    if (json_is_number(json_object_get(verdicts, "threshold_percent"))) {
        wb_add(parts, "at a threshold of %g%%", wb_json_number(verdicts, "threshold_percent"));
    }
    return wb_join(parts, ", ");
}

static const char *explain_method(const char *method)
{
    if (strcmp(method, "paired") == 0) {
        return " Old and new ran in turn, in paired rounds.";
    }
    return strcmp(method, "absolute") == 0 ? " The bare ratio decided, whatever the noise." : "";
}

/* `summary` is NULL in a report of verdicts alone. */
static void add_verdicts(json_t *section, json_t *summary, const char *name, const json_t *verdicts)
{
    const wb_label verdict = name_verdict(wb_verdict_of(verdicts));
    json_t *tally = name_tally(verdicts);
    json_t *heading = wb_add_block(section, "heading", WB_LAYOUT_WIDE);
    wb_set(heading, "title", "%s: %s", name, verdict.text);
    wb_set(heading, "text",
           "Points: %s. Times are per message, so a rise is worse, for throughput too.%s",
           json_string_value(tally), explain_method(wb_json_text(verdicts, "method")));
    const char *old_commit = wb_json_text(json_object_get(verdicts, "old_build"), "commit");
    const char *new_commit = wb_json_text(json_object_get(verdicts, "new_build"), "commit");
    if (old_commit[0] != '\0' && new_commit[0] != '\0') {
        wb_add(wb_list(heading, "notes"), "Old is commit %s, and new is %s.", old_commit,
               new_commit);
    }
    if (summary != NULL) {
        json_t *line = wb_add_block(summary, "text", WB_LAYOUT_WIDE);
        json_object_set(line, "title", json_object_get(heading, "title"));
        wb_set(line, "text", "Points: %s.", json_string_value(tally));
    }
    json_decref(tally);

    add_chart(section, verdicts);
    add_tables(section, json_object_get(verdicts, "results"));
    size_t at;
    const json_t *note;
    json_t *notes = NULL;
    json_array_foreach (json_object_get(verdicts, "notes"), at, note) {
        if (json_is_string(note)) {
            notes = notes != NULL ? notes : wb_add_block(section, "aside", WB_LAYOUT_WIDE);
            wb_add(wb_list(notes, "notes"), "Note: %s", json_string_value(note));
        }
    }
}

/* Each sweep picks its own rates, so its points have no counterpart in another. */
static bool is_comparable(const wb_source *source)
{
    return source->kind == WB_SOURCE_RESULT && !wb_source_is_sweep(source);
}

static void judge(json_t *section, json_t *summary, const wb_source *sources, size_t newer,
                  double threshold_percent)
{
    const wb_compare_rule rule = {.threshold_percent = threshold_percent};
    for (size_t older = newer; older-- > 0;) {
        json_t *verdicts;
        wb_error nothing_shared;
        if (is_comparable(&sources[older]) &&
            wb_compare(sources[older].document, sources[newer].document, rule, &verdicts,
                       &nothing_shared) == WB_OK) {
            json_t *name = json_sprintf("%s against %s", wb_source_name(&sources[newer]),
                                        wb_source_name(&sources[older]));
            add_verdicts(section, summary, json_string_value(name), verdicts);
            json_decref(name);
            json_decref(verdicts);
            return;
        }
    }
}

void wb_section_changes(json_t *outline, const wb_series_index *index, double threshold_percent)
{
    json_t *summary = index->count > 0 ? wb_find_section(outline, WB_SUMMARY_ANCHOR) : NULL;
    json_t *section = wb_add_section(outline, "changes", "Old against new");
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_source *source = &index->sources[at];
        const json_t *verdicts = source->kind == WB_SOURCE_VERDICTS
                                     ? source->document
                                     : json_object_get(source->document, "comparison");
        if (json_is_object(verdicts)) {
            add_verdicts(section, summary, wb_source_name(source), verdicts);
        }
    }
    if (json_object_get(section, "blocks") != NULL) {
        return;
    }
    for (size_t at = 1; at < index->source_count; at++) {
        if (is_comparable(&index->sources[at])) {
            judge(section, summary, index->sources, at, threshold_percent);
        }
    }
}
