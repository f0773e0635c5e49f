#include "result/paired.h"

#include "stats/sequential.h"

#include <math.h>
#include <string.h>

void wb_pairs_add(wb_pairs *pairs, double old_ns, double new_ns)
{
    pairs->old_ns[pairs->count] = old_ns;
    pairs->new_ns[pairs->count++] = new_ns;
}

static wb_ratio ratio_of(const wb_pairs *pairs, wb_paired_rule rule)
{
    double ratios[WB_MAX_ROUNDS];
    for (size_t at = 0; at < pairs->count; at++) {
        ratios[at] = pairs->new_ns[at] / pairs->old_ns[at];
    }
    const double risk = WB_PAIRED_RISK / (double)WB_MAX(rule.points, 1);
    const wb_estimate estimate = wb_estimate_median_so_far(ratios, pairs->count, risk);
    return (wb_ratio){estimate.median, estimate.low, estimate.high};
}

wb_verdict wb_pairs_verdict(const wb_pairs *pairs, wb_paired_rule rule)
{
    return wb_verdict_for(ratio_of(pairs, rule), rule.threshold_percent);
}

static double median_of(const double *figures, size_t count)
{
    double sorted[WB_MAX_ROUNDS];
    memcpy(sorted, figures, count * sizeof *figures);
    return wb_estimate_median(sorted, count, 0).median;
}

json_t *wb_pairs_describe(const wb_pairs *pairs, wb_paired_rule rule, const char *id,
                          json_t *verdicts)
{
    const wb_ratio ratio = ratio_of(pairs, rule);
    const wb_verdict verdict = wb_verdict_for(ratio, rule.threshold_percent);
    json_t *result = wb_verdicts_add(verdicts, id, verdict);
    if (pairs->count > 0) {
        wb_verdict_set_figures(result, ratio, median_of(pairs->old_ns, pairs->count),
                               median_of(pairs->new_ns, pairs->count));
    }
    wb_json_set_count(result, "pairs", pairs->count);
    if (verdict == WB_REGRESSED) {
        wb_verdict_set_reason(result, "%.1f%% worse; the threshold is %g%%",
                              (ratio.value - 1) * 100, rule.threshold_percent);
    } else if (isinf(ratio.high)) {
        wb_verdict_set_reason(result, "%zu pairs are too few for an interval", pairs->count);
    } else if (verdict == WB_INCONCLUSIVE) {
        wb_verdict_set_reason(result, "after %zu pairs the interval still spans the threshold",
                              pairs->count);
    }
    return result;
}
