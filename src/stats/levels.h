/* The levels in a series of logarithms that has outliers. What `steps.h` and `drifts.h` share. */
#ifndef WB_STATS_LEVELS_H
#define WB_STATS_LEVELS_H

#include "base/pool.h"

typedef struct wb_signal {
    const double *values;
    size_t count;
    double least_change; /* above 0; a smaller one is of no interest */
    double noise;        /* the standard deviation of a value that is no outlier */
} wb_signal;

/* The values from `from` up to, but without, `to`. */
typedef struct wb_span {
    size_t from;
    size_t to;
} wb_span;

/* A change from the level of one span to that of a later one. */
typedef struct wb_shift {
    wb_span before;
    wb_span after;
    size_t first; /* the first and the last value of a drift, or at a step's new level */
    size_t last;
    double level; /* before it */
    double size;
    bool clean; /* hardly a value lies at the level of the other side */
} wb_shift;

typedef struct wb_shifts {
    wb_shift *items;
    size_t count;
} wb_shifts;

/* The most values on either side that a change is judged by. */
enum { WB_LEVEL_SPAN = 40 };

static inline size_t wb_span_length(wb_span span)
{
    return span.to - span.from;
}

/* Estimates the noise of two values or more. They must outlive the signal. */
wb_signal wb_signal_of(wb_pool *pool, const double *values, size_t count, double least_change);

/* The biweight loss: a squared error with a cap, so that an outlier costs the same however far out
 * it is. The cap is higher below the level, because a busy host makes runs slower and not faster.
 * That keeps the level of a point with two speeds at the faster one. */
static inline double wb_level_loss(double value, double level, double noise)
{
    const double error = (value - level) / noise;
    const double cap = error > 0 ? 9 : 16;
    return error * error < cap ? error * error : cap;
}

/* The level of 1 to WB_LEVEL_SPAN values, whatever their outliers. */
double wb_level_of(const double *values, size_t count, double noise);

/* Cuts the signal where its level seems to change, by the method of Fearnhead and Rigaill,
 * "Changepoint detection in the presence of outliers" (2019). Gives the start of each piece, and
 * then the signal's `count`. */
size_t *wb_level_starts(wb_pool *pool, const wb_signal *signal, size_t *pieces);

#endif
