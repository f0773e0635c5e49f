/* Time, always in nanoseconds. */
#ifndef WB_BASE_CLOCK_H
#define WB_BASE_CLOCK_H

#include "base/numbers.h"

#include <time.h>

static inline int64_t wb_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * WB_SECOND + now.tv_nsec;
}

/* The clock of every measurement. */
static inline int64_t wb_now_ns(void)
{
    return wb_clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec wb_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / WB_SECOND, .tv_nsec = ns % WB_SECOND};
}

/* A signal ends the sleep early. */
static inline void wb_sleep_ns(int64_t ns)
{
    const struct timespec span = wb_timespec(ns);
    nanosleep(&span, NULL);
}

#endif
