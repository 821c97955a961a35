/* The keys that the results of many methods share. */
#pragma once

#include "daemon/registry/registry.h"

/* Adds epoch and revision. */
void pt_result_add_versions(cJSON *result, uint64_t epoch, uint64_t revision);
/* Adds spp, target_spp, samples_per_second and seconds_left. */
void pt_result_add_progress(cJSON *result, const pt_accumulation *accumulation);
/* The camera keys that take the frame again. If the camera moves during the shutter or until the
 * next frame, they have keyframes for that. Any thread, as with the next function. */
cJSON *pt_result_for_camera(const pt_frame *frame);
/* Adds camera, K and extrinsics, for the frame's region as a picture of this size. */
void pt_result_add_camera(cJSON *result, const pt_frame *frame, uint32_t width, uint32_t height);
/* The result of scene.load and scene.edit. */
cJSON *pt_result_for_load(const pt_named_scene *named, const cJSON *warnings);
