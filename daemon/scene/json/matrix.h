/* Affine matrices as the keys of requests and documents. */
#pragma once

#include "daemon/scene/transform.h"
#include "protocol/json.h"

/* From 16 numbers column by column, or from 3 or 4 rows; NULL gives the identity. It fails unless
 * the last row is 0, 0, 0, 1, with a message that the caller puts the key before. */
bool pt_json_transform(const cJSON *matrix, pt_transform *transform, pt_error *err);
/* As 3 or 4 rows. */
cJSON *pt_transform_to_json(const pt_transform *transform, int row_count);
