#include "host/knobs.h"

#include "host/sysfs.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct knob {
    const char *name;
    const char *pattern;
    const char *wanted;
    bool is_minimum;
} knob;

static const knob known_knobs[] = {
    {"governor", WB_SYS_CPU "/cpu[0-9]*/cpufreq/scaling_governor", "performance", false},
    {"no_turbo", WB_SYS_CPU "/intel_pstate/no_turbo", "1", false},
    {"boost", WB_SYS_CPU "/cpufreq/boost", "0", false},
    {"swappiness", "/proc/sys/vm/swappiness", "0", false},
    {"rmem_max", "/proc/sys/net/core/rmem_max", "33554432", true},
    {"wmem_max", "/proc/sys/net/core/wmem_max", "33554432", true},
    {"max_dgram_qlen", "/proc/sys/net/unix/max_dgram_qlen", "1024", true},
};

static bool is_tuned(const knob *kind, const char *value)
{
    return kind->is_minimum ? strtoll(value, NULL, 10) >= strtoll(kind->wanted, NULL, 10)
                            : strcmp(value, kind->wanted) == 0;
}

static void find_files(const char *root, const char *pattern, glob_t *found)
{
    char whole[2 * PATH_MAX];
    size_t length = 0;
    /* The root is a name, not a pattern. */
    for (; *root != '\0' && length < PATH_MAX; root++) {
        if (strchr("*?[\\", *root) != NULL) {
            whole[length++] = '\\';
        }
        whole[length++] = *root;
    }
    snprintf(whole + length, sizeof whole - length, "%s", pattern);
    glob(whole, 0, NULL, found);
}

static void append_knob(json_t *knobs, const char *root, const knob *kind)
{
    const size_t before = json_array_size(knobs);
    glob_t found = {0};
    find_files(root, kind->pattern, &found);
    for (size_t at = 0; at < found.gl_pathc; at++) {
        const char *path = found.gl_pathv[at] + strlen(root);
        const wb_sysfs_value value = wb_sysfs_read(root, path);
        if (value.present) {
            json_array_append_new(
                knobs, json_pack("{ss so so ss sb}", "name", kind->name, "path",
                                 wb_json_string(path), "value", wb_json_string(value.text),
                                 "wanted", kind->wanted, "tuned", is_tuned(kind, value.text)));
        }
    }
    globfree(&found);
    if (json_array_size(knobs) == before) {
        json_array_append_new(knobs,
                              json_pack("{ss ss}", "name", kind->name, "wanted", kind->wanted));
    }
}

json_t *wb_knobs_read(const char *root)
{
    json_t *knobs = json_array();
    for (size_t at = 0; at < WB_COUNT(known_knobs); at++) {
        append_knob(knobs, root, &known_knobs[at]);
    }
    return knobs;
}

bool wb_knob_path_is_known(const char *path)
{
    for (size_t at = 0; at < WB_COUNT(known_knobs); at++) {
        if (fnmatch(known_knobs[at].pattern, path, FNM_PATHNAME) == 0) {
            return true;
        }
    }
    return false;
}

json_t *wb_knobs_summarise(const char *root, const json_t *knobs)
{
    json_t *tuning = json_pack("{ss}", "state", "off");
    size_t present = 0;
    size_t tuned = 0;
    size_t index;
    const json_t *entry;
    json_array_foreach (knobs, index, entry) {
        json_t *value = json_object_get(entry, "value");
        if (value == NULL) {
            continue;
        }
        present++;
        tuned += wb_json_bool(entry, "tuned");
        const char *name = wb_json_text(entry, "name");
        const json_t *earlier = json_object_get(tuning, name);
        const bool mixed = earlier != NULL && !json_equal(earlier, value);
        wb_json_set_text(tuning, name, mixed ? "mixed" : json_string_value(value));
    }
    if (present > 0 && tuned == present) {
        wb_json_set_text(tuning, "state", "on");
    } else if (wb_sysfs_read(root, WB_TUNE_RECORD).present) {
        wb_json_set_text(tuning, "state", "partial");
    }
    return tuning;
}
