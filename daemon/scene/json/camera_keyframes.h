/* A camera's `keyframes`: who owns them, and the camera that they give at a time. */
#pragma once

#include "daemon/scene/camera.h"
#include "daemon/scene/keyframes.h"

/* Checks the keys' keyframes, and makes them outlast the JSON that they came from. After success,
 * give `keys->owner` to pt_release; a further copy of the keys needs only pt_retain on it. */
bool pt_camera_keys_retain(pt_camera_keys *keys, pt_error *err);
/* The curves of keys that have been retained, or NULL. */
const pt_keyframes *pt_camera_keys_curves(const pt_camera_keys *keys);

/* Gives `keys` the values that the curves have at a time. `below` is the camera that the keys are
 * to be laid over, whose intrinsics complete those of the curves. */
bool pt_camera_keys_animate(pt_camera_keys *keys, const pt_keyframes *curves, double time,
                            const pt_camera *below, pt_error *err);
/* Keyframes that give these fitted cameras at these times, which may repeat and be in any order. */
cJSON *pt_camera_keyframes_through(const pt_camera *cameras, const double *times, uint32_t count);
