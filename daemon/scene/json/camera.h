/* Points and cameras as the keys of requests, documents and replies. */
#pragma once

#include "daemon/scene/camera.h"
#include "protocol/json.h"

/* The key's three numbers; or `fallback` three times. */
pt_point pt_json_point(const cJSON *object, const char *key, double fallback);
cJSON *pt_point_to_json(pt_point p);

/* Every key of a fitted camera, so that sending them back leaves nothing of any other camera. */
cJSON *pt_camera_to_json(const pt_camera *camera);
/* For a film's header. Films are compared by this, so a key that photond 0.1.0 lacked is there only
 * if it changes the picture. */
cJSON *pt_camera_to_stored_json(const pt_camera *camera);
cJSON *pt_camera_shift_to_json(const pt_camera *camera);
cJSON *pt_intrinsics_to_json(const pt_intrinsics *k);
/* The rows of OpenCV's K. */
cJSON *pt_camera_matrix_to_json(const pt_intrinsics *k);

/* Fails unless the `matrix` and `extrinsics` among these camera keys are poses. Keys of the wrong
 * shape pass, since the schema reports those. */
bool pt_camera_check_matrices(const cJSON *json, pt_error *err);
/* Likewise, unless the `intrinsics` among these keys are whole and describe one camera. */
bool pt_camera_check_intrinsics(const cJSON *json, pt_error *err);
/* Both of those, for a request. */
bool pt_camera_check_keys(const cJSON *json, pt_error *err);
/* Takes the camera keys that `json` has, and borrows its keyframes. A `name` first forgets all the
 * others. */
void pt_camera_keys_merge(pt_camera_keys *keys, const cJSON *json);
/* The stored form: camera keys, and `heading` in place of a target that is only a direction. */
cJSON *pt_camera_keys_to_json(const pt_camera_keys *keys);
pt_camera_keys pt_camera_keys_from_json(const cJSON *json);
