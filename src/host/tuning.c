#include "host/tuning.h"

#include "base/file.h"
#include "base/numbers.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct whole_path {
    char text[PATH_MAX];
} whole_path;

static whole_path under_root(const wb_tuning_request *host, const char *path)
{
    whole_path whole;
    snprintf(whole.text, sizeof whole.text, "%s%s", host->root, path);
    return whole;
}

static bool exists(const wb_tuning_request *host, const char *path)
{
    return access(under_root(host, path).text, F_OK) == 0;
}

static bool is_forbidden(const wb_tuning_request *host, const char *path)
{
    return access(under_root(host, path).text, W_OK) != 0 && errno != ENOENT;
}

bool wb_knob_list_add(wb_knob_list *list, const wb_knob *knob, const char *path,
                      const char *content)
{
    wb_knob_file file = {.knob = knob};
    if (memccpy(file.path, path, '\0', sizeof file.path) == NULL ||
        memccpy(file.content, content, '\0', sizeof file.content) == NULL) {
        return false;
    }
    wb_knob_file *items = reallocarray(list->items, list->count + 1, sizeof file);
    if (items != NULL) {
        list->items = items;
        items[list->count++] = file;
    }
    return items != NULL;
}

static const wb_knob_file *find(const wb_knob_list *list, const char *path)
{
    for (size_t at = 0; at < list->count; at++) {
        if (strcmp(list->items[at].path, path) == 0) {
            return &list->items[at];
        }
    }
    return NULL;
}

/* Lists every file that can be read, and one without a path for a knob that has none. */
static wb_status read_knobs(const char *root, wb_knob_list *present, wb_error *error)
{
    bool added = true;
    for (const wb_knob *knob = wb_knobs; knob < wb_knobs + WB_KNOB_COUNT; knob++) {
        const size_t before = present->count;
        glob_t files = wb_knob_files(root, knob);
        for (size_t at = 0; at < files.gl_pathc; at++) {
            const char *path = files.gl_pathv[at];
            char *content;
            if (wb_file_read(path, 64 * WB_KIB, &content, &(size_t){0}, error) == WB_OK) {
                added = added && wb_knob_list_add(present, knob, path + strlen(root), content);
                free(content);
            }
        }
        globfree(&files);
        added = added && (present->count > before || wb_knob_list_add(present, knob, "", ""));
        if (!added) {
            return wb_fail(error, WB_BAD_INPUT, "cannot keep the value of %s%s", root,
                           knob->pattern);
        }
    }
    return WB_OK;
}

/* A copy of /sys and /proc may belong to anybody. */
static wb_status check_rights(const wb_tuning_request *host, const wb_knob_list *present,
                              wb_error *error)
{
    if (geteuid() == 0 || host->dry_run) {
        return WB_OK;
    }
    bool forbidden = host->root[0] == '\0' ||
                     is_forbidden(host, exists(host, WB_TUNE_FOLDER) ? WB_TUNE_FOLDER : "/");
    for (size_t at = 0; at < present->count; at++) {
        const char *path = present->items[at].path;
        forbidden = forbidden || (path[0] != '\0' && is_forbidden(host, path));
    }
    return forbidden ? wb_fail(error, WB_BAD_INPUT,
                               "tuning needs root, so nothing was changed; use sudo, or see what "
                               "would change with --dry-run")
                     : WB_OK;
}

/* In place and in one call, as the kernel wants it. Gives 0, or the errno. */
static int write_content(const wb_tuning_request *host, const char *path, const char *content)
{
    const int fd = open(under_root(host, path).text, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0) {
        return errno;
    }
    errno = EIO;
    const int refusal = write(fd, content, strlen(content)) == (ssize_t)strlen(content) ? 0 : errno;
    close(fd);
    return refusal;
}

/* Gives the file `content`, or leaves it when that is NULL, and notes the outcome in it. */
static void set_knob(const wb_tuning_request *host, wb_knob_file *file, const char *content)
{
    if (file->path[0] == '\0' || !exists(host, file->path)) {
        file->outcome = "absent";
        file->path[0] = '\0';
        return;
    }
    file->outcome = "unchanged";
    file->from = wb_sysfs_read(host->root, file->path);
    if (content != NULL) {
        file->to.present = true;
        memcpy(file->to.text, content, strcspn(content, "\r\n"));
        file->refusal = host->dry_run ? 0 : write_content(host, file->path, content);
        file->outcome = host->dry_run ? "would change" : file->refusal ? "refused" : "changed";
    }
}

static wb_status turn_on(const wb_tuning_request *host, wb_tuning_record *record,
                         wb_knob_list *present, wb_error *error)
{
    for (size_t at = 0; at < present->count; at++) {
        const wb_knob_file *file = &present->items[at];
        if (file->path[0] != '\0' && find(&record->saved, file->path) == NULL &&
            !wb_knob_list_add(&record->saved, file->knob, file->path, file->content)) {
            return wb_fail_memory(error);
        }
    }
    if (!host->dry_run) {
        record->made_folder |= mkdir(under_root(host, WB_TUNE_FOLDER).text, 0755) == 0;
        WB_TRY(host->save_record(under_root(host, WB_TUNE_RECORD).text, record, error));
    }
    for (size_t at = 0; at < present->count; at++) {
        wb_knob_file *file = &present->items[at];
        char line[64];
        snprintf(line, sizeof line, "%s\n", file->knob->wanted);
        file->content[strcspn(file->content, "\r\n")] = '\0';
        set_knob(host, file, wb_knob_is_tuned(file->knob, file->content) ? NULL : line);
    }
    return WB_OK;
}

static bool holds(const wb_tuning_request *host, const wb_knob_file *file)
{
    char *content = NULL;
    wb_error unreadable;
    const bool same = wb_file_read(under_root(host, file->path).text, sizeof file->content,
                                   &content, &(size_t){0}, &unreadable) == WB_OK &&
                      strcmp(content, file->content) == 0;
    free(content);
    return same;
}

static wb_status turn_off(const wb_tuning_request *host, const wb_tuning_record *record,
                          wb_knob_list *changes, wb_error *error)
{
    bool restored = true;
    /* Backwards: CPUs can share one governor, and its oldest record is the true one. */
    for (size_t at = record->saved.count; at-- > 0;) {
        const wb_knob_file *saved = &record->saved.items[at];
        if (!wb_knob_list_add(changes, saved->knob, saved->path, saved->content)) {
            return wb_fail_memory(error);
        }
        wb_knob_file *change = &changes->items[changes->count - 1];
        set_knob(host, change, holds(host, saved) ? NULL : saved->content);
        restored = restored && change->refusal == 0;
    }
    if (!restored || host->dry_run) {
        return WB_OK;
    }
    const whole_path path = under_root(host, WB_TUNE_RECORD);
    if (unlink(path.text) != 0 && errno != ENOENT) {
        return wb_fail_errno(error, WB_FAILED, "cannot remove %s", path.text);
    }
    if (record->made_folder) {
        rmdir(under_root(host, WB_TUNE_FOLDER).text);
    }
    return WB_OK;
}

static wb_status turn(const wb_tuning_request *host, bool on, wb_tuning_record *record,
                      wb_knob_list *changes, wb_error *error)
{
    WB_TRY(read_knobs(host->root, changes, error));
    WB_TRY(check_rights(host, changes, error));
    if (exists(host, WB_TUNE_RECORD)) {
        WB_TRY(host->load_record(under_root(host, WB_TUNE_RECORD).text, record, error));
    }
    if (on) {
        return turn_on(host, record, changes, error);
    }
    changes->count = 0;
    return turn_off(host, record, changes, error);
}

wb_status wb_tuning_turn(const wb_tuning_request *request, bool on, wb_knob_list *changes,
                         wb_error *error)
{
    /* Without the lock, a second `on` could record the first one's values as the host's own. */
    const int lock = open(under_root(request, "/").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot open %s/", request->root);
    }
    flock(lock, LOCK_EX);
    wb_tuning_record record = {0};
    const wb_status status = turn(request, on, &record, changes, error);
    free(record.saved.items);
    close(lock);
    return status;
}
