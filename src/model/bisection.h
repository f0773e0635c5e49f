/* What `bisect` found. docs/guard.md defines the fields. */
#ifndef WB_MODEL_BISECTION_H
#define WB_MODEL_BISECTION_H

#include "model/verdict.h"
#include "repository/suspects.h"

typedef enum wb_bisect_outcome {
    WB_BISECT_FOUND,
    WB_BISECT_RANGE,
    WB_BISECT_NO_CHANGE,   /* between the two ends */
    WB_BISECT_INCONCLUSIVE /* the same may be true */
} wb_bisect_outcome;

#define WB_BISECT_OUTCOME_NAMES "found|range|no_change|inconclusive"

/* One comparison, or the attempt at one. */
typedef struct wb_bisect_step {
    const char *commit;
    const char *against;
    wb_standing standing;
    double threshold_percent;
    double risk_percent;
    wb_ratio ratio;
    uint64_t pairs;
    const char *reason;
} wb_bisect_step;

typedef struct wb_bisection {
    wb_bisect_outcome outcome;
    const char *first_bad; /* NULL unless found */
    wb_texts candidates;   /* oldest first */
    const char *reason;    /* why it was not found */
    const char *good;
    const char *bad;
    const char *id; /* of the point that was followed */
    const char *metric;
    double ratio; /* of the first bad commit over its parent */
    double whole_ratio;
    wb_bisect_step *steps;
    size_t step_count;
    wb_warnings warnings;
    wb_fields labels;
} wb_bisection;

#endif
