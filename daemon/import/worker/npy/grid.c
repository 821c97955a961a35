/* Reads an NPY file of shape (z, y, x) or (z, y, x, 1) as the density grid of a medium. */
#include "base/parallel.h"
#include "daemon/import/worker/npy/npy.h"
#include "daemon/import/worker/reader.h"

typedef struct {
    pt_npy npy;
    float full_scale; /* The item that stands for a density of 1. */
    pt_decoding *file;
} conversion;

static void convert_voxels(void *context, size_t begin, size_t end) {
    const conversion *c = context;
    float *voxels = c->file->texels;
    for (size_t first = begin; first < end; first += PT_NPY_BLOCK) {
        double values[PT_NPY_BLOCK];
        size_t count = PT_MIN(end - first, PT_NPY_BLOCK);
        pt_npy_read(&c->npy, first, count, values);
        for (size_t i = 0; i < count; i++)
            voxels[first + i] = pt_decoding_clamp(c->file, values[i]) / c->full_scale;
    }
}

bool pt_decode_npy_grid(pt_decoding *d, pt_error *err) {
    enum { VOXELS_PER_TASK = 1 << 18 };
    conversion c = {.full_scale = 1, .file = d};
    pt_npy *npy = &c.npy;
    if (!pt_npy_parse(d->data, d->size, npy, err))
        return false;
    if (npy->rank == 4 && npy->shape[3] == 1)
        npy->rank = 3;
    if (npy->rank != 3)
        return pt_bad_file(err, "an NPY grid must have the shape (z, y, x), not %s",
                           pt_npy_shape_text(npy).text);
    if (!pt_decoding_allocate(d, npy->shape[2], npy->shape[1], npy->shape[0], err))
        return false;
    if (npy->type == 'u' && npy->item_size <= 2)
        c.full_scale = npy->item_size == 1 ? 255.0f : 65535.0f;
    pt_parallel_for(npy->count, VOXELS_PER_TASK, convert_voxels, &c);
    return true;
}
