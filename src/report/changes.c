/* Old against new: the verdicts in the sources, or else those of each result against an earlier. */
#include "report/counterparts.h"
#include "report/sections.h"
#include "report/verdict_answer.h"
#include "report/verdict_table.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 24 }; /* in a chart, and in a table before those that pass are folded away */

static const char *name_verdict(wb_pool *pool, wb_verdict verdict)
{
    return wb_pool_text(pool, "%s", wb_verdict_name(verdict).text);
}

static void add_change_cells(wb_block *table, wb_ratio ratio, const char *reason)
{
    wb_add_cell(table, wb_name_change(isfinite(ratio.value) ? ratio.value : 0).text);
    wb_add_cell(table, ratio.low > 0 && ratio.high > ratio.low && isfinite(ratio.high)
                           ? wb_pool_text(table->pool, "%s to %s", wb_name_change(ratio.low).text,
                                          wb_name_change(ratio.high).text)
                           : WB_NO_FIGURE);
    wb_add_cell(table, reason);
}

static void add_metric_row(wb_block *table, const wb_point_verdict *result, wb_metric metric)
{
    const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
    const char *verdict = name_verdict(table->pool, own->verdict);
    wb_add_row(table, result->id);
    wb_add_cell(table, wb_metric_name(metric).text);
    wb_add_cell(table, verdict)->mark = verdict;
    wb_add_cell(table, wb_name_metric_value(own, own->old_value).text);
    wb_add_cell(table, wb_name_metric_value(own, own->new_value).text);
    add_change_cells(table, own->ratio, own->reason);
}

/* Without --gate, the table of points has the gated figures already. */
static void add_metric_tables(wb_section *section, const wb_comparison *comparison)
{
    static const char columns[] = "Point|Metric|Verdict|>Old|>New|>Change|>Interval|Reason";
    wb_block *gated = wb_add_table(section, WB_WIDE, "Gated metrics", columns);
    wb_block *folded = wb_add_table(section, WB_FOLDED, "Gated metrics that pass", columns);
    wb_block *ungated = wb_add_table(section, WB_WIDE, "Changed, but not gated", columns);
    wb_block *steady =
        wb_add_table(section, WB_FOLDED, "Other metrics, with no clear change", columns);
    const bool many = comparison->result_count * comparison->gate.count > MOST_ROWS;
    for (size_t at = 0; at < comparison->result_count; at++) {
        const wb_point_verdict *result = &comparison->results[at];
        for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
            const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
            if (own != NULL && own->gated && comparison->gate.count > 0) {
                add_metric_row(many && own->verdict == WB_PASS ? folded : gated, result, metric);
            } else if (wb_changed_ungated(result, metric)) {
                add_metric_row(ungated, result, metric);
            } else if (own != NULL && metric != WB_METRIC_P50) {
                add_metric_row(steady, result, metric);
            }
        }
    }
}

static void add_tables(wb_section *section, const wb_comparison *comparison)
{
    static const char columns[] = "Point|Verdict|>Old time|>New time|>Change|>Interval|Reason";
    wb_block *shown = wb_add_table(section, WB_WIDE, "", columns);
    wb_block *folded = wb_add_table(section, WB_FOLDED, "Points that pass", columns);
    for (size_t at = 0; at < comparison->result_count; at++) {
        const wb_point_verdict *result = &comparison->results[at];
        const char *verdict = name_verdict(section->pool, result->verdict);
        wb_block *table =
            comparison->result_count > MOST_ROWS && result->verdict == WB_PASS ? folded : shown;
        wb_add_row(table, result->id);
        wb_add_cell(table, verdict)->mark = verdict;
        wb_add_cell(table, wb_name_time(result->old_ns).text);
        wb_add_cell(table, wb_name_time(result->new_ns).text);
        add_change_cells(table, result->ratio, result->reason);
    }
}

/* Those that pass get the rows that the others leave. */
static void add_chart(wb_section *section, const wb_comparison *comparison)
{
    static const wb_verdict order[] = {WB_REGRESSED, WB_IMPROVED, WB_INCONCLUSIVE, WB_PASS};
    wb_block *block =
        wb_add_chart(section, WB_WIDE, "New time over old",
                     (wb_chart_axis){"ratio", "← faster · slower →"}, (wb_chart_axis){"row", ""});
    wb_chart *chart = &block->chart;
    wb_add_view(chart, "");
    size_t count = 0;
    for (size_t slot = 0; slot < WB_COUNT(order); slot++) {
        const char *verdict = name_verdict(block->pool, order[slot]);
        wb_add_line(chart, (wb_chart_line){.name = verdict, .look = verdict});
        for (size_t at = 0; at < comparison->result_count; at++) {
            const wb_point_verdict *result = &comparison->results[at];
            const wb_ratio ratio = result->ratio;
            if (ratio.value > 0 && isfinite(ratio.value) &&
                wb_verdict_of_time(result) == order[slot] && count++ < MOST_ROWS) {
                wb_add_point(chart, (wb_chart_point){.x = ratio.value,
                                                     .y = (double)chart->labels.count,
                                                     .low = ratio.low,
                                                     .high = ratio.high});
                wb_texts_add(block->pool, &chart->labels, result->id);
            }
        }
    }
    if (count > MOST_ROWS) {
        wb_texts_addf(block->pool, &block->notes, "%d of %zu points; the tables have them all.",
                      MOST_ROWS, count);
    }
    chart->rules[0] = (wb_chart_rule){"x", 1, ""};
    if (comparison->threshold_percent > 0) {
        chart->rules[1] =
            (wb_chart_rule){"x", 1 + comparison->threshold_percent / 100, "threshold"};
    }
}

static const char *explain_method(const char *method)
{
    if (strcmp(method, "paired") == 0) {
        return " Old and new ran in turn, in paired rounds.";
    }
    return strcmp(method, "absolute") == 0 ? " The bare ratio decided, whatever the noise." : "";
}

static void add_left_out(wb_block *table, const wb_texts *ids, const char *why)
{
    for (size_t at = 0; at < ids->count; at++) {
        wb_add_row(table, ids->items[at]);
        wb_add_cell(table, why)->mark = "skipped";
    }
}

static void add_verdicts(wb_outline *outline, wb_section *section, const char *name,
                         const wb_judged_pair *pair)
{
    wb_pool *pool = section->pool;
    const wb_comparison *comparison = pair->comparison;
    wb_block *answer = wb_add_answer(outline, section->title);
    answer->lead = name;
    wb_answer_verdicts(answer, pair);
    wb_block *heading =
        wb_add_block(section, WB_BLOCK_HEADING, WB_WIDE,
                     wb_pool_text(pool, "%s: %s", name, wb_verdict_name(comparison->verdict).text));
    heading->text = wb_pool_text(
        pool, "Points: %s, at %s. Times are per message, so a rise is worse, for throughput too.%s",
        wb_name_tally(pool, comparison), wb_name_thresholds(pool, comparison),
        explain_method(comparison->method));
    const char *old_commit = wb_fields_text(&comparison->old_build, "commit");
    const char *new_commit = wb_fields_text(&comparison->new_build, "commit");
    /* These are wirebench's own commits, which say nothing of two builds of a plugin. */
    if (old_commit[0] != '\0' && new_commit[0] != '\0' && strcmp(old_commit, new_commit) != 0) {
        wb_texts_addf(pool, &heading->notes, "Old is commit %s, and new is %s.", old_commit,
                      new_commit);
    }
    add_chart(section, comparison);
    add_tables(section, comparison);
    add_metric_tables(section, comparison);
    wb_block *table = wb_add_table(section, WB_FOLDED, "Points that were not judged", "Point|Why");
    add_left_out(table, &pair->not_measured, "not measured");
    add_left_out(table, &pair->new_only, "new");
    add_left_out(table, &pair->different, "different work");
    wb_block *aside = wb_add_block(section, WB_BLOCK_ASIDE, WB_WIDE, "");
    for (size_t at = 0; at < comparison->notes.count; at++) {
        wb_texts_addf(pool, &aside->notes, "Note: %s", comparison->notes.items[at]);
    }
}

static bool is_shown(const wb_series_index *index, const wb_source *source)
{
    for (size_t at = 0; at < index->count; at++) {
        if (index->entries[at]->source == source) {
            return true;
        }
    }
    return false;
}

/* Against the nearest earlier result that has a counterpart of one of its points. */
static void judge_source(wb_outline *outline, wb_section *section, const wb_series_index *index,
                         const wb_source *newer, wb_pairing_rule rule)
{
    wb_pool *pool = index->pool;
    const char *remark = NULL;
    for (const wb_source *older = newer; older > index->sources;) {
        older--;
        const wb_judged_pair pair = wb_judge_pair(pool, older, newer, rule);
        if (pair.comparison != NULL) {
            add_verdicts(outline, section,
                         wb_pool_text(pool, "%s against %s", newer->name, older->name), &pair);
            return;
        }
        if (remark == NULL && pair.difference[0] != '\0') {
            remark = wb_pool_text(pool,
                                  "%s is not judged against %s, because they are not the same "
                                  "work: %s. --compare judges them anyway.",
                                  newer->name, older->name, pair.difference);
        }
    }
    if (remark != NULL) {
        wb_add_block(section, WB_BLOCK_TEXT, WB_WIDE, "")->text = remark;
    }
}

void wb_section_changes(wb_outline *outline, const wb_series_index *index, double threshold_percent,
                        bool asked)
{
    const wb_source *sources = index->sources;
    wb_section *section = wb_add_section(outline, "changes", "Old against new");
    for (size_t at = 0; at < index->source_count; at++) {
        if (sources[at].document.comparison != NULL) {
            add_verdicts(outline, section, sources[at].name,
                         &(wb_judged_pair){.comparison = sources[at].document.comparison});
        }
    }
    const bool stored = section->count > 0;
    /* The latest first, since that is the one that the reader came for. */
    for (size_t at = index->source_count; (asked || !stored) && at-- > 1;) {
        if (asked || is_shown(index, &sources[at])) {
            judge_source(outline, section, index, &sources[at],
                         (wb_pairing_rule){threshold_percent, asked});
        }
    }
    if (asked && section->count == 0) {
        wb_add_answer(outline, section->title)->text =
            "Nothing was judged, because no two results share a measured point.";
    }
}
