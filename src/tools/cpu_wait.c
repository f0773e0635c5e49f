#include "tools/cpu_wait.h"

#include "host/cgroup.h"
#include "host/sysfs.h"

#include <stdlib.h>
#include <string.h>

/* Shorter waits are the scheduler's usual work. */
#define LEAST_WAIT_NS WB_MS

wb_cpu_wait wb_cpu_wait_start(void)
{
    const int64_t throttled_ns = wb_cgroup_cpu_read("").throttled_ns;
    /* The second number is the time on a run queue. */
    const wb_sysfs_value line = wb_sysfs_read("", "/proc/thread-self/schedstat");
    return (wb_cpu_wait){.span_ns = wb_now_ns(),
                         .queued_ns = strtoll(line.text + strcspn(line.text, " "), NULL, 10),
                         .throttled_ns = throttled_ns};
}

wb_cpu_wait wb_cpu_wait_since(wb_cpu_wait start)
{
    const wb_cpu_wait end = wb_cpu_wait_start();
    return (wb_cpu_wait){end.span_ns - start.span_ns, end.queued_ns - start.queued_ns,
                         end.throttled_ns - start.throttled_ns};
}

bool wb_cpu_was_throttled(wb_cpu_wait cpu)
{
    return cpu.throttled_ns >= WB_MAX(cpu.span_ns / 100, LEAST_WAIT_NS);
}

bool wb_cpu_was_contended(wb_cpu_wait cpu)
{
    return cpu.queued_ns >= WB_MAX(cpu.span_ns / 4, LEAST_WAIT_NS);
}
