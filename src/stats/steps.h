/* Sudden and lasting changes in a signal. Each cut of wb_level_starts() is a candidate, and the
 * weakest is dropped until all that remain pass the tests that docs/trend.md lists. */
#ifndef WB_STATS_STEPS_H
#define WB_STATS_STEPS_H

#include "stats/levels.h"

/* A level counts once it has held for this many values. */
enum { WB_LEAST_HELD = 3 };

/* The earliest first. */
wb_shifts wb_steps_find(wb_pool *pool, const wb_signal *signal);

/* The size of the step between two spans that touch, or 0 when it does not pass those tests. */
double wb_step_between(const wb_signal *signal, wb_span before, wb_span after);

#endif
