/* Moving triangles, instances, lights and cameras, at a ray's time. Between two motion steps, every
 * point moves in a straight line. */
#pragma once

#include "gpu/kernel/geom/attributes.h"

/* The two motion steps around a time. */
typedef struct {
    uint32_t step, next; /* Equal exactly at a step, so that nothing is read beyond the last. */
    float blend;
} pt_motion_interval;

PT_KERNEL_FN pt_motion_interval pt_motion_interval_at(float time) {
    uint32_t step = (uint32_t)time;
    pt_motion_interval interval = {
        .step = step, .next = step + (time > (float)step), .blend = time - (float)step};
    return interval;
}

/* The ray time of a sample: uniform across the shutter, or the frame's time without motion blur. */
PT_KERNEL_FN float pt_motion_sample_time(const pt_job *job, uint32_t pixel, uint32_t sample,
                                         uint32_t features) {
    if (!(features & PT_FEATURE_MOTION) || !job->settings.has_motion_blur)
        return PT_STEP_NOW;
    return pt_fma(pt_random(job, pixel, sample, PT_SET_PATH, features).x, PT_SHUTTER_STEPS,
                  PT_STEP_SHUTTER);
}

PT_KERNEL_FN pt_primitive pt_motion_primitive(const pt_primitive *stored, uint32_t step_stride,
                                              float time) {
    pt_motion_interval interval = pt_motion_interval_at(time);
    pt_primitive from = PT_FETCH(stored + (size_t)interval.step * step_stride);
    pt_primitive to = PT_FETCH(stored + (size_t)interval.next * step_stride);
    PT_UNROLL
    for (int i = 0; i < 3; i++) {
        from.rows[i].a = pt_lerp(from.rows[i].a, to.rows[i].a, interval.blend);
        from.rows[i].b = pt_lerp(from.rows[i].b, to.rows[i].b, interval.blend);
        from.rows[i].c = pt_lerp(from.rows[i].c, to.rows[i].c, interval.blend);
    }
    return from;
}

PT_KERNEL_FN bool pt_instance_moves(const pt_instance *instance, float time, uint32_t features) {
    return (features & PT_FEATURE_MOTION) && time > 0.0f &&
           PT_FETCH_WORD(&instance->first_step) != PT_NONE;
}

PT_KERNEL_FN pt_affine pt_instance_to_world(const pt_kernel_scene *scene,
                                            const pt_instance *instance, float time,
                                            uint32_t features) {
    if (!pt_instance_moves(instance, time, features))
        return PT_FETCH(&instance->to_world);
    pt_motion_interval interval = pt_motion_interval_at(time);
    const pt_affine *steps = scene->motions + PT_FETCH_WORD(&instance->first_step);
    pt_affine from = PT_FETCH(&steps[interval.step]), to = PT_FETCH(&steps[interval.next]);
    PT_UNROLL
    for (int i = 0; i < 3; i++)
        from.rows[i] = pt_lerp4(from.rows[i], to.rows[i], interval.blend);
    return from;
}

PT_KERNEL_FN pt_affine pt_instance_to_object(const pt_kernel_scene *scene,
                                             const pt_instance *instance, float time,
                                             uint32_t features) {
    if (!pt_instance_moves(instance, time, features))
        return PT_FETCH(&instance->to_object);
    pt_affine to_world = pt_instance_to_world(scene, instance, time, features);
    return pt_affine_invert(&to_world);
}

PT_KERNEL_FN pt_light pt_motion_light(const pt_kernel_scene *scene, uint32_t index, float time,
                                      uint32_t features) {
    if (!(features & PT_FEATURE_MOTION) || !scene->light_stride)
        return PT_FETCH(&scene->lights[index]);
    pt_motion_interval interval = pt_motion_interval_at(time);
    pt_light light = PT_FETCH(&scene->lights[index]);
    pt_light from = PT_FETCH(&scene->lights[index + (size_t)interval.step * scene->light_stride]);
    pt_light to = PT_FETCH(&scene->lights[index + (size_t)interval.next * scene->light_stride]);
    light.a = pt_lerp3(from.a, to.a, interval.blend);
    light.b = pt_lerp3(from.b, to.b, interval.blend);
    light.c = pt_lerp3(from.c, to.c, interval.blend);
    return light;
}

PT_KERNEL_FN pt_camera_pose pt_motion_camera_pose(const pt_kernel_camera *camera, float time) {
    if (!(time > 0.0f))
        return camera->poses[PT_STEP_NOW];
    pt_motion_interval interval = pt_motion_interval_at(time);
    const pt_camera_pose *from = &camera->poses[interval.step], *to = &camera->poses[interval.next];
    pt_camera_pose pose = {.position = pt_lerp3(from->position, to->position, interval.blend),
                           .right = pt_lerp3(from->right, to->right, interval.blend),
                           .up = pt_lerp3(from->up, to->up, interval.blend),
                           .forward = pt_lerp3(from->forward, to->forward, interval.blend)};
    return pose;
}
