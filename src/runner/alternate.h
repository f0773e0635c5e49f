/* Measures two wirebenches in turns, so that the host's noise falls on both alike. */
#ifndef WB_RUNNER_ALTERNATE_H
#define WB_RUNNER_ALTERNATE_H

#include "runner/run.h"
#include "runner/sides.h"

typedef struct wb_alternation {
    double threshold_percent;
    double risk_percent; /* 0 for the default */
    int64_t budget_ns;   /* 0 gives each point a fair share; see docs/gating.md */
    uint32_t max_pairs;  /* valid ones for one point; 0 for WB_MAX_ROUNDS */
    uint64_t seed;       /* of the order */
    const wb_progress *progress;
} wb_alternation;

/* Matches the two plans' points by id, and gives each pairs of rounds until it has a verdict or the
 * budget is spent. Gives a finished verdict document. WB_BAD_INPUT when no point is open on both
 * sides; other failures are those of wb_session_measure(). */
wb_status wb_alternate(wb_side sides[WB_SIDES], const wb_alternation *how, json_t **verdicts,
                       wb_error *error);

#endif
