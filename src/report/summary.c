/* What a reader wants first: which transport is fastest, and how near the floor it comes. */
#include "report/sections.h"
#include "report/topics.h"

#include <string.h>

/* Among several links the best link would win, whatever the transport. */
static bool is_ranked(const wb_entry *entry)
{
    return entry->ok && !entry->series->is_harness && !entry->series->group->has_several_links;
}

static bool has_several_transports(const wb_group *group)
{
    const char *first = NULL;
    for (size_t at = 0; group->kind == WB_GROUP_BY_SIZE && at < group->count; at++) {
        if (is_ranked(group->entries[at])) {
            const char *transport = wb_transport_of(group->entries[at]->point);
            first = first != NULL ? first : transport;
            if (strcmp(first, transport) != 0) {
                return true;
            }
        }
    }
    return false;
}

typedef struct top_two {
    const wb_entry *best;
    const wb_entry *next;
} top_two;

static top_two rank(wb_entry *const *entries, size_t count)
{
    top_two top = {0};
    for (size_t at = 0; at < count; at++) {
        const wb_entry *entry = entries[at];
        if (!is_ranked(entry)) {
            continue;
        }
        if (top.best == NULL || entry->cost.ns < top.best->cost.ns) {
            top.next = top.best;
            top.best = entry;
        } else if (top.next == NULL || entry->cost.ns < top.next->cost.ns) {
            top.next = entry;
        }
    }
    return top;
}

static bool is_within_noise(top_two top)
{
    return top.next != NULL &&
           WB_MAX(top.best->cost.high_ns, top.best->cost.ns) >=
               (top.next->cost.low_ns > 0 ? top.next->cost.low_ns : top.next->cost.ns);
}

static void add_ranking_row(wb_block *table, top_two top)
{
    const wb_entry *best = top.best;
    const char *remark = wb_floor_remark(best->point);
    wb_add_row(table, wb_name_x(best).text);
    wb_add_cell(table, best->series->line.name)->mark = "best";
    wb_add_cell(table, wb_name_cost(best, best->cost.ns).text)->aside =
        wb_pool_text(table->pool, "%s%s", wb_name_clock_error(table->pool, best->point),
                     best->point->warnings.count > 0 ? "⚠" : "");
    wb_add_cell(table, remark != NULL ? remark : wb_name_ratio(wb_entry_floor_ratio(best)).text);
    wb_cell *next =
        wb_add_cell(table, top.next != NULL ? top.next->series->line.name : WB_NO_FIGURE);
    if (top.next != NULL) {
        next->aside =
            wb_pool_text(table->pool, "%s%s", wb_name_ratio(top.next->cost.ns / best->cost.ns).text,
                         is_within_noise(top) ? ", within noise" : "");
    }
}

static void add_headline(wb_section *section, top_two top)
{
    wb_pool *pool = section->pool;
    const wb_entry *best = top.best;
    wb_block *card = wb_add_block(section, WB_BLOCK_HEADLINE, WB_WIDE, "");
    card->lead = wb_pool_text(pool, "%s, %s", best->series->group->title, wb_name_x(best).text);
    card->text =
        best->cost.from_throughput && best->x >= 4 * WB_KIB
            ? wb_pool_text(pool, "%s/s", wb_format_bytes(best->x * 1e9 / best->cost.ns).text)
            : wb_pool_text(pool, "%s", wb_name_cost(best, best->cost.ns).text);
    wb_texts words = {0};
    wb_texts_add(pool, &words, best->series->line.name);
    if (wb_entry_floor_ratio(best) > 0) {
        wb_texts_addf(pool, &words, "%s its floor", wb_name_ratio(wb_entry_floor_ratio(best)).text);
    } else if (wb_floor_remark(best->point) != NULL) {
        wb_texts_add(pool, &words, wb_floor_remark(best->point));
    }
    if (best->point->clock_error_ns > 0) {
        wb_texts_addf(pool, &words, "clocks %s", wb_name_clock_error(pool, best->point));
    }
    if (is_within_noise(top)) {
        wb_texts_addf(pool, &words, "within noise of %s", top.next->series->line.name);
    }
    wb_texts_add(pool, &card->notes, wb_texts_join(pool, &words, ", "));
}

/* The smallest size shows the cost of a message, and the largest that of its bytes. */
static void add_headlines(wb_section *section, const wb_group *group)
{
    top_two first = {0};
    top_two last = {0};
    for (size_t at = 0, run; at < group->count; at += run) {
        run = wb_group_run(group, at);
        const top_two top = rank(group->entries + at, run);
        first = first.best != NULL ? first : top;
        last = top.best != NULL ? top : last;
    }
    if (first.best != NULL) {
        add_headline(section, first);
    }
    if (last.best != first.best) {
        add_headline(section, last);
    }
}

/* False when no point of the group is ranked. */
static bool add_ranking(wb_section *section, const wb_group *group)
{
    enum { NAMED = 4 };
    wb_pool *pool = section->pool;
    wb_block *table =
        wb_add_table(section, WB_HALF, group->title,
                     group->first->cost.from_throughput ? "Size|Fastest|>Messages|>× floor|Next"
                                                        : "Size|Fastest|>Median|>× floor|Next");
    for (size_t at = 0, run; at < group->count; at += run) {
        run = wb_group_run(group, at);
        const top_two top = rank(group->entries + at, run);
        if (top.best != NULL) {
            add_ranking_row(table, top);
        }
    }
    wb_map unranked = {0}; /* one of these might have won */
    for (size_t at = 0; at < group->count; at++) {
        const wb_entry *entry = group->entries[at];
        if (wb_point_went_wrong(entry->point)) {
            wb_map_use(pool, &unranked,
                       wb_pool_text(pool, "%s at %s (%s)", entry->series->line.name,
                                    wb_name_x(entry).text,
                                    wb_point_status_name(entry->point).text));
        }
    }
    if (unranked.count > 0) {
        wb_texts_addf(pool, &table->notes, "Not ranked: %s.",
                      wb_map_abridge(pool, &unranked, NAMED));
    }
    return table->cell_count > 0;
}

/* Where transports compete, a group with only one of them would only be in the way. */
static void add_rankings(wb_section *section, const wb_series_index *index)
{
    enum { HEADLINED_GROUPS = 2 };
    bool several = false;
    bool ranked = false;
    for (size_t at = 0; at < index->group_count; at++) {
        several |= has_several_transports(index->groups[at]);
    }
    for (int tables = 0; tables <= 1; tables++) {
        for (size_t at = 0, shown = 0; at < index->group_count; at++) {
            const wb_group *group = index->groups[at];
            if (group->kind != WB_GROUP_BY_SIZE || (several && !has_several_transports(group))) {
                continue;
            }
            if (tables) {
                ranked |= add_ranking(section, group);
            } else if (shown++ < HEADLINED_GROUPS) {
                add_headlines(section, group);
            }
        }
    }
    if (ranked) {
        wb_add_block(section, WB_BLOCK_ASIDE, WB_HALF, "")->text =
            "A floor is the bare system call, copy or cache-line exchange that does the same work. "
            "At 1.00× a transport adds nothing to it; less is noise. “Next” gives the runner-up’s "
            "time over the winner’s, “within noise” where their intervals overlap. Round trips are "
            "whole, never halved.";
    }
}

static void add_sweep(wb_block *table, const wb_curve *sweep, const wb_source *source)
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

void wb_section_summary(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "summary", "Summary");
    size_t next = 0;
    for (wb_topics topics; (topics = wb_next_topics(index, &next)).count > 0;) {
        wb_table_of_totals(section, topics);
    }
    add_rankings(section, index);
    wb_block *table = wb_add_table(
        section, WB_WIDE, "Under load",
        "Curve|>Saturation|>Limit|Verdict|>Highest rate that holds it|Limited by|File");
    for (size_t slot = 0; slot < index->source_count; slot++) {
        const wb_source *source = &index->sources[slot];
        for (size_t at = 0; at < source->document.sweep_count; at++) {
            add_sweep(table, &source->document.sweeps[at], source);
        }
    }
    for (size_t at = 0; at < index->group_count; at++) {
        if (index->groups[at]->kind == WB_GROUP_OF_LOGS) {
            wb_table_of_points(section, index->groups[at], WB_WIDE);
        }
    }
}
