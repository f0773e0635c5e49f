#include "stats/robust.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

void wb_sort(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
}

double wb_quantile(double *values, size_t count, double share)
{
    wb_sort(values, count);
    const double place = share * (double)(count - 1);
    const double below = values[(size_t)place];
    return below + (place - floor(place)) * (values[(size_t)ceil(place)] - below);
}

/* The chance that exactly `below` of `count` values fall below the true median. */
static double chance_of(size_t below, size_t count)
{
    const double n = (double)count;
    const double k = (double)below;
    return exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * M_LN2);
}

wb_estimate wb_estimate_median(double *values, size_t count, double confidence)
{
    if (count == 0) {
        return (wb_estimate){0};
    }
    wb_sort(values, count);
    size_t trimmed = 0;
    double miss = 2 * chance_of(0, count);
    while (2 * (trimmed + 1) < count &&
           miss + 2 * chance_of(trimmed + 1, count) <= 1 - confidence) {
        miss += 2 * chance_of(++trimmed, count);
    }
    return (wb_estimate){.median = (values[(count - 1) / 2] + values[count / 2]) / 2,
                         .low = values[trimmed],
                         .high = values[count - 1 - trimmed],
                         .confidence = fmax(0, 1 - miss)};
}
