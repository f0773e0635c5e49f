#include "report/terminal_spikes.h"

#include "report/table.h"

/* The lines are shared among the points. */
enum { MOST_FOR_A_POINT = 5, USUAL_LINES = 20 };

static bool is_worse(const wb_spike *one, const wb_spike *other)
{
    return one->latency_ns > other->latency_ns ||
           (one->latency_ns == other->latency_ns && one < other);
}

/* The worst of those that are milder than `last`, which may be NULL. */
static const wb_spike *next_worst(const wb_point *point, const wb_spike *last)
{
    const wb_spike *worst = NULL;
    for (size_t at = 0; at < point->spike_count; at++) {
        const wb_spike *spike = &point->spikes[at];
        if ((last == NULL || is_worse(last, spike)) && (worst == NULL || is_worse(spike, worst))) {
            worst = spike;
        }
    }
    return worst;
}

static void add_point(wb_table *table, const wb_point *point, size_t lines)
{
    if (point->spike_count == 0) {
        wb_table_row(table, "%s\tno spikes", point->id);
    }
    const wb_spike *spike = NULL;
    for (size_t line = 0; line < lines && (spike = next_worst(point, spike)) != NULL; line++) {
        wb_table_row(table, "%s\t%.3f s\t%s\t%s\t%s", line == 0 ? point->id : "",
                     (double)spike->t_ns / 1e9, wb_format_ns(spike->latency_ns).text,
                     wb_format_choice(WB_CAUSE_NAMES, spike->cause).text, spike->reason);
    }
}

void wb_report_terminal_spikes(FILE *out, const wb_document *document)
{
    size_t points = 0;
    for (size_t at = 0; at < document->point_count; at++) {
        points += document->points[at].interval_count > 0;
    }
    if (points == 0) {
        return;
    }
    wb_table table = {.align = "lrrll"};
    wb_table_row(&table, "point\tat\tlatency\tcause\tevidence");
    for (size_t at = 0; at < document->point_count; at++) {
        if (document->points[at].interval_count > 0) {
            add_point(&table, &document->points[at],
                      wb_clamp(USUAL_LINES / points, 1, MOST_FOR_A_POINT));
        }
    }
    fputs("\nWorst spikes, and their likely causes\n", out);
    wb_table_write(&table, out);
}
