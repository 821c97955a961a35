/* Opacity micromaps: a grid over each triangle that tells where its alpha test is sure to pass or
 * to fail, so that most hits need neither UVs nor a texture. They change no result. */
#pragma once

#include "base/memory.h"
#include "gpu/device.h"

/* Where a texture's alpha is surely opaque or clear, as summed-area tables over blocks of texels.
 */
typedef struct {
    uint32_t size[2], blocks[2], shift[2]; /* A block is 1 << shift texels long. */
    pt_texture_sampling sampling;
    /* How many blocks above and to the left have a texel that is not opaque, and one not clear. */
    uint32_t (*sums)[2];
} pt_opacity_table;

typedef struct {
    bool in_green; /* Or else in the alpha channel. */
    float least_opaque, most_clear;
} pt_opacity_rule;

bool pt_opacity_table_make(pt_opacity_table *table, const pt_texture_data *texture,
                           pt_opacity_rule rule, pt_arena *arena, pt_error *err);
bool pt_opacity_table_is_opaque(const pt_opacity_table *table);

typedef struct {
    const pt_opacity_table *table;
    float uv_map[2][3];
    const float *uvs;
    const uint32_t *indices;
    uint32_t triangle_count;
    uint32_t side; /* Cells along a triangle's edge: a power of two from 4 on. */
} pt_micromap_params;

static inline size_t pt_micromap_words(const pt_micromap_params *params) {
    return (size_t)params->triangle_count * params->side * params->side / PT_MICROMAP_CELLS_IN_WORD;
}

/* Fills in pt_micromap.states, which must be zeroed. */
void pt_micromap_build(const pt_micromap_params *params, uint32_t *states);
