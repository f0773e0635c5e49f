#include "host/facts.h"

#include "host/cgroup.h"

#include <string.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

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

wb_sysfs_value wb_host_hypervisor(void)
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

wb_host_facts wb_host_facts_read(void)
{
    wb_host_facts facts = {.cpu = cpu_model(),
                           .os = wb_sysfs_field("", "/etc/os-release", "PRETTY_NAME"),
                           .clock_source = wb_sysfs_read("", WB_SYS_CLOCK_SOURCE),
                           .virtualisation = wb_host_hypervisor(),
                           .cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN),
                           .cpu_quota_percent = wb_cgroup_cpu_read("").quota_percent,
                           .tuning = wb_tuning_read("")};
    uname(&facts.system);
    return facts;
}
