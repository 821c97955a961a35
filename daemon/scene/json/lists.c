#include "daemon/scene/json/lists.h"

#include <stdlib.h>

typedef struct {
    pt_array array;
    pt_buffer text;      /* Of a list. */
    const pt_file *file; /* Or the file that holds the data. */
    uint32_t numbers[];  /* Of a list: floats or integers. */
} stored_array;

static void destroy(pt_counted *counted) {
    stored_array *stored = (stored_array *)counted;
    pt_buffer_free(&stored->text);
    pt_release(stored->file);
    free(stored);
}

static stored_array *create(pt_dtype type, uint32_t count, uint32_t width, size_t own_numbers,
                            pt_error *err) {
    stored_array *stored = pt_alloc(1, sizeof *stored + own_numbers * sizeof(uint32_t), err);
    if (!stored)
        return NULL;
    stored->array = (pt_array){.type = type, .count = count, .width = width};
    pt_counted_init(&stored->array.counted, destroy);
    return stored;
}

const pt_array *pt_array_from_list(cJSON *object, cJSON *list, pt_dtype type, uint32_t width,
                                   pt_error *err) {
    uint32_t count = (uint32_t)cJSON_GetArraySize(list);
    stored_array *stored = create(type, count, width, (size_t)count * width, err);
    if (!stored)
        return NULL;
    uint32_t *out = stored->numbers;
    for (const cJSON *row = list->child; row; row = row->next)
        for (const cJSON *number = row->child; number; number = number->next)
            *out++ = type == PT_UINT32 ? (uint32_t)number->valuedouble
                                       : pt_float_bits((float)number->valuedouble);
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

const pt_array *pt_array_from_file(const pt_file *file, pt_dtype type, uint32_t width,
                                   pt_error *err) {
    const pt_imported_array *source = &file->model->array;
    if (source->rank != 2 || source->shape[1] != width) {
        pt_buffer shape = {0};
        for (uint32_t i = 0; i < source->rank; i++)
            pt_buffer_printf(&shape, "%s%u", i ? ", " : "", source->shape[i]);
        pt_error_set(err, PT_E_INVALID_PARAMS, "%.300s has the shape (%s%s), and (n, %u) is needed",
                     file->model->path, pt_buffer_text(&shape), source->rank == 1 ? "," : "",
                     width);
        pt_buffer_free(&shape);
        return NULL;
    }
    stored_array *stored = create(type, source->shape[0], width, 0, err);
    if (!stored)
        return NULL;
    stored->file = pt_retain(file);
    stored->array.data = source->data;
    pt_digester digester;
    pt_digester_begin(&digester, "npy");
    pt_digester_add_text(&digester, file->model->hash);
    stored->array.digest = pt_digester_finish(&digester);
    return &stored->array;
}
