/* How far another host's clock is from this one's. */
#ifndef WB_CONTROLLER_CLOCKS_H
#define WB_CONTROLLER_CLOCKS_H

#include "controller/agent_pool.h"

/* At the time of asking, the far clock less ours was within `error_ns` of `offset_ns`. */
typedef struct wb_clock_offset {
    int64_t offset_ns;
    int64_t error_ns;
} wb_clock_offset;

/* Asks every launched agent for its time, and fills one place for each agent of the pool. The
 * others share our clock, and get zeros; so does one that is lost. */
wb_status wb_clocks_read(wb_agent_pool *agents, wb_clock_offset *offsets, wb_error *error);

/* The most that a clock was off in a round that was started by the reading `before`. It assumes
 * only that the clocks drift one way in between. */
int64_t wb_clock_error_ns(wb_clock_offset before, wb_clock_offset after);

#endif
