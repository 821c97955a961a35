/* Chooses the grid to read of those in an OpenVDB or NanoVDB file: the one that the path names, or
 * else "density", or else the first grid of floats. */
#pragma once

#include "daemon/import/worker/image/image.h"

/* The NAME of a path such as "smoke.vdb#NAME", or NULL. */
const char *pt_grid_name_in(const char *path);

/* Starts zeroed but for `file`. */
typedef struct {
    pt_decoding *file;
    uint32_t float_grids;
    bool is_settled; /* No later grid can be better. */
    bool has_shading_grid, chose_shading_grid;
    char names[400]; /* Of the grids of floats, for a message. */
} pt_grid_choice;

/* Takes the file's grids in turn, and returns whether this one is the best so far. */
bool pt_grid_choice_offer(pt_grid_choice *choice, const char *name, bool holds_floats);
/* Records what is left out. Fails if no grid will do. */
bool pt_grid_choice_finish(const pt_grid_choice *choice, const char *format, pt_error *err);
