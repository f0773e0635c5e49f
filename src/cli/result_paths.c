#include "cli/result_paths.h"

#include "cli/cli.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int is_result(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot != NULL && strcasecmp(dot, ".json") == 0;
}

bool wb_add_result_paths(const struct argp_state *state, const char *path, wb_texts *paths)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_result, versionsort);
    if (count < 0) {
        wb_texts_add(wb_cli_pool(), paths, path);
        return false;
    }
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int at = 0; at < count; at++) {
        wb_texts_add(wb_cli_pool(), paths,
                     wb_pool_text(wb_cli_pool(), "%s%s%s", path, slash, entries[at]->d_name));
        free(entries[at]);
    }
    free(entries);
    if (count == 0) {
        argp_error(state, "the folder %s has no .json file", path);
    }
    return true;
}
