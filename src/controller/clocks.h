/* How the far hosts' clocks relate to this one's during a round. They are read over each probed
 * link, and over the control channel, which may be far slower, where that cannot be done. */
#ifndef WB_CONTROLLER_CLOCKS_H
#define WB_CONTROLLER_CLOCKS_H

#include "controller/link_probe.h"

/* Before a round's workers start: gives each link its `map`. */
wb_status wb_clocks_begin(wb_agent_pool *agents, wb_far_links links, wb_error *error);

/* After the timed part, while workers may still run: bounds each map's error over the control
 * channel. That is all that a round gets in which a host was lost. */
wb_status wb_clocks_ask_agents(wb_agent_pool *agents, wb_far_links links, wb_error *error);

/* After the workers have gone: bounds it as tightly as each link allows. */
wb_status wb_clocks_end(wb_agent_pool *agents, wb_far_links links, wb_error *error);

/* Then, the most that a latency between any two of the hosts was off; 0 without links. */
int64_t wb_clocks_error_ns(wb_far_links links);

/* The longest round trip of a control channel. */
int64_t wb_clocks_control_trip_ns(wb_far_links links);

#endif
