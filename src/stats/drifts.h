/* Slow changes in a signal: a ramp between two levels, which the Mann-Kendall test confirms. */
#ifndef WB_STATS_DRIFTS_H
#define WB_STATS_DRIFTS_H

#include "stats/levels.h"

/* Those between the signal's steps, the earliest first. */
wb_shifts wb_drifts_find(wb_pool *pool, const wb_signal *signal, wb_shifts steps);

/* Whether a ramp fits these two values or more clearly better than a step does. */
bool wb_is_gradual(const wb_signal *signal, wb_span span);

#endif
