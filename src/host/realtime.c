#include "host/realtime.h"

#include "base/clock.h"
#include "base/units.h"
#include "host/sysfs.h"

#include <stdlib.h>

wb_rt_throttling wb_rt_throttling_read(const char *root)
{
    const wb_sysfs_value runtime = wb_sysfs_read(root, "/proc/sys/kernel/sched_rt_runtime_us");
    const wb_sysfs_value period = wb_sysfs_read(root, "/proc/sys/kernel/sched_rt_period_us");
    const int64_t runtime_ns = strtoll(runtime.text, NULL, 10) * WB_US;
    const int64_t period_ns = runtime.present ? strtoll(period.text, NULL, 10) * WB_US : 0;
    const bool limited = runtime_ns >= 0 && runtime_ns < period_ns;
    return (wb_rt_throttling){limited ? period_ns - runtime_ns : 0, period_ns};
}

void wb_rt_throttling_warn(const char *root, wb_warnings *warnings)
{
    const wb_rt_throttling limit = wb_rt_throttling_read(root);
    if (limit.stall_ns > 0) {
        wb_warn(warnings, "rt_throttling",
                "under --rt-priority the kernel can stop an end that spins for %s in every %s, "
                "which would show in the tail; " WB_RT_THROTTLING_REMEDY,
                wb_format_ns((double)limit.stall_ns).text,
                wb_format_ns((double)limit.period_ns).text);
    }
}
