#include "host/knobs.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define USE_TUNE_ON "; `sudo wirebench tune on` sets it"

const wb_knob wb_knobs[WB_KNOB_COUNT] = {
    [WB_KNOB_GOVERNOR] = {"governor", WB_SYS_CPU "/cpu[0-9]*/cpufreq/scaling_governor",
                          "performance", false, "the clock speed follows the load" USE_TUNE_ON},
    [WB_KNOB_NO_TURBO] = {"no_turbo", WB_SYS_CPU "/intel_pstate/no_turbo", "1", false,
                          "turbo makes the clock speed follow the temperature" USE_TUNE_ON},
    [WB_KNOB_BOOST] = {"boost", WB_SYS_CPU "/cpufreq/boost", "0", false,
                       "boost makes the clock speed follow the temperature" USE_TUNE_ON},
    {"swappiness", "/proc/sys/vm/swappiness", "0", false,
     "a buffer may be swapped out" USE_TUNE_ON},
    {"rmem_max", "/proc/sys/net/core/rmem_max", "33554432", true,
     "a burst can overflow the receive buffer" USE_TUNE_ON},
    {"wmem_max", "/proc/sys/net/core/wmem_max", "33554432", true,
     "a small send buffer holds a stream back" USE_TUNE_ON},
    /* The kernel ignores this for sockets that are connected to each other. */
    {"max_dgram_qlen", "/proc/sys/net/unix/max_dgram_qlen", "1024", true, NULL},
};

bool wb_knob_is_tuned(const wb_knob *knob, const char *value)
{
    return knob->is_limit ? strtoll(value, NULL, 10) >= strtoll(knob->wanted, NULL, 10)
                          : strcmp(value, knob->wanted) == 0;
}

glob_t wb_knob_files(const char *root, const wb_knob *knob)
{
    char whole[2 * PATH_MAX];
    size_t length = 0;
    /* The root is a name, not a pattern. */
    for (; *root != '\0' && length < PATH_MAX; root++) {
        if (strchr("*?[\\", *root) != NULL) {
            whole[length++] = '\\';
        }
        whole[length++] = *root;
    }
    snprintf(whole + length, sizeof whole - length, "%s", knob->pattern);
    glob_t found = {0};
    glob(whole, 0, NULL, &found);
    return found;
}

const wb_knob *wb_knob_at(const char *path)
{
    for (size_t at = 0; at < WB_KNOB_COUNT; at++) {
        if (fnmatch(wb_knobs[at].pattern, path, FNM_PATHNAME) == 0) {
            return &wb_knobs[at];
        }
    }
    return NULL;
}

/* Before Linux 6.11 this driver boosts, and offers no switch. Kernels spell its name both ways. */
static bool amd_pstate_is_active(const char *root)
{
    const wb_sysfs_value driver = wb_sysfs_read(root, WB_SYS_CPU "/cpu0/cpufreq/scaling_driver");
    return fnmatch("amd[-_]pstate[-_]epp", driver.text, 0) == 0 ||
           strcmp(wb_sysfs_read(root, WB_SYS_CPU "/amd_pstate/status").text, "active") == 0;
}

wb_tuning wb_tuning_read(const char *root)
{
    wb_tuning tuning = {0};
    bool any_present = false;
    bool any_disturbs = false;
    for (size_t at = 0; at < WB_KNOB_COUNT; at++) {
        const wb_knob *knob = &wb_knobs[at];
        wb_sysfs_value *all = &tuning.values[at];
        glob_t files = wb_knob_files(root, knob);
        for (size_t file = 0; file < files.gl_pathc; file++) {
            const wb_sysfs_value value = wb_sysfs_read("", files.gl_pathv[file]);
            if (value.present) {
                const bool mixed = all->present && strcmp(all->text, value.text) != 0;
                *all = mixed ? (wb_sysfs_value){true, "mixed"} : value;
            }
        }
        globfree(&files);
        const bool counts = all->present && knob->advice != NULL;
        tuning.disturbs[at] = counts && !wb_knob_is_tuned(knob, all->text);
        any_present = any_present || counts;
        any_disturbs = any_disturbs || tuning.disturbs[at];
    }
    tuning.boost_has_no_switch =
        !tuning.values[WB_KNOB_BOOST].present && amd_pstate_is_active(root);
    if (any_present && !any_disturbs) {
        tuning.state = tuning.boost_has_no_switch ? "partial" : "on";
    } else {
        tuning.state = wb_sysfs_read(root, WB_TUNE_RECORD).present ? "partial" : "off";
    }
    return tuning;
}
