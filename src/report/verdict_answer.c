#include "report/verdict_answer.h"

#include "report/naming.h"
#include "report/verdict_table.h"

enum { NAMED = 2 };

wb_verdict wb_verdict_of_time(const wb_point_verdict *result)
{
    const wb_metric_verdict *time = wb_metric_verdict_of(result, WB_METRIC_P50);
    return time != NULL ? time->verdict : result->verdict;
}

wb_label wb_name_metric_value(const wb_metric_verdict *metric, double value)
{
    return metric->unit == WB_UNIT_NS ? wb_name_time(value) : wb_name_metric_figure(metric, value);
}

static const char *name_metric(wb_pool *pool, const wb_point_verdict *result, wb_metric metric)
{
    const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
    return wb_pool_text(pool, "%s (%s from %s to %s)", result->id, wb_metric_name(metric).text,
                        wb_name_metric_value(own, own->old_value).text,
                        wb_name_metric_value(own, own->new_value).text);
}

/* With what decided its verdict. */
static const char *name_result(wb_pool *pool, const wb_point_verdict *result)
{
    for (wb_metric metric = WB_METRIC_P99;
         wb_verdict_of_time(result) != result->verdict && metric < WB_METRICS; metric++) {
        const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
        if (own != NULL && own->gated && own->verdict == result->verdict) {
            return name_metric(pool, result, metric);
        }
    }
    /* A topic may have regressed by its loss alone. */
    const bool by_time = result->verdict != WB_REGRESSED || result->ratio.value > 1;
    return wb_pool_text(pool, "%s (%s)", result->id,
                        result->ratio.value <= 0 ? "no figure to compare"
                        : by_time                ? wb_name_slowdown(result->ratio.value).text
                                                 : "not by its time");
}

static const char *say_verdict(wb_pool *pool, const wb_comparison *comparison, wb_verdict verdict)
{
    static const char *const verbs[] = {[WB_IMPROVED] = "improved",
                                        [WB_PASS] = "passed",
                                        [WB_INCONCLUSIVE] = "could not be decided",
                                        [WB_REGRESSED] = "regressed"};
    wb_texts names = {0};
    for (size_t at = 0; at < comparison->result_count; at++) {
        if (comparison->results[at].verdict == verdict) {
            wb_texts_add(pool, &names, name_result(pool, &comparison->results[at]));
        }
    }
    if (names.count == 0) {
        return "";
    }
    return comparison->result_count == 1
               ? wb_pool_text(pool, "%s %s.", names.items[0], verbs[verdict])
               : wb_pool_text(pool, "%zu of %zu points %s: %s.", names.count,
                              comparison->result_count, verbs[verdict],
                              wb_name_list(pool, &names, NAMED));
}

/* Of the points that the gate lets through. */
static void warn_of_ungated(wb_block *answer, const wb_comparison *comparison)
{
    wb_texts worse = {0};
    for (size_t at = 0; at < comparison->result_count; at++) {
        const wb_point_verdict *result = &comparison->results[at];
        for (wb_metric metric = 0; result->verdict != WB_REGRESSED && metric < WB_METRICS;
             metric++) {
            if (wb_changed_ungated(result, metric) &&
                wb_metric_verdict_of(result, metric)->verdict == WB_REGRESSED) {
                wb_texts_add(answer->pool, &worse, name_metric(answer->pool, result, metric));
            }
        }
    }
    if (worse.count > 0) {
        wb_texts_addf(answer->pool, &answer->warnings, "Clearly worse, but not gated: %s.",
                      wb_name_list(answer->pool, &worse, NAMED));
    }
}

void wb_answer_verdicts(wb_block *answer, const wb_judged_pair *pair)
{
    wb_pool *pool = answer->pool;
    const wb_comparison *comparison = pair->comparison;
    const char *regressed = say_verdict(pool, comparison, WB_REGRESSED);
    const char *undecided = say_verdict(pool, comparison, WB_INCONCLUSIVE);
    answer->text =
        comparison->result_count == 0 ? "No point was judged."
        : regressed[0] != '\0'        ? regressed
        : undecided[0] != '\0'
            ? undecided
            : wb_pool_text(pool, "No point regressed, of %zu judged at %s.",
                           comparison->result_count, wb_name_thresholds(pool, comparison));
    wb_texts_add(pool, &answer->notes, regressed[0] != '\0' ? undecided : "");
    wb_texts_add(pool, &answer->notes, say_verdict(pool, comparison, WB_IMPROVED));
    if (pair->not_measured.count > 0) {
        wb_texts_addf(pool, &answer->notes, "%zu %s not measured in the new run.",
                      pair->not_measured.count,
                      pair->not_measured.count > 1 ? "points were" : "point was");
    }
    warn_of_ungated(answer, comparison);
}
