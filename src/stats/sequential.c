#include "stats/sequential.h"

#include <math.h>

/* Each value falls below the true median as a fair coin falls. This is the logarithm of how much
 * better a bent coin, its bias drawn from Jeffreys' prior, explains `below` of `count`. For a fair
 * coin that ratio is a martingale with mean 1, so it ever reaches 1 / risk with a chance of at most
 * `risk` (Ville's inequality). */
static double evidence(size_t below, size_t count)
{
    const double n = (double)count;
    const double k = (double)below;
    return lgamma(k + 0.5) + lgamma(n - k + 0.5) - lgamma(n + 1) - log(M_PI) + n * M_LN2;
}

wb_estimate wb_estimate_median_so_far(double *values, size_t count, double risk)
{
    wb_estimate estimate = {.median = wb_estimate_median(values, count, 0).median,
                            .low = -INFINITY,
                            .high = INFINITY,
                            .confidence = 1 - risk};
    for (size_t below = 0; 2 * below < count && evidence(below, count) >= -log(risk); below++) {
        estimate.low = values[below];
        estimate.high = values[count - 1 - below];
    }
    return estimate;
}
