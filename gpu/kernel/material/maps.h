/* From a mesh's UVs to a point in one of a material's textures. `flags` are the material's; where
 * the compiler knows that they lack PT_MATERIAL_RICH_FLAGS, it drops the code for those. */
#pragma once

#include "gpu/kernel/util/texture.h"

typedef struct {
    pt_texture_tile texture; /* The size of its texels is known only for a UDIM tile. */
    float u, v;
} pt_map_point;

PT_KERNEL_FN bool pt_map_has_second_uvs(const pt_material *material, uint32_t flags, int map) {
    return (flags & PT_MATERIAL_SECOND_UVS) &&
           (PT_FETCH_WORD(&material->more.second_uvs) >> map & 1u);
}

PT_KERNEL_FN bool pt_map_has_tiles(const pt_material *material, uint32_t flags, int map) {
    return (flags & PT_MATERIAL_TILES) && (PT_FETCH_WORD(&material->map_bits.tiled) >> map & 1u);
}

/* v runs down and the rows of tiles go up, so the first row is from 1 to 0, and the next from 0 to
 * -1. */
PT_KERNEL_FN pt_map_point pt_map_point_in_tiles(pt_texture_handle table, float u, float v) {
    const pt_texture_tile *tiles =
        (const pt_texture_tile *)(uintptr_t)table; // NOLINT(performance-no-int-to-ptr)
    float column = floorf(u), row = 1.0f - ceilf(v);
    bool inside = column >= 0.0f && column < PT_TILE_COLUMNS && row >= 0.0f && row < PT_TILE_ROWS;
    uint32_t index = inside ? (uint32_t)pt_fma(row, PT_TILE_COLUMNS, column) : PT_TILE_COUNT;
    pt_map_point point = {.texture = PT_FETCH(&tiles[index]), .u = u - column, .v = v + row};
    return point;
}

PT_KERNEL_FN pt_map_point pt_map_point_at(const pt_material *material, uint32_t flags, int map,
                                          float u, float v) {
    pt_texture_use use = PT_FETCH(&material->maps[map]);
    pt_map_point point = {
        .texture = {.handle = use.handle},
        .u = pt_fma(use.uv_map[0][0], u, pt_fma(use.uv_map[0][1], v, use.uv_map[0][2])),
        .v = pt_fma(use.uv_map[1][0], u, pt_fma(use.uv_map[1][1], v, use.uv_map[1][2]))};
    return pt_map_has_tiles(material, flags, map)
               ? pt_map_point_in_tiles(use.handle, point.u, point.v)
               : point;
}
