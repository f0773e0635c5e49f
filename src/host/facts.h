/* What a result records about the machine. */
#ifndef WB_HOST_FACTS_H
#define WB_HOST_FACTS_H

#include "host/knobs.h"

#include <sys/utsname.h>

/* A text that the host does not give is "". */
typedef struct wb_host_facts {
    struct utsname system;
    wb_sysfs_value cpu, os, clock_source, virtualisation;
    unsigned cpus;
    double cpu_quota_percent; /* as in cgroup.h */
    wb_tuning tuning;
} wb_host_facts;

/* Its name, or "none"; absent where the host does not say. */
wb_sysfs_value wb_host_hypervisor(void);

/* It takes a few milliseconds and cannot fail. */
wb_host_facts wb_host_facts_read(void);

#endif
