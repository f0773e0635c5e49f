/* The rounds that one worker measures alone: `send`, `fragmented`, and the null transport's. */
#ifndef WB_RUNNER_ALONE_H
#define WB_RUNNER_ALONE_H

#include "runner/station.h"

/* Gives the transport's report, with its floor's under `floor`. The caller owns it. */
wb_status wb_measure_alone(wb_workplace *place, json_t **report);

#endif
