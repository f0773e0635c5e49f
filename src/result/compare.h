/* Judges one stored result against another. docs/gating.md gives the rule and the fields. */
#ifndef WB_RESULT_COMPARE_H
#define WB_RESULT_COMPARE_H

#include "result/verdict.h"

typedef struct wb_compare_rule {
    double threshold_percent; /* usually WB_DEFAULT_THRESHOLD_PERCENT */
    bool absolute;            /* the bare ratio decides, whatever the noise, host or settings */
    double risk_percent;      /* of a wrong "regressed" at any point; 0 for the default */
} wb_compare_rule;

/* Takes two documents that passed wb_document_parse(), and gives a new one:
 *
 *   {"verdict", "method", "threshold_percent", "notes": [text], "results": [..], "warnings"}
 *
 * `warnings` holds those of both documents, if they have any.
 * The worst result is first. Each has `id`, `verdict`, `ratio`, `ratio_low` and `ratio_high` (null
 * when unknown), `old_ns` and `new_ns` where both sides have a figure (time per message), and
 * `reason` when it is regressed or inconclusive.
 *
 * WB_BAD_INPUT when no point that is ok in the old document appears in the new one. */
wb_status wb_compare(const json_t *old_document, const json_t *new_document, wb_compare_rule rule,
                     json_t **verdicts, wb_error *error);

#endif
