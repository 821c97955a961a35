/* Finds the UDIM tiles that a path stands for, by listing the folders where it may lead. */
#pragma once

#include "daemon/import/udim.h"
#include "daemon/import/worker/assets.h"

typedef struct {
    const char *pattern; /* The path, or the guess at a reference, that found them. */
    /* The lowest tile of the first folder that has any, as a pt_asset's path; or NULL if there are
     * no tiles. The file may be a link. */
    const char *first;
    uint32_t first_number;
    bool exists[PT_LAST_UDIM + 1];
} pt_tiles;

/* Seeks them as pt_asset_read would, or as pt_asset_read_reference. The path must have <UDIM>. */
void pt_tiles_find(const pt_asset_search *search, const char *folder, const char *path,
                   bool is_reference, pt_tiles *tiles);
/* The number of the next tile after `number`, which starts as 0; or 0 after the last. */
uint32_t pt_tiles_next(const pt_tiles *tiles, uint32_t number);
/* The path of a tile, such as `first`, with <UDIM> in place of its number. */
const char *pt_tiles_pattern_of(const pt_tiles *tiles, const char *tile_path, pt_arena *arena);
