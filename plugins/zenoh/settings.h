/* The plugin's options, and the Zenoh configuration that follows from them. */
#ifndef WB_PLUGINS_ZENOH_SETTINGS_H
#define WB_PLUGINS_ZENOH_SETTINGS_H

#include "common/profile.h"

#include <stdbool.h>
#include <zenoh.h>

#if defined(Z_FEATURE_SHARED_MEMORY) && defined(Z_FEATURE_UNSTABLE_API)
#define ZENOH_HAS_SHM 1
#else
#define ZENOH_HAS_SHM 0
#endif

enum { ZENOH_OPTIONS = 3 };

extern const wb_option zenoh_options[ZENOH_OPTIONS];

typedef struct zenoh_settings {
    const wb_config *config;
    bool over_shm;
    bool tuned;
    vendor_profile profile;
    z_owned_config_t shipped;
    z_owned_config_t chosen; /* z_open() takes it */
} zenoh_settings;

/* Chooses all but the endpoints. Call zenoh_settings_free() after a failure too. */
wb_status zenoh_settings_read(zenoh_settings *settings, const wb_config *config);
/* Sets a key to a JSON value, whatever the profile says. */
wb_status zenoh_settings_force(zenoh_settings *settings, const char *key, const char *value);
void zenoh_settings_describe(const zenoh_settings *settings, const wb_describer *describer);
void zenoh_settings_free(zenoh_settings *settings);

/* WB_OK, or "cannot ACTION" with the library's cause. */
wb_status zenoh_check(const wb_config *config, z_result_t result, const char *action);

#endif
