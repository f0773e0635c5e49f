#include "cli/last_result.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/cli.h"
#include "codec/document.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static wb_status name_folder(const char **folder, wb_error *error)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    /* The XDG specification has a relative path ignored. */
    if (state != NULL && state[0] == '/') {
        *folder = wb_pool_text(wb_cli_pool(), "%s/wirebench", state);
    } else if (home != NULL && home[0] != '\0') {
        *folder = wb_pool_text(wb_cli_pool(), "%s/.local/state/wirebench", home);
    } else {
        return wb_fail(error, WB_BAD_INPUT, "neither XDG_STATE_HOME nor HOME names a folder");
    }
    return WB_OK;
}

static wb_status make_folders(const char *folder, wb_error *error)
{
    for (const char *end = folder; *end != '\0';) {
        end = strchrnul(end + 1, '/');
        const char *part = wb_pool_text(wb_cli_pool(), "%.*s", (int)(end - folder), folder);
        if (mkdir(part, S_IRWXU) != 0 && errno != EEXIST) {
            return wb_fail_errno(error, WB_FAILED, "cannot make %s", part);
        }
    }
    return WB_OK;
}

static wb_status store(const char *text, size_t length, wb_error *error)
{
    const char *folder = "";
    WB_TRY(name_folder(&folder, error));
    WB_TRY(make_folders(folder, error));
    return wb_file_write(wb_pool_text(wb_cli_pool(), "%s/%s.json", folder, wb_cli_command_name()),
                         text, length, true, error);
}

void wb_last_result_keep(void (*print)(FILE *out, const void *result), const void *result)
{
    char *text = NULL;
    size_t length = 0;
    wb_error error;
    wb_status status = wb_fail_memory(&error);
    FILE *out = open_memstream(&text, &length);
    if (out != NULL) {
        print(out, result);
        const bool whole = ferror(out) == 0;
        status = fclose(out) == 0 && whole ? store(text, length, &error) : status;
    }
    free(text);
    if (status != WB_OK) {
        wb_cli_warn("not_kept", "this result is not kept for `wirebench report`: %s", error.text);
    }
}

static void print_document(FILE *out, const void *document)
{
    wb_document_print(out, document);
}

void wb_last_result_keep_document(const wb_document *document)
{
    wb_last_result_keep(print_document, document);
}

wb_status wb_last_result_find(const char **path, wb_error *error)
{
    static const char *const reportable[] = {
        "run", "scenario", "sweep", "interop", "smoke", "ddsperf", "ab", "gate", "roundtrip-1us"};
    const char *folder = "";
    WB_TRY(name_folder(&folder, error));
    int64_t newest_ns = -1;
    for (size_t at = 0; at < WB_COUNT(reportable); at++) {
        const char *kept = wb_pool_text(wb_cli_pool(), "%s/%s.json", folder, reportable[at]);
        struct stat file;
        const int64_t written_ns =
            stat(kept, &file) == 0 ? file.st_mtim.tv_sec * WB_SECOND + file.st_mtim.tv_nsec : -1;
        if (written_ns > newest_ns) {
            newest_ns = written_ns;
            *path = kept;
        }
    }
    return newest_ns >= 0
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "%s holds no result yet; measure first", folder);
}
