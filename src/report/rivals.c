#include "report/rivals.h"

#include "report/naming.h"

#include <string.h>

static wb_outcome outcome_of(wb_standing standing)
{
    return standing == WB_TIED             ? WB_OUTCOME_TIE
           : standing == WB_TOO_FEW_ROUNDS ? WB_OUTCOME_FEW_ROUNDS
           : standing == WB_STARVED        ? WB_OUTCOME_STARVED
           : standing == WB_WORSE          ? WB_OUTCOME_WON
                                           : WB_OUTCOME_ALONE;
}

static void add_placing(wb_pool *pool, wb_rivals *rivals, const wb_entry **entries, size_t count)
{
    const wb_point **points = wb_pool_alloc(pool, count, sizeof(wb_point *));
    wb_standing *standings = wb_pool_alloc(pool, count, sizeof *standings);
    bool mixes_runs = false;
    for (size_t at = 0; at < count; at++) {
        points[at] = entries[at]->point;
        mixes_runs |= entries[at]->source != entries[0]->source;
    }
    /* Rounds do not show how far the host moved between two runs. */
    const wb_ranking ranking = wb_rank(
        points, count, mixes_runs ? WB_DEFAULT_THRESHOLD_PERCENT : WB_TIE_PERCENT, standings);
    if (ranking.ranked == 0) {
        return;
    }
    wb_placing *placing = WB_APPEND(pool, rivals->placings, rivals->placing_count);
    *placing = (wb_placing){.best = entries[ranking.best], .mixes_runs = mixes_runs};
    if (ranking.ranked > 1) {
        placing->next = entries[ranking.next];
        placing->of_next = standings[ranking.next];
        rivals->compete = true;
    }
    for (size_t at = 0; at < count; at++) {
        placing->outcome = WB_MAX(placing->outcome, outcome_of(standings[at]));
        if (standings[at] != WB_UNRANKED && standings[at] != WB_WORSE) {
            *WB_APPEND(pool, placing->leaders, placing->leader_count) = entries[at];
        }
    }
}

static void rank(wb_pool *pool, wb_rivals *rivals)
{
    for (size_t start = 0, end = 0; start < rivals->count; start = end) {
        while (end < rivals->count && rivals->entries[end]->x == rivals->entries[start]->x) {
            end++;
        }
        add_placing(pool, rivals, rivals->entries + start, end - start);
    }
}

void wb_find_rivals(wb_pool *pool, const wb_group *group, wb_rivals **list, size_t *count)
{
    const size_t first = *count;
    wb_map links = {0};
    for (size_t at = 0; at < group->count; at++) {
        const wb_entry *entry = group->entries[at];
        if (entry->series->is_harness && group->series_count > 1) {
            continue;
        }
        const wb_map_item *link = wb_map_use(pool, &links, entry->series->first->point->spec.link);
        if (link->uses == 1) {
            *WB_APPEND(pool, *list, *count) = (wb_rivals){.group = group, .link = link->key};
        }
        wb_rivals *rivals = &(*list)[first + link->place];
        *WB_APPEND(pool, rivals->entries, rivals->count) = entry;
    }
    for (size_t at = first; at < *count; at++) {
        wb_rivals *rivals = &(*list)[at];
        rivals->link = links.count == 1 ? "" : rivals->link[0] != '\0' ? rivals->link : "none";
        rank(pool, rivals);
    }
}

wb_rivals wb_rivals_over_ip(wb_pool *pool, const wb_rivals *all)
{
    wb_rivals some = {.group = all->group, .link = all->link};
    for (size_t at = 0; at < all->count; at++) {
        const char *path = wb_path_of(all->entries[at]->point);
        if (strcmp(path, "udp") == 0 || strcmp(path, "tcp") == 0) {
            *WB_APPEND(pool, some.entries, some.count) = all->entries[at];
        }
    }
    rank(pool, &some);
    return some;
}

wb_texts wb_name_leaders(wb_pool *pool, const wb_placing *placing)
{
    wb_texts names = {0};
    for (size_t at = 0; at < placing->leader_count; at++) {
        wb_texts_add(pool, &names, placing->leaders[at]->series->name_on_its_link);
    }
    return names;
}
