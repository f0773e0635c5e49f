/* Judges one point from pairs of rounds: one of each side, measured back to back. */
#ifndef WB_RESULT_PAIRED_H
#define WB_RESULT_PAIRED_H

#include "result/verdict.h"

/* That any interval of a comparison ever misses its point's true ratio. */
#define WB_PAIRED_RISK 0.05

/* Starts as all zeros. */
typedef struct wb_pairs {
    size_t count;
    double old_ns[WB_MAX_ROUNDS];
    double new_ns[WB_MAX_ROUNDS];
} wb_pairs;

typedef struct wb_paired_rule {
    double threshold_percent;
    size_t points; /* in the comparison, which share the risk */
} wb_paired_rule;

/* Both figures are above 0, and there are fewer than WB_MAX_ROUNDS pairs. */
void wb_pairs_add(wb_pairs *pairs, double old_ns, double new_ns);

/* Inconclusive while more pairs are needed. It may be asked after every pair. */
wb_verdict wb_pairs_verdict(const wb_pairs *pairs, wb_paired_rule rule);

/* Appends the point's result to a verdict document, and lends it to the caller. */
json_t *wb_pairs_describe(const wb_pairs *pairs, wb_paired_rule rule, const char *id,
                          json_t *verdicts);

#endif
