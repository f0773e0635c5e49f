/* How far the means of two runs can differ by chance. */
#ifndef WB_STATS_SCATTER_H
#define WB_STATS_SCATTER_H

#include <stddef.h>

typedef struct wb_scatter {
    double mean;
    double variance; /* of one value; INFINITY with fewer than two */
    size_t count;
} wb_scatter;

/* Of `count` values, which it sorts. The highest and the lowest tenth count as the nearest value
 * that remains (Yuen's method), so that one disturbed value in ten does not matter. */
wb_scatter wb_scatter_of(double *values, size_t count);

/* The same with `cut` values at each end, which must leave two. */
wb_scatter wb_scatter_trimmed(double *values, size_t count, size_t cut);

/* What Student's t exceeds with the chance `risk`, which is under 0.5. */
double wb_student_quantile(double risk, size_t degrees_of_freedom);

/* The error in the difference of the two means that is exceeded, in a given direction, with the
 * chance `risk` (Welch's method). It assumes independent, roughly normal values. */
double wb_scatter_margin(wb_scatter a, wb_scatter b, double risk);

/* The fewest values on each side that would bring that margin under `wanted`, if they scattered as
 * these do. 0 when `most` would not. */
size_t wb_scatter_count_needed(wb_scatter a, wb_scatter b, double risk, double wanted, size_t most);

#endif
