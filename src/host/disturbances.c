#include "host/disturbances.h"

#include "base/units.h"
#include "host/cgroup.h"
#include "host/realtime.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Either share of a CPU's time is enough to show in a p99. */
#define STEAL_LIMIT_PERCENT 1.0
#define JITTER_LIMIT_PERCENT 1.0
#define JITTER_LIMIT_NS (100 * WB_US)

/* Two ends that spin use all of this, and the controller needs a little. */
#define QUOTA_LIMIT_PERCENT 200.0

static void add_check(wb_host_checks *checks, const char *name, const char *value, bool disturbs,
                      const char *advice)
{
    assert(checks->count < WB_COUNT(checks->items));
    wb_host_check *check = &checks->items[checks->count++];
    *check = (wb_host_check){.name = name, .advice = disturbs ? advice : NULL};
    snprintf(check->value, sizeof check->value, "%s", value);
}

static void check_knobs(wb_host_checks *checks, const wb_tuning *tuning)
{
    for (size_t at = 0; at < WB_KNOB_COUNT; at++) {
        const wb_sysfs_value *value = &tuning->values[at];
        if (at == WB_KNOB_BOOST && tuning->boost_has_no_switch) {
            add_check(checks, wb_knobs[at].name, "no switch", true, WB_BOOST_SWITCH_ADVICE);
        } else {
            add_check(checks, wb_knobs[at].name, value->present ? value->text : "absent",
                      tuning->disturbs[at], wb_knobs[at].advice);
        }
    }
}

static void check_smt(wb_host_checks *checks, const char *root)
{
    const wb_sysfs_value active = wb_sysfs_read(root, WB_SYS_CPU "/smt/active");
    const wb_sysfs_value siblings =
        wb_sysfs_read(root, WB_SYS_CPU "/cpu0/topology/thread_siblings_list");
    const bool listed = strpbrk(siblings.text, ",-") != NULL;
    const bool on = listed || strcmp(active.text, "1") == 0;
    char value[sizeof siblings.text + 32];
    if (listed) {
        snprintf(value, sizeof value, "on: CPUs %s share a core", siblings.text);
    } else {
        snprintf(value, sizeof value, "%s",
                 on ? "on" : (active.present || siblings.present ? "off" : "unknown"));
    }
    add_check(checks, "smt", value, on,
              "work on a sibling slows an end; keep the siblings idle, or boot with nosmt");
}

static void check_isolation(wb_host_checks *checks, const char *root)
{
    const wb_sysfs_value isolated = wb_sysfs_read(root, WB_SYS_CPU "/isolated");
    const bool none = isolated.text[0] == '\0';
    add_check(checks, "isolated_cpus", none ? "none" : isolated.text, none,
              "other tasks share the ends' CPUs; boot with isolcpus=A,B nohz_full=A,B, and run "
              "with --cpus A,B");
}

static void check_preemption(wb_host_checks *checks, const char *root)
{
    const bool real_time =
        strcmp(wb_sysfs_read(root, "/sys/kernel/realtime").text, "1") == 0 ||
        strstr(wb_sysfs_read(root, "/proc/sys/kernel/version").text, "PREEMPT_RT") != NULL;
    add_check(checks, "preempt_rt", real_time ? "yes" : "no", !real_time,
              "kernel work can delay an end without bound; where the tail matters, use a "
              "PREEMPT_RT kernel and --rt-priority, and see rt_throttling");

    const wb_rt_throttling limit = wb_rt_throttling_read(root);
    char value[96];
    snprintf(value, sizeof value, "%s in every %s", wb_format_ns((double)limit.stall_ns).text,
             wb_format_ns((double)limit.period_ns).text);
    const char *otherwise = limit.period_ns > 0 ? "off" : "unknown";
    add_check(checks, "rt_throttling", limit.stall_ns > 0 ? value : otherwise, limit.stall_ns > 0,
              "under --rt-priority an end that spins can be stopped for that "
              "long; " WB_RT_THROTTLING_REMEDY);
}

static void check_quota(wb_host_checks *checks, const char *root)
{
    const wb_cgroup_cpu cpu = wb_cgroup_cpu_read(root);
    char value[64] = "none";
    if (cpu.quota_percent > 0) {
        snprintf(value, sizeof value, "%g%% of one CPU", cpu.quota_percent);
    }
    add_check(checks, "cpu_quota", value,
              cpu.quota_percent > 0 && cpu.quota_percent <= QUOTA_LIMIT_PERCENT,
              "the cgroup stops the ends once they have used that; lift the quota, or limit the "
              "container with a cpuset");
    add_check(
        checks, "throttled_time",
        cpu.throttled_ns > 0 ? wb_format_ns((double)cpu.throttled_ns).text : "none",
        cpu.throttled_ns > 0,
        "a CPU quota has stopped this cgroup before, and may do so in a run; raise or lift it");
}

static void check_clock(wb_host_checks *checks, const char *root)
{
    /* These need a system call or a bus access, which takes about a microsecond. */
    static const char *const slow[] = {"hpet", "acpi_pm", "xen", "pit", "jiffies"};
    const wb_sysfs_value source = wb_sysfs_read(root, WB_SYS_CLOCK_SOURCE);
    bool is_slow = false;
    for (size_t at = 0; at < WB_COUNT(slow); at++) {
        is_slow = is_slow || strcmp(source.text, slow[at]) == 0;
    }
    add_check(checks, "clock_source", source.present ? source.text : "unknown", is_slow,
              "reading this clock is slow, and each sample includes a reading; boot with "
              "clocksource=tsc");
}

static void check_steal(wb_host_checks *checks, const char *root)
{
    enum { STEAL_COLUMN = 8 };
    wb_sysfs_value line = wb_sysfs_read(root, "/proc/stat");
    char *rest = line.text + strcspn(line.text, " ");
    double total = 0;
    double ticks = 0;
    for (int column = 1; column <= STEAL_COLUMN; column++) {
        ticks = (double)strtoull(rest, &rest, 10);
        total += ticks;
    }
    const double percent = total > 0 ? 100 * ticks / total : 0;
    char value[64] = "unknown";
    if (total > 0) {
        snprintf(value, sizeof value, "%.2f%% since boot", percent);
    }
    add_check(checks, "steal_time", value, percent >= STEAL_LIMIT_PERCENT,
              "the hypervisor gives these CPUs to others; use a dedicated host, or gate with "
              "`wirebench ab`");
}

static void check_jitter(wb_host_checks *checks, wb_jitter jitter)
{
    const double percent = 100 * (double)jitter.lost_ns / (double)jitter.span_ns;
    char value[160];
    snprintf(value, sizeof value, "%s gaps in %s, longest %s", wb_format_count(jitter.gaps).text,
             wb_format_ns((double)jitter.span_ns).text,
             wb_format_ns((double)jitter.longest_ns).text);
    add_check(checks, "jitter", value,
              percent >= JITTER_LIMIT_PERCENT || jitter.longest_ns >= JITTER_LIMIT_NS,
              "such gaps will show in the tail; stop other work, and move interrupts off the "
              "ends' CPUs");
}

void wb_disturbances_find(const char *root, const wb_tuning *tuning, wb_jitter jitter,
                          wb_host_checks *checks)
{
    check_knobs(checks, tuning);
    check_smt(checks, root);
    check_isolation(checks, root);
    check_preemption(checks, root);
    check_quota(checks, root);
    check_clock(checks, root);
    check_steal(checks, root);
    check_jitter(checks, jitter);
}
