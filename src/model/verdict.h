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

/* The new figure over the old, and the range that the true ratio may lie in. What is unknown is 0
 * or infinite. */
typedef struct wb_ratio {
    double value;
    double low;
    double high;
} wb_ratio;

/* The figures that are judged. In each, more is worse. */
typedef enum wb_metric {
    WB_METRIC_P50, /* for an unpaced stream, the time per message */
    WB_METRIC_P99,
    WB_METRIC_CPU,
    WB_METRIC_MEMORY,
    WB_METRIC_MISSED, /* the share of a topic's deliveries that missed their deadline */
    WB_METRICS
} wb_metric;

#define WB_METRIC_NAMES "p50|p99|cpu|memory|missed"

static inline wb_label wb_metric_name(wb_metric metric)
{
    return wb_format_choice(WB_METRIC_NAMES, metric);
}

/* What --gate was given. All zeros gates p50 alone. */
typedef struct wb_metric_gate {
    bool named[WB_METRICS];
    bool has_threshold[WB_METRICS]; /* of its own, in place of --threshold */
    double threshold_percent[WB_METRICS];
} wb_metric_gate;

typedef enum wb_metric_unit {
    WB_UNIT_NS,
    WB_UNIT_BYTES,
    WB_UNIT_PERCENT /* of one CPU, or of the deliveries */
} wb_metric_unit;

#define WB_METRIC_UNIT_NAMES "ns|bytes|percent"

typedef struct wb_metric_verdict {
    wb_verdict verdict;
    bool gated; /* it counts towards the point's verdict */
    double threshold_percent;
    wb_ratio ratio;
    double old_value; /* 0 when that side lacks the figure */
    double new_value;
    wb_metric_unit unit;
    const char *reason;
    wb_fields other;
} wb_metric_verdict;

typedef struct wb_metric_verdicts {
    wb_metric_verdict *of[WB_METRICS]; /* NULL for one that its bench does not have */
    wb_fields other;
} wb_metric_verdicts;

typedef struct wb_point_verdict {
    const char *id;
    wb_verdict verdict;          /* the worst of the gated metrics */
    wb_metric_verdicts *metrics; /* NULL in an old file, and for a point with no figures */
    wb_ratio ratio;              /* of p50, whatever is gated */
    double old_ns;               /* time per message */
    double new_ns;
    bool paired; /* from `ab`, which gives the next three */
    uint64_t pairs;
    uint64_t old_invalid_rounds;
    uint64_t new_invalid_rounds;
    bool uncounted; /* those two are unknown, as in a file of release 0.1.0 */
    const char *reason;
    wb_fields other;
} wb_point_verdict;

/* NULL when the result has none for that metric. */
static inline const wb_metric_verdict *wb_metric_verdict_of(const wb_point_verdict *result,
                                                            wb_metric metric)
{
    return result->metrics != NULL ? result->metrics->of[metric] : NULL;
}

typedef struct wb_comparison {
    wb_verdict verdict;
    const char *method;       /* "stored", "absolute" or "paired" */
    double threshold_percent; /* of p50 */
    wb_fields gate; /* the threshold of each metric that --gate named; empty without the flag */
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
