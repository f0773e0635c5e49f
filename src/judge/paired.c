#include "judge/paired.h"

#include "stats/sequential.h"

#include <math.h>

/* The ratio's interval has two ends, and only the lower can cause a wrong "regressed". At a risk r
 * that end takes at most r / (2 - r), which leaves this share for the invalid rounds. */
#define INVALID_SHARE_OF_RISK 0.4

enum { PAIRS_PER_EXCUSED_ROUND = 10, LEAST_PAIRS_TO_GIVE_UP = 4 };

void wb_pairs_add(wb_pairs *pairs, const wb_metric_figures rounds[WB_SIDES])
{
    const bool old_valid = rounds[WB_OLD].of[WB_METRIC_P50] > 0;
    const bool new_valid = rounds[WB_NEW].of[WB_METRIC_P50] > 0;
    if (old_valid != new_valid) {
        pairs->invalid_alone[old_valid ? WB_NEW : WB_OLD]++;
        return;
    }
    if (!old_valid) {
        pairs->invalid_together++;
        return;
    }
    for (size_t side = 0; side < WB_SIDES; side++) {
        for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
            pairs->figures[metric][side][pairs->count] = rounds[side].of[metric];
        }
        pairs->latest[side] = rounds[side];
    }
    const bool too_short = rounds[WB_OLD].p99_unsupported || rounds[WB_NEW].p99_unsupported;
    pairs->too_short[pairs->count++] = too_short;
    pairs->too_short_count += too_short;
}

static size_t invalid_rounds(const wb_pairs *pairs, int side)
{
    return pairs->invalid_alone[side] + pairs->invalid_together;
}

static size_t all_pairs(const wb_pairs *pairs)
{
    return pairs->count + invalid_rounds(pairs, WB_OLD) + pairs->invalid_alone[WB_NEW];
}

/* What is left for the ratios and the invalid rounds. */
static double risk_of(const wb_pairs *pairs, wb_paired_rule rule)
{
    return wb_risk_per_point(rule.risk_percent, rule.points) *
           (pairs->deliveries.count > 0 ? WB_LATENCY_SHARE_OF_RISK : 1);
}

static double threshold_of(wb_paired_rule rule, wb_metric metric)
{
    return wb_gate_threshold(&rule.gate, metric, rule.threshold_percent);
}

static wb_delivery_evidence deliveries_of(const wb_pairs *pairs, wb_paired_rule rule)
{
    return wb_delivery_of_pairs(&pairs->deliveries, threshold_of(rule, WB_METRIC_MISSED),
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

/* What the pairs show of one metric. */
typedef struct evidence {
    size_t count; /* of the pairs that tell of it */
    wb_ratio ratio;
    wb_metric_figures sides[WB_SIDES];
} evidence;

/* The rounds of a gated p99 grow. Else rounds that are mostly too short give only a hint. */
static bool p99_is_unsupported(const wb_pairs *pairs, wb_paired_rule rule)
{
    return wb_gate_has(&rule.gate, WB_METRIC_P99) ? pairs->unaffordable_round_ns > 0
                                                  : 2 * pairs->too_short_count > pairs->count;
}

static evidence evidence_of(const wb_pairs *pairs, wb_paired_rule rule, wb_metric metric)
{
    const bool unsupported = p99_is_unsupported(pairs, rule);
    const bool only_long = metric == WB_METRIC_P99 && !unsupported;
    evidence found = {.sides = {pairs->latest[WB_OLD], pairs->latest[WB_NEW]}};
    double values[WB_SIDES][WB_MAX_ROUNDS];
    double ratios[WB_MAX_ROUNDS];
    for (size_t at = 0; at < pairs->count; at++) {
        const double was = pairs->figures[metric][WB_OLD][at];
        const double is = pairs->figures[metric][WB_NEW][at];
        if (was > 0 && is > 0 && !(only_long && pairs->too_short[at])) {
            values[WB_OLD][found.count] = was;
            values[WB_NEW][found.count] = is;
            ratios[found.count++] = is / was;
        }
    }
    for (size_t side = 0; side < WB_SIDES; side++) {
        found.sides[side].p99_unsupported = unsupported;
        if (found.count > 0) {
            found.sides[side].of[metric] = wb_estimate_median(values[side], found.count, 0).median;
        }
    }
    const double risk = risk_of(pairs, rule) / (double)wb_gate_count(&rule.gate, pairs->latest);
    const wb_estimate estimate = wb_estimate_median_so_far(ratios, found.count, risk);
    found.ratio = (wb_ratio){estimate.median, estimate.low, estimate.high};
    return found;
}

/* No point passes, or is given up, before there are enough for an interval. */
static bool has_too_few(const wb_pairs *pairs, wb_paired_rule rule)
{
    return !wb_median_so_far_is_bounded(pairs->count, risk_of(pairs, rule));
}

typedef struct outlook {
    wb_verdict verdict;
    bool settled; /* more pairs would not decide it */
} outlook;

static outlook outlook_of_ratios(const wb_pairs *pairs, wb_paired_rule rule)
{
    outlook all = {WB_PASS, true};
    if (has_too_few(pairs, rule)) {
        return (outlook){WB_INCONCLUSIVE, false};
    }
    for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
        if (wb_gate_has(&rule.gate, metric) && wb_metric_applies(pairs->latest, metric)) {
            const evidence found = evidence_of(pairs, rule, metric);
            const wb_verdict verdict =
                wb_metric_verdict_for(found.sides, metric, found.ratio, threshold_of(rule, metric));
            all.verdict = wb_verdict_of_both(all.verdict, verdict);
            all.settled &=
                verdict != WB_INCONCLUSIVE || wb_metric_obstacle(found.sides, metric) != NULL;
        }
    }
    return all;
}

/* The verdict once the invalid rounds are counted too. */
static wb_verdict with_invalid_rounds(const wb_pairs *pairs, wb_paired_rule rule,
                                      wb_verdict of_ratios)
{
    if (is_to_blame(pairs, WB_NEW, rule)) {
        return WB_REGRESSED;
    }
    return of_ratios <= WB_PASS && new_side_is_suspect(pairs) ? WB_INCONCLUSIVE : of_ratios;
}

static wb_verdict verdict_given(const wb_pairs *pairs, wb_paired_rule rule, wb_verdict of_ratios)
{
    const wb_delivery_evidence deliveries = deliveries_of(pairs, rule);
    return wb_delivery_verdict(&deliveries, threshold_of(rule, WB_METRIC_MISSED),
                               with_invalid_rounds(pairs, rule, of_ratios));
}

wb_verdict wb_pairs_verdict(const wb_pairs *pairs, wb_paired_rule rule)
{
    return verdict_given(pairs, rule, outlook_of_ratios(pairs, rule).verdict);
}

bool wb_pairs_want_more(const wb_pairs *pairs, wb_paired_rule rule)
{
    const bool old_is_broken = pairs->count == 0 && is_to_blame(pairs, WB_OLD, rule);
    if (all_pairs(pairs) >= WB_MAX_ROUNDS || old_is_broken || both_sides_are_broken(pairs)) {
        return false;
    }
    /* A metric that lacks its evidence keeps the point from passing, but the rest may still fail.
     */
    const outlook ratios = outlook_of_ratios(pairs, rule);
    const bool lacking = ratios.settled && ratios.verdict == WB_INCONCLUSIVE;
    return verdict_given(pairs, rule, lacking ? WB_PASS : ratios.verdict) == WB_INCONCLUSIVE;
}

static void describe_metric(wb_pool *pool, const wb_pairs *pairs, wb_paired_rule rule,
                            wb_metric metric, wb_point_verdict *result)
{
    const evidence found = evidence_of(pairs, rule, metric);
    wb_metric_verdict *judged =
        wb_metric_add(pool, result, found.sides, metric, found.ratio, threshold_of(rule, metric));
    judged->gated = wb_gate_has(&rule.gate, metric);
    if (judged->verdict != WB_INCONCLUSIVE) {
        return;
    }
    if (metric == WB_METRIC_P99 && pairs->unaffordable_round_ns > 0) {
        const double round_ns = (double)pairs->unaffordable_round_ns;
        judged->reason = wb_pool_text(
            pool, "%s, so rounds of %s; give a higher rate, or a --budget of %s", judged->reason,
            wb_format_ns(round_ns).text, wb_format_ns(WB_ROUNDS_PER_VERDICT * round_ns).text);
    } else if (judged->reason[0] == '\0') {
        judged->reason =
            isinf(found.ratio.high)
                ? wb_pool_text(pool, "too few pairs for an interval: %zu", found.count)
                : wb_pool_text(pool, "after %zu pairs the interval still spans the threshold",
                               found.count);
    }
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
    wb_point_verdict *result = wb_comparison_add(pool, comparison, id, WB_INCONCLUSIVE);
    for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
        if (wb_metric_applies(pairs->latest, metric)) {
            describe_metric(pool, pairs, rule, metric, result);
        }
    }
    const wb_metric_verdict *median = wb_metric_verdict_of(result, WB_METRIC_P50);
    if (median != NULL) {
        result->ratio = median->ratio;
        result->old_ns = median->old_value;
        result->new_ns = median->new_value;
    }
    if (has_too_few(pairs, rule)) {
        result->reason = wb_pool_text(pool, "too few pairs for an interval: %zu", pairs->count);
    } else {
        wb_gate_conclude(pool, &rule.gate, result);
    }
    result->verdict = with_invalid_rounds(pairs, rule, result->verdict);
    result->paired = true;
    result->pairs = pairs->count;
    result->old_invalid_rounds = invalid_rounds(pairs, WB_OLD);
    result->new_invalid_rounds = invalid_rounds(pairs, WB_NEW);
    if (is_to_blame(pairs, WB_NEW, rule) ||
        (result->verdict == WB_INCONCLUSIVE &&
         (new_side_is_suspect(pairs) || 2 * pairs->count < all_pairs(pairs)))) {
        result->reason = invalid_rounds_text(pool, pairs);
    }
    wb_delivery_evidence deliveries = deliveries_of(pairs, rule);
    deliveries.too_little = has_too_few(pairs, rule);
    wb_delivery_amend(pool, &deliveries, threshold_of(rule, WB_METRIC_MISSED), result);
    wb_metrics_note_spinning(pool, comparison, pairs->latest, result);
    if (pairs->count < all_pairs(pairs)) {
        wb_comparison_note(pool, comparison,
                           "%s: %zu of %zu pairs had an invalid round, and were left out", id,
                           all_pairs(pairs) - pairs->count, all_pairs(pairs));
    }
    return result;
}
