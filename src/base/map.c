#include "base/map.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The items form a tree, in which each two bits of a key's hash choose a branch. */
static wb_map_item *const *link_to(const wb_map *map, const char *key)
{
    uint64_t hash = 0;
    for (const char *at = key; *at != '\0'; at++) {
        hash = (hash + (unsigned char)*at) * UINT64_C(0x9e3779b97f4a7c15);
    }
    wb_map_item *const *link = &map->root;
    for (; *link != NULL && strcmp((*link)->key, key) != 0; hash <<= 2) {
        link = &(*link)->branches[hash >> 62];
    }
    return link;
}

wb_map_item *wb_map_find(const wb_map *map, const char *key)
{
    return *link_to(map, key);
}

wb_map_item *wb_map_use(wb_pool *pool, wb_map *map, const char *key)
{
    wb_map_item **link = (wb_map_item **)link_to(map, key);
    if (*link == NULL) {
        *link = wb_pool_alloc(pool, 1, sizeof **link);
        **link = (wb_map_item){.key = wb_pool_text(pool, "%s", key), .place = map->count};
        *WB_APPEND(pool, map->items, map->count) = *link;
    }
    (*link)->uses++;
    return *link;
}

static int by_key(const void *left, const void *right)
{
    return strcmp((*(wb_map_item *const *)left)->key, (*(wb_map_item *const *)right)->key);
}

wb_map *wb_map_sort(wb_map *map)
{
    if (map->count > 0) {
        qsort(map->items, map->count, sizeof(wb_map_item *), by_key);
    }
    return map;
}

const char *wb_map_join(wb_pool *pool, const wb_map *map, const char *separator)
{
    wb_texts keys = {0};
    for (size_t at = 0; at < map->count; at++) {
        *WB_APPEND(pool, keys.items, keys.count) = map->items[at]->key;
    }
    return wb_texts_join(pool, &keys, separator);
}

const char *wb_map_abridge(wb_pool *pool, const wb_map *map, size_t most)
{
    return map->count <= most
               ? wb_map_join(pool, map, ", ")
               : wb_pool_text(pool, "%s, and %zu more",
                              wb_map_join(pool, &(wb_map){map->items, most, NULL}, ", "),
                              map->count - most);
}
