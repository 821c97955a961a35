#include "daemon/commands/result.h"

#include "daemon/scene/json/camera_keyframes.h"
#include "daemon/scene/json/matrix.h"
#include "daemon/scene/shot.h"

void pt_result_add_versions(cJSON *result, uint64_t epoch, uint64_t revision) {
    cJSON_AddNumberToObject(result, "epoch", (double)epoch);
    cJSON_AddNumberToObject(result, "revision", (double)revision);
}

void pt_result_add_progress(cJSON *result, const pt_accumulation *a) {
    double left = pt_accumulation_seconds_left(a);
    cJSON_AddNumberToObject(result, "spp", a->spp);
    cJSON_AddNumberToObject(result, "target_spp", a->settings.spp);
    cJSON_AddNumberToObject(result, "samples_per_second", round(a->samples_per_second));
    pt_json_add(result, "seconds_left", left < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(left));
}

cJSON *pt_result_for_camera(const pt_frame *frame) {
    const pt_camera *camera = &frame->camera;
    cJSON *json = pt_camera_to_json(camera);
    pt_timing timing = pt_settings_timing(&frame->settings);
    /* A stand-in for a film's scene lacks what the camera's keys refer to. */
    if (pt_motion_step_count(&timing) == 1 || frame->scene->stand_in_header)
        return json;
    pt_camera cameras[PT_MAX_MOTION_STEPS];
    double times[PT_MAX_MOTION_STEPS];
    uint32_t count = pt_scene_cameras(frame->scene->scene, &frame->provenance.camera_keys, &timing,
                                      camera->width, camera->height, cameras, &(pt_error){0});
    bool moves = false;
    for (uint32_t step = 0; step < count; step++) {
        times[step] = pt_motion_step_time(&timing, step);
        moves |= !pt_camera_equal(&cameras[step], camera);
    }
    if (moves)
        pt_json_set(json, "keyframes", pt_camera_keyframes_through(cameras, times, count));
    return json;
}

void pt_result_add_camera(cJSON *result, const pt_frame *frame, uint32_t width, uint32_t height) {
    const pt_camera *camera = &frame->camera;
    pt_json_add(result, "camera", pt_result_for_camera(frame));
    pt_intrinsics k = pt_settings_intrinsics(&frame->settings, camera, width, height);
    pt_json_add(result, "K",
                camera->projection == PT_PERSPECTIVE && isfinite(k.fx)
                    ? pt_camera_matrix_to_json(&k)
                    : cJSON_CreateNull());
    pt_transform extrinsics = pt_camera_extrinsics(camera);
    pt_json_add(result, "extrinsics", pt_transform_to_json(&extrinsics, 3));
}
