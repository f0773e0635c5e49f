#include "report/counterparts.h"

#include "judge/compare.h"
#include "judge/differences.h"

/* Each sweep picks its own rates. A lone point has no rounds to show its noise. */
static bool is_comparable(const wb_source *source, wb_pairing_rule rule)
{
    return source->kind == WB_SOURCE_RESULT && source->document.sweep_count == 0 &&
           (rule.any_work || !source->document.lone_point);
}

static bool was_run(const wb_point *point)
{
    return point != NULL && point->status != WB_POINT_SKIPPED;
}

/* A point without figures may lack its settings. */
static const char *difference_of(wb_pool *pool, wb_comparison *notes, const wb_point *was,
                                 const wb_point *is)
{
    return wb_point_is_ok(was) && wb_point_is_ok(is)
               ? wb_differences_of_settings(pool, notes, was, is)
               : "";
}

wb_judged_pair wb_judge_pair(wb_pool *pool, const wb_source *older, const wb_source *newer,
                             wb_pairing_rule rule)
{
    wb_judged_pair pair = {.difference = ""};
    if (!is_comparable(older, rule) || !is_comparable(newer, rule)) {
        return pair;
    }
    wb_comparison *unused_notes = wb_comparison_new(pool, "stored", rule.threshold_percent);
    const char *setup =
        wb_differences_of_setup(pool, unused_notes, &older->document, &newer->document);
    const wb_points_by_id old_points = wb_points_sort(pool, &older->document);
    const wb_points_by_id new_points = wb_points_sort(pool, &newer->document);
    wb_document old_side = older->document;
    wb_document new_side = newer->document;
    old_side.points = new_side.points = NULL;
    old_side.point_count = new_side.point_count = 0;
    for (size_t at = 0; at < older->document.point_count; at++) {
        const wb_point *was = &older->document.points[at];
        const wb_point *is = wb_points_find(new_points, was->id);
        if (!was_run(was)) {
            continue;
        }
        if (!was_run(is)) {
            wb_texts_add(pool, &pair.not_measured, was->id);
            continue;
        }
        const char *difference = rule.any_work      ? ""
                                 : setup[0] != '\0' ? setup
                                                    : difference_of(pool, unused_notes, was, is);
        if (difference[0] != '\0') {
            pair.difference = pair.different.count == 0 ? difference : pair.difference;
            wb_texts_add(pool, &pair.different, was->id);
        } else {
            *WB_APPEND(pool, old_side.points, old_side.point_count) = *was;
            *WB_APPEND(pool, new_side.points, new_side.point_count) = *is;
        }
    }
    for (size_t at = 0; at < newer->document.point_count; at++) {
        const wb_point *is = &newer->document.points[at];
        if (was_run(is) && !was_run(wb_points_find(old_points, is->id))) {
            wb_texts_add(pool, &pair.new_only, is->id);
        }
    }
    wb_comparison *comparison;
    wb_error nothing_shared;
    const wb_compare_rule judging = {.threshold_percent = rule.threshold_percent};
    if (wb_compare(pool, &old_side, &new_side, judging, &comparison, &nothing_shared) == WB_OK) {
        pair.comparison = comparison;
    }
    return pair;
}
