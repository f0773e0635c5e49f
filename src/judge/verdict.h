/* What `compare` and `ab` share: the rule for a verdict, and how a comparison is put together. */
#ifndef WB_JUDGE_VERDICT_H
#define WB_JUDGE_VERDICT_H

#include "model/document.h"

#define WB_DEFAULT_RISK_PERCENT 5.0
#define WB_MAX_RISK_PERCENT 25.0

enum { WB_OLD, WB_NEW, WB_SIDES };

/* Regressed when the whole range is over the threshold, inconclusive when a part is, and improved
 * when all of it is as far on the other side. Exactly at the threshold passes. */
wb_verdict wb_verdict_for(wb_ratio ratio, double threshold_percent);

/* The worse of the two, but "improved" when one improved and the other passes. */
wb_verdict wb_verdict_of_both(wb_verdict one, wb_verdict other);

/* One point's share, as a fraction, of the chance that a comparison wrongly says "regressed".
 * A `risk_percent` of 0 stands for the default. */
double wb_risk_per_point(double risk_percent, size_t points);

/* One with no results yet. `method` is "stored", "absolute" or "paired". */
wb_comparison *wb_comparison_new(wb_pool *pool, const char *method, double threshold_percent);

/* Appends a result without figures. The pointer lasts until the next is added. */
wb_point_verdict *wb_comparison_add(wb_pool *pool, wb_comparison *comparison, const char *id,
                                    wb_verdict verdict);

/* Gives the result that metric, without figures. */
wb_metric_verdict *wb_result_add_metric(wb_pool *pool, wb_point_verdict *result, wb_metric metric);

/* Appends a line to `notes`, unless it is there already. */
void wb_comparison_note(wb_pool *pool, wb_comparison *comparison, const char *format, ...)
    WB_PRINTF(3, 4);

/* Deals with a point that has no figure on one side or both; a side that lacks it is NULL. One
 * that lost its figure has regressed. False, with nothing done, when both sides are ok. */
bool wb_comparison_add_unmatched(wb_pool *pool, wb_comparison *comparison,
                                 const wb_point *old_point, const wb_point *new_point);

/* Puts the worst result first, and sets the verdict of the whole: that of the worst, or "improved"
 * when some improved and the rest pass. With no result it is "inconclusive". */
void wb_comparison_finish(wb_pool *pool, wb_comparison *comparison);

#endif
