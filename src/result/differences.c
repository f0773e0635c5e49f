#include "result/differences.h"

#include <stdlib.h>
#include <string.h>

/* One walk over two objects of the same kind. */
typedef struct difference_search {
    json_t *verdicts;
    wb_obstacle obstacle;
} difference_search;

typedef struct shown {
    char text[160];
} shown;

static shown show(const json_t *value)
{
    shown out = {"not set"};
    if (json_is_string(value)) {
        snprintf(out.text, sizeof out.text, "%s", json_string_value(value));
    } else if (json_is_number(value)) {
        snprintf(out.text, sizeof out.text, "%.15g", json_number_value(value));
    } else if (value != NULL) {
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        snprintf(out.text, sizeof out.text, "%s", text != NULL ? text : "");
        free(text);
    }
    return out;
}

static bool same(const json_t *a, const json_t *b)
{
    if (json_is_number(a) && json_is_number(b)) {
        return json_number_value(a) == json_number_value(b);
    }
    return a == b || json_equal(a, b);
}

static bool is_listed(const char *key, const char *const *list)
{
    while (*list != NULL && strcmp(*list, key) != 0) {
        list++;
    }
    return *list != NULL;
}

static void check_key(difference_search *found, const char *scope, const char *key,
                      const json_t *old_object, const json_t *new_object, bool obstructs)
{
    const json_t *was = json_object_get(old_object, key);
    const json_t *is = json_object_get(new_object, key);
    if (same(was, is)) {
        return;
    }
    wb_obstacle difference;
    snprintf(difference.text, sizeof difference.text, "%s %s was %s and is %s", scope, key,
             show(was).text, show(is).text);
    wb_verdicts_note(found->verdicts, "%s", difference.text);
    if (obstructs && found->obstacle.text[0] == '\0') {
        found->obstacle = difference;
    }
}

/* Checks each plain value of either object. Nested objects are the caller's to check. */
static void check_all(difference_search *found, const char *scope, json_t *old_object,
                      json_t *new_object, const char *const *obstructing)
{
    json_t *sides[] = {old_object, new_object};
    for (size_t side = 0; side < WB_COUNT(sides); side++) {
        const char *key;
        const json_t *value;
        json_object_foreach (sides[side], key, value) {
            if (!json_is_object(value)) {
                check_key(found, scope, key, old_object, new_object, is_listed(key, obstructing));
            }
        }
    }
}

static void check_host(difference_search *found, const char *scope, json_t *old_host,
                       json_t *new_host)
{
    static const char *const identity[] = {"name", "cpu", "cpus", "architecture", NULL};
    static const char *const none[] = {NULL};
    check_all(found, scope, old_host, new_host, identity);
    check_all(found, "tuning", json_object_get(old_host, "tuning"),
              json_object_get(new_host, "tuning"), none);
}

static void check_build(difference_search *found, const json_t *old_build, const json_t *new_build)
{
    check_key(found, "build", "optimised", old_build, new_build, true);
    check_key(found, "build", "sanitised", old_build, new_build, true);
    check_key(found, "build", "compiler", old_build, new_build, false);
    check_key(found, "build", "flags", old_build, new_build, false);
}

wb_obstacle wb_differences_of_setup(json_t *verdicts, const json_t *old_side,
                                    const json_t *new_side)
{
    difference_search found = {.verdicts = verdicts};
    check_host(&found, "host", json_object_get(old_side, "host"),
               json_object_get(new_side, "host"));
    check_host(&found, "peer host", json_object_get(old_side, "peer_host"),
               json_object_get(new_side, "peer_host"));
    check_build(&found, json_object_get(old_side, "build"), json_object_get(new_side, "build"));
    return found.obstacle;
}

/* An option that only one side knows came with a release; nobody chose to change it. */
static void check_options(difference_search *found, const char *scope, json_t *old_options,
                          const json_t *new_options)
{
    const char *key;
    const json_t *value;
    json_object_foreach (old_options, key, value) {
        check_key(found, scope, key, old_options, new_options,
                  json_object_get(new_options, key) != NULL);
    }
}

wb_obstacle wb_differences_of_settings(json_t *verdicts, const json_t *old_point,
                                       const json_t *new_point)
{
    static const char *const chosen[] = {"wait",      "batch",       "window", "cpu_relation",
                                         "numa_node", "rt_priority", NULL};
    static const char *const none[] = {NULL};
    json_t *was = json_object_get(old_point, "settings");
    json_t *is = json_object_get(new_point, "settings");
    char scope[80];
    snprintf(scope, sizeof scope, "%.60s setting", wb_json_text(old_point, "transport"));
    const char *named = scope + (scope[0] == ' ');

    difference_search found = {.verdicts = verdicts};
    check_all(&found, named, was, is, chosen);
    check_options(&found, named, json_object_get(was, "options"), json_object_get(is, "options"));
    check_all(&found, named, json_object_get(was, "options"), json_object_get(is, "options"), none);
    if (wb_cost_of(old_point).from_throughput != wb_cost_of(new_point).from_throughput) {
        return (wb_obstacle){"one side is a latency and the other a throughput"};
    }
    return found.obstacle;
}
