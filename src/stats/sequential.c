#include "stats/sequential.h"

#include "base/error.h"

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

bool wb_median_so_far_is_bounded(size_t count, double risk)
{
    return count > 0 && evidence(0, count) >= -log(risk);
}

/* The same argument as in evidence(), with three biases in place of a prior. The greatest weight is
 * on a coin that always gives heads, so that such a coin is found out soonest. */
bool wb_coin_favours_heads(size_t heads, size_t tails, double risk)
{
    static const struct {
        double bias;
        double weight;
    } coins[] = {{1, 0.5}, {0.9, 0.25}, {0.7, 0.25}};
    double ratio = 0;
    for (size_t at = 0; at < WB_COUNT(coins); at++) {
        ratio += coins[at].weight * pow(2 * coins[at].bias, (double)heads) *
                 pow(2 - 2 * coins[at].bias, (double)tails);
    }
    return ratio >= 1 / risk;
}
