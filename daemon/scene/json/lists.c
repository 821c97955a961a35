#include "daemon/scene/json/lists.h"

#include <stdlib.h>

/* The shape of each kind's NPY file. A list's colours all get an alpha, and a file's need none. */
static const struct {
    uint32_t rank, width;
    const char *shape;
} kinds[PT_ARRAY_KIND_COUNT] = {
    [PT_ARRAY_POSITIONS] = {2, 3, "(n, 3)"},
    [PT_ARRAY_TRIANGLES] = {2, 3, "(n, 3)"},
    [PT_ARRAY_NORMALS] = {2, 3, "(n, 3)"},
    [PT_ARRAY_UVS] = {2, 2, "(n, 2)"},
    [PT_ARRAY_COLORS] = {2, 4, "(n, 3) or (n, 4)"},
    [PT_ARRAY_RADII] = {1, 1, "(n,)"},
    [PT_ARRAY_COUNTS] = {1, 1, "(n,)"},
    [PT_ARRAY_INSTANCES] = {3, 16, "(n, 4, 4)"},
};

typedef struct {
    pt_array array;
    pt_buffer text;     /* Of a list. */
    const void *file;   /* Or the file, or the use of a model, that holds the data. */
    uint32_t numbers[]; /* Of a list: floats or integers. */
} stored_array;

static void destroy(pt_counted *counted) {
    stored_array *stored = (stored_array *)counted;
    pt_buffer_free(&stored->text);
    pt_release(stored->file);
    free(stored);
}

static stored_array *create(pt_array_kind kind, uint32_t count, uint32_t width, size_t own_numbers,
                            pt_error *err) {
    stored_array *stored = pt_alloc(1, sizeof *stored + own_numbers * sizeof(uint32_t), err);
    if (!stored)
        return NULL;
    stored->array = (pt_array){.type = pt_array_type(kind), .count = count, .width = width};
    pt_counted_init(&stored->array.counted, destroy);
    return stored;
}

static void read_item(const cJSON *item, pt_array_kind kind, double numbers[16]) {
    numbers[0] = item->valuedouble;
    numbers[3] = 1;
    if (kind != PT_ARRAY_INSTANCES) {
        pt_json_doubles(item, numbers, kinds[kind].width);
        return;
    }
    size_t i = 0;
    for (const cJSON *part = item->child; part; part = part->next, i++) {
        if (cJSON_IsArray(part))
            pt_json_doubles(part, numbers + 4 * i, 4);
        else
            numbers[i % 4 * 4 + i / 4] = part->valuedouble;
    }
}

const pt_array *pt_array_from_list(cJSON *object, cJSON *list, pt_array_kind kind, pt_error *err) {
    uint32_t count = (uint32_t)cJSON_GetArraySize(list), width = kinds[kind].width;
    stored_array *stored = create(kind, count, width, (size_t)count * width, err);
    if (!stored)
        return NULL;
    uint32_t *out = stored->numbers;
    double numbers[16] = {0};
    for (const cJSON *item = list->child; item; item = item->next) {
        read_item(item, kind, numbers);
        for (size_t i = 0; i < width; i++)
            *out++ = stored->array.type == PT_UINT32 ? (uint32_t)numbers[i]
                                                     : pt_float_bits((float)numbers[i]);
    }
    stored->array.data = stored->numbers;
    pt_digester digester;
    pt_digester_begin(&digester, "list");
    pt_digester_add(&digester, stored->numbers, (size_t)count * width * sizeof *out);
    stored->array.digest = pt_digester_finish(&digester);
    pt_json_print(&stored->text, list);
    cJSON *raw = pt_entry_new_json(list->string);
    if (!raw || stored->text.failed) {
        (void)pt_no_room_for_document(err);
        cJSON_Delete(raw);
        pt_release(stored);
        return NULL;
    }
    raw->type = cJSON_Raw | cJSON_IsReference;
    raw->valuestring = stored->text.data;
    cJSON_ReplaceItemViaPointer(object, list, raw);
    return &stored->array;
}

static bool has_shape(const pt_imported_array *source, pt_array_kind kind) {
    const uint32_t *shape = source->shape;
    if (kinds[kind].rank == 1)
        return source->rank <= 2 && shape[1] == 1;
    if (source->rank != kinds[kind].rank)
        return false;
    return kind == PT_ARRAY_INSTANCES
               ? shape[1] == 4 && shape[2] == 4
               : shape[1] == kinds[kind].width || (kind == PT_ARRAY_COLORS && shape[1] == 3);
}

const pt_array *pt_array_from_file(const pt_file *file, pt_array_kind kind, pt_error *err) {
    const pt_imported_array *source = &file->model->array;
    if (!has_shape(source, kind)) {
        pt_buffer shape = {0};
        for (uint32_t i = 0; i < source->rank; i++)
            pt_buffer_printf(&shape, "%s%u", i ? ", " : "", source->shape[i]);
        pt_error_set(err, PT_E_INVALID_PARAMS, "%.300s has the shape (%s%s), and %s is needed",
                     file->model->path, pt_buffer_text(&shape), source->rank == 1 ? "," : "",
                     kinds[kind].shape);
        pt_buffer_free(&shape);
        return NULL;
    }
    stored_array *stored =
        create(kind, source->shape[0], source->shape[1] * source->shape[2], 0, err);
    if (!stored)
        return NULL;
    stored->file = pt_retain(file);
    stored->array.data = source->data;
    stored->array.full_scale = source->full_scale;
    pt_digester digester;
    pt_digester_begin(&digester, "npy");
    pt_digester_add_text(&digester, file->model->hash);
    stored->array.digest = pt_digester_finish(&digester);
    return &stored->array;
}

const pt_array *pt_array_from_model(const pt_model_use *use, uint32_t index, pt_error *err) {
    const pt_imported_array *source = &use->model->arrays[index];
    stored_array *stored =
        create(PT_ARRAY_INSTANCES, source->shape[0], kinds[PT_ARRAY_INSTANCES].width, 0, err);
    if (!stored)
        return NULL;
    stored->file = pt_retain(use);
    stored->array.data = source->data;
    pt_digester digester;
    pt_digester_begin(&digester, "instances of a model");
    pt_digester_add_text(&digester, use->model->hash);
    PT_DIGESTER_ADD(&digester, index);
    stored->array.digest = pt_digester_finish(&digester);
    return &stored->array;
}
