#include "report/verdict_table.h"

#include "report/naming.h"
#include "report/table.h"

#include <math.h>
#include <string.h>

wb_label wb_name_metric_figure(const wb_metric_verdict *metric, double figure)
{
    wb_label label = {"-"};
    if (metric->unit == WB_UNIT_PERCENT && metric->ratio.value + metric->new_value > 0) {
        snprintf(label.text, sizeof label.text, figure < 100 ? "%.3g%%" : "%.0f%%", figure);
    } else if (metric->unit != WB_UNIT_PERCENT && figure > 0) {
        label = metric->unit == WB_UNIT_BYTES ? wb_format_bytes(figure) : wb_format_ns(figure);
    }
    return label;
}

/* Rounds that are too short for p99 give it no verdict, but every pair of them may be worse. */
static bool is_worse_ungated(const wb_point_verdict *result, wb_metric metric)
{
    const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
    return own != NULL && !own->gated &&
           (own->verdict == WB_REGRESSED || (result->paired && own->verdict == WB_INCONCLUSIVE &&
                                             own->ratio.low > 1 + own->threshold_percent / 100));
}

bool wb_changed_ungated(const wb_point_verdict *result, wb_metric metric)
{
    const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
    return is_worse_ungated(result, metric) ||
           (own != NULL && !own->gated && own->verdict == WB_IMPROVED);
}

const char *wb_name_thresholds(wb_pool *pool, const wb_comparison *comparison)
{
    wb_texts each = {0};
    for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
        const wb_label name = wb_metric_name(metric);
        const wb_field *threshold = wb_fields_find(&comparison->gate, name.text);
        if (threshold != NULL) {
            wb_texts_addf(pool, &each, "%g%% for %s", threshold->number, name.text);
        }
    }
    return each.count > 0
               ? wb_pool_text(pool, "a threshold of %s", wb_texts_join(pool, &each, ", "))
               : wb_pool_text(pool, "a threshold of %g%%", comparison->threshold_percent);
}

/* Among the points that have not regressed anyway. */
static size_t count_worse_ungated(const wb_comparison *comparison, wb_metric metric)
{
    size_t count = 0;
    for (size_t at = 0; at < comparison->result_count; at++) {
        const wb_point_verdict *result = &comparison->results[at];
        count += result->verdict != WB_REGRESSED && is_worse_ungated(result, metric);
    }
    return count;
}

bool wb_has_ungated_regression(const wb_comparison *comparison)
{
    size_t count = 0;
    for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
        count += count_worse_ungated(comparison, metric);
    }
    return count > 0;
}

static const char *name_ungated_regressions(wb_pool *pool, const wb_comparison *comparison)
{
    wb_texts each = {0};
    for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
        const size_t count = count_worse_ungated(comparison, metric);
        if (count > 0) {
            wb_texts_addf(pool, &each, "%s at %zu point%s", wb_metric_name(metric).text, count,
                          count == 1 ? "" : "s");
        }
    }
    return each.count > 0 ? wb_pool_text(pool, "\n  worse, but not in --gate: %s",
                                         wb_texts_join(pool, &each, ", "))
                          : "";
}

static const char *advice(const wb_comparison *comparison)
{
    if (comparison->verdict != WB_INCONCLUSIVE) {
        return "";
    }
    return strcmp(comparison->method, "paired") == 0
               ? "\n  a longer --budget, fewer points or a quieter host may settle it"
               : "\n  `wirebench ab --old COMMAND --new COMMAND` runs two builds in turns, so that "
                 "the host's noise cancels;\n  --absolute judges the bare figures, as after a "
                 "kernel or tuning change";
}

wb_summary wb_verdict_summary(const wb_comparison *comparison)
{
    wb_pool *pool = wb_pool_new();
    wb_summary summary;
    snprintf(summary.text, sizeof summary.text, "%s at %s: %s%s%s",
             wb_verdict_name(comparison->verdict).text, wb_name_thresholds(pool, comparison),
             wb_name_tally(pool, comparison), name_ungated_regressions(pool, comparison),
             advice(comparison));
    wb_pool_free(pool);
    return summary;
}

static void add_ratio(wb_table *table, wb_pool *pool, wb_ratio ratio, wb_verdict verdict,
                      const char *reason)
{
    const bool bounded = ratio.low > 0 && ratio.high > 0 && isfinite(ratio.high);
    wb_table_extend(
        table, "\t%s\t%s\t%s\t%s",
        ratio.value > 0 && isfinite(ratio.value) ? wb_pool_text(pool, "%.3f", ratio.value) : "-",
        bounded ? wb_pool_text(pool, "%.3f to %.3f", ratio.low, ratio.high) : "-",
        wb_verdict_name(verdict).text, reason);
}

static void add_metric(wb_table *table, wb_pool *pool, const char *name,
                       const wb_metric_verdict *metric, const char *reason)
{
    wb_table_row(table, "%s\t%s\t%s", name, wb_name_metric_figure(metric, metric->old_value).text,
                 wb_name_metric_figure(metric, metric->new_value).text);
    add_ratio(table, pool, metric->ratio, metric->verdict, reason);
}

/* With --gate, each gated metric has a row of its own under the point's. */
static void add_point(wb_table *table, wb_pool *pool, const wb_point_verdict *result,
                      bool by_metric)
{
    if (!by_metric || result->metrics == NULL) {
        wb_table_row(table, "%s\t%s\t%s", result->id,
                     result->old_ns > 0 ? wb_format_ns(result->old_ns).text : "-",
                     result->new_ns > 0 ? wb_format_ns(result->new_ns).text : "-");
        add_ratio(table, pool, result->ratio, result->verdict, result->reason);
        return;
    }
    wb_table_row(table, "%s\t\t\t\t\t%s\t%s", result->id, wb_verdict_name(result->verdict).text,
                 result->reason);
    for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
        const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
        if (own != NULL && own->gated) {
            add_metric(table, pool, wb_pool_text(pool, "  %s", wb_metric_name(metric).text), own,
                       "");
        }
    }
}

static void add_ungated_changes(wb_table *table, wb_pool *pool, const wb_comparison *comparison)
{
    size_t count = 0;
    for (size_t at = 0; at < comparison->result_count; at++) {
        const wb_point_verdict *result = &comparison->results[at];
        for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
            if (!wb_changed_ungated(result, metric)) {
                continue;
            }
            if (count++ == 0) {
                wb_table_row(table, "%s", "");
                wb_table_row(table, "changed, but not gated:");
            }
            const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
            add_metric(table, pool,
                       wb_pool_text(pool, "%s of %s", wb_metric_name(metric).text, result->id), own,
                       own->verdict == WB_INCONCLUSIVE ? own->reason : "");
        }
    }
}

void wb_verdict_table_write(const wb_comparison *comparison, FILE *out)
{
    wb_pool *pool = wb_pool_new();
    wb_table table = {.align = "lrrrlll"};
    wb_table_row(&table, "point\told\tnew\tratio\tinterval\tverdict\t");
    for (size_t at = 0; at < comparison->result_count; at++) {
        add_point(&table, pool, &comparison->results[at], comparison->gate.count > 0);
    }
    add_ungated_changes(&table, pool, comparison);
    wb_table_row(&table, "%s", "");
    for (size_t at = 0; at < comparison->notes.count; at++) {
        wb_table_row(&table, "note: %s", comparison->notes.items[at]);
    }
    if (comparison->labels.count > 0) {
        wb_table_row(&table, "labels: %s", wb_name_fields(pool, &comparison->labels));
    }
    if (comparison->warnings.count > 0) {
        wb_table_row(&table, "warnings: %s", wb_name_warning_kinds(pool, &comparison->warnings));
    }
    wb_table_write(&table, out);
    fprintf(out, "%s\n", wb_verdict_summary(comparison).text);
    wb_pool_free(pool);
}
