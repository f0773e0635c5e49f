/* Verdicts on points, and the document that holds them. docs/gating.md defines its fields. */
#ifndef WB_RESULT_VERDICT_H
#define WB_RESULT_VERDICT_H

#include "result/document.h"

/* From the best to the worst. */
typedef enum wb_verdict { WB_IMPROVED, WB_PASS, WB_INCONCLUSIVE, WB_REGRESSED } wb_verdict;

#define WB_VERDICT_NAMES "improved|pass|inconclusive|regressed"
#define WB_DEFAULT_THRESHOLD_PERCENT 10.0
#define WB_DEFAULT_RISK_PERCENT 5.0
#define WB_MAX_RISK_PERCENT 25.0

/* New time over old time, and the range that the true ratio may lie in. */
typedef struct wb_ratio {
    double value;
    double low;
    double high;
} wb_ratio;

/* Regressed when the whole range is over the threshold, inconclusive when a part is, and improved
 * when all of it is as far on the other side. Exactly at the threshold passes. */
wb_verdict wb_verdict_for(wb_ratio ratio, double threshold_percent);

/* One point's share, as a fraction, of the chance that a comparison wrongly says "regressed".
 * A `risk_percent` of 0 stands for the default. */
double wb_risk_per_point(double risk_percent, size_t points);

/* The `verdict` of a result, or of a finished document. */
wb_verdict wb_verdict_of(const json_t *judged);

/* A document with no results yet. `method` is "stored", "absolute" or "paired". */
json_t *wb_verdicts_new(const char *method, double threshold_percent);

/* Appends a result without figures, and lends it to the caller. */
json_t *wb_verdicts_add(json_t *verdicts, const char *id, wb_verdict verdict);

void wb_verdict_set_figures(json_t *result, wb_ratio ratio, double old_ns, double new_ns);
void wb_verdict_set_reason(json_t *result, const char *format, ...) WB_PRINTF(2, 3);

/* Appends a line to `notes`, unless it is there already. */
void wb_verdicts_note(json_t *verdicts, const char *format, ...) WB_PRINTF(2, 3);

/* Deals with a point that has no figure on one side or both; a side that lacks it is NULL. One
 * that lost its figure has regressed. False, with nothing done, when both sides are ok. */
bool wb_verdicts_add_unmatched(json_t *verdicts, const json_t *old_point, const json_t *new_point);

/* Puts the worst result first, and sets the verdict of the whole: that of the worst, or "improved"
 * when some improved and the rest pass. With no result it is "inconclusive". */
void wb_verdicts_finish(json_t *verdicts);

#endif
