/* What a reader wants first: which transport is fastest, and how near the floor it comes. */
#include "report/naming.h"
#include "report/sections.h"

#include <string.h>

static bool is_ranked(const wb_entry *entry)
{
    return entry->ok && !entry->series->is_harness;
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

static void add_ranking_row(json_t *table, top_two top)
{
    json_t *row = wb_add_row(table);
    wb_add_cell(row, "%s", wb_name_x(top.best).text);
    wb_mark(wb_add_cell(row, "%s", wb_series_name(top.best->series)), "best");
    wb_set(wb_add_cell(row, "%s", wb_name_cost(top.best, top.best->cost.ns).text), "aside", "%s",
           wb_name_warning_kinds(top.best->point).text[0] != '\0' ? "⚠" : "");
    wb_add_cell(row, "%s",
                wb_floor_remark(top.best->point) != NULL
                    ? wb_floor_remark(top.best->point)
                    : wb_name_ratio(wb_entry_floor_ratio(top.best)).text);
    json_t *next =
        wb_add_cell(row, "%s", top.next != NULL ? wb_series_name(top.next->series) : WB_NO_FIGURE);
    if (top.next != NULL) {
        wb_set(next, "aside", "%s%s", wb_name_ratio(top.next->cost.ns / top.best->cost.ns).text,
               is_within_noise(top) ? ", within noise" : "");
    }
}

static void add_headline(json_t *section, top_two top)
{
    const wb_entry *best = top.best;
    json_t *card = wb_add_block(section, "headline", WB_LAYOUT_WIDE);
    wb_set(card, "lead", "%s, %s", wb_group_title(best->series->group), wb_name_x(best).text);
    if (best->cost.from_throughput && best->x >= 4 * WB_KIB) {
        wb_set(card, "text", "%s/s", wb_format_bytes(best->x * 1e9 / best->cost.ns).text);
    } else {
        wb_set(card, "text", "%s", wb_name_cost(best, best->cost.ns).text);
    }
    json_t *words = json_array();
    wb_add(words, "%s", wb_series_name(best->series));
    if (wb_entry_floor_ratio(best) > 0) {
        wb_add(words, "%s its floor", wb_name_ratio(wb_entry_floor_ratio(best)).text);
    }
    if (wb_floor_remark(best->point) != NULL) {
        wb_add(words, "%s", wb_floor_remark(best->point));
    }
    if (is_within_noise(top)) {
        wb_add(words, "within noise of %s", wb_series_name(top.next->series));
    }
    wb_append(wb_list(card, "notes"), wb_join(words, ", "));
}

/* The smallest size shows the cost of a message, and the largest that of its bytes. */
static void add_headlines(json_t *section, const wb_group *group)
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

/* One of these might have won. */
static void note_unranked(json_t *table, const wb_group *group)
{
    enum { NAMED = 4 };
    json_t *names = json_array();
    size_t count = 0;
    for (size_t at = 0; at < group->count; at++) {
        const wb_entry *entry = group->entries[at];
        if (wb_entry_went_wrong(entry) && count++ < NAMED) {
            wb_add(names, "%s at %s (%s)", wb_series_name(entry->series), wb_name_x(entry).text,
                   wb_json_text(entry->point, "status"));
        }
    }
    if (count > NAMED) {
        wb_add(names, "and %zu more", count - NAMED);
    }
    json_t *list = wb_join(names, ", ");
    if (count > 0) {
        wb_add(wb_list(table, "notes"), "Not ranked: %s.", json_string_value(list));
    }
    json_decref(list);
}

static void add_ranking(json_t *section, const wb_group *group)
{
    json_t *table =
        wb_add_table(section, WB_LAYOUT_HALF,
                     group->first->cost.from_throughput ? "Size|Fastest|>Messages|>× floor|Next"
                                                        : "Size|Fastest|>Median|>× floor|Next");
    wb_set(table, "title", "%s", wb_group_title(group));
    for (size_t at = 0, run; at < group->count; at += run) {
        run = wb_group_run(group, at);
        const top_two top = rank(group->entries + at, run);
        if (top.best != NULL) {
            add_ranking_row(table, top);
        }
    }
    note_unranked(table, group);
    wb_drop_empty_table(section);
}

/* Where transports compete, a group with only one of them would only be in the way. */
static void add_rankings(json_t *section, const wb_series_index *index)
{
    enum { HEADLINED_GROUPS = 2 };
    bool several = false;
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
                add_ranking(section, group);
            } else if (shown++ < HEADLINED_GROUPS) {
                add_headlines(section, group);
            }
        }
    }
    if (json_array_size(json_object_get(section, "blocks")) > 0) {
        wb_set(
            wb_add_block(section, "aside", WB_LAYOUT_HALF), "text",
            "A floor is the bare system call, copy or cache-line exchange that does the same work. "
            "At 1.00× a transport adds nothing to it; less is noise. “Next” gives the runner-up’s "
            "time over the winner’s, “within "
            "noise” where their intervals overlap. Round trips are whole, never halved.");
    }
}

static void add_sweep(json_t *table, const json_t *sweep, const wb_source *source)
{
    const json_t *limit = json_object_get(sweep, "limit");
    json_t *row = wb_add_row(table);
    wb_add_cell(row, "%s", wb_json_text(sweep, "id"));
    wb_add_cell(row, "%s", wb_name_rate(wb_json_number(sweep, "saturation_hz")).text);
    if (limit == NULL) {
        wb_add_cell(row, "none given");
        wb_add_cell(row, WB_NO_FIGURE);
        wb_add_cell(row, WB_NO_FIGURE);
        wb_add_cell(row, WB_NO_FIGURE);
    } else {
        const char *limiter = wb_json_text(sweep, "limited_by");
        wb_add_cell(row, "%s under %s", wb_name_percentile(wb_json_text(limit, "percentile")),
                    wb_name_time(wb_json_number(limit, "under_ns")).text);
        wb_mark(wb_add_cell(row, "%s", wb_sweep_verdict(sweep)), wb_sweep_verdict(sweep));
        wb_mark(wb_add_cell(row, "%s", wb_name_highest_rate(sweep).text), "best");
        wb_add_cell(row, "%s", limiter[0] != '\0' ? limiter : WB_NO_FIGURE);
    }
    wb_add_cell(row, "%s", wb_source_name(source));
    if (wb_json_text(sweep, "reason")[0] != '\0') {
        wb_add(wb_list(table, "notes"), "%s: %s", wb_json_text(sweep, "id"),
               wb_json_text(sweep, "reason"));
    }
}

static void add_sweeps(json_t *section, const wb_series_index *index)
{
    json_t *table = wb_add_table(
        section, WB_LAYOUT_WIDE,
        "Curve|>Saturation|>Limit|Verdict|>Highest rate that holds it|Limited by|File");
    wb_set(table, "title", "Under load");
    for (size_t from = 0; from < index->source_count; from++) {
        size_t at;
        const json_t *sweep;
        json_array_foreach (json_object_get(index->sources[from].document, "sweeps"), at, sweep) {
            add_sweep(table, sweep, &index->sources[from]);
        }
    }
    wb_drop_empty_table(section);
}

void wb_section_summary(json_t *outline, const wb_series_index *index)
{
    json_t *section = wb_add_section(outline, WB_SUMMARY_ANCHOR, "Summary");
    add_rankings(section, index);
    add_sweeps(section, index);
    for (size_t at = 0; at < index->group_count; at++) {
        if (index->groups[at]->kind == WB_GROUP_OF_LOGS) {
            wb_table_of_points(section, index->groups[at], WB_LAYOUT_WIDE);
        }
    }
}
