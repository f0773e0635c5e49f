#include "host/tuning.h"

#include "base/file.h"
#include "base/numbers.h"
#include "host/knobs.h"
#include "host/sysfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct tuner {
    const char *root;
    bool dry_run;
    json_t *changes;
    json_t *record; /* `saved`, an array of {name, path, content}, and perhaps `made_folder` */
} tuner;

typedef struct whole_path {
    char text[PATH_MAX];
} whole_path;

static whole_path under_root(const tuner *host, const char *path)
{
    whole_path whole;
    snprintf(whole.text, sizeof whole.text, "%s%s", host->root, path);
    return whole;
}

static bool exists(const tuner *host, const char *path)
{
    return access(under_root(host, path).text, F_OK) == 0;
}

static bool is_forbidden(const tuner *host, const char *path)
{
    return access(under_root(host, path).text, W_OK) != 0 && errno != ENOENT;
}

/* A copy of /sys and /proc may belong to anybody. */
static wb_status check_rights(const tuner *host, const json_t *knobs, wb_error *error)
{
    if (geteuid() == 0 || host->dry_run) {
        return WB_OK;
    }
    bool forbidden = host->root[0] == '\0' ||
                     is_forbidden(host, exists(host, WB_TUNE_FOLDER) ? WB_TUNE_FOLDER : "/");
    for (size_t at = 0; at < json_array_size(knobs); at++) {
        const char *path = wb_json_text(json_array_get(knobs, at), "path");
        forbidden = forbidden || (path[0] != '\0' && is_forbidden(host, path));
    }
    return forbidden ? wb_fail(error, WB_BAD_INPUT,
                               "tuning needs root, so nothing was changed; use sudo, or see what "
                               "would change with --dry-run")
                     : WB_OK;
}

static bool is_sound(const json_t *record)
{
    const json_t *saved = json_object_get(record, "saved");
    for (size_t at = 0; at < json_array_size(saved); at++) {
        const json_t *entry = json_array_get(saved, at);
        if (!wb_knob_path_is_known(wb_json_text(entry, "path")) ||
            !json_is_string(json_object_get(entry, "content"))) {
            return false;
        }
    }
    return json_is_array(saved);
}

static wb_status read_record(tuner *host, wb_error *error)
{
    if (!exists(host, WB_TUNE_RECORD)) {
        host->record = json_pack("{s[]}", "saved");
        return WB_OK;
    }
    const whole_path path = under_root(host, WB_TUNE_RECORD);
    char *text;
    size_t length;
    WB_TRY(wb_file_read(path.text, 4 * WB_MIB, &text, &length, error));
    host->record = json_loadb(text, length, 0, NULL);
    free(text);
    return is_sound(host->record)
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT,
                         "%s, the record of the values before tuning, is damaged, so nothing was "
                         "changed; mend or delete it, or reboot to get the host's own values back",
                         path.text);
}

static wb_status write_record(const tuner *host, wb_error *error)
{
    if (mkdir(under_root(host, WB_TUNE_FOLDER).text, 0755) == 0) {
        wb_json_set_bool(host->record, "made_folder", true);
    }
    char *text = json_dumps(host->record, WB_JSON_FORMAT);
    if (text == NULL) {
        return wb_fail_memory(error);
    }
    const wb_status status =
        wb_file_write(under_root(host, WB_TUNE_RECORD).text, text, strlen(text), true, error);
    free(text);
    return status;
}

static wb_status read_content(const tuner *host, const char *path, char **content, wb_error *error)
{
    size_t length;
    return wb_file_read(under_root(host, path).text, 64 * WB_KIB, content, &length, error);
}

static wb_status remember(const tuner *host, const json_t *knob, wb_error *error)
{
    json_t *saved = json_object_get(host->record, "saved");
    const char *path = wb_json_text(knob, "path");
    for (size_t at = 0; at < json_array_size(saved); at++) {
        if (strcmp(wb_json_text(json_array_get(saved, at), "path"), path) == 0) {
            return WB_OK;
        }
    }
    char *content;
    WB_TRY(read_content(host, path, &content, error));
    json_array_append_new(saved, json_pack("{ss ss so}", "name", wb_json_text(knob, "name"), "path",
                                           path, "content", wb_json_string(content)));
    free(content);
    return WB_OK;
}

/* In place and in one call, as the kernel wants it. */
static bool write_content(const tuner *host, const char *path, const char *content)
{
    const int fd = open(under_root(host, path).text, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    const bool written = write(fd, content, strlen(content)) == (ssize_t)strlen(content);
    close(fd);
    return written;
}

/* Gives the knob `content`, or leaves it when that is NULL. False when the kernel refuses. */
static bool set_knob(const tuner *host, const json_t *knob, const char *content)
{
    const char *path = wb_json_text(knob, "path");
    json_t *change =
        json_pack("{ss ss}", "name", wb_json_text(knob, "name"), "outcome", "unchanged");
    json_array_append_new(host->changes, change);
    if (path[0] == '\0' || !exists(host, path)) {
        wb_json_set_text(change, "outcome", "absent");
        return true;
    }
    wb_json_set_text(change, "path", path);
    wb_json_set_text(change, "from", wb_sysfs_read(host->root, path).text);
    if (content == NULL) {
        return true;
    }
    json_object_set_new(change, "to", json_stringn(content, strcspn(content, "\r\n")));
    const bool done = host->dry_run || write_content(host, path, content);
    if (!done) {
        wb_json_set_text(change, "reason", strerror(errno));
    }
    const char *outcome = host->dry_run ? "would change" : "changed";
    wb_json_set_text(change, "outcome", done ? outcome : "refused");
    return done;
}

static wb_status turn_on(const tuner *host, const json_t *knobs, wb_error *error)
{
    size_t at;
    const json_t *knob;
    json_array_foreach (knobs, at, knob) {
        if (json_object_get(knob, "path") != NULL) {
            WB_TRY(remember(host, knob, error));
        }
    }
    if (!host->dry_run) {
        WB_TRY(write_record(host, error));
    }
    json_array_foreach (knobs, at, knob) {
        char line[64];
        snprintf(line, sizeof line, "%s\n", wb_json_text(knob, "wanted"));
        set_knob(host, knob, wb_json_bool(knob, "tuned") ? NULL : line);
    }
    return WB_OK;
}

static bool restore(const tuner *host, const json_t *entry)
{
    const char *earlier = wb_json_text(entry, "content");
    char *present = NULL;
    wb_error unreadable;
    const bool same =
        read_content(host, wb_json_text(entry, "path"), &present, &unreadable) == WB_OK &&
        strcmp(present, earlier) == 0;
    free(present);
    return set_knob(host, entry, same ? NULL : earlier);
}

static wb_status turn_off(const tuner *host, wb_error *error)
{
    const json_t *saved = json_object_get(host->record, "saved");
    bool restored = true;
    /* Backwards: CPUs can share one governor, and its oldest record is the true one. */
    for (size_t at = json_array_size(saved); at-- > 0;) {
        restored = restore(host, json_array_get(saved, at)) && restored;
    }
    if (!restored || host->dry_run) {
        return WB_OK;
    }
    const whole_path record = under_root(host, WB_TUNE_RECORD);
    if (unlink(record.text) != 0 && errno != ENOENT) {
        return wb_fail_errno(error, WB_FAILED, "cannot remove %s", record.text);
    }
    if (wb_json_bool(host->record, "made_folder")) {
        rmdir(under_root(host, WB_TUNE_FOLDER).text);
    }
    return WB_OK;
}

static wb_status turn(tuner *host, bool on, wb_error *error)
{
    /* Without the lock, a second `on` could record the first one's values as the host's own. */
    const int lock = open(under_root(host, "/").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot open %s/", host->root);
    }
    flock(lock, LOCK_EX);
    json_t *knobs = wb_knobs_read(host->root);
    wb_status status = check_rights(host, knobs, error);
    if (status == WB_OK) {
        status = read_record(host, error);
    }
    if (status == WB_OK) {
        status = on ? turn_on(host, knobs, error) : turn_off(host, error);
    }
    json_decref(host->record);
    json_decref(knobs);
    close(lock);
    return status;
}

wb_status wb_tuning_on(const char *root, bool dry_run, json_t *changes, wb_error *error)
{
    return turn(&(tuner){root, dry_run, changes, NULL}, true, error);
}

wb_status wb_tuning_off(const char *root, bool dry_run, json_t *changes, wb_error *error)
{
    return turn(&(tuner){root, dry_run, changes, NULL}, false, error);
}
