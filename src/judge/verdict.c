#include "judge/verdict.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Keeps 1100 / 1000 from exceeding 1 + 10 / 100 by its last bit. */
#define ROUNDING 1e-9

wb_verdict wb_verdict_for(wb_ratio ratio, double threshold_percent)
{
    const double limit = (1 + threshold_percent / 100) * (1 + ROUNDING);
    if (ratio.low > limit) {
        return WB_REGRESSED;
    }
    if (!(ratio.high <= limit)) {
        return WB_INCONCLUSIVE;
    }
    return ratio.high < 1 / limit ? WB_IMPROVED : WB_PASS;
}

wb_verdict wb_verdict_of_both(wb_verdict one, wb_verdict other)
{
    return one > WB_PASS || other > WB_PASS ? WB_MAX(one, other) : WB_MIN(one, other);
}

double wb_risk_per_point(double risk_percent, size_t points)
{
    return (risk_percent > 0 ? risk_percent : WB_DEFAULT_RISK_PERCENT) / 100 /
           (double)WB_MAX(points, 1);
}

wb_comparison *wb_comparison_new(wb_pool *pool, const char *method, double threshold_percent)
{
    wb_comparison *comparison = wb_pool_alloc(pool, 1, sizeof *comparison);
    *comparison = (wb_comparison){.verdict = WB_INCONCLUSIVE,
                                  .method = method,
                                  .threshold_percent = threshold_percent,
                                  .warnings = {.pool = pool}};
    return comparison;
}

wb_point_verdict *wb_comparison_add(wb_pool *pool, wb_comparison *comparison, const char *id,
                                    wb_verdict verdict)
{
    wb_point_verdict *result = WB_APPEND(pool, comparison->results, comparison->result_count);
    *result =
        (wb_point_verdict){.id = wb_pool_text(pool, "%s", id), .verdict = verdict, .reason = ""};
    return result;
}

wb_metric_verdict *wb_result_add_metric(wb_pool *pool, wb_point_verdict *result, wb_metric metric)
{
    if (result->metrics == NULL) {
        result->metrics = wb_pool_alloc(pool, 1, sizeof *result->metrics);
    }
    wb_metric_verdict *added = wb_pool_alloc(pool, 1, sizeof *added);
    *added = (wb_metric_verdict){.verdict = WB_INCONCLUSIVE, .reason = ""};
    result->metrics->of[metric] = added;
    return added;
}

void wb_comparison_note(wb_pool *pool, wb_comparison *comparison, const char *format, ...)
{
    enum { MAX_NOTES = 200 };
    char text[2 * WB_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    wb_texts *notes = &comparison->notes;
    if (notes->count <= MAX_NOTES && !wb_texts_have(notes, text)) {
        wb_texts_add(pool, notes, notes->count < MAX_NOTES ? text : "further notes are left out");
    }
}

static const char *why_no_figure(wb_pool *pool, const char *side, const wb_point *point)
{
    return point == NULL
               ? wb_pool_text(pool, "missing on the %s side", side)
               : wb_pool_text(pool, "%s on the %s side%s%.900s", wb_point_status_name(point).text,
                              side, point->reason[0] != '\0' ? ": " : "", point->reason);
}

bool wb_comparison_add_unmatched(wb_pool *pool, wb_comparison *comparison,
                                 const wb_point *old_point, const wb_point *new_point)
{
    const bool was_ok = wb_point_is_ok(old_point);
    if (was_ok && wb_point_is_ok(new_point)) {
        return false;
    }
    const char *id = (old_point != NULL ? old_point : new_point)->id;
    if (was_ok || wb_point_went_wrong(new_point)) {
        wb_comparison_add(pool, comparison, id, was_ok ? WB_REGRESSED : WB_INCONCLUSIVE)->reason =
            why_no_figure(pool, "new", new_point);
    } else if (wb_point_went_wrong(old_point)) {
        wb_comparison_add(pool, comparison, id, WB_INCONCLUSIVE)->reason =
            why_no_figure(pool, "old", old_point);
    } else if (wb_point_is_ok(new_point)) {
        wb_comparison_note(pool, comparison, "%s is new, so it is not judged", id);
    }
    return true;
}

/* Among equal verdicts, a point that has no figure is the worst. */
static double rank_of(const wb_point_verdict *result)
{
    double worst = 0;
    for (wb_metric metric = 0; metric < WB_METRIC_MISSED; metric++) {
        const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
        worst = own != NULL && own->gated ? fmax(worst, own->ratio.value) : worst;
    }
    return result->ratio.value > 0 ? worst : INFINITY;
}

/* It sorts pointers, so that equals keep their order. */
static int worst_first(const void *left, const void *right)
{
    const wb_point_verdict *a = *(const wb_point_verdict *const *)left;
    const wb_point_verdict *b = *(const wb_point_verdict *const *)right;
    if (a->verdict != b->verdict) {
        return a->verdict > b->verdict ? -1 : 1;
    }
    if (rank_of(a) != rank_of(b)) {
        return rank_of(a) > rank_of(b) ? -1 : 1;
    }
    return a < b ? -1 : 1;
}

void wb_comparison_finish(wb_pool *pool, wb_comparison *comparison)
{
    const size_t count = comparison->result_count;
    const wb_point_verdict **order = wb_pool_alloc(pool, count, sizeof(wb_point_verdict *));
    for (size_t at = 0; at < count; at++) {
        order[at] = &comparison->results[at];
    }
    qsort(order, count, sizeof(wb_point_verdict *), worst_first);
    comparison->results = NULL;
    comparison->result_count = 0;
    for (size_t at = 0; at < count; at++) {
        *WB_APPEND(pool, comparison->results, comparison->result_count) = *order[at];
    }
    if (count > 0) {
        comparison->verdict = order[order[0]->verdict > WB_PASS ? 0 : count - 1]->verdict;
    }
}
