/* Measures two wirebenches in turns, so that the host's noise falls on both alike. */
#ifndef WB_CONTROLLER_AB_H
#define WB_CONTROLLER_AB_H

#include "controller/run.h"
#include "judge/paired.h"

typedef struct wb_ab_rule {
    double threshold_percent;
    double risk_percent; /* 0 for the default */
    wb_metric_gate gate;
    bool is_follow_up;  /* its points are some of those of an earlier comparison */
    int64_t budget_ns;  /* 0 gives each point a fair share; see docs/gating.md */
    uint32_t max_pairs; /* valid ones for one point; 0 for WB_MAX_ROUNDS */
    bool length_given;  /* the user chose the length of a round, so it is never shortened */
    uint64_t seed;      /* of the order */
    wb_progress *progress;
    wb_texts built_libraries; /* each side must have its own; see wb_libraries_check_apart() */
} wb_ab_rule;

/* Matches the two plans' points by id, and gives each pairs of rounds until it has a verdict or the
 * budget is spent. Gives a finished comparison, in `pool`. WB_BAD_INPUT when no point is open on
 * both sides; other failures are those of wb_session_measure(). */
wb_status wb_ab_run(wb_pool *pool, wb_plan sides[WB_SIDES], const wb_ab_rule *how,
                    wb_comparison **comparison, wb_error *error);

#endif
