/* Judges one point from pairs of rounds: one of each side, measured back to back. */
#ifndef WB_JUDGE_PAIRED_H
#define WB_JUDGE_PAIRED_H

#include "judge/delivery.h"
#include "judge/gate.h"

/* Of both sides together: what a point usually needs, with room to spare. */
#define WB_ROUNDS_PER_VERDICT 40

/* Starts as all zeros. Here a round that failed counts as invalid too. */
typedef struct wb_pairs {
    size_t count; /* of pairs with two valid rounds */
    double figures[WB_RATIO_METRICS][WB_SIDES][WB_MAX_ROUNDS];
    bool too_short[WB_MAX_ROUNDS]; /* one of its rounds had too few samples for p99 */
    size_t too_short_count;
    int64_t unaffordable_round_ns; /* what p99 needs, if the caller will not measure that long */
    wb_metric_figures latest[WB_SIDES];
    size_t invalid_alone[WB_SIDES]; /* pairs in which only this side's round was invalid */
    size_t invalid_together;
    wb_delivery_pairs deliveries; /* of a topic; the caller adds each pair */
    wb_error cause[WB_SIDES];     /* of the side's latest invalid round; the caller sets it */
} wb_pairs;

typedef struct wb_paired_rule {
    double threshold_percent;
    size_t points;       /* in the comparison, which share the risk */
    double risk_percent; /* 0 for the default */
    wb_metric_gate gate;
} wb_paired_rule;

/* An invalid round has no figures. Only while wb_pairs_want_more(). */
void wb_pairs_add(wb_pairs *pairs, const wb_metric_figures rounds[WB_SIDES]);

/* It may be asked after every pair. */
wb_verdict wb_pairs_verdict(const wb_pairs *pairs, wb_paired_rule rule);

/* Whether the verdict is inconclusive, and another pair may change that. */
bool wb_pairs_want_more(const wb_pairs *pairs, wb_paired_rule rule);

/* Whether every round of one side was invalid so far, and none of the other. */
bool wb_pairs_one_side_is_broken(const wb_pairs *pairs);

/* Appends the point's result to a comparison. The pointer lasts until the next is added. */
wb_point_verdict *wb_pairs_describe(wb_pool *pool, wb_comparison *comparison, const wb_pairs *pairs,
                                    wb_paired_rule rule, const char *id);

#endif
