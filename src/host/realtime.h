/* The kernel's limit on the CPU time of real-time threads. For `root`, see sysfs.h. */
#ifndef WB_HOST_REALTIME_H
#define WB_HOST_REALTIME_H

#include "base/warnings.h"

#define WB_RT_THROTTLING_REMEDY                                                                    \
    "use --wait block, or `sudo sysctl kernel.sched_rt_runtime_us=-1` with a CPU left free"

typedef struct wb_rt_throttling {
    int64_t stall_ns;  /* how long a thread that never sleeps can be stopped; 0 for not at all */
    int64_t period_ns; /* and how often; 0 when the host does not say */
} wb_rt_throttling;

wb_rt_throttling wb_rt_throttling_read(const char *root);

/* For ends that spin under --rt-priority: appends "rt_throttling" if this host would stop them. */
void wb_rt_throttling_warn(const char *root, wb_warnings *warnings);

#endif
