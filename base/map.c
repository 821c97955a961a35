/* The string map, on tsearch. Each entry and its key are one allocation. */
#include "base/map.h"

#include "base/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *key;
    uint32_t value;
} entry;

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const entry *)a)->key, ((const entry *)b)->key);
}

bool pt_map_put(pt_map *map, const char *key, uint32_t value, pt_error *err) {
    size_t key_size = strlen(key) + 1;
    entry *fresh = pt_alloc(1, sizeof *fresh + key_size, err);
    if (!fresh)
        return false;
    fresh->key = memcpy(fresh + 1, key, key_size);
    entry **slot = tsearch(fresh, &map->root, compare_entries);
    if (!slot || *slot != fresh)
        free(fresh);
    if (!slot)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for a name");
    (*slot)->value = value;
    return true;
}

uint32_t pt_map_get(const pt_map *map, const char *key) {
    entry **slot = tfind(&(entry){.key = key}, &map->root, compare_entries);
    return slot ? (*slot)->value : PT_MAP_MISSING;
}

void pt_map_free(pt_map *map) {
    tdestroy(map->root, free);
    map->root = NULL;
}
