/* What on this host will disturb a measurement, and what to do about it. */
#ifndef WB_HOST_DISTURBANCES_H
#define WB_HOST_DISTURBANCES_H

#include "host/jitter.h"
#include "host/knobs.h"

#define WB_BOOST_SWITCH_ADVICE                                                                     \
    "amd_pstate in active mode cannot turn boost off before Linux 6.11; boot with "                \
    "amd_pstate=passive, or use a newer kernel"

typedef struct wb_host_check {
    const char *name;
    const char *advice; /* NULL unless it disturbs */
    char value[288];    /* in words */
} wb_host_check;

typedef struct wb_host_checks {
    wb_host_check items[WB_KNOB_COUNT + 16];
    size_t count;
} wb_host_checks;

/* Appends every check. `tuning` is from wb_tuning_read(), for the same root. */
void wb_disturbances_find(const char *root, const wb_tuning *tuning, wb_jitter jitter,
                          wb_host_checks *checks);

#endif
