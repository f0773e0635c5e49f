/* What sweeps found: the highest rate that holds a limit, in sentences and in a table. */
#include "report/sections.h"

#include <string.h>

enum { MOST_SENTENCES = 5 };

static void add_row(wb_block *table, const wb_curve *sweep, const wb_source *source)
{
    wb_pool *pool = table->pool;
    const wb_latency_limit *limit = sweep->limit;
    wb_add_row(table, sweep->id);
    wb_add_cell(table, wb_name_rate(sweep->saturation_hz).text);
    if (limit == NULL) {
        wb_add_cell(table, "none given");
        wb_add_cell(table, WB_NO_FIGURE);
        wb_add_cell(table, WB_NO_FIGURE);
    } else {
        wb_add_cell(table, wb_pool_text(pool, "%s under %s",
                                        wb_name_percentile(limit->percentile, limit->percentile),
                                        wb_name_time((double)limit->under_ns).text));
        wb_add_cell(table, wb_sweep_verdict(sweep))->mark = wb_sweep_verdict(sweep);
        wb_add_cell(table, wb_name_highest_rate(pool, sweep))->mark = "best";
    }
    wb_add_cell(table, sweep->limited_by[0] != '\0' ? sweep->limited_by : WB_NO_FIGURE);
    wb_add_cell(table, source->name);
    if (sweep->reason[0] != '\0') {
        wb_texts_addf(pool, &table->notes, "%s: %s", sweep->id, sweep->reason);
    }
}

/* A sweep, with what the report calls it. */
typedef struct curve {
    const wb_curve *sweep;
    const char *name;
} curve;

/* The sweeps of one file that did the same work. */
typedef struct curves {
    const wb_entry *step; /* of one of them; NULL if the file has none */
    curve *items;
    size_t count;
    wb_warnings warnings;
} curves;

static const char *say_limit(wb_pool *pool, const wb_latency_limit *limit)
{
    return wb_pool_text(pool, "%s under %s", wb_name_percentile(limit->percentile, "latency"),
                        wb_name_time((double)limit->under_ns).text);
}

static const char *say_finding(wb_pool *pool, curve one)
{
    const wb_curve *sweep = one.sweep;
    if (sweep->limit == NULL) {
        return sweep->saturation_hz > 0 ? wb_pool_text(pool, "%s saturates at %s.", one.name,
                                                       wb_name_rate(sweep->saturation_hz).text)
                                        : wb_pool_text(pool, "%s gave no highest rate.", one.name);
    }
    const char *limit = say_limit(pool, sweep->limit);
    const double low = wb_sweep_low_hz(sweep);
    const double high = sweep->highest_high_hz;
    if (strcmp(wb_sweep_verdict(sweep), "missed") == 0) {
        return wb_pool_text(pool, "%s misses %s%s%s.", one.name, limit,
                            high > 0 ? " even at " : " at every rate tried",
                            high > 0 ? wb_name_rate(high).text : "");
    }
    if (low <= 0 || strcmp(wb_sweep_verdict(sweep), "held") != 0) {
        return wb_pool_text(pool, "It is not known whether %s holds %s.", one.name, limit);
    }
    return wb_pool_text(pool, "%s holds %s at %s, and %s.", one.name, limit, wb_name_rate(low).text,
                        high > 0 ? wb_pool_text(pool, "not above %s", wb_name_rate(high).text)
                                 : "perhaps above");
}

static double held_hz(const wb_curve *sweep)
{
    return sweep->limit != NULL && strcmp(wb_sweep_verdict(sweep), "held") == 0
               ? wb_sweep_low_hz(sweep)
               : 0;
}

static const char *say_rest(wb_pool *pool, const wb_curve *sweep)
{
    const bool host = strcmp(sweep->limited_by, "host") == 0;
    const wb_label saturation = wb_name_rate(sweep->saturation_hz);
    return wb_pool_text(pool, "%s%s",
                        sweep->limit == NULL || sweep->saturation_hz <= 0 ? ""
                        : sweep->saturation_hz < held_hz(sweep)
                            ? wb_pool_text(pool,
                                           " Earlier it saturated at only %s, so its speed varied.",
                                           saturation.text)
                            : wb_pool_text(pool, " It saturates at %s.", saturation.text),
                        host ? " What limits it is likely the host." : "");
}

/* One wins only with a rate that every other is known to miss. */
static const char *say_best(wb_pool *pool, const curves *all)
{
    curve best = all->items[0];
    for (size_t at = 1; at < all->count; at++) {
        best = held_hz(all->items[at].sweep) > held_hz(best.sweep) ? all->items[at] : best;
    }
    const double hz = held_hz(best.sweep);
    if (best.sweep->limit == NULL) {
        return "No limit was given, so the answer is where each transport saturates.";
    }
    const char *limit = say_limit(pool, best.sweep->limit);
    if (hz == 0) {
        return wb_pool_text(pool, "No transport is known to hold %s.", limit);
    }
    wb_texts open = {0};
    for (size_t at = 0; at < all->count; at++) {
        const wb_curve *sweep = all->items[at].sweep;
        const bool beaten = sweep->highest_high_hz > 0
                                ? sweep->highest_high_hz <= hz
                                : strcmp(wb_sweep_verdict(sweep), "missed") == 0;
        if (sweep != best.sweep && !beaten) {
            wb_texts_add(pool, &open, all->items[at].name);
        }
    }
    return open.count == 0
               ? wb_pool_text(pool, "%s holds %s at the highest rate: %s.", best.name, limit,
                              wb_name_rate(hz).text)
               : wb_pool_text(pool, "%s holds %s at %s; %s may do as well.", best.name, limit,
                              wb_name_rate(hz).text, wb_name_list(pool, &open, 3));
}

static void add_answer(wb_outline *outline, const curves *all)
{
    wb_pool *pool = outline->pool;
    const wb_group *group = all->step != NULL ? all->step->series->group : NULL;
    wb_block *answer = wb_add_answer(outline, group != NULL ? group->title : "Under load");
    answer->lead = group != NULL ? wb_name_both(pool, group->setup, all->step->run) : "";
    answer->text = all->count > 1 ? say_best(pool, all) : say_finding(pool, all->items[0]);
    for (size_t at = 0; at < WB_MIN(all->count, MOST_SENTENCES); at++) {
        const wb_curve *sweep = all->items[at].sweep;
        wb_texts_addf(pool, &answer->notes, "%s%s",
                      all->count > 1 ? say_finding(pool, all->items[at]) : "",
                      say_rest(pool, sweep));
        if (all->count == 1 && sweep->reason[0] != '\0') {
            wb_texts_addf(pool, &answer->notes, "In detail, %s.", sweep->reason);
        }
    }
    if (all->count > MOST_SENTENCES) {
        wb_texts_addf(pool, &answer->notes, "“Under load” has all %zu.", all->count);
    }
    if (all->warnings.count > 0) {
        wb_texts_addf(pool, &answer->warnings, "Some rates carry warnings: %s.",
                      wb_name_warning_kinds(pool, &all->warnings));
    }
}

/* Maps the id of each sweep of a source to the series of its steps. */
static wb_map find_series(const wb_series_index *index, const wb_source *source)
{
    wb_map found = {0};
    for (size_t at = 0; at < index->count; at++) {
        const wb_entry *entry = index->entries[at];
        const char *id = entry->point->id;
        const char *rate = entry->source == source ? strstr(id, "/rate=") : NULL;
        if (rate != NULL) {
            wb_map_use(
                index->pool, &found,
                wb_pool_text(index->pool, "%.*s%s", (int)(rate - id), id, strchrnul(rate + 1, '/')))
                ->value = entry->series;
        }
    }
    return found;
}

static void add_curve(wb_pool *pool, wb_map *works, const wb_curve *sweep, const wb_series *series)
{
    wb_map_item *work =
        wb_map_use(pool, works,
                   series != NULL ? wb_pool_text(pool, "%zu %s", series->group->rank,
                                                 series->first->point->spec.link)
                                  : "");
    curves *all = work->value =
        work->value != NULL ? work->value : wb_pool_alloc(pool, 1, sizeof *all);
    *WB_APPEND(pool, all->items, all->count) =
        (curve){sweep, series != NULL ? series->line.name : sweep->id};
    all->step = series != NULL ? series->first : NULL;
    for (size_t slot = 0; series != NULL && slot < series->count; slot++) {
        const wb_warnings *warnings = &series->entries[slot]->point->warnings;
        for (size_t at = 0; at < warnings->count; at++) {
            *WB_APPEND(pool, all->warnings.items, all->warnings.count) = warnings->items[at];
        }
    }
}

void wb_report_sweeps(wb_outline *outline, wb_section *section, const wb_series_index *index)
{
    wb_block *table = wb_add_table(
        section, WB_WIDE, "",
        "Curve|>Saturation|>Limit|Verdict|>Highest rate that holds it|Limited by|File");
    for (size_t slot = 0; slot < index->source_count; slot++) {
        const wb_source *source = &index->sources[slot];
        const wb_map series = find_series(index, source);
        wb_map works = {0};
        for (size_t at = 0; at < source->document.sweep_count; at++) {
            const wb_curve *sweep = &source->document.sweeps[at];
            const wb_map_item *steps = wb_map_find(&series, sweep->id);
            add_row(table, sweep, source);
            add_curve(index->pool, &works, sweep, steps != NULL ? steps->value : NULL);
        }
        for (size_t at = 0; at < works.count; at++) {
            add_answer(outline, works.items[at]->value);
        }
    }
}
