#include "zenoh/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHM_KEY "transport/shared_memory/enabled"

enum { OPTION_PATH, OPTION_TUNING, OPTION_PROFILE };

const wb_option zenoh_options[ZENOH_OPTIONS] = {
    [OPTION_PATH] = {"path", WB_OPTION_CHOICE, "tcp", "tcp|shm",
                     "shm puts the bytes in shared memory, and sends their place over tcp"},
    [OPTION_TUNING] = {"tuning", WB_OPTION_CHOICE, "tuned", "defaults|tuned",
                       "tuned has longer queues, and does not batch pings or paced topics"},
    [OPTION_PROFILE] = {"profile", WB_OPTION_TEXT, "", NULL, "a Zenoh configuration in JSON5"}};

typedef struct setting {
    const char *key;
    const char *value;
} setting;

static const setting needed[] = {
    {"mode", "\"peer\""},
    {"scouting/multicast/enabled", "false"},
    {"scouting/gossip/enabled", "false"},
    {"listen/exit_on_failure", "true"},
    /* Joining goes on in the background, and a peer may start to listen a moment late. */
    {"open/return_conditions/connect_scouted", "false"},
    {"open/return_conditions/declares", "false"},
    {"connect/timeout_ms", "-1"},
    {"connect/exit_on_failure", "false"},
    {"connect/retry",
     "{\"period_init_ms\":10,\"period_max_ms\":4000,\"period_increase_factor\":2}"},
};

static const setting tuned[] = {
    {"transport/link/tx/queue/size/data", "16"},
    {"transport/link/tx/queue/allocation/mode", "\"init\""},
};

/* The library's last error, on one line. */
static void last_error(char text[WB_ERROR_MAX], z_result_t result)
{
    snprintf(text, WB_ERROR_MAX, "Zenoh's error %d", result);
#if defined(Z_FEATURE_UNSTABLE_API) && ZENOH_C_MAJOR * 100 + ZENOH_C_MINOR >= 107
    z_view_string_t view;
    zc_get_last_error(&view);
    const char *from = z_string_data(z_loan(view));
    size_t length = 0;
    for (size_t at = 0; at < z_string_len(z_loan(view)) && length + 1 < WB_ERROR_MAX; at++) {
        const bool blank = isspace((unsigned char)from[at]);
        if (!blank || (length > 0 && text[length - 1] != ' ')) {
            text[length++] = (char)(blank ? ' ' : from[at]);
            text[length] = '\0';
        }
    }
#endif
}

wb_status zenoh_check(const wb_config *config, z_result_t result, const char *action)
{
    if (result == Z_OK) {
        return WB_OK;
    }
    char cause[WB_ERROR_MAX];
    last_error(cause, result);
    return plugin_fail(config, WB_FAILED, "cannot %s: %s", action, cause);
}

/* The value as JSON, cut to fit. It is empty where there is no such key. */
static void get(const z_owned_config_t *from, const char *key, char value[WB_ERROR_MAX])
{
    z_owned_string_t text;
    value[0] = '\0';
    if (zc_config_get_from_str(z_loan(*from), key, &text) == Z_OK) {
        snprintf(value, WB_ERROR_MAX, "%.*s", (int)z_string_len(z_loan(text)),
                 z_string_data(z_loan(text)));
        z_drop(z_move(text));
    }
}

wb_status zenoh_settings_force(zenoh_settings *settings, const char *key, const char *value)
{
    char shipped[WB_ERROR_MAX];
    char was[WB_ERROR_MAX];
    char is[WB_ERROR_MAX];
    get(&settings->shipped, key, shipped);
    get(&settings->chosen, key, was);
    if (zc_config_insert_json5(z_loan_mut(settings->chosen), key, value) != Z_OK) {
        return plugin_fail(settings->config, WB_FAILED, "Zenoh %s does not take %s = %s", ZENOH_C,
                           key, value);
    }
    get(&settings->chosen, key, is);
    /* Shared memory is on as shipped, so only the text shows that a profile asks for it. */
    const char *text = settings->profile.text;
    const bool asked = strcmp(was, shipped) != 0 ||
                       (strcmp(key, SHM_KEY) == 0 && text != NULL && strstr(text, "shared_memory"));
    if (asked && strcmp(was, is) != 0) {
        profile_note_override(&settings->profile, key);
    }
    return WB_OK;
}

static wb_status force_all(zenoh_settings *settings, const setting *list, size_t count)
{
    wb_status status = WB_OK;
    for (size_t at = 0; status == WB_OK && at < count; at++) {
        status = zenoh_settings_force(settings, list[at].key, list[at].value);
    }
    return status;
}

static wb_status load_profile(zenoh_settings *settings)
{
    const wb_config *config = settings->config;
    const wb_status status =
        profile_read(&settings->profile, config, config->options[OPTION_PROFILE].text);
    if (status != WB_OK || settings->profile.text == NULL) {
        return status;
    }
    z_drop(z_move(settings->chosen));
    const z_result_t result = zc_config_from_str(&settings->chosen, settings->profile.text);
    if (result != Z_OK) {
        char cause[WB_ERROR_MAX];
        char words[2 * WB_ERROR_MAX];
        last_error(cause, result);
        snprintf(words, sizeof words, "is no Zenoh configuration in JSON5: %s", cause);
        return profile_refuse(&settings->profile, config, words);
    }
    /* Two sessions with one id would not join. */
    return zenoh_settings_force(settings, "id", "null");
}

wb_status zenoh_settings_read(zenoh_settings *settings, const wb_config *config)
{
    *settings = (zenoh_settings){.config = config,
                                 .over_shm = config->options[OPTION_PATH].number > 0,
                                 .tuned = config->options[OPTION_TUNING].number > 0};
    z_config_default(&settings->shipped);
    z_config_default(&settings->chosen);
    if (settings->over_shm && (!ZENOH_HAS_SHM || config->local_host != NULL)) {
        return plugin_fail(config, WB_UNSUPPORTED, "path=shm %s",
                           ZENOH_HAS_SHM
                               ? "cannot cross hosts"
                               : "needs a zenoh-c built with shared memory and the unstable API");
    }
    zc_try_init_log_from_env();
    wb_status status = load_profile(settings);
    if (status == WB_OK) {
        status = force_all(settings, needed, PLUGIN_COUNT(needed));
    }
    if (status == WB_OK && settings->tuned) {
        status = force_all(settings, tuned, PLUGIN_COUNT(tuned));
    }
    return status == WB_OK
               ? zenoh_settings_force(settings, SHM_KEY, settings->over_shm ? "true" : "false")
               : status;
}

void zenoh_settings_describe(const zenoh_settings *settings, const wb_describer *describer)
{
    describer->text(describer->context, "library_version", ZENOH_C);
    describer->text(describer->context, "path", settings->over_shm ? "shm" : "tcp");
    describer->text(describer->context, "tuning", settings->tuned ? "tuned" : "defaults");
    profile_describe(&settings->profile, describer);
    const char *variable = getenv("ZENOH_CONFIG");
    if (variable != NULL && *variable != '\0') {
        describer->text(describer->context, "warning_ignored",
                        "ZENOH_CONFIG had no effect; give the file as --opt profile=FILE");
    }
}

void zenoh_settings_free(zenoh_settings *settings)
{
    z_drop(z_move(settings->shipped));
    z_drop(z_move(settings->chosen));
    profile_free(&settings->profile);
}
