/* `--opt profile=FILE`: a vendor's own configuration file, and what the result says of it. */
#ifndef WB_PLUGINS_COMMON_PROFILE_H
#define WB_PLUGINS_COMMON_PROFILE_H

#include "common/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PROFILE_MAX_BYTES PLUGIN_MIB

typedef struct vendor_profile {
    const char *path;
    char *text; /* NULL without a profile. It is terminated, and has no BOM and no CRLF */
    size_t length;
    char overrides[WB_ERROR_MAX];
} vendor_profile;

/* Reads the file, whose path must outlive the profile. An empty path gives no profile.
 * WB_BAD_INPUT names the file and the cause. A failure leaves nothing to free. */
wb_status profile_read(vendor_profile *profile, const wb_config *config, const char *path);

/* WB_BAD_INPUT for a file that the library does not take: "the profile PATH " and then `cause`. */
wb_status profile_refuse(const vendor_profile *profile, const wb_config *config, const char *cause);

/* Notes, once, a setting of the profile that the plugin had to replace. */
void profile_note_override(vendor_profile *profile, const char *setting);

/* Stores profile_name, profile_hash and profile_overrides, if there is a profile. */
void profile_describe(const vendor_profile *profile, const wb_describer *describer);

void profile_free(vendor_profile *profile);

#ifdef __cplusplus
}
#endif

#endif
