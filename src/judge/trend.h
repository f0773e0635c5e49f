/* Steps and slow drifts in the history of one figure. docs/trend.md gives the method.
 * judge/trend_history.h makes such series from results. */
#ifndef WB_JUDGE_TREND_H
#define WB_JUDGE_TREND_H

#include "base/pool.h"

#define WB_TREND_THRESHOLD_PERCENT 5.0
#define WB_TREND_LEAST_THRESHOLD_PERCENT 0.1

/* A level counts once it has held for this many runs, so a step needs twice as many. */
enum { WB_TREND_LEAST_RUNS = 3 };

/* One run's wb_point_cost(): time per message, so that more is worse. */
typedef struct wb_trend_sample {
    double ns;           /* above 0 */
    double floor_ns;     /* 0 without a floor */
    size_t run;          /* the caller's own number for it */
    double paired_ratio; /* the median of each round over its own floor; 0 if unknown */
    uint64_t floor_kind; /* equal where the floors did the same work */
} wb_trend_sample;

typedef enum wb_change_kind { WB_CHANGE_STEP, WB_CHANGE_DRIFT } wb_change_kind;
typedef enum wb_change_cause {
    WB_CHANGE_UNEXPLAINED,
    WB_CHANGE_OF_CODE,
    WB_CHANGE_OF_HOST
} wb_change_cause;

#define WB_CHANGE_KIND_NAMES "step|drift"
#define WB_CHANGE_CAUSE_NAMES "unknown|code|host"

typedef struct wb_change {
    wb_change_kind kind;
    wb_change_cause cause;
    size_t first; /* the first sample at a step's new level, or the one at which a drift starts */
    size_t last;  /* the last sample at that level, or of the drift */
    double before_ns;
    double after_ns;
    double ratio;       /* after over before; of a change in the code, less the host's part */
    double floor_ratio; /* the same for the floor; 0 without floors */
} wb_change;

typedef struct wb_changes {
    wb_change *items; /* the earliest first */
    size_t count;
} wb_changes;

/* The samples are in the order of time. Changes below `threshold_percent`, which is above 0, are
 * left out. */
wb_changes wb_trend_find(wb_pool *pool, const wb_trend_sample *samples, size_t count,
                         double threshold_percent);

#endif
