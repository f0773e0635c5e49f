#include "host/cpu_wait.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "host/cgroup.h"
#include "host/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Shorter waits are the scheduler's usual work: in all, and for one turn. */
#define LEAST_WAIT_NS WB_MS
#define WAKE_UP_NS (20 * WB_US)

wb_cpu_wait wb_cpu_wait_start(void)
{
    wb_cpu_wait now = {.throttled_ns = wb_cgroup_cpu_read("").throttled_ns};
    /* The line gives the time on a CPU, the time on a run queue, and the turns. */
    wb_sysfs_value line = wb_sysfs_read("", "/proc/thread-self/schedstat");
    char *rest;
    (void)strtoll(line.text, &rest, 10);
    now.queued_ns = strtoll(rest, &rest, 10);
    now.turns = strtoll(rest, NULL, 10);
    /* Waiting for a library's own threads is part of what that library costs. */
    now.queued_ns -= wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - wb_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    now.span_ns = wb_now_ns();
    return now;
}

wb_cpu_wait wb_cpu_wait_since(wb_cpu_wait start)
{
    const wb_cpu_wait end = wb_cpu_wait_start();
    return (wb_cpu_wait){end.span_ns - start.span_ns, WB_MAX(end.queued_ns - start.queued_ns, 0),
                         WB_MAX(end.throttled_ns - start.throttled_ns, 0), end.turns - start.turns};
}

void wb_cpu_wait_add(wb_cpu_wait *sum, wb_cpu_wait part)
{
    sum->span_ns += part.span_ns;
    sum->queued_ns += part.queued_ns;
    sum->throttled_ns += part.throttled_ns;
    sum->turns += part.turns;
}

int64_t wb_cpu_queued_ns(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/schedstat", (int)pid);
    const wb_sysfs_value line = wb_sysfs_read("", path);
    return strtoll(strchrnul(line.text, ' '), NULL, 10);
}

bool wb_cpu_was_throttled(wb_cpu_wait cpu)
{
    return cpu.throttled_ns >= WB_MAX(cpu.span_ns / 100, LEAST_WAIT_NS);
}

bool wb_cpu_was_contended(wb_cpu_wait cpu)
{
    return cpu.queued_ns >= WB_MAX(cpu.span_ns / 4, LEAST_WAIT_NS) &&
           cpu.queued_ns / WAKE_UP_NS >= cpu.turns;
}
