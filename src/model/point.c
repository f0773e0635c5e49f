#include "model/point.h"

#include <string.h>

const char *wb_point_starvation(const wb_point *point)
{
    for (size_t at = 0; at < point->warnings.count; at++) {
        const char *kind = point->warnings.items[at].kind;
        if (strcmp(kind, "cpu_throttled") == 0 || strcmp(kind, "cpu_contended") == 0) {
            return point->warnings.items[at].text;
        }
    }
    return NULL;
}

static double time_per_message(double per_sec)
{
    return per_sec > 0 ? 1e9 / per_sec : 0;
}

static wb_cost throughput_cost(double per_sec, const wb_figures *floor)
{
    const double floor_ns = time_per_message(floor->messages_per_sec);
    return (wb_cost){.ns = time_per_message(per_sec),
                     .floor_ns = floor_ns > 0 ? floor_ns : floor->p50_ns,
                     .from_throughput = true};
}

wb_cost wb_point_cost(const wb_point *point)
{
    /* The throughput of a paced stream is only the rate that was asked for. */
    const double p50_ns = point->latency.percentile_ns[WB_P50];
    if (point->messages_per_sec == 0 || (p50_ns != 0 && point->spec.rate_hz > 0)) {
        return (wb_cost){p50_ns, point->p50_low_ns, point->p50_high_ns, point->floor.p50_ns, false};
    }
    wb_cost cost = throughput_cost(point->messages_per_sec, &point->floor);
    cost.low_ns = time_per_message(point->high_messages_per_sec);
    cost.high_ns = time_per_message(point->low_messages_per_sec);
    return cost;
}

wb_cost wb_round_cost(const wb_round *round)
{
    return round->own.messages_per_sec == 0 || round->own.p50_ns != 0
               ? (wb_cost){.ns = round->own.p50_ns, .floor_ns = round->floor.p50_ns}
               : throughput_cost(round->own.messages_per_sec, &round->floor);
}

bool wb_cost_was_edited(wb_cost cost)
{
    return cost.low_ns > 0 && cost.high_ns > 0 && (cost.ns < cost.low_ns || cost.ns > cost.high_ns);
}
