#include "judge/delivery.h"

#include "stats/scatter.h"
#include "stats/sequential.h"

#include <math.h>

/* An unproven rise by this share of the deliveries is let pass: it cannot move a median. */
#define NEGLIGIBLE 0.001
#define SHARE_OF_RISK ((1 - WB_LATENCY_SHARE_OF_RISK) / WB_SHORTFALLS)

enum { PAIRS_PER_EXCUSED_ROUND = 10 };

wb_delivery_counts wb_delivery_counts_of(const wb_point *point)
{
    return wb_point_is_topic(point)
               ? (wb_delivery_counts){(double)point->sent,
                                      {(double)point->lost, (double)point->missed_deadline}}
               : (wb_delivery_counts){0};
}

static double share_of(wb_delivery_counts deliveries, size_t kind)
{
    return deliveries.due > 0 ? fmin(deliveries.short_by[kind] / deliveries.due, 1) : 0;
}

/* The threshold holds for what fell short, and for what did not. */
static double allowed(double share, double threshold_percent)
{
    return share + fmin(share, 1 - share) * threshold_percent / 100;
}

static bool has_more(const wb_delivery_counts total[WB_SIDES], int side, size_t kind,
                     double threshold_percent)
{
    return share_of(total[side], kind) >
           allowed(share_of(total[!side], kind), threshold_percent) + NEGLIGIBLE;
}

/* Rounds that agree by luck scatter no less than independent deliveries with that `chance` do. */
static wb_scatter scatter_of(const wb_point *point, size_t kind, double chance)
{
    double shares[WB_MAX_ROUNDS];
    size_t count = 0;
    double least = 0;
    for (size_t at = 0; at < WB_MIN(point->round_count, WB_MAX_ROUNDS); at++) {
        const wb_round *round = &point->rounds[at];
        const double due = (double)round->sent;
        const wb_delivery_counts made = {
            due, {fmax(due - (double)round->received, 0), (double)round->missed_deadline}};
        if (due > 0) {
            shares[count++] = share_of(made, kind);
            least += chance * (1 - chance) / due;
        }
    }
    wb_scatter scatter = wb_scatter_of(shares, count);
    scatter.variance = fmax(scatter.variance, least / (double)WB_MAX(count, 1));
    return scatter;
}

wb_delivery_evidence wb_delivery_of_runs(const wb_point *was, const wb_point *is,
                                         double threshold_percent, double risk)
{
    wb_delivery_evidence found = {.total = {wb_delivery_counts_of(was), wb_delivery_counts_of(is)}};
    for (size_t kind = 0; kind < WB_SHORTFALLS; kind++) {
        const double chance =
            (share_of(found.total[WB_OLD], kind) + share_of(found.total[WB_NEW], kind)) / 2;
        const wb_scatter before = scatter_of(was, kind, chance);
        const wb_scatter after = scatter_of(is, kind, chance);
        found.suspect[kind] = has_more(found.total, WB_NEW, kind, threshold_percent);
        found.worse[kind] = risk > 0 ? after.mean - allowed(before.mean, threshold_percent) >
                                           wb_scatter_margin(before, after, risk * SHARE_OF_RISK)
                                     : found.suspect[kind];
    }
    return found;
}

void wb_delivery_add_pair(wb_delivery_pairs *pairs, const wb_delivery_counts rounds[WB_SIDES],
                          double threshold_percent)
{
    if (rounds[WB_OLD].due == 0 || rounds[WB_NEW].due == 0) {
        return;
    }
    pairs->count++;
    for (size_t kind = 0; kind < WB_SHORTFALLS; kind++) {
        const double limit = allowed(share_of(rounds[WB_OLD], kind), threshold_percent);
        pairs->over[kind] += share_of(rounds[WB_NEW], kind) > limit;
        pairs->under[kind] += share_of(rounds[WB_NEW], kind) < limit;
    }
    for (int side = 0; side < WB_SIDES; side++) {
        pairs->total[side].due += rounds[side].due;
        pairs->total[side].short_by[WB_LOST] += rounds[side].short_by[WB_LOST];
        pairs->total[side].short_by[WB_MISSED] += rounds[side].short_by[WB_MISSED];
    }
}

wb_delivery_evidence wb_delivery_of_pairs(const wb_delivery_pairs *pairs, double threshold_percent,
                                          double risk)
{
    wb_delivery_evidence found = {.total = {pairs->total[WB_OLD], pairs->total[WB_NEW]}};
    for (size_t kind = 0; kind < WB_SHORTFALLS; kind++) {
        found.worse[kind] =
            wb_coin_favours_heads(pairs->over[kind], pairs->under[kind], risk * SHARE_OF_RISK);
        found.suspect[kind] =
            pairs->over[kind] > pairs->under[kind] + pairs->count / PAIRS_PER_EXCUSED_ROUND;
    }
    found.suspect[WB_LOST] |= has_more(found.total, WB_NEW, WB_LOST, threshold_percent);
    return found;
}

/* Gives the cause, or NULL when the verdict stands. */
static const char *overrule(const wb_delivery_evidence *evidence, double threshold_percent,
                            wb_verdict *verdict)
{
    const wb_verdict of_time = *verdict;
    if (evidence->worse[WB_LOST] || evidence->worse[WB_MISSED]) {
        *verdict = WB_REGRESSED;
        return evidence->worse[WB_LOST] ? "it loses more" : "it misses more deadlines";
    }
    if (of_time == WB_REGRESSED && has_more(evidence->total, WB_OLD, WB_LOST, threshold_percent)) {
        *verdict = WB_INCONCLUSIVE;
        return "it is worse, but the old side lost more, which may flatter its figures";
    }
    if (of_time <= WB_PASS && (evidence->suspect[WB_LOST] || evidence->suspect[WB_MISSED])) {
        *verdict = WB_INCONCLUSIVE;
        return evidence->suspect[WB_LOST]
                   ? "it lost more, which may be chance; more rounds may settle it"
                   : "it missed more deadlines, which may be chance; more rounds may settle it";
    }
    if (of_time == WB_IMPROVED && has_more(evidence->total, WB_NEW, WB_LOST, 0)) {
        *verdict = WB_PASS;
        return "it is faster, but lost a little more";
    }
    return NULL;
}

wb_verdict wb_delivery_verdict(const wb_delivery_evidence *evidence, double threshold_percent,
                               wb_verdict of_time)
{
    overrule(evidence, threshold_percent, &of_time);
    return of_time;
}

static void add_missed(wb_pool *pool, const wb_delivery_evidence *evidence,
                       double threshold_percent, wb_point_verdict *result)
{
    const double was = share_of(evidence->total[WB_OLD], WB_MISSED);
    const double is = share_of(evidence->total[WB_NEW], WB_MISSED);
    wb_metric_verdict *missed = wb_result_add_metric(pool, result, WB_METRIC_MISSED);
    missed->gated = true;
    missed->threshold_percent = threshold_percent;
    missed->ratio.value = was == is ? 1 : was > 0 ? is / was : INFINITY;
    missed->old_value = 100 * was;
    missed->new_value = 100 * is;
    missed->unit = WB_UNIT_PERCENT;
    if (evidence->worse[WB_MISSED]) {
        missed->verdict = WB_REGRESSED;
        missed->reason = "it misses more deadlines";
    } else if (evidence->suspect[WB_MISSED]) {
        missed->reason = "it missed more deadlines, which may be chance";
    } else if (evidence->too_little) {
        missed->reason = "the rounds cannot tell";
    } else {
        missed->verdict = WB_PASS;
    }
}

void wb_delivery_amend(wb_pool *pool, const wb_delivery_evidence *evidence,
                       double threshold_percent, wb_point_verdict *result)
{
    static const char *const names[WB_SHORTFALLS] = {"lost", "missed"};
    const char *cause = overrule(evidence, threshold_percent, &result->verdict);
    result->reason = cause != NULL ? cause : result->reason;
    if (evidence->total[WB_NEW].due > 0) {
        add_missed(pool, evidence, threshold_percent, result);
    }
    for (size_t kind = 0; kind < WB_SHORTFALLS; kind++) {
        const double was = share_of(evidence->total[WB_OLD], kind);
        const double is = share_of(evidence->total[WB_NEW], kind);
        if (was > 0 || is > 0) {
            result->reason = wb_pool_text(pool, "%s%s%s %s before and %s now", result->reason,
                                          result->reason[0] != '\0' ? "; " : "", names[kind],
                                          wb_format_share(was).text, wb_format_share(is).text);
        }
    }
}
