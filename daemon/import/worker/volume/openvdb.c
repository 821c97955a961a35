/* Reads a .vdb file through the module of module/openvdb.h. OpenVDB is a large library, so it is
 * loaded only when a file needs it, and photond builds and runs without it. */
#include "daemon/import/worker/volume/openvdb.h"

#include "daemon/import/worker/reader.h"
#include "daemon/import/worker/volume/dense_grid.h"
#include "daemon/import/worker/volume/grid_choice.h"
#include "daemon/import/worker/volume/module/openvdb.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pt_openvdb_read_fn *read_file;
static char load_error[512];

void pt_openvdb_load(void) {
    if (read_file || load_error[0])
        return;
    char program[PATH_MAX] = "", path[PATH_MAX + 64];
    ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
    snprintf(path, sizeof path, "%.*s../lib/photond/openvdb.so",
             length > 0 ? (int)(basename(program) - program) : 0, program);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    read_file = module ? (pt_openvdb_read_fn *)dlsym(module, "pt_openvdb_read") : NULL;
    if (!read_file) /* NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe, in glibc. */
        snprintf(load_error, sizeof load_error, "%s", dlerror());
}

typedef struct {
    pt_dense_grid dense;
    const pt_openvdb_grid *grid;
} walk;

/* A level set holds distances, which are negative inside. It becomes a density of 1 there, with an
 * edge one voxel wide. */
static void add_value(void *context, const int64_t corner[3], int64_t side, double value) {
    walk *w = context;
    if (w->grid->is_level_set) {
        value = PT_MIN(0.5 - value / w->grid->voxel_size, 1);
        if (!(value > 0))
            return;
    }
    pt_dense_grid_add(&w->dense, corner, side, value);
}

static bool make_dense(pt_decoding *d, const pt_openvdb_grid *grid, pt_error *err) {
    if (!grid->is_affine)
        return pt_bad_file(err, "the grid fills a frustum; resample it to a box");
    if (grid->background > 0 && !grid->is_level_set)
        pt_decoding_omit(d, PT_OMITS_BACKGROUND);
    walk w = {.dense = pt_dense_grid_start(d), .grid = grid};
    grid->visit_values(grid, add_value, &w);
    if (!pt_dense_grid_place(&w.dense, grid->matrix, grid->translation))
        return pt_bad_file(err, "a damaged OpenVDB file: a grid's transform is flat or not finite");
    if (!pt_dense_grid_allocate(&w.dense, err))
        return false;
    grid->visit_values(grid, add_value, &w);
    return true;
}

static bool decode_grids(void *file, const pt_openvdb_grid *grids, size_t count, pt_error *err) {
    pt_grid_choice choice = {.file = file};
    size_t best = 0;
    for (size_t i = 0; i < count; i++)
        if (pt_grid_choice_offer(&choice, grids[i].name, grids[i].holds_floats))
            best = i;
    return pt_grid_choice_finish(&choice, "OpenVDB", err) && make_dense(file, &grids[best], err);
}

bool pt_decode_openvdb(pt_decoding *d, pt_error *err) {
    if (read_file)
        return read_file(d->data, d->size, decode_grids, d, err);
    if (!load_error[0])
        return pt_bad_file(err, "an OpenVDB file's name must end in .vdb");
    return pt_bad_file(
        err,
        "this photond cannot read OpenVDB (%.200s); build it with libopenvdb-dev and "
        "libboost-dev, or convert the file with: nanovdb_convert in.vdb out.nvdb",
        load_error);
}
