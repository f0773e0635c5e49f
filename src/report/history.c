/* Each series over many runs, with its steps and drifts. */
#include "report/inputs.h"
#include "report/sections.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CHARTS = 6, MOST_COLUMNS = 4, MOST_SENTENCES = 3 };

typedef struct found_change {
    const wb_history_series *series;
    const wb_change *change;
} found_change;

typedef struct histories {
    wb_pool *pool;
    const wb_history *history;
    const wb_history_series **series; /* those with runs enough */
    size_t count;
    size_t longest;
    found_change *changes; /* the largest first */
    size_t change_count;
} histories;

static const char *name_series(wb_pool *pool, const wb_history_series *series)
{
    return series->variant[0] != '\0' ? wb_pool_text(pool, "%s (%s)", series->id, series->variant)
                                      : series->id;
}

static double figure_of(const wb_history_series *series, double ns)
{
    return series->from_throughput && ns > 0 ? 1e9 / ns : ns;
}

static wb_label name_figure(const wb_history_series *series, double ns)
{
    return (series->from_throughput ? wb_name_rate : wb_name_time)(figure_of(series, ns));
}

static const wb_history_run *run_of(const histories *all, found_change found)
{
    return &all->history->runs[found.series->samples[found.change->first].run];
}

static const char *name_commit(const wb_history_run *run)
{
    return run->commit[0] != '\0' ? run->commit : run->file;
}

static void plot_changes(wb_chart *chart, const histories *all, const wb_history_series *series)
{
    for (size_t at = 0; at < series->changes.count; at++) {
        const wb_change *change = &series->changes.items[at];
        const double first = (double)series->samples[change->first].run;
        const double last = (double)series->samples[change->last].run;
        if (change->kind == WB_CHANGE_STEP) {
            const wb_history_run *run = run_of(all, (found_change){series, change});
            wb_add_rule(chart, (wb_chart_rule){"x", first - 0.5,
                                               wb_pool_text(all->pool, "%s at %s",
                                                            wb_name_slowdown(change->ratio).text,
                                                            name_commit(run))});
        } else {
            wb_add_line(chart, (wb_chart_line){.name = "drift", .look = "drift"});
            wb_add_point(chart,
                         (wb_chart_point){.x = first, .y = figure_of(series, change->before_ns)});
            wb_add_point(chart,
                         (wb_chart_point){.x = last, .y = figure_of(series, change->after_ns)});
        }
    }
}

static void plot_series(wb_chart *chart, const histories *all, const wb_history_series *series,
                        const char *label)
{
    wb_add_view(chart, label)->y = series->from_throughput
                                       ? (wb_chart_axis){"rate", "Messages per second"}
                                       : (wb_chart_axis){"time", "Median time"};
    wb_add_line(chart, (wb_chart_line){.name = name_series(all->pool, series)});
    for (size_t at = 0; at < series->count; at++) {
        const wb_trend_sample *sample = &series->samples[at];
        wb_add_point(chart, (wb_chart_point){.x = (double)sample->run,
                                             .y = figure_of(series, sample->ns),
                                             .floor = figure_of(series, sample->floor_ns)});
    }
    plot_changes(chart, all, series);
}

static wb_texts name_runs(const histories *all)
{
    wb_pool *pool = all->pool;
    wb_texts labels = {0};
    for (size_t at = 0; at < all->history->run_count; at++) {
        const wb_history_run *run = &all->history->runs[at];
        wb_texts_addf(pool, &labels, "%s\n%s\n%s\n%s", run->date[0] != '\0' ? run->date : run->file,
                      run->file, run->commit, wb_name_fields(pool, &run->labels));
    }
    return labels;
}

static wb_chart *add_chart(wb_section *section, wb_block_size size, const char *title,
                           wb_texts runs)
{
    wb_chart *chart = &wb_add_chart(section, size, title, (wb_chart_axis){"run", "Runs, by date"},
                                    (wb_chart_axis){"time", ""})
                           ->chart;
    chart->labels = runs;
    return chart;
}

/* Of many series, only those that changed most get a chart of their own. */
static void add_charts(wb_section *section, const histories *all)
{
    const wb_texts runs = name_runs(all);
    const bool many = all->count > MOST_CHARTS;
    const size_t candidates = many ? all->change_count : all->count;
    wb_map drawn = {0};
    for (size_t at = 0; at < candidates && drawn.count < MOST_CHARTS; at++) {
        const wb_history_series *series = many ? all->changes[at].series : all->series[at];
        const char *name = name_series(all->pool, series);
        if (wb_map_use(all->pool, &drawn, name)->uses == 1) {
            plot_series(add_chart(section, candidates > 1 ? WB_HALF : WB_WIDE, name, runs), all,
                        series, "");
        }
    }
    wb_chart *chart = many ? add_chart(section, WB_WIDE, "Any series", runs) : NULL;
    for (size_t at = 0; many && at < all->count; at++) {
        plot_series(chart, all, all->series[at], name_series(all->pool, all->series[at]));
    }
}

static void add_changes(wb_section *section, const histories *all)
{
    wb_block *table = wb_add_table(
        section, WB_WIDE, "Steps and drifts",
        "Series|Kind|First run|Commit|Labels|>Before|>After|>Time|>Floor’s time|Cause");
    for (size_t at = 0; at < all->change_count; at++) {
        const wb_history_series *series = all->changes[at].series;
        const wb_change *change = all->changes[at].change;
        const wb_history_run *run = run_of(all, all->changes[at]);
        wb_add_row(table, name_series(all->pool, series));
        wb_add_cell(table, wb_format_choice(WB_CHANGE_KIND_NAMES, change->kind).text);
        wb_add_cell(table, wb_name_run(all->pool, run->file, run->date));
        wb_add_cell(table, run->commit);
        wb_add_cell(table, wb_name_fields(all->pool, &run->labels));
        wb_add_cell(table, name_figure(series, change->before_ns).text);
        wb_add_cell(table, name_figure(series, change->after_ns).text);
        wb_add_cell(table, wb_name_change(change->ratio).text)->mark =
            change->ratio > 1 ? "regressed" : "improved";
        wb_add_cell(table, wb_name_change(change->floor_ratio).text);
        wb_add_cell(table, wb_format_choice(WB_CHANGE_CAUSE_NAMES, change->cause).text);
    }
}

static void add_ranges(wb_section *section, const histories *all)
{
    wb_block *table = wb_add_table(section, WB_FOLDED, "Every series",
                                   "Series|>Runs|>First|>Latest|>Best|>Worst|>Changes");
    for (size_t slot = 0; slot < all->count; slot++) {
        const wb_history_series *series = all->series[slot];
        double best = INFINITY;
        double worst = 0;
        for (size_t at = 0; at < series->count; at++) {
            best = fmin(best, series->samples[at].ns);
            worst = fmax(worst, series->samples[at].ns);
        }
        wb_add_row(table, name_series(all->pool, series));
        wb_add_cell(table, wb_format_count(series->count).text);
        wb_add_cell(table, name_figure(series, series->samples[0].ns).text);
        wb_add_cell(table, name_figure(series, series->samples[series->count - 1].ns).text);
        wb_add_cell(table, name_figure(series, best).text);
        wb_add_cell(table, name_figure(series, worst).text);
        wb_add_cell(table, wb_format_count(series->changes.count).text);
    }
}

/* A few series have their figures here too. */
static void add_runs(wb_section *section, const histories *all)
{
    wb_block *table = wb_add_table(section, WB_FOLDED, "Every run", "File|Date|Commit|Labels");
    const size_t columns = all->count <= MOST_COLUMNS ? all->count : 0;
    size_t next[MOST_COLUMNS] = {0};
    for (size_t at = 0; at < columns; at++) {
        wb_texts_addf(all->pool, &table->columns, ">%s", name_series(all->pool, all->series[at]));
    }
    for (size_t slot = 0; slot < all->history->run_count; slot++) {
        const wb_history_run *run = &all->history->runs[slot];
        wb_add_row(table, run->file);
        wb_add_cell(table, run->date)->mark = "whole";
        wb_add_cell(table, run->commit);
        wb_add_cell(table, wb_name_fields(all->pool, &run->labels));
        for (size_t at = 0; at < columns; at++) {
            const wb_history_series *series = all->series[at];
            const bool has = next[at] < series->count && series->samples[next[at]].run == slot;
            wb_add_cell(table, name_figure(series, has ? series->samples[next[at]++].ns : 0).text);
        }
    }
}

static const char *say_change(const histories *all, found_change found)
{
    const wb_history_run *run = run_of(all, found);
    const char *name = wb_name_run(all->pool, run->file, run->date);
    const wb_change *change = found.change;
    return wb_pool_text(
        all->pool, "%s %s %s %s %s%s.", name_series(all->pool, found.series),
        change->kind == WB_CHANGE_STEP ? "became" : "drifted", wb_name_slowdown(change->ratio).text,
        change->kind == WB_CHANGE_STEP ? "at" : "from",
        run->commit[0] != '\0' ? wb_pool_text(all->pool, "commit %s (%s)", run->commit, name)
                               : name,
        change->cause == WB_CHANGE_OF_CODE ? "; the likely cause is the code"
        : change->cause == WB_CHANGE_OF_HOST
            ? "; its floor moved too, so the likely cause is the host"
            : "; the cause is not known");
}

static void add_answer(wb_outline *outline, const histories *all, double threshold_percent)
{
    wb_pool *pool = all->pool;
    const wb_history *history = all->history;
    wb_block *answer = wb_add_answer(outline, "History");
    answer->lead = wb_pool_text(pool, "%zu runs, %zu series", history->run_count, all->count);
    if (all->longest < 2 * (size_t)WB_TREND_LEAST_RUNS) {
        answer->text = wb_pool_text(pool, "%zu runs are too few to show a step; that takes %d.",
                                    all->longest, 2 * WB_TREND_LEAST_RUNS);
        return;
    }
    answer->text =
        all->change_count > 0
            ? say_change(all, all->changes[0])
            : wb_pool_text(pool, "No step or drift of %g%% or more stands out from the noise.",
                           threshold_percent);
    for (size_t at = 1; at < WB_MIN(all->change_count, MOST_SENTENCES); at++) {
        wb_texts_add(pool, &answer->notes, say_change(all, all->changes[at]));
    }
    if (all->change_count > MOST_SENTENCES) {
        wb_texts_addf(pool, &answer->notes, "“History” lists all %zu changes.", all->change_count);
    }
}

/* Those of the code before those of the host. */
static int largest_first(const void *left, const void *right)
{
    const found_change *a = left;
    const found_change *b = right;
    return 8 * WB_ORDER(a->change->cause == WB_CHANGE_OF_HOST,
                        b->change->cause == WB_CHANGE_OF_HOST) +
           4 * WB_ORDER(fabs(log(b->change->ratio)), fabs(log(a->change->ratio))) +
           2 * WB_ORDER(a->series, b->series) + WB_ORDER(a->change->first, b->change->first);
}

void wb_section_history(wb_outline *outline, const wb_history *history, double threshold_percent)
{
    histories all = {.pool = outline->pool, .history = history};
    for (size_t slot = 0; slot < history->series_count; slot++) {
        const wb_history_series *series = &history->series[slot];
        if (series->count >= WB_LEAST_RUNS_OF_A_HISTORY) {
            *WB_APPEND(all.pool, all.series, all.count) = series;
            all.longest = WB_MAX(all.longest, series->count);
        }
        for (size_t at = 0; at < series->changes.count; at++) {
            *WB_APPEND(all.pool, all.changes, all.change_count) =
                (found_change){series, &series->changes.items[at]};
        }
    }
    if (all.count == 0) {
        return;
    }
    if (all.change_count > 0) {
        qsort(all.changes, all.change_count, sizeof *all.changes, largest_first);
    }
    add_answer(outline, &all, threshold_percent);
    wb_section *section = wb_add_section(outline, "history", "History");
    section->lead = "One figure for each run. Runs on other hosts or with other settings make "
                    "series of their own. The sections below show the latest figures.";
    add_charts(section, &all);
    add_changes(section, &all);
    add_ranges(section, &all);
    add_runs(section, &all);
    wb_block *aside = wb_add_block(section, WB_BLOCK_ASIDE, WB_WIDE, "");
    for (size_t at = 0; at < history->warnings.count; at++) {
        wb_texts_addf(all.pool, &aside->notes, "Note: %s", history->warnings.items[at].text);
    }
}
