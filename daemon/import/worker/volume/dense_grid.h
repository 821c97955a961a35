/* Makes a dense grid of a sparse one, in two passes over its values: the first finds their bounds,
 * and the second writes them. */
#pragma once

#include "daemon/import/worker/image/image.h"

typedef struct {
    pt_decoding *file;
    int64_t low[3], high[3]; /* The bounds, in voxels; `high` is exclusive. */
    float *voxels;           /* NULL in the first pass. */
} pt_dense_grid;

pt_dense_grid pt_dense_grid_start(pt_decoding *file);
/* Takes in a voxel or a tile. Both passes must give the same ones. */
void pt_dense_grid_add(pt_dense_grid *grid, const int64_t corner[3], int64_t side, double value);
/* Ends the first pass, and sets the file's placement. The matrix, row by row, and the translation
 * take a voxel's index to its centre. Fails if they are singular or not finite. */
bool pt_dense_grid_place(pt_dense_grid *grid, const double matrix[9], const double translation[3]);
/* Starts the second pass, if the grid is within the limits. */
bool pt_dense_grid_allocate(pt_dense_grid *grid, pt_error *err);
