/* The light grid: for each cell of space, learned probabilities of selecting each cluster of lights
 * or of casting no shadow ray at all (after Vévoda et al. 2018). Unlike the light tree, it knows
 * which lights are hidden. Cells grow with their distance from the camera, and are hashed without a
 * check, since a collision only makes the probabilities less apt. */
#pragma once

#include "gpu/kernel/sample/sampler.h"

/* Cells across a cell's distance from the camera, at least. */
#define PT_LIGHT_GRID_RESOLUTION 6.0f

PT_KERNEL_FN bool pt_uses_light_grid(const pt_kernel_scene *scene, uint32_t features) {
    return features & scene->features & PT_FEATURE_LIGHT_GRID;
}

/* The number of the cell for a point with this normal, which is zero in a medium. Never 0. */
PT_KERNEL_FN uint32_t pt_light_grid_cell(const pt_job *job, pt_vec3 position, pt_vec3 normal) {
    const pt_light_grid *grid = &job->light_grid;
    pt_vec3 p = pt_sub(position, job->settings.camera.poses[PT_STEP_NOW].position);
    uint32_t octave = pt_float_bits(pt_max(pt_largest(pt_abs(p)), grid->nearest)) & 0x7f800000u;
    /* The odd offsets keep the planes of a scene off the cells' faces. */
    p = pt_along(pt_v3(0.31f, 0.43f, 0.57f), p, PT_LIGHT_GRID_RESOLUTION / pt_bits_float(octave));
    if (grid->is_learning) { /* A cell also learns from its surroundings on the surface. */
        uint32_t hash = pt_hash(pt_float_bits(p.x) ^ pt_hash(pt_float_bits(p.y + p.z)));
        pt_vec3 jitter = pt_along(
            pt_splat(-0.5f),
            pt_v3((float)(hash & 1023u), (float)(hash >> 10 & 1023u), (float)(hash >> 20 & 1023u)),
            1.0f / 1024.0f);
        p = pt_add(p, pt_along(jitter, normal, -pt_dot(jitter, normal)));
    }
    pt_vec3 size = pt_abs(normal);
    uint32_t side = size.x > pt_max(size.y, size.z) ? (normal.x > 0.0f)
                    : size.y > size.z               ? 2u + (normal.y > 0.0f)
                                                    : 4u + (normal.z > 0.0f);
    p = pt_min3(pt_add(pt_max3(p, pt_splat(-16.0f)), pt_splat(16.0f)), pt_splat(31.0f));
    uint32_t key = octave | side << 15 | (uint32_t)p.x << 10 | (uint32_t)p.y << 5 | (uint32_t)p.z;
    uint32_t cell = pt_hash(key) % PT_LIGHT_GRID_CELLS;
    return cell ? cell : 1u;
}

/* A cell's probabilities; NULL for cell 0, and for a cell that has learned too little. */
PT_KERNEL_FN const pt_light_cell *pt_light_grid_at(const pt_job *job, uint32_t cell,
                                                   uint32_t features) {
    if (!pt_uses_light_grid(&job->scene, features) || !cell)
        return NULL;
    const pt_light_cell *found = &job->light_grid.cells[job->light_grid.is_learning ? 0 : cell];
    return PT_FETCH_WORD(&found->cumulative[PT_LIGHT_CLUSTERS - 1]) ? found : NULL;
}

PT_KERNEL_FN float pt_light_cell_before(const pt_light_cell *cell, uint32_t cluster) {
    return cluster ? (float)PT_FETCH_WORD(&cell->cumulative[cluster - 1]) / PT_LIGHT_CELL_ONE
                   : 0.0f;
}

PT_KERNEL_FN float pt_light_cell_probability(const pt_light_cell *cell, uint32_t cluster) {
    return pt_light_cell_before(cell, cluster + 1) - pt_light_cell_before(cell, cluster);
}

/* Selects a cluster with the random number *u, which is rescaled for further use. Returns PT_NONE
 * if no shadow ray is to be cast. */
PT_KERNEL_FN uint32_t pt_light_cell_select(const pt_light_cell *cell, float *u) {
    if (*u >= pt_light_cell_before(cell, PT_LIGHT_CLUSTERS))
        return PT_NONE;
    uint32_t cluster = 0;
    PT_UNROLL
    for (uint32_t step = PT_LIGHT_CLUSTERS / 2; step > 0; step /= 2)
        cluster += *u >= pt_light_cell_before(cell, cluster + step) ? step : 0;
    *u = pt_min((*u - pt_light_cell_before(cell, cluster)) /
                    pt_light_cell_probability(cell, cluster),
                1.0f - 0x1p-24f);
    return cluster;
}
