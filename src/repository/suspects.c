#include "repository/suspects.h"

#include "base/numbers.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int by_commit(const void *left, const void *right)
{
    return strcmp((*(wb_suspect *const *)left)->commit, (*(wb_suspect *const *)right)->commit);
}

static void link_parents(wb_suspects *suspects)
{
    const size_t size = sizeof(wb_suspect *);
    wb_suspect **sorted = wb_pool_alloc(suspects->pool, suspects->count, size);
    for (size_t at = 0; at < suspects->count; at++) {
        sorted[at] = &suspects->items[at];
    }
    qsort(sorted, suspects->count, size, by_commit);
    for (wb_suspect *each = suspects->items; each < suspects->items + suspects->count; each++) {
        each->links = wb_pool_alloc(suspects->pool, each->parents.count, size);
        for (size_t at = 0; at < each->parents.count; at++) {
            const wb_suspect *wanted = &(wb_suspect){.commit = each->parents.items[at]};
            wb_suspect **found = bsearch(&wanted, sorted, suspects->count, size, by_commit);
            each->links[at] = found != NULL ? *found : NULL;
        }
    }
}

wb_suspects wb_suspects_parse(wb_pool *pool, const wb_texts *lines)
{
    wb_suspects suspects = {pool, wb_pool_alloc(pool, lines->count, sizeof(wb_suspect)),
                            lines->count};
    for (size_t at = 0; at < lines->count; at++) {
        wb_suspect *suspect = &suspects.items[at];
        char *rest = (char *)wb_pool_text(pool, "%s", lines->items[at]);
        suspect->commit = strsep(&rest, " ");
        while (rest != NULL) {
            wb_texts_add(pool, &suspect->parents, strsep(&rest, " "));
        }
    }
    link_parents(&suspects);
    suspects.items[suspects.count - 1].standing = WB_BAD;
    return suspects;
}

/* Sets `reached` in `start` and its uncleared ancestors, clears it in all before, and counts. */
static size_t reach_ancestors(wb_suspects *suspects, wb_suspect *start)
{
    for (wb_suspect *each = suspects->items; each <= start; each++) {
        each->reached = each == start;
    }
    size_t count = 0;
    for (size_t index = (size_t)(start - suspects->items) + 1; index-- > 0;) {
        const wb_suspect *each = &suspects->items[index];
        count += each->reached;
        for (size_t at = 0; each->reached && at < each->parents.count; at++) {
            if (each->links[at] != NULL && !each->links[at]->cleared) {
                each->links[at]->reached = true;
            }
        }
    }
    return count;
}

static void weigh(wb_suspects *suspects)
{
    for (wb_suspect *each = suspects->items; each < suspects->items + suspects->count; each++) {
        if (each->cleared) {
            each->weight = 0;
        } else if (each->parents.count == 1) {
            each->weight = 1 + (each->links[0] != NULL ? each->links[0]->weight : 0);
        } else {
            each->weight = reach_ancestors(suspects, each);
        }
    }
}

/* The weights of the suspects that were tried: the bad one, and those that gave no answer. */
typedef struct tried {
    size_t *weights;
    size_t count;
    size_t lightest_undecided;
    size_t heaviest_undecided;
} tried;

static tried list_tried(const wb_suspects *suspects)
{
    tried list = {.lightest_undecided = SIZE_MAX};
    for (wb_suspect *each = suspects->items; each < suspects->items + suspects->count; each++) {
        if (!each->cleared && each->standing != WB_UNTRIED) {
            *WB_APPEND(suspects->pool, list.weights, list.count) = each->weight;
        }
        if (!each->cleared && each->standing == WB_UNDECIDED) {
            list.lightest_undecided = WB_MIN(list.lightest_undecided, each->weight);
            list.heaviest_undecided = WB_MAX(list.heaviest_undecided, each->weight);
        }
    }
    return list;
}

/* It halves the widest gap between the commits that were tried. That is plain bisection until one
 * gives no answer, and then it keeps away from that one, whose neighbours are likely the same. */
wb_suspect *wb_suspects_next(wb_suspects *suspects)
{
    weigh(suspects);
    const tried list = list_tried(suspects);
    wb_suspect *best = NULL;
    size_t widest = 0;
    for (wb_suspect *each = suspects->items; each < suspects->items + suspects->count; each++) {
        const size_t weight = each->weight;
        if (each->cleared || each->standing != WB_UNTRIED ||
            (weight > list.lightest_undecided && weight < list.heaviest_undecided)) {
            continue;
        }
        size_t distance = weight;
        for (size_t at = 0; at < list.count; at++) {
            const size_t other = list.weights[at];
            distance = WB_MIN(distance, weight > other ? weight - other : other - weight);
        }
        if (best == NULL || distance > widest) {
            best = each;
            widest = distance;
        }
    }
    return best;
}

void wb_suspects_mark(wb_suspects *suspects, wb_suspect *suspect, wb_standing standing)
{
    suspect->standing = standing;
    if (standing != WB_GOOD && standing != WB_BAD) {
        return;
    }
    reach_ancestors(suspects, suspect);
    for (wb_suspect *each = suspects->items; each < suspects->items + suspects->count; each++) {
        each->cleared |= (each <= suspect && each->reached) == (standing == WB_GOOD);
    }
}

wb_texts wb_suspects_left(const wb_suspects *suspects)
{
    wb_texts left = {0};
    for (size_t at = 0; at < suspects->count; at++) {
        if (!suspects->items[at].cleared) {
            wb_texts_add(suspects->pool, &left, suspects->items[at].commit);
        }
    }
    return left;
}

const wb_suspect *wb_suspects_earliest_bad(const wb_suspects *suspects)
{
    const wb_suspect *each = suspects->items;
    while (each->standing != WB_BAD) {
        each++;
    }
    return each;
}
