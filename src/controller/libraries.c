#include "controller/libraries.h"

#include "controller/session_internal.h"

#include <string.h>

/* Gives the host's hashes by path, which now have all of `paths`. */
static const wb_map *hash_files(wb_session *session, size_t host, const wb_texts *paths)
{
    wb_pool *pool = session->pool;
    wb_map *known = &wb_map_use(pool, &session->hashes, wb_format_count(host).text)->inner;
    wb_texts unknown = {0};
    for (size_t at = 0; at < paths->count; at++) {
        if (wb_map_find(known, paths->items[at]) == NULL) {
            wb_texts_add(pool, &unknown, paths->items[at]);
        }
    }
    const wb_texts hashes = unknown.count > 0 && wb_session_host_loss(session, host) == NULL
                                ? wb_exchange_hash(&session->agents, pool, host, unknown)
                                : (wb_texts){0};
    for (size_t at = 0; at < unknown.count; at++) {
        wb_map_use(pool, known, unknown.items[at])->value =
            (void *)(at < hashes.count ? hashes.items[at] : "");
    }
    return known;
}

static void add_library(wb_measurement *measurement, const char *path, const char *sha256)
{
    wb_point *point = &measurement->point;
    if (strcmp(path, point->plugin) == 0 &&
        (point->plugin_sha256[0] == '\0' || strcmp(sha256, point->plugin_sha256) == 0)) {
        point->plugin_sha256 = sha256;
        return;
    }
    for (size_t at = 0; at < point->library_count; at++) {
        if (strcmp(point->libraries[at].path, path) == 0 &&
            strcmp(point->libraries[at].sha256, sha256) == 0) {
            return;
        }
    }
    *WB_APPEND(measurement->pool, point->libraries, point->library_count) =
        (wb_library){.path = path, .sha256 = sha256};
}

void wb_libraries_record(wb_session *session, const wb_exchange *round, wb_measurement *measurement)
{
    /* The initiator comes last in a round, and its plugin is the point's. */
    for (size_t at = round->node_count; at-- > 0;) {
        const wb_round_node *node = &round->nodes[at];
        if (node->report == NULL || node->report->libraries.count == 0) {
            continue;
        }
        const wb_texts *paths = &node->report->libraries;
        const wb_map *hashes =
            hash_files(session, (size_t)(node->agent - session->agents.agents), paths);
        for (size_t each = 0; each < paths->count; each++) {
            const wb_map_item *file = wb_map_find(hashes, paths->items[each]);
            add_library(measurement, file->key, file->value);
        }
    }
}

static bool has_loaded(const wb_point *point, const char *path)
{
    for (size_t at = 0; at < point->library_count; at++) {
        if (strcmp(point->libraries[at].path, path) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_version_of(const char *path, const char *built)
{
    const char *name = basename(built);
    const char *suffix = strstr(name, ".so");
    return suffix != NULL &&
           strncmp(basename(path), name, (size_t)(suffix - name) + strlen(".so")) == 0;
}

wb_status wb_libraries_check_apart(const wb_texts *built, const wb_point *one,
                                   const wb_point *other, wb_error *error)
{
    for (size_t each = 0; each < built->count; each++) {
        for (size_t at = 0; at < one->library_count; at++) {
            const char *path = one->libraries[at].path;
            if (is_version_of(path, built->items[each]) && has_loaded(other, path)) {
                return wb_fail(
                    error, WB_BAD_INPUT,
                    "both sides loaded %s, and not each its own %s; link the plugin with -l, and "
                    "find the library through an rpath of $ORIGIN or LD_LIBRARY_PATH",
                    path, built->items[each]);
            }
        }
    }
    return WB_OK;
}
