#include "report/trend_output.h"

#include "codec/layout.h"
#include "report/table.h"

#include <math.h>
#include <stdlib.h>

typedef struct finding {
    const wb_history_series *series;
    const wb_change *change;
    size_t run; /* its first */
} finding;

typedef struct findings {
    finding *items;
    size_t count;
} findings;

static int earliest_first(const void *left, const void *right)
{
    const finding *one = left;
    const finding *other = right;
    return one->run != other->run ? (one->run > other->run) - (one->run < other->run)
                                  : (one->series > other->series) - (one->series < other->series);
}

static findings gather(wb_pool *pool, const wb_history *history)
{
    findings all = {0};
    for (size_t each = 0; each < history->series_count; each++) {
        const wb_history_series *series = &history->series[each];
        for (size_t at = 0; at < series->changes.count; at++) {
            const wb_change *change = &series->changes.items[at];
            *WB_APPEND(pool, all.items, all.count) =
                (finding){series, change, series->samples[change->first].run};
        }
    }
    if (all.count > 0) {
        qsort(all.items, all.count, sizeof(finding), earliest_first);
    }
    return all;
}

/* The series' run before a step, or the last one of a drift. */
static size_t other_end(const finding *found)
{
    const wb_change *change = found->change;
    return found->series->samples[change->kind == WB_CHANGE_STEP ? change->first - 1 : change->last]
        .run;
}

static const char *name_figure(wb_pool *pool, const wb_history_series *series, double ns)
{
    return series->from_throughput ? wb_pool_text(pool, "%s/s", wb_format_quantity(1e9 / ns).text)
                                   : wb_pool_text(pool, "%s", wb_format_ns(ns).text);
}

static void add_run(wb_table *table, const wb_history_run *run)
{
    wb_table_row(table, "%s  %s", run->date, run->file);
    if (run->commit[0] != '\0' && wb_fields_find(&run->labels, "commit") == NULL) {
        wb_table_extend(table, "  wirebench %s", run->commit);
    }
    for (size_t at = 0; at < run->labels.count; at++) {
        wb_table_extend(table, "  %s=%s", run->labels.items[at].key, run->labels.items[at].text);
    }
}

static void add_finding(wb_pool *pool, wb_table *table, const wb_history *history,
                        const finding *found)
{
    const wb_history_series *series = found->series;
    const wb_change *change = found->change;
    const wb_history_run *other = &history->runs[other_end(found)];
    const bool slower = change->ratio > 1;
    wb_table_row(
        table, "  %s\t%s\t%.1f%% %s\t%s\t%s\t%s\t%s\t%s %s", series->id,
        wb_format_choice(WB_CHANGE_KIND_NAMES, change->kind).text,
        100 * ((slower ? change->ratio : 1 / change->ratio) - 1), slower ? "slower" : "faster",
        name_figure(pool, series, change->before_ns), name_figure(pool, series, change->after_ns),
        change->floor_ratio > 0
            ? wb_pool_text(pool, "%+.1f%%", (double)lround(1000 * (change->floor_ratio - 1)) / 10)
            : "-",
        wb_format_choice(WB_CHANGE_CAUSE_NAMES, change->cause).text,
        change->kind == WB_CHANGE_STEP ? "after" : "until",
        wb_fields_find(&other->labels, "commit") != NULL ? other->commit : other->file);
    if (series->variant[0] != '\0') {
        wb_table_extend(table, "; with %s", series->variant);
    }
}

void wb_trend_write_text(const wb_history *history, double threshold_percent, FILE *out)
{
    wb_pool *pool = wb_pool_new();
    const findings all = gather(pool, history);
    wb_table table = {.align = "llrrrrll"};
    wb_table_row(&table, "%s result%s from %s to %s, in %s series",
                 wb_format_count(history->run_count).text, history->run_count == 1 ? "" : "s",
                 history->runs[0].date, history->runs[history->run_count - 1].date,
                 wb_format_count(history->series_count).text);
    if (all.count > 0) {
        wb_table_row(&table, "%s", "");
        wb_table_row(&table, "\tkind\tchange\tbefore\tafter\tfloor\tcause\t");
    }
    for (size_t at = 0; at < all.count; at++) {
        if (at == 0 || all.items[at].run != all.items[at - 1].run) {
            add_run(&table, &history->runs[all.items[at].run]);
        }
        add_finding(pool, &table, history, &all.items[at]);
    }
    wb_table_write(&table, out);
    if (all.count == 0) {
        fprintf(out, "No step or drift of %g%% or more stands out from the noise.\n",
                threshold_percent);
    }
    wb_pool_free(pool);
}

static json_t *encode_run(const wb_history *history, size_t index)
{
    const wb_history_run *run = &history->runs[index];
    return json_pack("{sI so so so so}", "index", (json_int_t)index, "file",
                     wb_json_string(run->file), "date", wb_json_string(run->date), "commit",
                     wb_json_string(run->commit), "labels",
                     wb_fields_encode(&run->labels, json_object()));
}

static json_t *encode_series(const wb_history_series *series)
{
    return json_pack("{so so*}", "id", wb_json_string(series->id), "variant",
                     series->variant[0] != '\0' ? wb_json_string(series->variant) : NULL);
}

static json_t *encode_finding(const wb_history *history, const finding *found)
{
    const wb_change *change = found->change;
    json_t *out = encode_series(found->series);
    json_object_update_new(out, encode_run(history, found->run));
    json_object_update_new(
        out,
        json_pack("{ss sf ss so so so* so}", "kind",
                  wb_format_choice(WB_CHANGE_KIND_NAMES, change->kind).text, "ratio", change->ratio,
                  "cause", wb_format_choice(WB_CHANGE_CAUSE_NAMES, change->cause).text, "before_ns",
                  wb_json_figure(change->before_ns), "after_ns", wb_json_figure(change->after_ns),
                  "floor_ratio", change->floor_ratio > 0 ? json_real(change->floor_ratio) : NULL,
                  change->kind == WB_CHANGE_STEP ? "previous" : "until",
                  encode_run(history, other_end(found))));
    return out;
}

void wb_trend_write_json(const wb_history *history, double threshold_percent, FILE *out)
{
    wb_pool *pool = wb_pool_new();
    const findings all = gather(pool, history);
    json_t *changes = json_array();
    json_t *series = json_array();
    json_t *files = json_array();
    json_t *warnings = json_array();
    for (size_t at = 0; at < all.count; at++) {
        json_array_append_new(changes, encode_finding(history, &all.items[at]));
    }
    for (size_t at = 0; at < history->series_count; at++) {
        json_t *one = encode_series(&history->series[at]);
        json_object_set_new(one, "count", json_integer((json_int_t)history->series[at].count));
        json_array_append_new(series, one);
    }
    for (size_t at = 0; at < history->run_count; at++) {
        json_array_append_new(files, wb_json_string(history->runs[at].file));
    }
    for (size_t at = 0; at < history->warnings.count; at++) {
        const wb_warning *warning = &history->warnings.items[at];
        json_array_append_new(warnings, json_pack("{ss so}", "kind", warning->kind, "text",
                                                  wb_json_string(warning->text)));
    }
    wb_json_print(out, json_pack("{so so so so so}", "threshold_percent",
                                 wb_json_figure(threshold_percent), "changes", changes, "series",
                                 series, "files", files, "warnings", warnings));
    wb_pool_free(pool);
}
