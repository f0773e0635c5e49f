#ifndef WB_TOOLS_POINT_H
#define WB_TOOLS_POINT_H

#include "host/cpu_wait.h"
#include "measure/round.h"
#include "model/tools.h"

/* That point, with the counts and times of a run. */
static inline wb_tool_point wb_tool_point_of(wb_point point, const wb_tally *tally, wb_cpu_wait cpu)
{
    point.sent = tally->sent;
    point.received = tally->received;
    point.lost = tally->sent - tally->received;
    point.cpu_throttled_ns = cpu.throttled_ns;
    return (wb_tool_point){.point = point, .elapsed_ns = tally->elapsed_ns};
}

#endif
