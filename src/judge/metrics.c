#include "judge/metrics.h"

#include <string.h>

/* One process alternates between the transport and other work, so its CPU time is not taken. */
static bool has_one_process(const wb_spec *spec)
{
    return strcmp(spec->bench, "send") == 0 || strcmp(spec->bench, "fragmented") == 0 ||
           strcmp(spec->transport, "null") == 0;
}

/* A graph's figure counts its daemons already. */
static double cpu_of(const wb_point *point)
{
    if (wb_spec_is_scenario(&point->spec)) {
        return point->cpu_percent;
    }
    return wb_point_is_topic(point) || point->cpu_percent <= 0
               ? point->cpu_ns_per_message
               : point->cpu_ns_per_message * (1 + point->service_cpu_percent / point->cpu_percent);
}

static double memory_of(const wb_point *point)
{
    return wb_point_is_topic(point) || point->peak_rss_bytes == 0
               ? (double)point->peak_rss_bytes
               : (double)point->peak_rss_bytes + (double)point->service_peak_rss_bytes;
}

wb_metric_figures wb_metric_figures_of(const wb_point *point)
{
    const wb_cost cost = wb_point_cost(point);
    const double cpu = cpu_of(point);
    /* The latency of an unpaced topic is only that of a full queue. */
    const bool has_tail = !cost.from_throughput;
    return (wb_metric_figures){
        .of = {[WB_METRIC_P50] = cost.ns,
               [WB_METRIC_P99] = has_tail ? point->latency.percentile_ns[WB_P99] : 0,
               [WB_METRIC_CPU] = cpu,
               [WB_METRIC_MEMORY] = memory_of(point)},
        .expected = {[WB_METRIC_P50] = true,
                     [WB_METRIC_P99] = has_tail,
                     [WB_METRIC_CPU] = cpu > 0 || !has_one_process(&point->spec),
                     [WB_METRIC_MEMORY] = true},
        .p99_unsupported = has_tail && !wb_latency_supports(&point->latency, WB_P99),
        .counts_daemon = point->service_peak_rss_bytes > 0,
        .has_timeline = point->spec.timeline_ns > 0,
        .cpu_in_percent = wb_spec_is_scenario(&point->spec),
        .spins = point->spec.wait == WB_WAIT_SPIN || point->spec.wait == WB_WAIT_YIELD,
        .paced = point->spec.rate_hz > 0};
}

double wb_metric_of_round(const wb_point *point, const wb_round *round, wb_metric metric)
{
    switch (metric) {
    case WB_METRIC_P99:
        return round->own.p99_ns;
    case WB_METRIC_CPU:
        if (wb_spec_is_scenario(&point->spec)) {
            return round->elapsed_ns > 0 ? 100 * round->cpu_ns / (double)round->elapsed_ns : 0;
        }
        return round->received > 0 ? round->cpu_ns / (double)round->received : 0;
    case WB_METRIC_MEMORY:
        return (double)round->peak_rss_bytes;
    default:
        return wb_round_cost(round).ns;
    }
}

static const char *why_no_figure(const wb_metric_figures sides[WB_SIDES], wb_metric metric)
{
    const bool was = sides[WB_OLD].of[metric] > 0;
    const bool is = sides[WB_NEW].of[metric] > 0;
    if (!was || !is) {
        return was  ? "the new side did not record this figure"
               : is ? "the old side did not record this figure"
                    : "neither side recorded this figure";
    }
    const bool is_usage = metric == WB_METRIC_CPU || metric == WB_METRIC_MEMORY;
    if (is_usage && sides[WB_OLD].counts_daemon != sides[WB_NEW].counts_daemon) {
        return "only one side counted a daemon";
    }
    if (is_usage && sides[WB_OLD].has_timeline != sides[WB_NEW].has_timeline) {
        return "only one side ran with --timeline, whose own work counts in this figure";
    }
    return metric == WB_METRIC_P99 &&
                   (sides[WB_OLD].p99_unsupported || sides[WB_NEW].p99_unsupported)
               ? "too few samples; it needs 1,000"
               : NULL;
}

const char *wb_metric_obstacle(const wb_metric_figures sides[WB_SIDES], wb_metric metric)
{
    const char *lack = why_no_figure(sides, metric);
    return lack == NULL && metric == WB_METRIC_CPU && sides[WB_NEW].spins && sides[WB_NEW].paced
               ? "ends that spin at a set rate use whole CPUs whatever their work costs; use "
                 "--wait block"
               : lack;
}

/* Spinning can hide a rise in CPU time, but cannot make one. */
wb_verdict wb_metric_verdict_for(const wb_metric_figures sides[WB_SIDES], wb_metric metric,
                                 wb_ratio ratio, double threshold_percent)
{
    const wb_verdict verdict = wb_verdict_for(ratio, threshold_percent);
    const char *obstacle =
        verdict == WB_REGRESSED ? why_no_figure(sides, metric) : wb_metric_obstacle(sides, metric);
    return obstacle == NULL ? verdict : WB_INCONCLUSIVE;
}

wb_metric_verdict *wb_metric_add(wb_pool *pool, wb_point_verdict *result,
                                 const wb_metric_figures sides[WB_SIDES], wb_metric metric,
                                 wb_ratio ratio, double threshold_percent)
{
    const char *obstacle = wb_metric_obstacle(sides, metric);
    wb_metric_verdict *added = wb_result_add_metric(pool, result, metric);
    added->verdict = wb_metric_verdict_for(sides, metric, ratio, threshold_percent);
    added->threshold_percent = threshold_percent;
    added->ratio = ratio;
    added->old_value = sides[WB_OLD].of[metric];
    added->new_value = sides[WB_NEW].of[metric];
    added->unit = metric == WB_METRIC_MEMORY                                ? WB_UNIT_BYTES
                  : metric == WB_METRIC_CPU && sides[WB_NEW].cpu_in_percent ? WB_UNIT_PERCENT
                                                                            : WB_UNIT_NS;
    if (added->verdict == WB_REGRESSED) {
        added->reason = wb_pool_text(pool, "%.1f%% worse; the threshold is %g%%",
                                     (ratio.value - 1) * 100, threshold_percent);
    } else if (obstacle != NULL) {
        added->reason = obstacle;
    }
    return added;
}

void wb_metrics_note_spinning(wb_pool *pool, wb_comparison *comparison,
                              const wb_metric_figures sides[WB_SIDES],
                              const wb_point_verdict *result)
{
    const wb_metric_verdict *cpu = wb_metric_verdict_of(result, WB_METRIC_CPU);
    if (cpu != NULL && cpu->gated && sides[WB_NEW].spins && !sides[WB_NEW].paced) {
        wb_comparison_note(pool, comparison,
                           "ends that spin count their waiting as CPU time; --wait block counts "
                           "only their work");
    }
}
