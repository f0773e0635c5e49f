#include "model/spec.h"

#include <stdio.h>
#include <string.h>

wb_spec wb_spec_blank(void)
{
    wb_spec spec = {.variant = "", .fault = ""};
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        wb_spec_unset(&spec, id);
    }
    return spec;
}

wb_value wb_spec_get(const wb_spec *spec, wb_setting_id id)
{
    const wb_setting *setting = &wb_settings[id];
    const void *member = (const char *)spec + setting->offset;
    if (wb_setting_is_text(id)) {
        return (wb_value){.text = *(const char *const *)member};
    }
    return (wb_value){.number = setting->kind == WB_KIND_RATE
                                    ? *(const double *)member
                                    : (double)wb_load_integer(member, setting->size)};
}

void wb_spec_set(wb_spec *spec, wb_setting_id id, wb_value value)
{
    const wb_setting *setting = &wb_settings[id];
    void *member = (char *)spec + setting->offset;
    if (wb_setting_is_text(id)) {
        *(const char **)member = value.text;
    } else if (setting->kind == WB_KIND_RATE) {
        *(double *)member = value.number;
    } else {
        wb_store_integer(member, setting->size, (uint64_t)value.number);
    }
    spec->set_to_zero &= ~WB_SETTING_BIT(id);
    spec->set_to_zero |= wb_spec_has(spec, id) ? 0 : WB_SETTING_BIT(id);
}

void wb_spec_unset(wb_spec *spec, wb_setting_id id)
{
    wb_spec_set(spec, id, (wb_value){.text = ""});
    spec->set_to_zero &= ~WB_SETTING_BIT(id);
}

bool wb_spec_has(const wb_spec *spec, wb_setting_id id)
{
    const wb_value value = wb_spec_get(spec, id);
    return (spec->set_to_zero & WB_SETTING_BIT(id)) != 0 ||
           (wb_setting_is_text(id) ? value.text[0] != '\0' : value.number != 0);
}

void wb_spec_copy(wb_spec *spec, const wb_spec *other, unsigned trait)
{
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if ((wb_settings[id].traits & trait) != 0 && wb_spec_has(other, id)) {
            wb_spec_set(spec, id, wb_spec_get(other, id));
        } else if ((wb_settings[id].traits & trait) != 0) {
            wb_spec_unset(spec, id);
        }
    }
}

wb_id wb_spec_graph_id(const wb_spec *spec)
{
    wb_spec whole = *spec;
    whole.topic = "";
    return wb_spec_id(&whole);
}

wb_id wb_spec_id(const wb_spec *spec)
{
    wb_pool *pool = wb_pool_new();
    const bool scenario = wb_spec_is_scenario(spec);
    const wb_label size = wb_format_size(spec->payload_bytes);
    const char *subject = scenario ? spec->topic : size.text;
    const char *text = wb_pool_text(pool, "%s_%s%s%s", spec->transport, spec->bench,
                                    subject[0] != '\0' ? "/" : "", subject);
    for (wb_setting_id at = 0; at < WB_SETTINGS; at++) {
        if ((wb_settings[at].traits & WB_IN_ID) != 0 && wb_spec_has(spec, at) &&
            !(scenario && at == WB_SETTING_rate_hz)) {
            text = wb_pool_text(pool, "%s/%s=%s", text, wb_setting_name(at),
                                wb_setting_format(pool, at, wb_spec_get(spec, at)));
        }
    }
    wb_id id;
    snprintf(id.text, sizeof id.text, "%s%s", text, spec->variant);
    wb_pool_free(pool);
    return id;
}

wb_fields wb_spec_conditions(wb_pool *pool, const wb_spec *spec, uint64_t except)
{
    wb_fields conditions = {0};
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if ((wb_settings[id].traits & WB_CONDITION) != 0 && (except & WB_SETTING_BIT(id)) == 0 &&
            wb_spec_has(spec, id)) {
            wb_fields_set_text(pool, &conditions, wb_setting_name(id),
                               wb_setting_format(pool, id, wb_spec_get(spec, id)));
        }
    }
    for (size_t at = 0; at < spec->options.count; at++) {
        *WB_APPEND(pool, conditions.items, conditions.count) = spec->options.items[at];
    }
    return conditions;
}

wb_placement_request wb_spec_placement(const wb_spec *spec)
{
    return (wb_placement_request){
        .cpus = wb_spec_has(spec, WB_SETTING_cpus) ? spec->cpus : NULL,
        .numa_node = wb_spec_has(spec, WB_SETTING_numa_node) ? (int)spec->numa_node : -1,
        .rt_priority = (int)spec->rt_priority};
}

size_t wb_spec_options(const wb_spec *spec, const char *prefix,
                       wb_option_text given[WB_MAX_OPTIONS])
{
    size_t count = 0;
    for (size_t at = 0; at < spec->options.count; at++) {
        const wb_field *option = &spec->options.items[at];
        if (strncmp(option->key, prefix, strlen(prefix)) == 0) {
            snprintf(given[count].key, WB_OPTION_KEY_MAX, "%s", option->key + strlen(prefix));
            snprintf(given[count++].text, WB_OPTION_TEXT_MAX, "%s", option->text);
        }
    }
    return count;
}

static wb_status check_setting(const wb_spec *spec, wb_setting_id id, wb_error *error)
{
    const wb_setting *setting = &wb_settings[id];
    const wb_value value = wb_spec_get(spec, id);
    /* A name, never a path: a stored document must not choose what code is loaded. */
    if (setting->kind == WB_KIND_NAME && !wb_is_name(value.text)) {
        return wb_fail(error, WB_BAD_INPUT, "its \"%s\" is not the name of a %s", setting->key,
                       id == WB_SETTING_bench ? "bench" : "transport");
    }
    if (setting->standardise != NULL) {
        wb_pool *pool = wb_pool_new();
        const wb_status status = setting->standardise(pool, value.text, &(const char *){0}, error);
        wb_pool_free(pool);
        if (status != WB_OK) {
            wb_error_prefix(error, "its \"%s\"", setting->key);
        }
        return status;
    }
    /* A size that is too large here is skipped, like one that is too large for a transport. */
    const double most = setting->kind == WB_KIND_SIZE       ? 0x1p40
                        : setting->kind == WB_KIND_DURATION ? 30 * 86400e9
                                                            : setting->most;
    const bool off = setting->kind == WB_KIND_COUNT_OR_OFF && value.number == WB_WINDOW_OFF;
    if (most > 0 && !off && (value.number < setting->least || value.number > most)) {
        return wb_fail(error, WB_BAD_INPUT, "its \"%s\" is not a number from %.0f to %.0f",
                       setting->key, setting->least, most);
    }
    return WB_OK;
}

wb_status wb_spec_check(const wb_spec *spec, wb_error *error)
{
    if (spec->fault[0] != '\0') {
        return wb_fail(error, WB_BAD_INPUT, "%s", spec->fault);
    }
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (id <= WB_SETTING_payload_bytes || wb_spec_has(spec, id)) {
            WB_TRY(check_setting(spec, id, error));
        }
    }
    bool fit = spec->options.count <= WB_MAX_OPTIONS;
    for (size_t at = 0; fit && at < spec->options.count; at++) {
        const wb_field *option = &spec->options.items[at];
        fit = option->kind == WB_FIELD_TEXT && strlen(option->key) < WB_OPTION_KEY_MAX &&
              strlen(option->text) < WB_OPTION_TEXT_MAX;
    }
    return fit ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "its \"options\" are not up to %d short strings",
                         WB_MAX_OPTIONS);
}
