/* Statistics that one disturbed round does not move. */
#ifndef WB_STATS_ROBUST_H
#define WB_STATS_ROBUST_H

#include <stddef.h>

typedef struct wb_estimate {
    double median;
    double low;
    double high;
    double confidence; /* that the true median lies from low to high */
} wb_estimate;

/* The median of `count` values, which it sorts, with the narrowest interval between two of them
 * that reaches `confidence` (as 0.95). It assumes independent values and no distribution. Too few
 * values give their whole range, and the lower confidence that this has; none give zeros. */
wb_estimate wb_estimate_median(double *values, size_t count, double confidence);

/* The lowest first. */
void wb_sort(double *values, size_t count);

/* Of one value or more, which it sorts. A `share` of 0.5 gives the median. */
double wb_quantile(double *values, size_t count, double share);

#endif
