#include "report/heat_map.h"

#include "report/naming.h"

#include <math.h>

const char *wb_name_cause(wb_cause cause)
{
    static const char *const names[WB_CAUSES] = {[WB_CAUSE_UNKNOWN] = "unknown",
                                                 [WB_CAUSE_PREEMPTED] = "preempted",
                                                 [WB_CAUSE_STOLEN] = "stolen by the hypervisor",
                                                 [WB_CAUSE_THROTTLED] = "throttled",
                                                 [WB_CAUSE_PAGE_FAULT] = "page fault",
                                                 [WB_CAUSE_INTERRUPTS] = "interrupts",
                                                 [WB_CAUSE_REPAIR] = "repair",
                                                 [WB_CAUSE_TRANSPORT] = "the transport"};
    return names[cause];
}

/* Some neighbouring intervals. Percentiles cannot be merged, so these are the highest. */
typedef struct column {
    double from, to;
    const wb_interval *first, *end;
    double lost;
    double ns[3]; /* p50, p99 and the maximum */
} column;

static double end_of(const wb_point *point, const wb_interval *interval)
{
    if (interval + 1 < point->timeline + point->interval_count) {
        return (double)interval[1].t_ns;
    }
    const double before = interval > point->timeline ? (double)interval[-1].t_ns : 0;
    return (double)interval->t_ns +
           (point->interval_ns > 0 ? (double)point->interval_ns : (double)interval->t_ns - before);
}

static column column_of(const wb_point *point, size_t start, size_t count)
{
    column merged = {.first = point->timeline + start,
                     .end = point->timeline + WB_MIN(start + count, point->interval_count)};
    merged.from = (double)merged.first->t_ns;
    merged.to = end_of(point, merged.end - 1);
    for (const wb_interval *interval = merged.first; interval < merged.end; interval++) {
        merged.lost += (double)interval->lost;
        merged.ns[0] = fmax(merged.ns[0], interval->p50_ns);
        merged.ns[1] = fmax(merged.ns[1], interval->p99_ns);
        merged.ns[2] = fmax(merged.ns[2], interval->max_ns);
    }
    return merged;
}

static size_t end_bin_of(const wb_interval *interval)
{
    return WB_MIN((size_t)interval->first_bin + interval->bin_count, WB_TIMELINE_BINS);
}

static void add_heat(wb_pool *pool, wb_chart_view *view, const wb_point *point,
                     const column *columns, size_t count)
{
    size_t low = WB_TIMELINE_BINS;
    size_t high = 0;
    for (size_t at = 0; at < point->interval_count; at++) {
        if (point->timeline[at].bin_count > 0) {
            low = WB_MIN(low, point->timeline[at].first_bin);
            high = WB_MAX(high, end_bin_of(&point->timeline[at]));
        }
    }
    if (low >= high) {
        return;
    }
    for (size_t bin = low; bin <= high; bin++) {
        *WB_APPEND(pool, view->edges, view->edge_count) = wb_timeline_bin_ns((uint32_t)bin);
    }
    for (const column *each = columns; each < columns + count; each++) {
        uint64_t *counts = wb_pool_alloc(pool, high - low, sizeof *counts);
        for (const wb_interval *interval = each->first; interval < each->end; interval++) {
            for (size_t bin = interval->first_bin; bin < end_bin_of(interval); bin++) {
                counts[bin - low] += interval->bins[bin - interval->first_bin];
            }
        }
        *WB_APPEND(pool, view->columns, view->column_count) =
            (wb_heat_column){each->from, each->to, counts};
    }
}

/* Without a heat map the maximum is drawn too, since nothing else shows it. */
static void add_lines(wb_chart *chart, const column *columns, size_t count, bool merged, bool heat)
{
    static const char *const figures[] = {"p50", "p99", "max"};
    for (size_t figure = 0; figure < WB_COUNT(figures) - heat; figure++) {
        wb_add_line(chart,
                    (wb_chart_line){.name = wb_pool_text(chart->pool, "%s%s",
                                                         merged ? "highest " : "", figures[figure]),
                                    .look = figures[figure],
                                    .dots = true});
        for (const column *each = columns; each < columns + count; each++) {
            if (each->ns[figure] > 0) {
                wb_add_point(chart, (wb_chart_point){.x = (each->from + each->to) / 2,
                                                     .y = each->ns[figure]});
            }
        }
    }
    wb_add_line(chart, (wb_chart_line){.name = "lost", .look = "lost", .dots = true});
    for (const column *each = columns; each < columns + count; each++) {
        if (each->lost > 0) {
            wb_add_point(chart, (wb_chart_point){
                                    .x = (each->from + each->to) / 2,
                                    .status = wb_pool_text(chart->pool, "%.0f lost", each->lost)});
        }
    }
}

static void add_spikes(wb_chart *chart, const wb_point *point)
{
    for (wb_cause cause = 0; cause < WB_CAUSES; cause++) {
        wb_add_line(chart, (wb_chart_line){
                               .name = wb_pool_text(chart->pool, "spike: %s", wb_name_cause(cause)),
                               .style = cause,
                               .look = cause == WB_CAUSE_UNKNOWN ? "unknown" : NULL,
                               .dots = true});
        for (size_t at = 0; at < point->spike_count; at++) {
            const wb_spike *spike = &point->spikes[at];
            if (spike->cause == cause && spike->latency_ns > 0) {
                wb_add_point(chart, (wb_chart_point){.x = (double)spike->t_ns,
                                                     .y = spike->latency_ns,
                                                     .note = spike->reason});
            }
        }
    }
}

void wb_plot_timeline(wb_chart *chart, const char *label, const wb_point *point,
                      size_t most_columns)
{
    const size_t width = (point->interval_count + most_columns - 1) / most_columns;
    column *columns = NULL;
    size_t count = 0;
    for (size_t start = 0; start < point->interval_count; start += width) {
        *WB_APPEND(chart->pool, columns, count) = column_of(point, start, width);
    }
    wb_chart_view *view = wb_add_view(chart, label);
    add_heat(chart->pool, view, point, columns, count);
    add_lines(chart, columns, count, width > 1, view->edge_count > 0);
    add_spikes(chart, point);
}
