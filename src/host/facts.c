#include "host/facts.h"

#include "host/knobs.h"
#include "host/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

static void set_if_given(json_t *host, const char *key, wb_sysfs_value value)
{
    if (value.text[0] != '\0') {
        wb_json_set_text(host, key, value.text);
    }
}

static wb_sysfs_value cpu_model(void)
{
    wb_sysfs_value model = wb_sysfs_field("", "/proc/cpuinfo", "model name");
    if (model.present) {
        return model;
    }
    /* 64-bit Arm gives numbers in place of a name. */
    const wb_sysfs_value part = wb_sysfs_field("", "/proc/cpuinfo", "CPU part");
    if (part.present) {
        snprintf(model.text, sizeof model.text, "implementer %s part %s",
                 wb_sysfs_field("", "/proc/cpuinfo", "CPU implementer").text, part.text);
    }
    return model;
}

static wb_sysfs_value hypervisor(void)
{
#if defined(__x86_64__) || defined(__i386__)
    const unsigned hypervisor_bit = 1U << 31;
    unsigned eax;
    unsigned words[3];
    __cpuid(1, eax, words[0], words[1], words[2]);
    if ((words[1] & hypervisor_bit) == 0) {
        return (wb_sysfs_value){true, "none"};
    }
    wb_sysfs_value vendor = {.present = true};
    __cpuid(0x40000000, eax, words[0], words[1], words[2]);
    memcpy(vendor.text, words, sizeof words);
    return strcmp(vendor.text, "KVMKVMKVM") == 0 ? (wb_sysfs_value){true, "KVM"} : vendor;
#else
    return wb_sysfs_read("", "/sys/hypervisor/type");
#endif
}

static json_t *socket_limits(const json_t *tuning)
{
    static const char *const names[] = {"rmem_max", "wmem_max", "max_dgram_qlen"};
    json_t *limits = json_object();
    for (size_t at = 0; at < WB_COUNT(names); at++) {
        const char *text = wb_json_text(tuning, names[at]);
        if (text[0] != '\0') {
            wb_json_set_count(limits, names[at], strtoull(text, NULL, 10));
        }
    }
    return limits;
}

json_t *wb_host_describe(void)
{
    struct utsname system = {0};
    uname(&system);
    json_t *knobs = wb_knobs_read("");
    json_t *tuning = wb_knobs_summarise("", knobs);
    json_decref(knobs);

    json_t *host = json_object();
    wb_json_set_text(host, "name", system.nodename);
    set_if_given(host, "cpu", cpu_model());
    wb_json_set_count(host, "cpus", (uint64_t)sysconf(_SC_NPROCESSORS_ONLN));
    wb_json_set_text(host, "architecture", system.machine);
    set_if_given(host, "os", wb_sysfs_field("", "/etc/os-release", "PRETTY_NAME"));
    wb_json_set_text(host, "kernel", system.release);
    if (json_object_get(tuning, "governor") != NULL) {
        wb_json_set_text(host, "governor", wb_json_text(tuning, "governor"));
    }
    set_if_given(host, "clock_source", wb_sysfs_read("", WB_SYS_CLOCK_SOURCE));
    set_if_given(host, "virtualisation", hypervisor());
    json_object_set_new(host, "socket_limits", socket_limits(tuning));
    json_object_set_new(host, "tuning", tuning);
    return host;
}
