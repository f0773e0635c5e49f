#include "codec/host.h"

#include "host/facts.h"

#include <math.h>
#include <stdlib.h>

static void set_if_given(wb_pool *pool, wb_fields *fields, const char *key,
                         const wb_sysfs_value *value)
{
    if (value->text[0] != '\0') {
        wb_fields_set_text(pool, fields, key, value->text);
    }
}

static wb_field group(const char *key, wb_fields members)
{
    return (wb_field){.key = key, .kind = WB_FIELD_GROUP, .text = "", .members = members};
}

wb_fields wb_tuning_describe(wb_pool *pool, const wb_tuning *tuning)
{
    wb_fields fields = {0};
    wb_fields_set_text(pool, &fields, "state", tuning->state);
    for (size_t at = 0; at < WB_KNOB_COUNT; at++) {
        set_if_given(pool, &fields, wb_knobs[at].name, &tuning->values[at]);
    }
    return fields;
}

wb_fields wb_host_describe(wb_pool *pool)
{
    const wb_host_facts facts = wb_host_facts_read();
    wb_fields host = {0};
    wb_fields_set_text(pool, &host, "name", facts.system.nodename);
    set_if_given(pool, &host, "cpu", &facts.cpu);
    wb_fields_set_number(pool, &host, "cpus", (double)facts.cpus);
    if (facts.cpu_quota_percent > 0) {
        wb_fields_set_number(pool, &host, "cpu_quota_percent",
                             round(facts.cpu_quota_percent * 1000) / 1000);
    }
    wb_fields_set_text(pool, &host, "architecture", facts.system.machine);
    set_if_given(pool, &host, "os", &facts.os);
    wb_fields_set_text(pool, &host, "kernel", facts.system.release);
    set_if_given(pool, &host, "governor", &facts.tuning.values[WB_KNOB_GOVERNOR]);
    set_if_given(pool, &host, "clock_source", &facts.clock_source);
    set_if_given(pool, &host, "virtualisation", &facts.virtualisation);
    wb_fields limits = {0};
    for (size_t at = 0; at < WB_KNOB_COUNT; at++) {
        const wb_sysfs_value *value = &facts.tuning.values[at];
        if (wb_knobs[at].is_limit && value->present) {
            wb_fields_set_number(pool, &limits, wb_knobs[at].name,
                                 (double)strtoull(value->text, NULL, 10));
        }
    }
    wb_fields_set(pool, &host, group("socket_limits", limits));
    wb_fields_set(pool, &host, group("tuning", wb_tuning_describe(pool, &facts.tuning)));
    return host;
}
