#include "controller/sides.h"

#include "base/file.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Short, so that both rounds of a pair see the host in the same state. */
#define ONE_PROCESS_ROUND_NS (2 * WB_MS)

static bool starts_itself(const char *path)
{
    char start[2] = "";
    FILE *file = access(path, X_OK) == 0 ? fopen(path, "re") : NULL;
    if (file == NULL) {
        return false;
    }
    const bool marked = fread(start, 1, 2, file) == 2 && memcmp(start, "#!", 2) == 0;
    fclose(file);
    return marked;
}

static bool is_plugin_file(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return wb_registry_is_script(path) ? !starts_itself(path)
                                       : suffix != NULL && strcmp(suffix, ".so") == 0;
}

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words != NULL && words[count] != NULL) {
        count++;
    }
    return count;
}

wb_side wb_side_of_words(wb_pool *pool, const char *name, char *const *words)
{
    const size_t count = count_words(words);
    const char *last = words[count - 1];
    if (!is_plugin_file(last)) {
        return (wb_side){.name = name, .words = words};
    }
    char **before = wb_pool_alloc(pool, count, sizeof *before);
    memcpy(before, words, (count - 1) * sizeof *words);
    return (wb_side){.name = name,
                     .words = before,
                     .plugin =
                         wb_pool_text(pool, "%s%s", strchr(last, '/') != NULL ? "" : "./", last)};
}

static wb_status words_for_plugin(wb_pool *pool, const wb_side *side, char *const **started,
                                  wb_error *error)
{
    char folder[PATH_MAX];
    char program[PATH_MAX];
    if (realpath(side->plugin, folder) == NULL) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot load the plugin %s", side->plugin);
    }
    if (realpath("/proc/self/exe", program) == NULL) {
        return wb_fail_errno(error, WB_FAILED, "cannot find this program through /proc");
    }
    *strrchr(folder, '/') = '\0';
    /* A shell, because the side's own words may set the variable too. */
    const char *const own[] = {
        "/bin/sh", "-c",
        "export LD_LIBRARY_PATH=\"$0${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"; exec \"$@\"",
        wb_pool_text(pool, "%s/", folder), wb_pool_text(pool, "%s", program)};
    const size_t count = count_words(side->words);
    char **words = wb_pool_alloc(pool, count + WB_COUNT(own) + 1, sizeof *words);
    for (size_t at = 0; at < count + WB_COUNT(own); at++) {
        words[at] = at < count ? side->words[at] : (char *)own[at - count];
    }
    *started = words;
    return WB_OK;
}

wb_status wb_side_open(const wb_side *side, wb_session_config config, wb_plan *plan,
                       const char **transport, wb_error *error)
{
    config.program = side->words;
    if (side->plugin == NULL) {
        return wb_session_open(plan->pool, &config, &plan->session, error);
    }
    const wb_transport_info *info;
    WB_TRY(words_for_plugin(plan->pool, side, &config.program, error));
    WB_TRY(wb_session_open(plan->pool, &config, &plan->session, error));
    WB_TRY(wb_session_transport(plan->session, WB_INITIATOR, side->plugin, &info, error));
    *transport = *transport != NULL ? *transport : info->name;
    wb_session_rename_transport(plan->session, info->name, *transport);
    return WB_OK;
}

static const char *beside(wb_pool *pool, const char *plugin, const char *name)
{
    return wb_pool_text(pool, "%.*s/%s", (int)(strrchr(plugin, '/') - plugin), plugin, name);
}

wb_texts wb_sides_own_libraries(wb_pool *pool, const wb_side *old_side, const wb_side *new_side)
{
    wb_texts names = old_side->libraries;
    DIR *folder = names.count == 0 && old_side->plugin != NULL && new_side->plugin != NULL
                      ? opendir(beside(pool, old_side->plugin, ""))
                      : NULL;
    if (folder == NULL) {
        return names;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const char *name = entry->d_name;
        const char *other = beside(pool, new_side->plugin, name);
        if (strstr(name, ".so") != NULL && access(other, F_OK) == 0 &&
            !wb_file_same(beside(pool, old_side->plugin, name), other)) {
            wb_texts_add(pool, &names, wb_pool_text(pool, "%s", name));
        }
    }
    closedir(folder);
    return names;
}

wb_status wb_sides_select_plugin(const char *transport, wb_selection *selection, wb_error *error)
{
    const wb_value name = {.text = transport};
    wb_selection_default(selection, WB_SETTING_transport, name);
    const wb_setting_id ids[] = {WB_SETTING_transport, WB_SETTING_peer_transport};
    for (size_t at = 0; at < WB_COUNT(ids); at++) {
        if (wb_values_have(&selection->values[ids[at]], ids[at], name)) {
            return WB_OK;
        }
    }
    return wb_fail(error, WB_BAD_INPUT,
                   "--transport leaves out the plugin, which calls itself %s; name it too, or give "
                   "no --transport",
                   name.text);
}

/* Two ends, and graphs, keep the round length of `run`. */
static wb_status add_round(wb_plan *side, wb_spec spec, const wb_selection *selection,
                           wb_error *error)
{
    const wb_spec given = wb_selection_first(selection);
    const int64_t planned_ns = spec.duration_ns / WB_MAX(spec.rounds, 1);
    spec.rounds = 1;
    wb_spec_unset(&spec, WB_SETTING_timeline_ns);
    spec.quick = given.quick;
    spec.count = given.count;
    spec.duration_ns = given.duration_ns;
    const wb_bench *bench = wb_bench_named(spec.bench);
    if (spec.count == 0 && spec.duration_ns == 0 && !wb_bench_has_two_ends(bench)) {
        spec.duration_ns = bench->has_graph ? planned_ns : ONE_PROCESS_ROUND_NS;
    }
    return wb_plan_add(side, spec, error);
}

static bool selects_nothing(const wb_selection *selection)
{
    const wb_bench *send = wb_bench_named("send");
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_selection_has(selection, id) &&
            (wb_settings[id].kind == WB_KIND_NAME || !wb_bench_takes(send, id))) {
            return false;
        }
    }
    return true;
}

wb_status wb_side_select(wb_plan *side, const wb_selection *selection, wb_error *error)
{
    wb_selection narrowed = *selection;
    if (selects_nothing(selection)) {
        wb_selection_set(&narrowed, WB_SETTING_bench, (wb_value){.text = "send"});
    }
    wb_plan whole = {.pool = side->pool, .session = side->session};
    wb_status status = wb_plan_select(&whole, &narrowed, error);
    for (size_t at = 0; status == WB_OK && at < whole.count; at++) {
        status = add_round(side, whole.items[at]->point.spec, selection, error);
    }
    wb_warnings_add_all(&side->warnings, &whole.warnings);
    wb_plan_free(&whole);
    return status;
}

wb_status wb_side_settle(wb_plan *side, const wb_document *result, const wb_selection *selection,
                         wb_error *error)
{
    const wb_points_by_id points = wb_points_sort(side->pool, result);
    const wb_comparison *comparison = result->comparison;
    for (size_t at = 0; comparison != NULL && at < comparison->result_count; at++) {
        const wb_point *point = wb_points_find(points, comparison->results[at].id);
        if (comparison->results[at].verdict == WB_INCONCLUSIVE && point != NULL) {
            wb_point stored = *point;
            stored.spec.scenario = selection->scenario;
            WB_TRY(wb_plan_check_stored(&stored, error));
            WB_TRY(add_round(side, stored.spec, selection, error));
        }
    }
    return side->count > 0 ? WB_OK
                           : wb_fail(error, WB_BAD_INPUT,
                                     "--settle needs a result of `run --baseline NAME --out FILE` "
                                     "that has an inconclusive point");
}

void wb_side_keep_only(wb_plan *side, const char *id)
{
    const wb_measurement *first = NULL;
    for (size_t at = 0; at < side->count; at++) {
        first = strcmp(side->items[at]->point.id, id) == 0 ? side->items[at]->first_topic : first;
    }
    size_t kept = 0;
    for (size_t at = 0; at < side->count; at++) {
        if (side->items[at]->first_topic == first) {
            side->items[kept++] = side->items[at];
        } else {
            wb_measurement_free(side->items[at]);
        }
    }
    side->count = kept;
}
