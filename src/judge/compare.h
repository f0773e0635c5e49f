/* Judges one stored result against another. docs/baselines.md gives the rule. */
#ifndef WB_JUDGE_COMPARE_H
#define WB_JUDGE_COMPARE_H

#include "judge/verdict.h"

typedef struct wb_compare_rule {
    double threshold_percent; /* usually WB_DEFAULT_THRESHOLD_PERCENT */
    bool absolute;            /* the bare ratio decides, whatever the noise, host or settings */
    double risk_percent;      /* of a wrong "regressed" at any point; 0 for the default */
    wb_metric_gate gate;
} wb_compare_rule;

/* Takes two documents that passed wb_document_check(). The comparison has the warnings of both.
 * WB_BAD_INPUT when no point that is ok in the old document appears in the new one. */
wb_status wb_compare(wb_pool *pool, const wb_document *old_document,
                     const wb_document *new_document, wb_compare_rule rule,
                     wb_comparison **comparison, wb_error *error);

#endif
