#include "judge/bisection.h"

#include "judge/metrics.h"

#include <math.h>
#include <string.h>

void wb_bisect_halve(double *threshold_percent, wb_metric_gate *gate)
{
    *threshold_percent /= 2;
    for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
        gate->threshold_percent[metric] /= 2;
    }
}

static wb_metric_verdict figures_of(const wb_point_verdict *result, wb_metric metric)
{
    const wb_metric_verdict *figures = wb_metric_verdict_of(result, metric);
    return figures != NULL ? *figures : (wb_metric_verdict){0};
}

wb_change wb_bisect_choose(const wb_comparison *ends)
{
    wb_change worst = {.id = ends->results[0].id, .ends_percent = ends->threshold_percent};
    for (size_t at = 0; at < ends->result_count; at++) {
        const wb_point_verdict *result = &ends->results[at];
        for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
            const wb_metric_verdict figures = figures_of(result, metric);
            if (result->verdict == WB_REGRESSED && figures.gated &&
                figures.verdict == WB_REGRESSED && figures.ratio.value > worst.ratio) {
                worst = (wb_change){result->id, true, metric, figures.ratio.value,
                                    figures.threshold_percent};
            }
        }
    }
    return worst;
}

double wb_bisect_step_percent(const wb_change *change)
{
    if (!change->has_figure) {
        return change->ends_percent;
    }
    const double halfway = (sqrt(change->ratio) - 1) * 100;
    return change->ends_percent > 0 ? fmin(halfway, 1.5 * change->ends_percent) : halfway;
}

double wb_bisect_confirm_percent(const wb_change *change)
{
    return fmin(wb_bisect_step_percent(change), change->ends_percent);
}

/* The sum telescopes: each share is usual / (usual + n) - usual / (usual + n + 1). */
double wb_bisect_risk_share(size_t commits, size_t comparison)
{
    const double usual = 2 + log2((double)commits);
    const double place = usual + (double)comparison;
    return usual / (place * (place + 1));
}

void wb_bisect_read(const wb_change *change, const wb_comparison *verdicts, wb_bisect_step *step)
{
    const wb_point_verdict *result = NULL;
    for (size_t at = 0; at < verdicts->result_count && result == NULL; at++) {
        if (!change->has_figure || strcmp(verdicts->results[at].id, change->id) == 0) {
            result = &verdicts->results[at];
        }
    }
    if (result == NULL) {
        step->standing = WB_SKIPPED;
        step->reason = "one side lacks the point";
        return;
    }
    const wb_metric_verdict figures = figures_of(result, change->metric);
    step->ratio = figures.ratio;
    step->pairs = result->pairs;
    step->reason = result->reason;
    if (result->verdict != WB_REGRESSED) {
        step->standing = result->verdict == WB_INCONCLUSIVE ? WB_UNDECIDED : WB_GOOD;
    } else if (change->has_figure && figures.verdict != WB_REGRESSED) {
        step->standing = WB_SKIPPED;
    } else {
        step->standing = WB_BAD;
    }
}
