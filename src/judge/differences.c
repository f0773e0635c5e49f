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
    const wb_cost old_cost = wb_point_cost(old_point);
    const wb_cost new_cost = wb_point_cost(new_point);
    return old_cost.ns > 0 && new_cost.ns > 0 &&
                   old_cost.from_throughput != new_cost.from_throughput
               ? "one side is a latency and the other a throughput"
               : found.obstacle;
}
