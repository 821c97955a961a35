/* The lists of a document's objects as arrays. Private to the codec. */
#pragma once

#include "daemon/scene/json/entry.h"

/* From a checked list of rows in `object`. The list there is replaced by its text, which the array
 * holds: as cJSON nodes, each number costs 80 bytes, and would be printed again for every hash. */
const pt_array *pt_array_from_list(cJSON *object, cJSON *list, pt_array_kind kind, pt_error *err);
/* From an NPY file, which must have the shape that this kind needs. */
const pt_array *pt_array_from_file(const pt_file *file, pt_array_kind kind, pt_error *err);
/* From one of a model's arrays of matrices. */
const pt_array *pt_array_from_model(const pt_model_use *use, uint32_t index, pt_error *err);
