#include "common/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BOM "\xef\xbb\xbf"

wb_status profile_refuse(const vendor_profile *profile, const wb_config *config, const char *cause)
{
    return plugin_fail(config, WB_BAD_INPUT, "the profile %s %s", profile->path, cause);
}

static wb_status cannot_read(const vendor_profile *profile, const wb_config *config)
{
    return plugin_fail(config, WB_BAD_INPUT, "the profile %s cannot be read: %s", profile->path,
                       strerror(errno));
}

static wb_status read_text(vendor_profile *profile, const wb_config *config, int file)
{
    struct stat facts;
    if (fstat(file, &facts) != 0) {
        return cannot_read(profile, config);
    }
    if (!S_ISREG(facts.st_mode)) {
        return profile_refuse(profile, config, "is no regular file, and every round reads it anew");
    }
    const size_t size = (size_t)facts.st_size;
    if (size > PROFILE_MAX_BYTES) {
        return profile_refuse(profile, config, "is over the limit of 1 MiB");
    }
    profile->text = calloc(size + 1, 1);
    const ssize_t length = profile->text != NULL ? read(file, profile->text, size) : -1;
    if (length < 0) {
        return cannot_read(profile, config);
    }
    return strlen(profile->text) == (size_t)length
               ? WB_OK
               : profile_refuse(profile, config, "has zero bytes in it; save it as UTF-8");
}

/* So that the hash does not depend on the editor that saved the file. */
static void drop_bom_and_returns(vendor_profile *profile)
{
    const char *from = profile->text;
    from += strncmp(from, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
    for (; *from != '\0'; from++) {
        if (from[0] != '\r' || from[1] != '\n') {
            profile->text[profile->length++] = *from;
        }
    }
    profile->text[profile->length] = '\0';
}

wb_status profile_read(vendor_profile *profile, const wb_config *config, const char *path)
{
    *profile = (vendor_profile){.path = path};
    if (*path == '\0') {
        return WB_OK;
    }
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return cannot_read(profile, config);
    }
    const wb_status status = read_text(profile, config, file);
    close(file);
    if (status == WB_OK) {
        drop_bom_and_returns(profile);
    } else {
        profile_free(profile);
    }
    return status;
}

void profile_note_override(vendor_profile *profile, const char *setting)
{
    char listed[sizeof profile->overrides + 4];
    char item[sizeof profile->overrides];
    snprintf(listed, sizeof listed, ", %s,", profile->overrides);
    snprintf(item, sizeof item, ", %s,", setting);
    if (strstr(listed, item) == NULL) {
        const size_t used = strlen(profile->overrides);
        snprintf(profile->overrides + used, sizeof profile->overrides - used, "%s%s",
                 used > 0 ? ", " : "", setting);
    }
}

static uint64_t fnv1a(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text != '\0'; text++) {
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    }
    return hash;
}

void profile_describe(const vendor_profile *profile, const wb_describer *describer)
{
    if (profile->text == NULL) {
        return;
    }
    const char *slash = strrchr(profile->path, '/');
    char hash[32];
    snprintf(hash, sizeof hash, "fnv1a64:%016" PRIx64, fnv1a(profile->text));
    describer->text(describer->context, "profile_name", slash != NULL ? slash + 1 : profile->path);
    describer->text(describer->context, "profile_hash", hash);
    describer->text(describer->context, "profile_overrides",
                    profile->overrides[0] != '\0' ? profile->overrides : "none");
}

void profile_free(vendor_profile *profile)
{
    free(profile->text);
    profile->text = NULL;
}
