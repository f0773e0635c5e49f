#include "controller/clocks.h"

#include "base/clock.h"

#include <stdlib.h>

enum { EXCHANGES = 5 };

/* The far reading lies somewhere between the question and the answer, whatever each way took. */
static wb_status read_offset(wb_agent_pool *agents, wb_agent *agent, wb_clock_offset *best,
                             wb_error *error)
{
    for (int exchange = 0; exchange < EXCHANGES; exchange++) {
        agent->clock = NULL;
        agent->asked = true;
        const int64_t asked_ns = wb_now_ns();
        wb_agents_send(agents, agent, &(wb_control){.type = WB_CONTROL_CLOCK});
        while (agent->clock == NULL && !agent->lost) {
            WB_TRY(wb_agents_listen(agents, error));
        }
        agent->asked = false;
        const int64_t half_ns = (wb_now_ns() - asked_ns + 1) / 2;
        if (agent->clock != NULL && (exchange == 0 || half_ns < best->error_ns)) {
            *best = (wb_clock_offset){agent->clock->time_ns - (asked_ns + half_ns), half_ns};
        }
    }
    return WB_OK;
}

wb_status wb_clocks_read(wb_agent_pool *agents, wb_clock_offset *offsets, wb_error *error)
{
    for (size_t at = 0; at < agents->agent_count; at++) {
        offsets[at] = (wb_clock_offset){0};
        if (agents->agents[at].launched) {
            WB_TRY(read_offset(agents, &agents->agents[at], &offsets[at], error));
        }
    }
    return WB_OK;
}

int64_t wb_clock_error_ns(wb_clock_offset before, wb_clock_offset after)
{
    return after.error_ns == 0 ? before.error_ns
                               : WB_MAX(before.error_ns,
                                        llabs(after.offset_ns - before.offset_ns) + after.error_ns);
}
