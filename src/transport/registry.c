#include "transport/registry.h"

#include "base/fields.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "transport/builtin.h"
#include "transport/options.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const wb_transport *const builtins[] = {
    &wb_udp_transport,   &wb_uds_fs_transport, &wb_uds_abstract_transport, &wb_shm_transport,
    &wb_pulse_transport, &wb_rtps_transport,   &wb_tcp_transport,          &wb_null_transport};

/* The plugins that the project ships, so that a missing one can be explained. */
static const struct {
    const char *name;
    const char *package;
} shipped[] = {{"cyclonedds", "cyclonedds-dev and cyclonedds-tools"},
               {"fastdds", "libfastrtps-dev and g++"},
               {"iceoryx", "libiceoryx-binding-c-dev"},
               {"mqtt", "libmosquitto-dev"},
               {"nats", "libnats-dev"},
               {"nng", "libnng-dev"},
               {"ucx", "libucx-dev"},
               {"xdp", "libxdp-dev and libbpf-dev"},
               {"zenoh", "zenoh-c (scripts/fetch-zenoh)"},
               {"zeromq", "libzmq3-dev"}};

static const wb_transport *find_builtin(const char *name)
{
    for (size_t at = 0; at < WB_COUNT(builtins); at++) {
        if (strcmp(builtins[at]->name, name) == 0) {
            return builtins[at];
        }
    }
    return NULL;
}

bool wb_registry_is_builtin(const char *name)
{
    return find_builtin(name) != NULL;
}

bool wb_is_name(const char *name)
{
    const size_t length = name != NULL ? strlen(name) : 0;
    return length > 0 && length < WB_NAME_MAX &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

const char *wb_registry_stem(const char *file)
{
    return strncmp(file, "lib", 3) == 0 ? file + 3 : file;
}

static void scan_folder(wb_pool *pool, wb_fields *paths, const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, alphasort);
    for (int at = 0; at < count; at++) {
        const char *file = entries[at]->d_name;
        const char *stem = wb_registry_stem(file);
        const char *suffix = strrchr(stem, '.');
        if (suffix != NULL && strcmp(suffix, ".so") == 0) {
            const char *name = wb_pool_text(pool, "%.*s", (int)(suffix - stem), stem);
            if (wb_is_name(name) && !wb_fields_find(paths, name) && !find_builtin(name)) {
                wb_fields_set_text(pool, paths, name, wb_pool_text(pool, "%s/%s", folder, file));
            }
        }
        free(entries[at]);
    }
    free(entries);
}

/* That of the shipped plugins, or "". */
static const char *own_folder(wb_pool *pool)
{
    char program[PATH_MAX];
    if (realpath("/proc/self/exe", program) == NULL) {
        return "";
    }
    *strrchr(program, '/') = '\0';
    return wb_pool_text(pool, "%s/%s", program, WB_PLUGIN_DIR_FROM_BIN);
}

/* Name to path; the first folder that has a name wins. */
static wb_fields scan_plugins(wb_pool *pool)
{
    wb_fields paths = {0};
    const char *variable = getenv("WIREBENCH_PLUGIN_PATH");
    char *folders = strdup(variable != NULL ? variable : "");
    char *rest = folders;
    /* Skips empty entries, which in PATH would mean the working directory. */
    for (const char *folder; folders != NULL && (folder = strtok_r(rest, ":", &rest)) != NULL;) {
        scan_folder(pool, &paths, folder);
    }
    free(folders);
    scan_folder(pool, &paths, own_folder(pool));
    return paths;
}

wb_texts wb_registry_names(wb_pool *pool)
{
    wb_texts names = {0};
    for (size_t at = 0; at < WB_COUNT(builtins); at++) {
        wb_texts_add(pool, &names, builtins[at]->name);
    }
    for (size_t at = 0; at < WB_COUNT(shipped); at++) {
        wb_texts_add(pool, &names, shipped[at].name);
    }
    const wb_fields paths = scan_plugins(pool);
    for (size_t at = 0; at < paths.count; at++) {
        if (!wb_texts_have(&names, paths.items[at].key)) {
            wb_texts_add(pool, &names, paths.items[at].key);
        }
    }
    return names;
}

static wb_status check_options(const wb_transport *table, wb_error *error)
{
    if (table->option_count > WB_MAX_OPTIONS ||
        (table->option_count > 0 && table->options == NULL)) {
        return wb_fail(error, WB_BAD_INPUT, "its options are missing, or more than %d",
                       WB_MAX_OPTIONS);
    }
    for (size_t at = 0; at < table->option_count; at++) {
        const wb_option *option = &table->options[at];
        if (!wb_is_name(option->name) || option->default_text == NULL ||
            option->kind > WB_OPTION_NUMBER ||
            (option->kind == WB_OPTION_CHOICE && option->choices == NULL)) {
            return wb_fail(error, WB_BAD_INPUT,
                           "its option %zu lacks a lower-case name, a kind, a default or choices",
                           at + 1);
        }
    }
    wb_options defaults;
    return wb_options_resolve(table, NULL, 0, &defaults, error);
}

static wb_status adopt_table(const wb_transport *exported, wb_transport *table, wb_error *error)
{
    if (exported->abi_version != WB_ABI_VERSION) {
        return wb_fail(error, WB_BAD_INPUT,
                       "it has ABI version %u, and this wirebench takes ABI version %d",
                       exported->abi_version, WB_ABI_VERSION);
    }
    memset(table, 0, sizeof *table);
    memcpy(table, exported, WB_MIN(exported->struct_size, sizeof *table));
    if (table->open == NULL || table->connect == NULL || table->send == NULL ||
        table->receive == NULL || table->close == NULL) {
        return wb_fail(error, WB_BAD_INPUT,
                       "its table lacks struct_size, open, connect, send, receive or close");
    }
    if ((table->claim == NULL) != (table->commit == NULL)) {
        return wb_fail(error, WB_BAD_INPUT, "it has only one of claim and commit");
    }
    if (!wb_is_name(table->name)) {
        return wb_fail(error, WB_BAD_INPUT, "its name is not 1 to %d of a-z, 0-9 and _",
                       WB_NAME_MAX - 1);
    }
    if (table->max_payload_bytes < WB_MIN_PAYLOAD_BYTES || table->medium > WB_MEDIUM_NONE) {
        return wb_fail(error, WB_BAD_INPUT, "its max_payload_bytes or its medium is out of range");
    }
    return check_options(table, error);
}

static wb_status load_file(const char *path, wb_transport *table, wb_error *error)
{
    /* RTLD_NOW: no symbol is looked up inside a timed loop. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        return wb_fail(error, WB_BAD_INPUT, "cannot load a plugin: %s", dlerror());
    }
    const wb_transport *exported = dlsym(library, "wirebench_transport");
    const wb_status status =
        exported != NULL ? adopt_table(exported, table, error)
                         : wb_fail(error, WB_BAD_INPUT, "it does not export wirebench_transport");
    if (status != WB_OK) {
        wb_error_prefix(error, "the plugin %s is refused", path);
    }
    return status;
}

bool wb_registry_is_script(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix != NULL && strcmp(suffix, ".py") == 0;
}

static wb_status run_python_host(const char *host, const char *path, wb_transport *table,
                                 wb_error *error)
{
    char script[PATH_MAX];
    if (realpath(path, script) == NULL) {
        return wb_fail(error, WB_BAD_INPUT, "%s", strerror(errno));
    }
    if (access(host, F_OK) != 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "this wirebench was built without Python; install python3-dev and build "
                       "again");
    }
    /* RTLD_GLOBAL: Python's extension modules expect its symbols to be there. */
    void *library = dlopen(host, RTLD_NOW | RTLD_GLOBAL);
    const wb_transport *(*load)(const char *path, wb_error *error) = NULL;
    if (library == NULL || (*(void **)&load = dlsym(library, "wirebench_load_script")) == NULL) {
        return wb_fail(error, WB_BAD_INPUT, "cannot load Python: %s", dlerror());
    }
    const wb_transport *made = load(script, error);
    return made != NULL ? adopt_table(made, table, error) : WB_BAD_INPUT;
}

static wb_status load_script(const char *path, wb_transport *table, wb_error *error)
{
    wb_pool *pool = wb_pool_new();
    const char *host = wb_pool_text(pool, "%s/python-host.so", own_folder(pool));
    const wb_status status = run_python_host(host, path, table, error);
    wb_pool_free(pool);
    if (status != WB_OK) {
        wb_error_prefix(error, "the plugin %s is refused", path);
    }
    return status;
}

static wb_status explain_missing(wb_pool *pool, const char *name, wb_error *error)
{
    /* The build leaves this file in place of a plugin that does not compile. */
    FILE *file = fopen(wb_pool_text(pool, "%s/%s.missing", own_folder(pool), name), "re");
    if (file != NULL) {
        char reason[WB_ERROR_MAX] = "";
        const int length =
            fgets(reason, sizeof reason, file) != NULL ? (int)strcspn(reason, "\n") : 0;
        fclose(file);
        return wb_fail(error, WB_BAD_INPUT, "the plugin %s was not built; %.*s", name, length,
                       reason);
    }
    for (size_t at = 0; at < WB_COUNT(shipped); at++) {
        if (strcmp(shipped[at].name, name) == 0) {
            return wb_fail(error, WB_BAD_INPUT,
                           "the plugin %s was not built; install %s and build again", name,
                           shipped[at].package);
        }
    }
    const wb_texts names = wb_registry_names(pool);
    const char *hint = wb_suggest(pool, name, &names, "");
    return wb_fail(error, WB_BAD_INPUT,
                   "there is no transport '%s'%s `wirebench list` shows those there are, with the "
                   "plugins in the folders of WIREBENCH_PLUGIN_PATH",
                   name, hint[0] != '\0' ? hint : ";");
}

wb_status wb_registry_load(const char *name, wb_transport *table, wb_error *error)
{
    const wb_transport *builtin = find_builtin(name);
    if (builtin != NULL) {
        *table = *builtin;
        return WB_OK;
    }
    if (strchr(name, '/') != NULL) {
        return (wb_registry_is_script(name) ? load_script : load_file)(name, table, error);
    }
    wb_pool *pool = wb_pool_new();
    const wb_fields paths = scan_plugins(pool);
    const char *path = wb_fields_text(&paths, name);
    wb_status status =
        *path != '\0' ? load_file(path, table, error) : explain_missing(pool, name, error);
    if (status == WB_OK && strcmp(table->name, name) != 0) {
        const char *prefix = wb_registry_stem(table->name) != table->name ? "lib" : "";
        status =
            wb_fail(error, WB_BAD_INPUT, "the plugin %s calls itself %s; name the file %s%s.so",
                    path, table->name, prefix, table->name);
    }
    wb_pool_free(pool);
    return status;
}
