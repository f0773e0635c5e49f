#include "cli/building.h"

#include "base/file.h"
#include "base/hash.h"
#include "model/job.h"
#include "repository/checkout.h"
#include "repository/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUILD = 0x900, PLUGIN, PROGRAM };
enum { SHOWN_LINES = 30, SHOWN_BYTES = 8192 };

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    wb_recipe *recipe = state->input;
    switch (key) {
    case BUILD:
        if (recipe->command != NULL) {
            argp_error(state, "give --build once; join its commands with &&");
        }
        recipe->command = text;
        return 0;
    case PLUGIN:
    case PROGRAM:
        if (recipe->product != NULL) {
            argp_error(state, "give one --plugin or one --program");
        }
        if (text[0] == '\0' || text[0] == '/' || strncmp(text, "../", 3) == 0) {
            argp_error(state,
                       "%s: each checkout builds its own, so give its path from the top of the "
                       "repository, not '%s'",
                       key == PLUGIN ? "--plugin" : "--program", text);
        }
        recipe->product = text;
        recipe->is_program = key == PROGRAM;
        return 0;
    case ARGP_KEY_END:
        if (recipe->product == NULL) {
            argp_error(state, "give --plugin, the file that the build makes");
        } else if (recipe->command == NULL && !wb_registry_is_script(recipe->product)) {
            argp_error(state, "give --build, the command that makes %s", recipe->product);
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp wb_recipe_flags = {
    .options =
        (const struct argp_option[]){
            {"build", BUILD, "COMMAND", 0, "a shell runs this at the top of each checkout", 0},
            {"plugin", PLUGIN, "FILE", 0,
             "the plugin that --build makes, as a path from the top of the repository", 0},
            {"program", PROGRAM, "FILE", 0, "in place of a plugin, a wirebench that --build makes",
             0},
            {0}},
    .parser = parse_flag};

static bool names_folder(const char *command, const char *folder)
{
    for (const char *at = command; (at = strstr(at, folder)) != NULL; at++) {
        if (strchr("/ \t\n\"':;&|)", at[strlen(folder)]) != NULL) {
            return true;
        }
    }
    return false;
}

wb_status wb_recipe_start(wb_recipe *recipe, wb_error *error)
{
    recipe->repository =
        (wb_repository){.pool = wb_cli_pool(), .interrupted = wb_cli_catch_interrupts()};
    WB_TRY(wb_repository_find(&recipe->repository, error));
    if (recipe->command != NULL && names_folder(recipe->command, recipe->repository.top)) {
        wb_cli_warn("unclean_build",
                    "--build names %s, so both sides may be built from the same files; use "
                    "relative paths, or put $PWD in single quotes",
                    recipe->repository.top);
    }
    return WB_OK;
}

static const char *in_build(const wb_build *build, const char *name)
{
    return wb_pool_text(wb_cli_pool(), "%s/%s", build->folder, name);
}

static wb_status make_folder(wb_build *build, wb_error *error)
{
    const char *parent = build->cache != NULL ? build->cache : wb_job_temporary();
    if (build->cache != NULL) {
        mkdir(parent, 0777);
    }
    char absolute[PATH_MAX];
    if (realpath(parent, absolute) != NULL) {
        char *folder = (char *)wb_pool_text(wb_cli_pool(), "%s/wirebench-%s", absolute,
                                            build->cache != NULL ? build->commit : "build-XXXXXX");
        if (build->cache != NULL ? mkdir(folder, 0777) == 0 || errno == EEXIST
                                 : mkdtemp(folder) != NULL) {
            build->folder = folder;
            /* It may lie within the user's repository. */
            return wb_file_write(in_build(build, ".gitignore"), "*\n", 2, true, error);
        }
    }
    return wb_fail_errno(error, WB_BAD_INPUT, "cannot make a folder in %s", parent);
}

/* Another gate that shares the cache could replace the build while this one measures it. */
static wb_status make_own_folder(wb_build *build, wb_error *error)
{
    WB_TRY(make_folder(build, error));
    if (build->cache == NULL) {
        return WB_OK;
    }
    build->lock = open(build->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (build->lock >= 0 && flock(build->lock, LOCK_EX | LOCK_NB) == 0) {
        return WB_OK;
    }
    wb_cli_say("%s is not used, because %s", build->folder,
               errno == EWOULDBLOCK ? "another gate has it" : "it cannot be locked");
    close(build->lock);
    build->cache = build->folder = NULL;
    return make_folder(build, error);
}

static bool shapes_build(const char *name, const char *command)
{
    static const char *const usual[] = {
        "CC",      "CXX",       "CFLAGS",           "CXXFLAGS",       "CPPFLAGS",
        "LDFLAGS", "RUSTFLAGS", "CMAKE_BUILD_TYPE", "PKG_CONFIG_PATH"};
    for (size_t at = 0; at < WB_COUNT(usual); at++) {
        if (strcmp(name, usual[at]) == 0) {
            return true;
        }
    }
    return strstr(command, wb_pool_text(wb_cli_pool(), "$%s", name)) != NULL ||
           strstr(command, wb_pool_text(wb_cli_pool(), "${%s", name)) != NULL;
}

static uint64_t hash_text(const char *text)
{
    return wb_hash_bytes(WB_HASH_START, text, strlen(text));
}

/* What a kept build must share with the one that is wanted. The folder counts, since an rpath names
 * it. Variables are hashed, because they may be secret, and summed, because their order varies. */
static const char *cache_key(const wb_recipe *recipe, const wb_build *build)
{
    const char *command = recipe->command != NULL ? recipe->command : "";
    uint64_t variables = 0;
    for (char **entry = environ; *entry != NULL; entry++) {
        const char *name = wb_pool_text(wb_cli_pool(), "%.*s", (int)strcspn(*entry, "="), *entry);
        variables += shapes_build(name, command) ? hash_text(*entry) : 0;
    }
    return wb_pool_text(wb_cli_pool(), "%016" PRIx64 " %016" PRIx64 " %s\n", variables,
                        hash_text(command), build->folder);
}

static bool is_cached(const wb_build *build, const char *key)
{
    char *built_by = NULL;
    size_t length;
    wb_error absent;
    const bool same = wb_file_read(in_build(build, "key"), strlen(key) + 1, &built_by, &length,
                                   &absent) == WB_OK &&
                      strcmp(built_by, key) == 0;
    free(built_by);
    return same;
}

static wb_status run_command(const wb_recipe *recipe, wb_build *build, wb_error *error)
{
    const char *path = in_build(build, "log");
    const int log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
    if (log < 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", path);
    }
    const wb_process shell = {WB_WORDS("/bin/sh", "-c", recipe->command), in_build(build, "source"),
                              log, log, recipe->repository.interrupted};
    int exit_code = 0;
    const wb_status status = wb_process_run(&shell, &exit_code, error);
    close(log);
    build->broken = exit_code != 0;
    return build->broken ? wb_fail(error, WB_BAD_INPUT, "%s does not build: `%s` exited with %d",
                                   build->side.name, recipe->command, exit_code)
                         : status;
}

static wb_status build_afresh(const wb_recipe *recipe, wb_build *build, wb_error *error)
{
    const char *source = in_build(build, "source");
    unlink(in_build(build, "key"));
    wb_remove_tree(source);
    const wb_status status =
        build->commit != NULL
            ? wb_checkout_commit(&recipe->repository, build->commit, source, error)
            : wb_checkout_working_tree(&recipe->repository, source, error);
    if (status == WB_BAD_INPUT) {
        wb_error_prefix(error, "cannot check out %s", build->side.name);
    }
    if (status != WB_OK || recipe->command == NULL) {
        return status;
    }
    if (build->commit == NULL && !wb_registry_is_script(recipe->product) &&
        access(wb_pool_text(wb_cli_pool(), "%s/%s", source, recipe->product), F_OK) == 0) {
        wb_cli_warn("unclean_build",
                    "git does not ignore %s, so the working tree is not built from scratch; add "
                    "what the build makes to .gitignore",
                    recipe->product);
    }
    wb_cli_say("building %s", build->side.name);
    return run_command(recipe, build, error);
}

/* A folder of the user's repository becomes that of the checkout, if the checkout has it. */
static const char *move_to_checkout(const char *folder, const char *top, const char *source)
{
    char real[PATH_MAX];
    const char *absolute = realpath(folder, real) != NULL ? real : folder;
    const size_t length = strlen(top);
    const bool inside = strncmp(absolute, top, length) == 0 &&
                        (absolute[length] == '/' || absolute[length] == '\0');
    const char *moved =
        wb_pool_text(wb_cli_pool(), "%s/%s", source, inside ? absolute + length : folder);
    return (inside || folder[0] != '/') && access(moved, F_OK) == 0 ? moved : folder;
}

/* Left alone, these paths would give both sides the library that the user last built. */
static char *const *search_paths(const wb_recipe *recipe, const char *source)
{
    const char *const variables[] = {"LD_LIBRARY_PATH", "PYTHONPATH"};
    wb_pool *pool = wb_cli_pool();
    const char **words = wb_pool_alloc(pool, WB_COUNT(variables) + 2, sizeof *words);
    size_t count = 0;
    words[count++] = "env";
    for (size_t at = 0; at < WB_COUNT(variables); at++) {
        const char *value = getenv(variables[at]);
        char *rest = value != NULL ? (char *)wb_pool_text(pool, "%s", value) : NULL;
        wb_texts folders = {0};
        for (const char *folder; (folder = strsep(&rest, ":")) != NULL;) {
            wb_texts_add(pool, &folders, move_to_checkout(folder, recipe->repository.top, source));
        }
        if (value != NULL && value[0] != '\0') {
            words[count++] =
                wb_pool_text(pool, "%s=%s", variables[at], wb_texts_join(pool, &folders, ":"));
        }
    }
    return count > 1 ? (char *const *)words : NULL;
}

static wb_status list_libraries(const wb_recipe *recipe, wb_build *build, wb_error *error)
{
    const wb_repository copy = {wb_cli_pool(), recipe->repository.interrupted,
                                .git_dir = in_build(build, "source/.git"),
                                .top = in_build(build, "source")};
    return wb_git(&copy, WB_WORDS("ls-files", "-z", "--others", "--", "*.so", "*.so.*"), '\0',
                  &build->side.libraries, error);
}

static wb_status find_product(const wb_recipe *recipe, wb_build *build, wb_error *error)
{
    const char *source = in_build(build, "source");
    const char *product = wb_pool_text(wb_cli_pool(), "%s/%s", source, recipe->product);
    if (access(product, F_OK) != 0) {
        build->broken = true;
        return wb_fail(error, WB_BAD_INPUT,
                       "%s has no %s after its build; that path starts at the top of the "
                       "repository",
                       build->side.name, recipe->product);
    }
    if (recipe->is_program) {
        char **words = wb_pool_alloc(wb_cli_pool(), 2, sizeof *words);
        words[0] = (char *)product;
        build->side.words = words;
        return WB_OK;
    }
    build->side.words = search_paths(recipe, source);
    build->side.plugin = product;
    return build->commit != NULL ? list_libraries(recipe, build, error) : WB_OK;
}

wb_status wb_build_make(const wb_recipe *recipe, wb_build *build, wb_error *error)
{
    WB_TRY(make_own_folder(build, error));
    const char *key = cache_key(recipe, build);
    if (!is_cached(build, key)) {
        WB_TRY(build_afresh(recipe, build, error));
    }
    if (build->cache != NULL) {
        WB_TRY(wb_file_write(in_build(build, "key"), key, strlen(key), true, error));
    }
    WB_TRY(find_product(recipe, build, error));
    build->kept = build->cache != NULL;
    return WB_OK;
}

void wb_build_show_failure(const wb_build *build)
{
    const int log = build->broken ? open(in_build(build, "log"), O_RDONLY | O_CLOEXEC) : -1;
    if (log < 0) {
        return;
    }
    char tail[SHOWN_BYTES];
    const off_t size = lseek(log, 0, SEEK_END);
    const ssize_t length = pread(log, tail, sizeof tail, WB_MAX(size - SHOWN_BYTES, 0));
    close(log);
    if (length <= 0) {
        return;
    }
    const size_t end = (size_t)length - (tail[length - 1] == '\n');
    size_t start = end;
    for (int lines = 0; start > 0; start--) {
        if (tail[start - 1] == '\n' && ++lines == SHOWN_LINES) {
            break;
        }
    }
    wb_cli_say("the last lines of the build:");
    fwrite(tail + start, 1, end - start, stderr);
    fputc('\n', stderr);
}

void wb_build_remove(wb_build *build)
{
    if (build->folder != NULL && !build->kept) {
        wb_remove_tree(build->folder);
    }
    if (build->lock > 0 && build->cache != NULL) {
        close(build->lock);
    }
    *build = (wb_build){0};
}
