#include "judge/paired.h"

#include "stats/sequential.h"

#include <math.h>
#include <string.h>

/* The ratio's interval has two ends, and only the lower can cause a wrong "regressed". At a risk r
 * that end takes at most r / (2 - r), which leaves this share for the invalid rounds. */
#define INVALID_SHARE_OF_RISK 0.4

enum { PAIRS_PER_EXCUSED_ROUND = 10, LEAST_PAIRS_TO_GIVE_UP = 4 };

void wb_pairs_add(wb_pairs *pairs, double old_ns, double new_ns)
{
    if (old_ns > 0 && new_ns > 0) {
        pairs->old_ns[pairs->count] = old_ns;
        pairs->new_ns[pairs->count++] = new_ns;
    } else if (old_ns > 0 || new_ns > 0) {
        pairs->invalid_alone[old_ns > 0 ? WB_NEW : WB_OLD]++;
    } else {
        pairs->invalid_together++;
    }
}

static size_t invalid_rounds(const wb_pairs *pairs, int side)
{
    return pairs->invalid_alone[side] + pairs->invalid_together;
}

static size_t all_pairs(const wb_pairs *pairs)
{
    return pairs->count + invalid_rounds(pairs, WB_OLD) + pairs->invalid_alone[WB_NEW];
}

/* What is left for the time and the invalid rounds. */
static double risk_of(const wb_pairs *pairs, wb_paired_rule rule)
{
    return wb_risk_per_point(rule.risk_percent, rule.points) *
           (pairs->deliveries.count > 0 ? WB_LATENCY_SHARE_OF_RISK : 1);
}

static wb_delivery_evidence deliveries_of(const wb_pairs *pairs, wb_paired_rule rule)
{
    return wb_delivery_of_pairs(&pairs->deliveries, rule.threshold_percent,
                                wb_risk_per_point(rule.risk_percent, rule.points));
}

/* A coin picks which side goes first, so an accident is as likely to hit either. */
static bool is_to_blame(const wb_pairs *pairs, int side, wb_paired_rule rule)
{
    const double risk = INVALID_SHARE_OF_RISK * risk_of(pairs, rule);
    return wb_coin_favours_heads(pairs->invalid_alone[side], pairs->invalid_alone[!side], risk);
}

/* Too many to pass, although they may still be chance. */
static bool new_side_is_suspect(const wb_pairs *pairs)
{
    return pairs->invalid_alone[WB_NEW] >
           pairs->invalid_alone[WB_OLD] + pairs->count / PAIRS_PER_EXCUSED_ROUND;
}

static bool both_sides_are_broken(const wb_pairs *pairs)
{
    return pairs->invalid_together >= LEAST_PAIRS_TO_GIVE_UP &&
           2 * pairs->invalid_together > all_pairs(pairs);
}

bool wb_pairs_one_side_is_broken(const wb_pairs *pairs)
{
    const size_t most = WB_MAX(pairs->invalid_alone[WB_OLD], pairs->invalid_alone[WB_NEW]);
    return most > 0 && most == all_pairs(pairs);
}

static wb_ratio ratio_of(const wb_pairs *pairs, wb_paired_rule rule)
{
    double ratios[WB_MAX_ROUNDS];
    for (size_t at = 0; at < pairs->count; at++) {
        ratios[at] = pairs->new_ns[at] / pairs->old_ns[at];
    }
    const double risk = risk_of(pairs, rule);
    const wb_estimate estimate = wb_estimate_median_so_far(ratios, pairs->count, risk);
    return (wb_ratio){estimate.median, estimate.low, estimate.high};
}

static wb_verdict verdict_of_time(const wb_pairs *pairs, wb_paired_rule rule)
{
    if (is_to_blame(pairs, WB_NEW, rule)) {
        return WB_REGRESSED;
    }
    const wb_verdict verdict = wb_verdict_for(ratio_of(pairs, rule), rule.threshold_percent);
    return verdict <= WB_PASS && new_side_is_suspect(pairs) ? WB_INCONCLUSIVE : verdict;
}

wb_verdict wb_pairs_verdict(const wb_pairs *pairs, wb_paired_rule rule)
{
    const wb_delivery_evidence deliveries = deliveries_of(pairs, rule);
    return wb_delivery_verdict(&deliveries, rule.threshold_percent, verdict_of_time(pairs, rule));
}

bool wb_pairs_want_more(const wb_pairs *pairs, wb_paired_rule rule)
{
    const bool old_is_broken = pairs->count == 0 && is_to_blame(pairs, WB_OLD, rule);
    return all_pairs(pairs) < WB_MAX_ROUNDS && !old_is_broken && !both_sides_are_broken(pairs) &&
           wb_pairs_verdict(pairs, rule) == WB_INCONCLUSIVE;
}

static double median_of(const double *figures, size_t count)
{
    double sorted[WB_MAX_ROUNDS];
    memcpy(sorted, figures, count * sizeof *figures);
    return wb_estimate_median(sorted, count, 0).median;
}

static const char *invalid_rounds_text(wb_pool *pool, const wb_pairs *pairs)
{
    const size_t old_rounds = invalid_rounds(pairs, WB_OLD);
    const size_t new_rounds = invalid_rounds(pairs, WB_NEW);
    return wb_pool_text(pool, "%zu new and %zu old rounds of %zu each gave no figure; %s",
                        new_rounds, old_rounds, all_pairs(pairs),
                        pairs->cause[new_rounds >= old_rounds ? WB_NEW : WB_OLD].text);
}

wb_point_verdict *wb_pairs_describe(wb_pool *pool, wb_comparison *comparison, const wb_pairs *pairs,
                                    wb_paired_rule rule, const char *id)
{
    const wb_ratio ratio = ratio_of(pairs, rule);
    const wb_verdict verdict = verdict_of_time(pairs, rule);
    wb_point_verdict *result = wb_comparison_add(pool, comparison, id, verdict);
    if (pairs->count > 0) {
        result->ratio = ratio;
        result->old_ns = median_of(pairs->old_ns, pairs->count);
        result->new_ns = median_of(pairs->new_ns, pairs->count);
    }
    result->paired = true;
    result->pairs = pairs->count;
    result->old_invalid_rounds = invalid_rounds(pairs, WB_OLD);
    result->new_invalid_rounds = invalid_rounds(pairs, WB_NEW);
    if (is_to_blame(pairs, WB_NEW, rule) ||
        (verdict == WB_INCONCLUSIVE &&
         (new_side_is_suspect(pairs) || 2 * pairs->count < all_pairs(pairs)))) {
        result->reason = invalid_rounds_text(pool, pairs);
    } else if (verdict == WB_REGRESSED) {
        result->reason = wb_pool_text(pool, "%.1f%% worse; the threshold is %g%%",
                                      (ratio.value - 1) * 100, rule.threshold_percent);
    } else if (isinf(ratio.high)) {
        result->reason = wb_pool_text(pool, "too few pairs for an interval: %zu", pairs->count);
    } else if (verdict == WB_INCONCLUSIVE) {
        result->reason = wb_pool_text(
            pool, "after %zu pairs the interval still spans the threshold", pairs->count);
    }
    const wb_delivery_evidence deliveries = deliveries_of(pairs, rule);
    wb_delivery_amend(pool, &deliveries, rule.threshold_percent, result);
    if (pairs->count < all_pairs(pairs)) {
        wb_comparison_note(pool, comparison,
                           "%s: %zu of %zu pairs had an invalid round, and were left out", id,
                           all_pairs(pairs) - pairs->count, all_pairs(pairs));
    }
    return result;
}
