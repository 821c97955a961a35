/* The interface of openvdb.so, the one part of photond that links to OpenVDB. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Gets a voxel, or a tile of equal voxels, by the index of its lowest corner. */
typedef void pt_openvdb_value_fn(void *context, const int64_t corner[3], int64_t side,
                                 double value);

typedef struct pt_openvdb_grid {
    const char *name;
    /* Visits the active values, or all of a level set's. Only if it holds floats. */
    void (*visit_values)(const struct pt_openvdb_grid *grid, pt_openvdb_value_fn *visit,
                         void *context);
    const void *tree;
    double background, voxel_size;
    bool holds_floats, is_level_set, is_affine;
    /* Only if it is affine: from a voxel's index to its centre. The matrix is row by row. */
    double matrix[9], translation[3];
} pt_openvdb_grid;

/* Gets a file's grids, which last until it returns. */
typedef bool pt_openvdb_use_fn(void *context, const pt_openvdb_grid *grids, size_t count,
                               pt_error *err);

typedef bool pt_openvdb_read_fn(const void *data, size_t size, pt_openvdb_use_fn *use,
                                void *context, pt_error *err);
pt_openvdb_read_fn pt_openvdb_read;
