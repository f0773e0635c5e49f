#include "transport/options.h"

#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

wb_status wb_option_text_parse(const char *text, wb_option_text *setting, wb_error *error)
{
    text += strspn(text, " \t");
    const char *equals = strchr(text, '=');
    const size_t key_length = strcspn(text, "= \t");
    if (equals == NULL || key_length == 0 ||
        text + key_length + strspn(text + key_length, " \t") != equals) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is not KEY=VALUE", text);
    }
    if (key_length >= sizeof setting->key || strlen(equals + 1) >= sizeof setting->text) {
        return wb_fail(error, WB_BAD_INPUT, "a key has at most %d characters, and a value %d",
                       WB_OPTION_KEY_MAX - 1, WB_OPTION_TEXT_MAX - 1);
    }
    for (size_t at = 0; at < key_length; at++) {
        setting->key[at] = (char)tolower((unsigned char)text[at]);
    }
    setting->key[key_length] = '\0';
    snprintf(setting->text, sizeof setting->text, "%s", equals + 1);
    return WB_OK;
}

wb_status wb_option_parse(const wb_option *option, const char *text,
                          char standard[WB_OPTION_TEXT_MAX], double *number, wb_error *error)
{
    unsigned index;
    size_t bytes;
    switch (option->kind) {
    case WB_OPTION_CHOICE:
        WB_TRY(wb_parse_choice(text, option->choices, &index, error));
        *number = index;
        snprintf(standard, WB_OPTION_TEXT_MAX, "%s", wb_format_choice(option->choices, index).text);
        return WB_OK;
    case WB_OPTION_SIZE:
        WB_TRY(wb_parse_size(text, &bytes, error));
        *number = (double)bytes;
        snprintf(standard, WB_OPTION_TEXT_MAX, "%s", wb_format_size(bytes).text);
        return WB_OK;
    case WB_OPTION_NUMBER:
        WB_TRY(wb_parse_number(text, number, error));
        snprintf(standard, WB_OPTION_TEXT_MAX, "%.15g", *number);
        return WB_OK;
    default:
        *number = 0;
        snprintf(standard, WB_OPTION_TEXT_MAX, "%s", text);
        return WB_OK;
    }
}

wb_status wb_options_resolve(const wb_transport *transport, const wb_option_text *settings,
                             size_t setting_count, wb_options *options, wb_error *error)
{
    for (size_t at = 0; at < transport->option_count; at++) {
        const wb_option *option = &transport->options[at];
        const char *text = option->default_text;
        for (size_t given = 0; given < setting_count; given++) {
            if (strcmp(settings[given].key, option->name) == 0) {
                text = settings[given].text;
            }
        }
        wb_option_value *value = &options->values[at];
        value->text = options->texts[at];
        if (wb_option_parse(option, text, options->texts[at], &value->number, error) != WB_OK) {
            wb_error_prefix(error, "option %s of %s", option->name, transport->name);
            return WB_BAD_INPUT;
        }
    }
    return WB_OK;
}
