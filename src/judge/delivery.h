/* Judges what a topic lost and what missed its deadline, since latency alone favours a side that
 * drops its slow messages. Loss comes in bursts, so a round is the unit of evidence. docs/gating.md
 * gives the rule. */
#ifndef WB_JUDGE_DELIVERY_H
#define WB_JUDGE_DELIVERY_H

#include "judge/verdict.h"

/* A topic's latency gets this share of its risk, and the two counts share the rest. */
#define WB_LATENCY_SHARE_OF_RISK 0.5

enum { WB_LOST, WB_MISSED, WB_SHORTFALLS };

typedef struct wb_delivery_counts {
    double due;
    double short_by[WB_SHORTFALLS];
} wb_delivery_counts;

/* All zeros unless it is a topic. */
wb_delivery_counts wb_delivery_counts_of(const wb_point *point);

/* What the rounds of two sides show. Starts as all zeros. */
typedef struct wb_delivery_evidence {
    wb_delivery_counts total[WB_SIDES];
    bool worse[WB_SHORTFALLS];   /* on the new side, beyond chance */
    bool suspect[WB_SHORTFALLS]; /* too much to pass, although it may be chance */
    bool too_little;             /* to say that nothing rose; the caller sets it */
} wb_delivery_evidence;

/* From two separate runs. A `risk` of 0 judges the bare totals. */
wb_delivery_evidence wb_delivery_of_runs(const wb_point *was, const wb_point *is,
                                         double threshold_percent, double risk);

/* Pairs of rounds so far. Starts as all zeros. */
typedef struct wb_delivery_pairs {
    size_t count;
    wb_delivery_counts total[WB_SIDES];
    size_t over[WB_SHORTFALLS]; /* pairs whose new side was past the threshold */
    size_t under[WB_SHORTFALLS];
} wb_delivery_pairs;

/* Does nothing unless deliveries were due on both sides. */
void wb_delivery_add_pair(wb_delivery_pairs *pairs, const wb_delivery_counts rounds[WB_SIDES],
                          double threshold_percent);

/* It may be asked after every pair. */
wb_delivery_evidence wb_delivery_of_pairs(const wb_delivery_pairs *pairs, double threshold_percent,
                                          double risk);

/* The verdict on a topic whose time alone got `of_time`. */
wb_verdict wb_delivery_verdict(const wb_delivery_evidence *evidence, double threshold_percent,
                               wb_verdict of_time);

/* Sets that verdict in `result`, which has the time's. Adds the counts to its reason, and the
 * missed deadlines to its metrics. */
void wb_delivery_amend(wb_pool *pool, const wb_delivery_evidence *evidence,
                       double threshold_percent, wb_point_verdict *result);

#endif
