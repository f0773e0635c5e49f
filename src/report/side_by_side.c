/* Which transport is the fastest: an answer for each set of rivals, and the table behind it. */
#include "benches/bench.h"
#include "report/sections.h"
#include "report/sentences.h"
#include "report/topics.h"

static const char *name_evidence(wb_outcome outcome)
{
    static const char *const names[] = {[WB_OUTCOME_ALONE] = "alone",
                                        [WB_OUTCOME_WON] = "beyond noise",
                                        [WB_OUTCOME_TIE] = "tie",
                                        [WB_OUTCOME_FEW_ROUNDS] = "too few rounds",
                                        [WB_OUTCOME_STARVED] = "lacked CPU time"};
    return names[outcome];
}

static void add_placing(wb_block *table, const wb_placing *placing)
{
    wb_pool *pool = table->pool;
    const wb_entry *best = placing->best;
    const wb_entry *next = placing->next;
    wb_add_row(table, wb_name_x(best).text)->mark = "whole";
    wb_fill_name(pool, wb_add_cell(table, ""), best)->mark =
        placing->outcome == WB_OUTCOME_WON ? "winner" : "name";
    wb_add_cell(table, wb_name_cost(best, best->cost.ns).text)->aside =
        wb_pool_text(pool, "%s%s", wb_name_clock_error(pool, best->point),
                     best->point->warnings.count > 0 ? "⚠" : "");
    wb_add_cell(table, wb_name_ratio(wb_entry_floor_ratio(best)).text);
    wb_cell *cell = wb_add_cell(table, WB_NO_FIGURE);
    if (next != NULL) {
        wb_fill_name(pool, cell, next);
    }
    cell = wb_add_cell(table, wb_name_ratio(next != NULL ? next->cost.ns / best->cost.ns : 0).text);
    cell->mark = "stacked";
    cell->aside = name_evidence(placing->outcome);
}

static const char *setup_of(wb_pool *pool, const wb_rivals *rivals)
{
    return rivals->link[0] != '\0'
               ? wb_pool_text(pool, "%s, link %s", rivals->group->setup, rivals->link)
               : rivals->group->setup;
}

static void add_table(wb_section *section, const wb_rivals *rivals)
{
    const wb_group *group = rivals->group;
    /* A link or a file beside each name needs the whole width. */
    const bool long_names = rivals->link[0] != '\0' || group->first->run[0] != '\0';
    wb_block *table =
        wb_add_table(section, long_names ? WB_WIDE : WB_HALF, group->title,
                     wb_pool_text(section->pool, "%s|Fastest|>%s|>× floor|Next|>Difference",
                                  group->kind == WB_GROUP_OF_SCENARIO ? "Topic"
                                  : group->kind == WB_GROUP_OF_FANOUT ? "With"
                                                                      : "Size",
                                  group->first->cost.from_throughput ? "Messages" : "Median"));
    table->lead = rivals->link[0] != '\0' ? setup_of(section->pool, rivals) : "";
    for (size_t at = 0; at < rivals->placing_count; at++) {
        add_placing(table, &rivals->placings[at]);
    }
}

static void explain(wb_section *section, const wb_series_index *index)
{
    wb_block *aside = wb_add_block(section, WB_BLOCK_ASIDE, WB_WIDE, "");
    aside->text = "“Difference” is the runner-up’s time over that of the fastest. A difference is "
                  "beyond the noise when the rounds show, with 95% confidence, that every other "
                  "transport is slower. Round trips are whole, never halved.";
    wb_texts_add(
        section->pool, &aside->notes,
        "A floor is the bare system call, copy or cache-line exchange that does the same "
        "work. At 1.00× a transport adds nothing to it, and less is noise. " WB_FLOOR_NOTE);
    for (size_t at = 0; at < index->count; at++) {
        if (wb_is_yardstick(index->entries[at]->point)) {
            wb_texts_add(section->pool, &aside->notes,
                         "The yardstick rtps is wirebench’s own minimal RTPS. It shows what the "
                         "protocol needs, and is no DDS library.");
            return;
        }
    }
}

/* Where transports compete, a lone one's send cost would only be in the way. */
static bool is_worth_an_answer(const wb_rivals *rivals, bool any_compete)
{
    const wb_bench *bench = wb_bench_named(rivals->group->first->point->spec.bench);
    const bool minor = bench != NULL && !wb_bench_has_two_ends(bench) && !bench->has_graph;
    return (rivals->compete || !any_compete || !minor) &&
           (rivals->group->first->ok || wb_point_went_wrong(rivals->group->first->point));
}

void wb_section_side_by_side(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "ranking", "Side by side");
    size_t next = 0;
    for (wb_topics topics; (topics = wb_next_topics(index, &next)).count > 0;) {
        wb_table_of_totals(section, topics);
    }
    wb_rivals *all = NULL;
    size_t count = 0;
    for (int topics = 1; topics >= 0; topics--) {
        for (size_t at = 0; at < index->group_count; at++) {
            const wb_group *group = index->groups[at];
            if (topics ? wb_group_has_topics(group) : group->kind == WB_GROUP_BY_SIZE) {
                wb_find_rivals(index->pool, group, &all, &count);
            }
        }
    }
    bool any_compete = false;
    for (size_t at = 0; at < count; at++) {
        any_compete |= all[at].compete;
    }
    for (size_t at = 0; at < count; at++) {
        if (is_worth_an_answer(&all[at], any_compete)) {
            wb_block *answer = wb_add_answer(outline, all[at].group->title);
            answer->lead = setup_of(index->pool, &all[at]);
            wb_answer_ranking(answer, &all[at]);
        }
        if (all[at].compete) {
            add_table(section, &all[at]);
        }
    }
    if (any_compete) {
        explain(section, index);
    }
}
