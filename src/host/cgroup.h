/* The CPU quota that control groups (v1 or v2) put on this process. For `root`, see sysfs.h. */
#ifndef WB_HOST_CGROUP_H
#define WB_HOST_CGROUP_H

#include <stdint.h>

typedef struct wb_cgroup_cpu {
    /* The tightest quota of its group and of those above it that it can see. 100 is one CPU, and 0
     * is none. */
    double quota_percent;
    /* How long a quota has kept its group waiting, added up over the CPUs, since the group was
     * made. So the growth between two readings can exceed the time between them. From Linux 6.6 it
     * includes quotas that a container cannot see, and can grow although `quota_percent` is 0. */
    int64_t throttled_ns;
} wb_cgroup_cpu;

/* All zeros where no control group is mounted. It opens a few small files and allocates: call it
 * around a timed loop, never inside one. */
wb_cgroup_cpu wb_cgroup_cpu_read(const char *root);

/* For readings inside a timed loop: opens the file that tells `throttled_ns`, or gives -1. Before
 * Linux 6.6 that file knows only of the tightest quota. */
int wb_cgroup_open_throttling(const char *root);
/* From the text of that file; 0 when it does not say. */
int64_t wb_cgroup_throttled_ns(const char *text);

#endif
