/* Items by name, in the order of their first use. It serves as a set, a tally and a tree. */
#ifndef WB_BASE_MAP_H
#define WB_BASE_MAP_H

#include "base/pool.h"

/* Starts as all zeros. */
typedef struct wb_map {
    struct wb_map_item **items;
    size_t count;
    struct wb_map_item *root;
} wb_map;

typedef struct wb_map_item {
    const char *key;
    size_t place; /* in `items`, until the map is sorted */
    size_t uses;  /* calls of wb_map_use() */
    void *value;
    wb_map inner;
    struct wb_map_item *branches[4];
} wb_map_item;

/* The item of that key, which is added with a copy of the key if it is new. It never moves. */
wb_map_item *wb_map_use(wb_pool *pool, wb_map *map, const char *key);

/* NULL when absent. */
wb_map_item *wb_map_find(const wb_map *map, const char *key);

/* Puts the items in the order of their keys, and gives the map back. */
wb_map *wb_map_sort(wb_map *map);

const char *wb_map_join(wb_pool *pool, const wb_map *map, const char *separator);

/* The first `most` keys, and then how many more there are: "a, b, and 3 more". */
const char *wb_map_abridge(wb_pool *pool, const wb_map *map, size_t most);

#endif
