#include "stats/scatter.h"

#include "base/numbers.h"
#include "stats/robust.h"

#include <math.h>

/* Past this, t hardly changes. */
enum { MAX_DEGREES = 60 };

wb_scatter wb_scatter_of(double *values, size_t count)
{
    return wb_scatter_trimmed(values, count, count / 10);
}

wb_scatter wb_scatter_trimmed(double *values, size_t count, size_t cut)
{
    const double median = wb_estimate_median(values, count, 0).median;
    if (count < 2) {
        return (wb_scatter){median, INFINITY, count};
    }
    double sum = 0;
    double squares = 0;
    for (size_t at = 0; at < count; at++) {
        const double offset = values[WB_MIN(WB_MAX(at, cut), count - 1 - cut)] - median;
        sum += offset;
        squares += offset * offset;
    }
    const double mean = sum / (double)count;
    const size_t kept = count - 2 * cut;
    return (wb_scatter){median + mean, fmax(0, squares - sum * mean) / (double)(kept - 1), kept};
}

/* The chance that t exceeds sqrt(degrees) * tan(angle), by the finite series in the cosine. */
static double student_tail(double angle, size_t degrees)
{
    const size_t odd = degrees % 2;
    double term = odd ? cos(angle) : 1;
    double sum = 0;
    for (size_t power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return (1 - (odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum)) / 2;
}

double wb_student_quantile(double risk, size_t degrees_of_freedom)
{
    const size_t degrees = WB_MIN(WB_MAX(degrees_of_freedom, 1), MAX_DEGREES);
    double low = 0;
    double high = M_PI_2;
    for (int step = 0; step < 36; step++) {
        const double middle = (low + high) / 2;
        *(student_tail(middle, degrees) > risk ? &low : &high) = middle;
    }
    return sqrt((double)degrees) * tan(high);
}

double wb_scatter_margin(wb_scatter a, wb_scatter b, double risk)
{
    const double of_a = a.variance / (double)a.count;
    const double of_b = b.variance / (double)b.count;
    const double variance = of_a + of_b;
    if (!isnormal(variance)) {
        return variance < 1 ? 0 : INFINITY;
    }
    const double degrees = 1 / (pow(of_a / variance, 2) / (double)WB_MAX(a.count - 1, 1) +
                                pow(of_b / variance, 2) / (double)WB_MAX(b.count - 1, 1));
    return wb_student_quantile(risk, (size_t)(degrees + 1e-6)) * sqrt(variance);
}

size_t wb_scatter_count_needed(wb_scatter a, wb_scatter b, double risk, double wanted, size_t most)
{
    size_t too_few = 1;
    size_t enough = most + 1;
    while (too_few + 1 < enough) {
        a.count = b.count = (too_few + enough) / 2;
        *(wb_scatter_margin(a, b, risk) < wanted ? &enough : &too_few) = a.count;
    }
    return enough <= most ? enough : 0;
}
