/* The settings table, and its values as users type them. */
#include "base/payload.h"
#include "base/wait.h"
#include "model/link.h"
#include "model/spec.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n"

_Static_assert(WB_SETTINGS <= 64, "each setting has a bit in a uint64_t");

const wb_setting wb_settings[WB_SETTINGS] = {
#define WB_SETTING(type, member, ...)                                                              \
    {.offset = offsetof(wb_spec, member), .size = sizeof(type), __VA_ARGS__},
#include "model/settings.def"
#undef WB_SETTING
};

const char *wb_setting_name(wb_setting_id id)
{
    const wb_setting *setting = &wb_settings[id];
    return setting->name != NULL   ? setting->name
           : setting->flag != NULL ? setting->flag
                                   : setting->key;
}

/* A plugin's path stays as it is, less the blanks around it. */
static wb_status parse_name(wb_pool *pool, const char *text, wb_value *value, wb_error *error)
{
    const char *start = text + strspn(text, BLANKS);
    size_t length = strlen(start);
    while (length > 0 && strchr(BLANKS, start[length - 1]) != NULL) {
        length--;
    }
    char *name = memcpy(wb_pool_alloc(pool, length + 1, 1), start, length);
    value->text = name;
    if (strchr(name, '/') != NULL) {
        return WB_OK;
    }
    if (length > 3 && (strcmp(name + length - 3, ".so") == 0 || wb_registry_is_script(name))) {
        value->text = wb_pool_text(pool, "./%s", name);
        return WB_OK;
    }
    for (size_t at = 0; at < length; at++) {
        name[at] = (char)(name[at] == '-' ? '_' : tolower((unsigned char)name[at]));
    }
    return wb_is_name(name) ? WB_OK
                            : wb_fail(error, WB_BAD_INPUT,
                                      "'%.64s' is not the name of a transport; see `wirebench "
                                      "list`, or give a plugin's path, as ./mine.so",
                                      text);
}

static wb_status parse_size(const wb_setting *setting, const char *text, wb_value *value,
                            wb_error *error)
{
    size_t bytes;
    WB_TRY(wb_parse_size(text, &bytes, error));
    value->number = (double)bytes;
    if (value->number < setting->least || value->number > setting->most) {
        return wb_fail(error, WB_BAD_INPUT, "%s is not from %s to the limit of %s",
                       wb_format_size(bytes).text, wb_format_size((size_t)setting->least).text,
                       wb_format_size((size_t)setting->most).text);
    }
    return WB_OK;
}

wb_status wb_setting_parse(wb_pool *pool, wb_setting_id id, const char *text, wb_value *value,
                           wb_error *error)
{
    const wb_setting *setting = &wb_settings[id];
    *value = (wb_value){.number = 1, .text = text};
    unsigned index = 0;
    uint64_t count = WB_WINDOW_OFF;
    int64_t ns;
    switch (setting->kind) {
    case WB_KIND_NAME:
        return parse_name(pool, text, value, error);
    case WB_KIND_CHOICE:
        WB_TRY(wb_parse_choice(text, setting->choices, &index, error));
        value->number = index;
        return WB_OK;
    case WB_KIND_COUNT:
    case WB_KIND_COUNT_OR_OFF:
        if (setting->kind == WB_KIND_COUNT || wb_parse_choice(text, "off|0", &index, error)) {
            WB_TRY(wb_parse_count(text, (uint64_t)setting->least, (uint64_t)setting->most, &count,
                                  error));
        }
        value->number = (double)count;
        return WB_OK;
    case WB_KIND_SIZE:
        return parse_size(setting, text, value, error);
    case WB_KIND_DURATION:
        WB_TRY(wb_parse_duration(text, &ns, error));
        value->number = (double)ns;
        return WB_OK;
    case WB_KIND_RATE:
        return wb_parse_rate(text, &value->number, error);
    default:
        return setting->standardise != NULL ? setting->standardise(pool, text, &value->text, error)
                                            : WB_OK;
    }
}

const char *wb_setting_format(wb_pool *pool, wb_setting_id id, wb_value value)
{
    const wb_setting *setting = &wb_settings[id];
    switch (setting->kind) {
    case WB_KIND_NAME:
    case WB_KIND_TEXT:
        return value.text;
    case WB_KIND_CHOICE:
        return wb_pool_text(pool, "%s",
                            wb_format_choice(setting->choices, (unsigned)value.number).text);
    case WB_KIND_SWITCH:
        return value.number > 0 ? "on" : "off";
    case WB_KIND_SIZE:
        return wb_pool_text(pool, "%s", wb_format_size((size_t)value.number).text);
    case WB_KIND_DURATION:
        return wb_pool_text(pool, "%.12gms", value.number / 1e6);
    default:
        return setting->kind == WB_KIND_COUNT_OR_OFF && value.number == WB_WINDOW_OFF
                   ? "off"
                   : wb_pool_text(pool, "%.12g", value.number);
    }
}

bool wb_values_equal(wb_setting_id id, wb_value one, wb_value other)
{
    return wb_setting_is_text(id) ? strcmp(one.text, other.text) == 0 : one.number == other.number;
}
