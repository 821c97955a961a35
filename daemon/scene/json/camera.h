/* Points and cameras as the keys of requests, documents and replies. */
#pragma once

#include "daemon/scene/camera.h"
#include "protocol/json.h"

/* The key's three numbers; or `fallback` three times. */
pt_point pt_json_point(const cJSON *object, const char *key, double fallback);
cJSON *pt_point_to_json(pt_point p);

cJSON *pt_camera_to_json(const pt_camera *camera);
/* Fails unless the `matrix` and `extrinsics` among these camera keys are poses. Keys of the wrong
 * shape pass, since the schema reports those. */
bool pt_camera_check_matrices(const cJSON *json, pt_error *err);
/* Takes the camera keys that `json` has. A `name` first forgets all the others. */
void pt_camera_keys_merge(pt_camera_keys *keys, const cJSON *json);
/* The stored form: camera keys, and `heading` in place of a target that is only a direction. */
cJSON *pt_camera_keys_to_json(const pt_camera_keys *keys);
pt_camera_keys pt_camera_keys_from_json(const cJSON *json);
