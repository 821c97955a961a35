/* Reads an NPY file as a plain array of floats or of indices, such as a mesh's positions. */
#include "daemon/import/worker/npy/npy.h"
#include "daemon/import/worker/reader.h"

#include <inttypes.h>

/* Parses the file, checks it against the limits, and puts its shape in `json`. */
static bool open_array(const pt_reader *reader, const pt_asset *file, pt_npy *npy, cJSON *json,
                       pt_error *err) {
    if (!pt_npy_parse(file->data, file->size, npy, err))
        return false;
    if (npy->type == 'b')
        return pt_bad_file(err, "the NPY holds booleans, where integers or floats are needed");
    if (npy->rank < 1 || npy->rank > 3)
        return pt_bad_file(err, "an NPY array must have rank 1 to 3, and its shape %s has rank %zu",
                           pt_npy_shape_text(npy).text, npy->rank);
    if (npy->count > reader->policy->max_import_bytes / 4)
        return pt_fail(err, PT_E_LIMIT,
                       "%zu items of 4 bytes are more than max_import_bytes (%" PRIu64 ")",
                       npy->count, reader->policy->max_import_bytes);
    cJSON *shape = cJSON_AddArrayToObject(json, "shape");
    for (size_t axis = 0; axis < npy->rank; axis++) {
        if (npy->shape[axis] > UINT32_MAX)
            return pt_fail(err, PT_E_LIMIT, "the shape %s has a side of more than %" PRIu32,
                           pt_npy_shape_text(npy).text, UINT32_MAX);
        pt_json_push(shape, cJSON_CreateNumber((double)npy->shape[axis]));
    }
    return true;
}

bool pt_read_floats(pt_reader *reader, const pt_asset *file, cJSON *json, pt_error *err) {
    pt_npy npy;
    if (!open_array(reader, file, &npy, json, err))
        return false;
    if (npy.type == 'f' && npy.item_size == 4 && !npy.big_endian && !npy.fortran_order) {
        pt_reader_store(reader, json, "data", npy.items, npy.count, 1);
        return true;
    }
    if (npy.type == 'u' && npy.item_size <= 2)
        cJSON_AddNumberToObject(json, "full_scale", npy.item_size == 1 ? UINT8_MAX : UINT16_MAX);
    float *floats = pt_arena_alloc(&reader->arena, npy.count, sizeof *floats, err);
    if (!floats)
        return false;
    for (size_t first = 0; first < npy.count; first += PT_NPY_BLOCK) {
        double values[PT_NPY_BLOCK];
        size_t count = PT_MIN(npy.count - first, PT_NPY_BLOCK);
        pt_npy_read(&npy, first, count, values);
        for (size_t i = 0; i < count; i++)
            floats[first + i] = (float)values[i];
    }
    pt_reader_store(reader, json, "data", floats, npy.count, 1);
    return true;
}

bool pt_read_indices(pt_reader *reader, const pt_asset *file, cJSON *json, pt_error *err) {
    pt_npy npy;
    if (!open_array(reader, file, &npy, json, err))
        return false;
    uint32_t *indices = pt_arena_alloc(&reader->arena, npy.count, sizeof *indices, err);
    if (!indices)
        return false;
    for (size_t first = 0; first < npy.count; first += PT_NPY_BLOCK) {
        double values[PT_NPY_BLOCK];
        size_t count = PT_MIN(npy.count - first, PT_NPY_BLOCK);
        pt_npy_read(&npy, first, count, values);
        for (size_t i = 0; i < count; i++) {
            double value = values[i];
            if (!(value >= 0 && value < PT_NO_INDEX && value == (uint32_t)value))
                return pt_bad_file(err,
                                   "it has %s, and an index is a whole number from 0 to %" PRIu32,
                                   pt_npy_item_text(&npy, first + i).text, PT_NO_INDEX - 1);
            indices[first + i] = (uint32_t)value;
        }
    }
    pt_reader_store(reader, json, "data", indices, npy.count, 1);
    return true;
}
