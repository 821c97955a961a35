/* A map from strings to indices, on the C library's balanced tree. Starts zeroed. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define PT_MAP_MISSING UINT32_MAX

typedef struct {
    void *root;
} pt_map;

/* Copies the key. An existing key gets the new value. */
bool pt_map_put(pt_map *map, const char *key, uint32_t value, pt_error *err);
/* Returns PT_MAP_MISSING for a key that is not there. */
uint32_t pt_map_get(const pt_map *map, const char *key);
void pt_map_free(pt_map *map);
