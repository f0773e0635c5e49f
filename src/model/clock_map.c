#include "model/clock_map.h"

#include "base/numbers.h"

#include <stdlib.h>

static int64_t lead_ns(wb_crossing crossing)
{
    return crossing.far_ns - crossing.near_ns;
}

void wb_clock_reading_add(wb_clock_reading *reading, int64_t asked_ns, int64_t far_ns,
                          int64_t answered_ns)
{
    const wb_clock_reading fresh = {{asked_ns, far_ns}, {answered_ns, far_ns}};
    const bool first = reading->back.near_ns == 0;
    if (first || lead_ns(fresh.out) < lead_ns(reading->out)) {
        reading->out = fresh.out;
    }
    if (first || lead_ns(fresh.back) > lead_ns(reading->back)) {
        reading->back = fresh.back;
    }
}

static wb_crossing middle_of(const wb_clock_reading *reading)
{
    const wb_crossing out = reading->out;
    const wb_crossing back = reading->back;
    return (wb_crossing){out.near_ns + (back.near_ns - out.near_ns) / 2,
                         out.far_ns + (back.far_ns - out.far_ns) / 2};
}

wb_clock_map wb_clock_map_fit(const wb_clock_reading *earliest, const wb_clock_reading *latest)
{
    const wb_crossing from = middle_of(earliest);
    const wb_crossing to = middle_of(latest);
    const bool drifts = lead_ns(latest->back) > lead_ns(earliest->out) ||
                        lead_ns(latest->out) < lead_ns(earliest->back);
    wb_clock_map map = {.near_ns = to.near_ns, .far_ns = to.far_ns};
    if (drifts && to.far_ns > from.far_ns) {
        map.drift = (double)(lead_ns(to) - lead_ns(from)) / (double)(to.far_ns - from.far_ns);
    }
    return map;
}

/* The map's error is a straight line too. It is known to lie below two points and above two, with
 * one of each at either end of the span, so between them it exceeds none of the four. */
int64_t wb_clock_map_error_ns(const wb_clock_map *map, const wb_clock_reading *before,
                              const wb_clock_reading *after)
{
    const wb_crossing bounds[] = {before->out, before->back, after->out, after->back};
    int64_t most_ns = 1;
    for (size_t at = 0; at < sizeof bounds / sizeof *bounds; at++) {
        const int64_t gap_ns =
            llabs(wb_clock_map_near_ns(map, bounds[at].far_ns) - bounds[at].near_ns);
        most_ns = WB_MAX(most_ns, gap_ns);
    }
    return most_ns;
}
