#include "model/graph_schedule.h"

#include "base/numbers.h"

#include <math.h>

/* Its multiples spread evenly over a period, however many are taken. */
#define GOLDEN_RATIO 0.6180339887498949

wb_cadence wb_cadence_of(const wb_graph *graph, const wb_schedule *schedule, uint32_t topic,
                         uint32_t place)
{
    const double rate_hz = graph->topics[topic].topic.rate_hz;
    if (rate_hz <= 0) {
        const bool counted = schedule->count > 0 && schedule->cut_ns == 0;
        return (wb_cadence){.count = counted ? schedule->count : WB_ANY_NUMBER};
    }
    wb_cadence cadence = {.period_ns = 1e9 / rate_hz, .count = schedule->count};
    double room_ns = cadence.period_ns;
    if (schedule->count == 0) {
        const double duration_ns = (double)schedule->duration_ns;
        cadence.count = (uint64_t)fmax(round(duration_ns * rate_hz / 1e9), 1);
        room_ns = fmin(room_ns, duration_ns - (double)(cadence.count - 1) * cadence.period_ns);
    }
    uint32_t ordinal = place;
    for (uint32_t earlier = 0; earlier < topic; earlier++) {
        ordinal += graph->topics[earlier].topic.publisher_count;
    }
    cadence.phase_ns = (int64_t)(fmod(ordinal * GOLDEN_RATIO, 1) * room_ns);
    if (schedule->cut_ns > 0) {
        const int64_t before_cut = wb_cadence_first_from(&cadence, schedule->cut_ns);
        cadence.count = WB_MIN(cadence.count, (uint64_t)WB_MAX(before_cut, 0));
    }
    return cadence;
}

int64_t wb_cadence_first_from(const wb_cadence *cadence, int64_t time_ns)
{
    int64_t number = (int64_t)floor((double)(time_ns - cadence->phase_ns) / cadence->period_ns);
    while (wb_cadence_due_ns(cadence, number) < time_ns) {
        number++;
    }
    return number;
}

int64_t wb_schedule_span_ns(const wb_schedule *schedule, const wb_topic *topic)
{
    /* The limit leaves room for sums of such times. */
    const int64_t most_ns = schedule->cut_ns > 0 ? schedule->cut_ns : (int64_t)1e18;
    if (schedule->count == 0) {
        return WB_MIN(schedule->duration_ns, most_ns);
    }
    return topic->rate_hz > 0
               ? (int64_t)fmin((double)schedule->count * 1e9 / topic->rate_hz, (double)most_ns)
               : 0;
}
