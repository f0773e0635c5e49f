#include "judge/differences.h"

#include <string.h>

typedef struct search {
    wb_pool *pool;
    wb_comparison *comparison;
    const char *obstacle;
} search;

/* Whether a difference in that field makes two figures unfit to compare. */
typedef bool key_test(const char *key, const wb_fields *was, const wb_fields *is);

static void check_key(search *found, const char *scope, const char *key, const wb_fields *old_side,
                      const wb_fields *new_side, bool obstructs)
{
    const wb_field *was = wb_fields_find(old_side, key);
    const wb_field *is = wb_fields_find(new_side, key);
    if (was == is || (was != NULL && is != NULL && strcmp(was->text, is->text) == 0)) {
        return;
    }
    wb_error note;
    wb_error_set(&note, "%s %s was %.159s and is %.159s", scope, key,
                 was != NULL ? was->text : "not set", is != NULL ? is->text : "not set");
    wb_comparison_note(found->pool, found->comparison, "%s", note.text);
    if (obstructs && found->obstacle[0] == '\0') {
        found->obstacle = wb_pool_text(found->pool, "%s", note.text);
    }
}

/* Checks each plain value of either side. Groups are the caller's to check. */
static void check_all(search *found, const char *scope, const wb_fields *was, const wb_fields *is,
                      key_test *obstructs)
{
    for (size_t at = 0; at < was->count + is->count; at++) {
        const wb_field *field = at < was->count ? &was->items[at] : &is->items[at - was->count];
        if (field->kind != WB_FIELD_GROUP) {
            check_key(found, scope, field->key, was, is,
                      obstructs != NULL && obstructs(field->key, was, is));
        }
    }
}

static bool names_the_machine(const char *key, __attribute__((unused)) const wb_fields *was,
                              __attribute__((unused)) const wb_fields *is)
{
    return wb_texts_have(&(wb_texts){(const char *[]){"name", "cpu", "cpus", "architecture"}, 4},
                         key);
}

static void check_host(search *found, const char *scope, const wb_fields *was, const wb_fields *is)
{
    check_all(found, scope, was, is, names_the_machine);
    check_all(found, "tuning", wb_fields_group(was, "tuning"), wb_fields_group(is, "tuning"), NULL);
}

const char *wb_differences_of_setup(wb_pool *pool, wb_comparison *comparison,
                                    const wb_document *old_side, const wb_document *new_side)
{
    search found = {pool, comparison, ""};
    check_host(&found, "host", &old_side->host, &new_side->host);
    check_host(&found, "peer host", &old_side->peer_host, &new_side->peer_host);
    check_key(&found, "build", "optimised", &old_side->build, &new_side->build, true);
    check_key(&found, "build", "sanitised", &old_side->build, &new_side->build, true);
    check_key(&found, "build", "compiler", &old_side->build, &new_side->build, false);
    check_key(&found, "build", "flags", &old_side->build, &new_side->build, false);
    return found.obstacle;
}

/* By their keys in a document. A value that only a newer release knows is among the `found`. */
static wb_fields settings_of(wb_pool *pool, const wb_point *point)
{
    wb_fields all = {0};
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        const wb_setting *setting = &wb_settings[id];
        if (setting->key != NULL && wb_spec_has(&point->spec, id) &&
            (setting->traits & (WB_IN_POINT | WB_CONDITION)) != WB_IN_POINT) {
            const wb_value value = wb_spec_get(&point->spec, id);
            *WB_APPEND(pool, all.items, all.count) =
                (wb_field){.key = setting->key,
                           .text = setting->kind == WB_KIND_DURATION /* its key ends in _ns */
                                       ? wb_pool_text(pool, "%.0f", value.number)
                                       : wb_setting_format(pool, id, value)};
        }
    }
    for (size_t at = 0; at < point->found.count; at++) {
        *WB_APPEND(pool, all.items, all.count) = point->found.items[at];
    }
    return all;
}

static bool is_condition(const char *key, __attribute__((unused)) const wb_fields *was,
                         __attribute__((unused)) const wb_fields *is)
{
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_settings[id].key != NULL && strcmp(wb_settings[id].key, key) == 0) {
            return (wb_settings[id].traits & WB_CONDITION) != 0;
        }
    }
    return false;
}

/* An option that only one side knows came with a release; nobody chose to change it. */
static bool is_on_both_sides(const char *key, const wb_fields *was, const wb_fields *is)
{
    return wb_fields_find(was, key) != NULL && wb_fields_find(is, key) != NULL;
}

/* What two versions of a library share: "libzmq" for /usr/lib/libzmq.so.5.2.4. */
static const char *library_name(wb_pool *pool, const wb_library *library)
{
    const char *slash = strrchr(library->path, '/');
    const char *file = slash != NULL ? slash + 1 : library->path;
    return wb_pool_text(pool, "%.*s", (int)strcspn(file, "."), file);
}

static bool has_content(const wb_point *point, const wb_library *library)
{
    bool found = false;
    for (size_t at = 0; !found && at < point->library_count; at++) {
        found = strcmp(point->libraries[at].sha256, library->sha256) == 0;
    }
    return found && library->sha256[0] != '\0';
}

static const char *describe_file(wb_pool *pool, const char *path, const char *sha256)
{
    return wb_pool_text(pool, "%.300s (%.12s)", path, sha256[0] != '\0' ? sha256 : "unreadable");
}

/* The libraries of `point` whose content `other` did not load, by name. */
static wb_fields own_libraries(wb_pool *pool, const wb_point *point, const wb_point *other)
{
    wb_fields own = {0};
    for (size_t at = 0; at < point->library_count; at++) {
        const wb_library *library = &point->libraries[at];
        if (!has_content(other, library)) {
            wb_fields_set_text(pool, &own, library_name(pool, library),
                               describe_file(pool, library->path, library->sha256));
        }
    }
    return own;
}

static void check_code(search *found, const wb_point *was, const wb_point *is)
{
    if (was->plugin_sha256[0] == '\0' || is->plugin_sha256[0] == '\0' ||
        WB_MAX(was->library_count, is->library_count) > WB_MAX_FIELDS) {
        return;
    }
    wb_pool *pool = wb_pool_new();
    const bool same_plugin = strcmp(was->plugin_sha256, is->plugin_sha256) == 0;
    if (!same_plugin) {
        wb_comparison_note(found->pool, found->comparison, "%.60s plugin was %s and is %s",
                           was->spec.transport,
                           describe_file(pool, was->plugin, was->plugin_sha256),
                           describe_file(pool, is->plugin, is->plugin_sha256));
    }
    const wb_fields sides[] = {own_libraries(pool, was, is), own_libraries(pool, is, was)};
    for (size_t at = 0; at < sides[0].count + sides[1].count; at++) {
        const char *name =
            at < sides[0].count ? sides[0].items[at].key : sides[1].items[at - sides[0].count].key;
        const char *old_file = wb_fields_text(&sides[0], name);
        const char *new_file = wb_fields_text(&sides[1], name);
        wb_comparison_note(found->pool, found->comparison, "%.100s was %s and is %s", name,
                           old_file[0] != '\0' ? old_file : "not loaded",
                           new_file[0] != '\0' ? new_file : "not loaded");
    }
    /* --absolute is for judging a change of the host under one build. */
    if (same_plugin && sides[0].count + sides[1].count == 0 &&
        strcmp(found->comparison->method, "absolute") != 0) {
        const bool one_file = strcmp(was->plugin, is->plugin) == 0;
        wb_warn(&found->comparison->warnings, "same_plugin",
                "both sides loaded the same build of %.60s: the plugin (%.300s%s%.300s) and its "
                "shared libraries have the same content",
                was->spec.transport, was->plugin, one_file ? "" : " and ",
                one_file ? "" : is->plugin);
    }
    wb_pool_free(pool);
}

const char *wb_differences_of_settings(wb_pool *pool, wb_comparison *comparison,
                                       const wb_point *old_point, const wb_point *new_point)
{
    const wb_fields was = settings_of(pool, old_point);
    const wb_fields is = settings_of(pool, new_point);
    const char *scope = wb_pool_text(pool, "%.60s setting", old_point->spec.transport);
    scope += scope[0] == ' ';

    search found = {pool, comparison, ""};
    check_all(&found, scope, &was, &is, is_condition);
    check_all(&found, scope, &old_point->spec.options, &new_point->spec.options, is_on_both_sides);
    check_code(&found, old_point, new_point);
    const wb_cost old_cost = wb_point_cost(old_point);
    const wb_cost new_cost = wb_point_cost(new_point);
    return old_cost.ns > 0 && new_cost.ns > 0 &&
                   old_cost.from_throughput != new_cost.from_throughput
               ? "one side is a latency and the other a throughput"
               : found.obstacle;
}
