/* Judges one result against an earlier one, for a reader and not for a gate: a point that the new
 * run left out is listed, where `compare` would call it regressed. */
#ifndef WB_REPORT_COUNTERPARTS_H
#define WB_REPORT_COUNTERPARTS_H

#include "report/source.h"

typedef struct wb_pairing_rule {
    double threshold_percent;
    bool any_work; /* points of one id are counterparts even if their hosts or settings differ */
} wb_pairing_rule;

typedef struct wb_judged_pair {
    const wb_comparison *comparison; /* of the counterparts; NULL when there are none */
    const char *difference;          /* the first that kept two points of one id apart, or "" */

    /* The ids of the points that were left out. */
    wb_texts not_measured;
    wb_texts new_only;
    wb_texts different;
} wb_judged_pair;

/* Logs, verdicts and sweeps have no counterparts. */
wb_judged_pair wb_judge_pair(wb_pool *pool, const wb_source *older, const wb_source *newer,
                             wb_pairing_rule rule);

#endif
