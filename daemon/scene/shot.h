/* The cameras of a picture's motion steps, from which pt_scene_shot makes a shot. */
#pragma once

#include "daemon/scene/scene.h"

/* Fills in a fitted camera, in the world, for each motion step that the timing has. Returns their
 * number, which is 1 if nothing animates the camera, or 0 after a failure. */
uint32_t pt_scene_cameras(const pt_scene *scene, const pt_camera_keys *keys,
                          const pt_timing *timing, uint32_t width, uint32_t height,
                          pt_camera cameras[PT_MAX_MOTION_STEPS], pt_error *err);
