#include "judge/baseline.h"

#include "base/build.h"
#include "base/file.h"
#include "codec/document.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDING ".json"

enum { LONGEST_NAME = 200 };

wb_status wb_baseline_locate(const char *folder, const char *name, wb_baseline *baseline,
                             wb_error *error)
{
    const size_t length = strlen(name);
    bool plain = length > 0 && length <= LONGEST_NAME && name[0] != '.';
    for (size_t at = 0; at < length; at++) {
        plain = plain && name[at] != '/' && name[at] != '\\' && !iscntrl((unsigned char)name[at]);
    }
    if (!plain) {
        return wb_fail(error, WB_BAD_INPUT,
                       "'%.*s' cannot name a baseline: use up to %d characters, with no slash and "
                       "no leading dot; --baseline-dir chooses the folder",
                       LONGEST_NAME, name, LONGEST_NAME);
    }
    const char *dot = strrchr(name, '.');
    const char *ending = dot != NULL && strcasecmp(dot, ENDING) == 0 ? "" : ENDING;
    if (folder[0] == '\0' ||
        snprintf(baseline->path, PATH_MAX, "%s/%s%s", folder, name, ending) >= PATH_MAX) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the name of the baselines' folder is empty or too long");
    }
    return WB_OK;
}

/* Makes the missing folders of `path`. Gives the length of the name of the first one, or 0. */
static size_t make_folders(const char *path)
{
    size_t first_made = 0;
    char folder[PATH_MAX];
    for (size_t length = 1; path[length] != '\0'; length++) {
        if (path[length] == '/') {
            snprintf(folder, sizeof folder, "%.*s", (int)length, path);
            if (mkdir(folder, 0777) == 0 && first_made == 0) {
                first_made = length;
            }
        }
    }
    return first_made;
}

static void unmake_folders(const char *path, size_t first_made)
{
    char folder[PATH_MAX];
    for (size_t length = strlen(path); first_made > 0 && length >= first_made; length--) {
        if (path[length] == '/') {
            snprintf(folder, sizeof folder, "%.*s", (int)length, path);
            rmdir(folder);
        }
    }
}

static wb_status check_place(const wb_baseline *baseline, bool replace, wb_error *error)
{
    struct stat facts;
    if (lstat(baseline->path, &facts) != 0) {
        return WB_OK;
    }
    if (!S_ISREG(facts.st_mode)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s is a link or no plain file; remove it, or choose another name",
                       baseline->path);
    }
    return replace ? WB_OK
                   : wb_fail(error, WB_BAD_INPUT, "%s exists; --force replaces it", baseline->path);
}

wb_status wb_baseline_check_savable(const wb_baseline *baseline, bool replace, wb_error *error)
{
    WB_TRY(check_place(baseline, replace, error));
    const size_t first_made = make_folders(baseline->path);
    const wb_status status = wb_file_check_writable(baseline->path, error);
    unmake_folders(baseline->path, first_made);
    if (status == WB_OK && wb_build_flaw() != NULL) {
        return wb_fail(error, WB_BAD_INPUT,
                       "this build is %s, so it cannot save a baseline; build with plain `make`",
                       wb_build_flaw());
    }
    return status;
}

static wb_status check_fit(const wb_document *document, wb_error *error)
{
    if (document->interrupted) {
        return wb_fail(error, WB_FAILED, "the run was interrupted");
    }
    const wb_field *optimised = wb_fields_find(&document->peer_build, "optimised");
    if ((optimised != NULL && optimised->number == 0) ||
        wb_fields_number(&document->peer_build, "sanitised") != 0) {
        return wb_fail(error, WB_FAILED, "the far end's build is unoptimised or sanitised");
    }
    size_t measured = 0;
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point *point = &document->points[at];
        measured += wb_point_is_ok(point);
        if (wb_point_is_ok(point) && wb_point_is_topic(point) && point->received == 0) {
            return wb_fail(error, WB_FAILED, "nothing arrived at %s", point->id);
        }
        if (wb_point_went_wrong(point)) {
            return wb_fail(error, WB_FAILED, "%s is %s: %s", point->id,
                           wb_point_status_name(point).text, point->reason);
        }
    }
    return measured > 0 ? WB_OK : wb_fail(error, WB_FAILED, "every point was skipped");
}

wb_status wb_baseline_save(const wb_baseline *baseline, const wb_document *document, bool replace,
                           wb_error *error)
{
    if (check_fit(document, error) != WB_OK) {
        wb_error_prefix(error, "%s is not saved", baseline->path);
        return WB_FAILED;
    }
    WB_TRY(check_place(baseline, replace, error));
    make_folders(baseline->path);
    return wb_document_write(document, baseline->path, replace, error);
}

wb_status wb_baseline_load(wb_pool *pool, const wb_baseline *baseline,
                           const wb_selection *selection, wb_document *document, wb_error *error)
{
    if (access(baseline->path, F_OK) != 0 && errno == ENOENT) {
        return wb_fail(error, WB_BAD_INPUT,
                       "there is no baseline %s; `wirebench run --save-baseline NAME` makes one",
                       baseline->path);
    }
    WB_TRY(wb_document_read(pool, baseline->path, document, error));
    size_t kept = 0;
    size_t measured = 0;
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point point = document->points[at];
        if (wb_spec_check(&point.spec, error) != WB_OK) {
            wb_error_prefix(error, "cannot repeat %s of %s", point.id, baseline->path);
            return WB_BAD_INPUT;
        }
        if (wb_selection_picks(selection, &point.spec)) {
            measured += wb_point_is_ok(&point);
            document->points[kept++] = point;
        }
    }
    document->point_count = kept;
    return measured > 0 ? WB_OK
                        : wb_fail(error, WB_BAD_INPUT, "%s has no measured point in the selection",
                                  baseline->path);
}
