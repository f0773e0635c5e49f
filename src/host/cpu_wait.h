/* Measures how long the calling thread is kept from running. Both calls read files, so they go
 * around a timed loop. What the kernel does not count stays 0. */
#ifndef WB_HOST_CPU_WAIT_H
#define WB_HOST_CPU_WAIT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct wb_cpu_wait {
    int64_t span_ns;      /* and of that: */
    int64_t queued_ns;    /* ready to run, while another process had the CPU */
    int64_t throttled_ns; /* stopped by a cgroup's quota */
    int64_t turns;        /* how often it was given the CPU */
} wb_cpu_wait;

wb_cpu_wait wb_cpu_wait_start(void);
wb_cpu_wait wb_cpu_wait_since(wb_cpu_wait start);
void wb_cpu_wait_add(wb_cpu_wait *sum, wb_cpu_wait part);

/* How long the main thread of that process has waited for a CPU so far. */
int64_t wb_cpu_queued_ns(pid_t pid);

/* Whether a quota, or other work, took enough of the span to spoil the figures. */
bool wb_cpu_was_throttled(wb_cpu_wait cpu);
bool wb_cpu_was_contended(wb_cpu_wait cpu);

#endif
