#include "codec/host.h"

#include "host/facts.h"

#include <stdlib.h>

static void set_if_given(json_t *object, const char *key, const wb_sysfs_value *value)
{
    if (value->text[0] != '\0') {
        wb_json_set_text(object, key, value->text);
    }
}

json_t *wb_tuning_encode(const wb_tuning *tuning)
{
    json_t *object = json_pack("{ss}", "state", tuning->state);
    for (size_t at = 0; at < WB_KNOB_COUNT; at++) {
        set_if_given(object, wb_knobs[at].name, &tuning->values[at]);
    }
    return object;
}

json_t *wb_host_describe(void)
{
    const wb_host_facts facts = wb_host_facts_read();
    json_t *host = json_object();
    wb_json_set_text(host, "name", facts.system.nodename);
    set_if_given(host, "cpu", &facts.cpu);
    wb_json_set_count(host, "cpus", facts.cpus);
    if (facts.cpu_quota_percent > 0) {
        wb_json_set_figure(host, "cpu_quota_percent", facts.cpu_quota_percent);
    }
    wb_json_set_text(host, "architecture", facts.system.machine);
    set_if_given(host, "os", &facts.os);
    wb_json_set_text(host, "kernel", facts.system.release);
    set_if_given(host, "governor", &facts.tuning.values[WB_KNOB_GOVERNOR]);
    set_if_given(host, "clock_source", &facts.clock_source);
    set_if_given(host, "virtualisation", &facts.virtualisation);
    json_t *limits = json_object();
    for (size_t at = 0; at < WB_KNOB_COUNT; at++) {
        const wb_sysfs_value *value = &facts.tuning.values[at];
        if (wb_knobs[at].is_limit && value->present) {
            wb_json_set_count(limits, wb_knobs[at].name, strtoull(value->text, NULL, 10));
        }
    }
    json_object_set_new(host, "socket_limits", limits);
    json_object_set_new(host, "tuning", wb_tuning_encode(&facts.tuning));
    return host;
}
