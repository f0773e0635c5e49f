/* Latency over time, and what caused the spikes. */
#include "report/heat_map.h"
#include "report/sections.h"

#include <stdlib.h>

enum { MOST_CHARTS = 4, SPIKES_OF_A_POINT = 10, MOST_SENTENCES = 3 };
/* Of one heat map, and of all together, so that a page stays small. */
enum { MOST_COLUMNS = 300, LEAST_COLUMNS = 30, COLUMNS_OF_A_PAGE = 12000 };

typedef struct timeline {
    const wb_entry *entry;
    const char *name;
    const wb_spike **spikes; /* the worst first */
    size_t count;
} timeline;

static int worst_spike_first(const void *left, const void *right)
{
    const wb_spike *a = *(const wb_spike *const *)left;
    const wb_spike *b = *(const wb_spike *const *)right;
    return 2 * WB_ORDER(b->latency_ns, a->latency_ns) + WB_ORDER(a, b);
}

static double worst_of(const timeline *one)
{
    return one->count > 0 ? one->spikes[0]->latency_ns : 0;
}

static int worst_timeline_first(const void *left, const void *right)
{
    const timeline *a = left;
    const timeline *b = right;
    return 2 * WB_ORDER(worst_of(b), worst_of(a)) + WB_ORDER(a->entry, b->entry);
}

static timeline timeline_of(wb_pool *pool, const wb_entry *entry)
{
    const wb_point *point = entry->point;
    timeline made = {.entry = entry,
                     .name = entry->run[0] != '\0'
                                 ? wb_pool_text(pool, "%s (%s)", point->id, entry->run)
                                 : point->id,
                     .spikes = wb_pool_alloc(pool, point->spike_count, sizeof(wb_spike *)),
                     .count = point->spike_count};
    for (size_t at = 0; at < made.count; at++) {
        made.spikes[at] = &point->spikes[at];
    }
    qsort(made.spikes, made.count, sizeof(wb_spike *), worst_spike_first);
    return made;
}

/* The commonest first, as "preempted (12) and unknown (3)". */
static const char *name_causes(wb_pool *pool, const timeline *one)
{
    size_t counts[WB_CAUSES] = {0};
    for (size_t at = 0; at < one->count; at++) {
        counts[one->spikes[at]->cause]++;
    }
    wb_texts names = {0};
    for (size_t left = one->count; left > 0;) {
        wb_cause most = 0;
        for (wb_cause cause = 0; cause < WB_CAUSES; cause++) {
            most = counts[cause] > counts[most] ? cause : most;
        }
        wb_texts_addf(pool, &names, "%s (%zu)", wb_name_cause(most), counts[most]);
        left -= counts[most];
        counts[most] = 0;
    }
    return wb_name_list(pool, &names, WB_CAUSES);
}

static wb_label name_moment(const wb_spike *spike)
{
    return wb_name_if(1, "%.3f s", (double)spike->t_ns / 1e9);
}

static const char *say_worst(wb_pool *pool, const timeline *one)
{
    if (one->count == 0) {
        return wb_pool_text(pool, "%s had no spike.", one->name);
    }
    const wb_spike *worst = one->spikes[0];
    return wb_pool_text(pool, "The worst spike of %s took %s, at %s. %s%s.", one->name,
                        wb_name_time(worst->latency_ns).text, name_moment(worst).text,
                        worst->cause == WB_CAUSE_UNKNOWN ? "Its cause is " : "Its likely cause: ",
                        wb_name_cause(worst->cause));
}

static void add_answer(wb_outline *outline, const timeline *all, size_t count)
{
    wb_pool *pool = outline->pool;
    wb_block *answer = wb_add_answer(outline, "Spikes");
    answer->text = say_worst(pool, &all[0]);
    if (all[0].count > 1) {
        wb_texts_addf(pool, &answer->notes, "The causes of its %zu worst: %s.", all[0].count,
                      name_causes(pool, &all[0]));
    }
    for (size_t at = 1; at < WB_MIN(count, MOST_SENTENCES); at++) {
        wb_texts_add(pool, &answer->notes, say_worst(pool, &all[at]));
    }
}

static void add_charts(wb_section *section, const timeline *all, size_t count)
{
    const bool shared = count > MOST_CHARTS;
    const size_t columns = WB_MAX(WB_MIN(COLUMNS_OF_A_PAGE / count, MOST_COLUMNS), LEAST_COLUMNS);
    wb_block *block = NULL;
    for (size_t at = 0; at < count; at++) {
        if (block == NULL || !shared) {
            block = wb_add_chart(section, WB_WIDE, shared ? "Any point" : all[at].entry->point->id,
                                 (wb_chart_axis){"elapsed", "Time, with the rounds end to end"},
                                 (wb_chart_axis){"time", "Latency"});
            block->lead = shared ? "" : all[at].entry->series->details;
        }
        wb_plot_timeline(&block->chart, shared ? all[at].name : "", all[at].entry->point, columns);
    }
}

static void add_tables(wb_section *section, const timeline *all, size_t count)
{
    wb_block *points = wb_add_table(section, WB_WIDE, "Spikes by cause",
                                    "Point|>Median|>Worst spike|>Spikes kept|Likely causes");
    wb_block *spikes = wb_add_table(section, count == 1 ? WB_WIDE : WB_FOLDED, "The worst spikes",
                                    "Point|>At|>Latency|>Messages delayed|Likely cause|Evidence");
    for (const timeline *one = all; one < all + count; one++) {
        wb_add_row(points, one->name);
        wb_add_cell(points, wb_name_time(one->entry->point->latency.percentile_ns[WB_P50]).text);
        wb_add_cell(points, wb_name_time(worst_of(one)).text);
        wb_add_cell(points, wb_format_count(one->count).text);
        wb_add_cell(points, name_causes(section->pool, one));
        for (size_t at = 0; at < WB_MIN(one->count, SPIKES_OF_A_POINT); at++) {
            const wb_spike *spike = one->spikes[at];
            wb_add_row(spikes, one->name);
            wb_add_cell(spikes, name_moment(spike).text);
            wb_add_cell(spikes, wb_name_time(spike->latency_ns).text);
            wb_add_cell(spikes,
                        spike->samples > 0 ? wb_format_count(spike->samples).text : WB_NO_FIGURE);
            wb_add_cell(spikes, wb_name_cause(spike->cause))->aside = spike->node;
            wb_add_cell(spikes, spike->reason);
        }
    }
}

void wb_section_timelines(wb_outline *outline, const wb_series_index *index)
{
    timeline *all = NULL;
    size_t count = 0;
    for (size_t at = 0; at < index->count; at++) {
        if (index->entries[at]->ok && index->entries[at]->point->interval_count > 0) {
            *WB_APPEND(index->pool, all, count) = timeline_of(index->pool, index->entries[at]);
        }
    }
    if (count == 0) {
        return;
    }
    qsort(all, count, sizeof *all, worst_timeline_first);
    add_answer(outline, all, count);
    wb_section *section = wb_add_section(outline, "timeline", "Over time");
    add_charts(section, all, count);
    add_tables(section, all, count);
}
