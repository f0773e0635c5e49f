#include "host/disturbances.h"

#include "base/units.h"
#include "host/sysfs.h"

#include <stdlib.h>
#include <string.h>

#define USE_TUNE_ON "; `sudo wirebench tune on` sets it"

/* Either share of a CPU's time is enough to show in a p99. */
#define STEAL_LIMIT_PERCENT 1.0
#define JITTER_LIMIT_PERCENT 1.0
#define JITTER_LIMIT_NS (100 * WB_US)

static void add_check(json_t *checks, const char *name, const char *value, bool disturbs,
                      const char *advice)
{
    json_array_append_new(checks,
                          json_pack("{ss so sb ss*}", "name", name, "value", wb_json_string(value),
                                    "disturbs", disturbs, "advice", disturbs ? advice : NULL));
}

static void check_knobs(json_t *checks, const json_t *knobs, const json_t *tuning)
{
    static const char *const effects[][2] = {
        {"governor", "the clock speed follows the load" USE_TUNE_ON},
        {"no_turbo", "turbo makes the clock speed follow the temperature" USE_TUNE_ON},
        {"boost", "boost makes the clock speed follow the temperature" USE_TUNE_ON},
        {"swappiness", "a buffer may be swapped out" USE_TUNE_ON},
        {"rmem_max", "a burst can overflow the receive buffer" USE_TUNE_ON},
        {"wmem_max", "a small send buffer holds a stream back" USE_TUNE_ON},
        {"max_dgram_qlen", "a short queue holds Unix datagrams back" USE_TUNE_ON},
    };
    for (size_t effect = 0; effect < WB_COUNT(effects); effect++) {
        const char *name = effects[effect][0];
        bool untuned = false;
        size_t at;
        const json_t *knob;
        json_array_foreach (knobs, at, knob) {
            untuned = untuned || (strcmp(wb_json_text(knob, "name"), name) == 0 &&
                                  json_is_false(json_object_get(knob, "tuned")));
        }
        const char *value = wb_json_text(tuning, name);
        add_check(checks, name, value[0] != '\0' ? value : "absent", untuned, effects[effect][1]);
    }
}

static void check_smt(json_t *checks, const char *root)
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

static void check_isolation(json_t *checks, const char *root)
{
    const wb_sysfs_value isolated = wb_sysfs_read(root, WB_SYS_CPU "/isolated");
    const bool none = isolated.text[0] == '\0';
    add_check(checks, "isolated_cpus", none ? "none" : isolated.text, none,
              "other tasks share the ends' CPUs; boot with isolcpus=A,B nohz_full=A,B, and run "
              "with --cpus A,B");
}

static void check_preemption(json_t *checks, const char *root)
{
    const bool real_time =
        strcmp(wb_sysfs_read(root, "/sys/kernel/realtime").text, "1") == 0 ||
        strstr(wb_sysfs_read(root, "/proc/sys/kernel/version").text, "PREEMPT_RT") != NULL;
    add_check(checks, "preempt_rt", real_time ? "yes" : "no", !real_time,
              "kernel work can delay an end without bound; where the tail matters, use a "
              "PREEMPT_RT kernel and --rt-priority");
}

static void check_clock(json_t *checks, const char *root)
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

static void check_steal(json_t *checks, const char *root)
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

static void check_jitter(json_t *checks, wb_jitter jitter)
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

json_t *wb_disturbances_find(const char *root, const json_t *knobs, const json_t *tuning,
                             wb_jitter jitter)
{
    json_t *checks = json_array();
    check_knobs(checks, knobs, tuning);
    check_smt(checks, root);
    check_isolation(checks, root);
    check_preemption(checks, root);
    check_clock(checks, root);
    check_steal(checks, root);
    check_jitter(checks, jitter);
    return checks;
}
