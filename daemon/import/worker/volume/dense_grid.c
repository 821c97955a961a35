#include "daemon/import/worker/volume/dense_grid.h"

#include "base/memory.h"

#include <math.h>

pt_dense_grid pt_dense_grid_start(pt_decoding *file) {
    return (pt_dense_grid){.file = file,
                           .low = {INT64_MAX, INT64_MAX, INT64_MAX},
                           .high = {INT64_MIN, INT64_MIN, INT64_MIN}};
}

static int64_t side_of(const pt_dense_grid *grid, int axis) {
    return grid->high[axis] - grid->low[axis];
}

void pt_dense_grid_add(pt_dense_grid *grid, const int64_t corner[3], int64_t side, double value) {
    if (!grid->voxels) {
        for (int axis = 0; axis < 3; axis++) {
            grid->low[axis] = PT_MIN(grid->low[axis], corner[axis]);
            grid->high[axis] = PT_MAX(grid->high[axis], corner[axis] + side);
        }
        return;
    }
    float density = pt_decoding_clamp(grid->file, value);
    int64_t width = side_of(grid, 0), height = side_of(grid, 1);
    float *first = grid->voxels + (corner[0] - grid->low[0]) +
                   width * (corner[1] - grid->low[1] + height * (corner[2] - grid->low[2]));
    for (int64_t z = 0; z < side; z++)
        for (int64_t y = 0; y < side; y++)
            for (int64_t x = 0; x < side; x++)
                first[x + width * (y + height * z)] = density;
}

/* The border lets interpolation fade to 0. An empty grid, such as the first frame of a simulation,
 * is all border. */
static void add_border(pt_dense_grid *grid) {
    for (int axis = 0; axis < 3; axis++) {
        if (grid->low[axis] > grid->high[axis])
            grid->low[axis] = grid->high[axis] = 0;
        grid->low[axis]--;
        grid->high[axis]++;
    }
}

bool pt_dense_grid_place(pt_dense_grid *grid, const double matrix[9], const double translation[3]) {
    add_border(grid);
    double volume = 0, *p = grid->file->result.placement;
    for (int row = 0; row < 3; row++) {
        p[9 + row] = translation[row];
        for (int axis = 0; axis < 3; axis++) {
            p[3 * axis + row] = matrix[3 * row + axis] * (double)side_of(grid, axis);
            p[9 + row] += matrix[3 * row + axis] * ((double)grid->low[axis] - 0.5);
        }
    }
    for (int i = 0; i < 3; i++)
        volume += p[i] * (p[3 + (i + 1) % 3] * p[6 + (i + 2) % 3] -
                          p[3 + (i + 2) % 3] * p[6 + (i + 1) % 3]);
    return isnormal(volume) && isfinite(p[9] + p[10] + p[11]);
}

bool pt_dense_grid_allocate(pt_dense_grid *grid, pt_error *err) {
    if (!pt_decoding_allocate(grid->file, (uint64_t)side_of(grid, 0), (uint64_t)side_of(grid, 1),
                              (uint64_t)side_of(grid, 2), err))
        return false;
    grid->voxels = grid->file->texels;
    return true;
}
