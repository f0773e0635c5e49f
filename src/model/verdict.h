/* Verdicts on points, and the comparison that holds them. docs/gating.md defines their fields. */
#ifndef WB_MODEL_VERDICT_H
#define WB_MODEL_VERDICT_H

#include "base/units.h"
#include "base/warnings.h"

/* From the best to the worst. */
typedef enum wb_verdict { WB_IMPROVED, WB_PASS, WB_INCONCLUSIVE, WB_REGRESSED } wb_verdict;

#define WB_VERDICT_NAMES "improved|pass|inconclusive|regressed"
#define WB_DEFAULT_THRESHOLD_PERCENT 10.0

static inline wb_label wb_verdict_name(wb_verdict verdict)
{
    return wb_format_choice(WB_VERDICT_NAMES, verdict);
}

/* New time over old time, and the range that the true ratio may lie in. What is unknown is 0 or
 * infinite. */
typedef struct wb_ratio {
    double value;
    double low;
    double high;
} wb_ratio;

typedef struct wb_point_verdict {
    const char *id;
    wb_verdict verdict;
    wb_ratio ratio;
    double old_ns; /* time per message */
    double new_ns;
    bool paired; /* from `ab`, which gives the next three */
    uint64_t pairs;
    uint64_t old_invalid_rounds;
    uint64_t new_invalid_rounds;
    bool uncounted; /* those two are unknown, as in a file of release 0.1.0 */
    const char *reason;
    wb_fields other;
} wb_point_verdict;

typedef struct wb_comparison {
    wb_verdict verdict;
    const char *method; /* "stored", "absolute" or "paired" */
    double threshold_percent;
    wb_texts notes;
    wb_warnings warnings;
    wb_fields labels;
    wb_fields old_build;
    wb_fields new_build;
    wb_point_verdict *results; /* the worst first */
    size_t result_count;
    wb_fields other;
} wb_comparison;

#endif
