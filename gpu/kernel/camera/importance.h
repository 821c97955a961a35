/* The camera as light tracing meets it: which pixel sees a point, and with what importance. */
#pragma once

#include "gpu/kernel/camera/camera.h"

/* A panorama's pixels shrink to nothing at its poles, so light paths are not connected above this
 * sine of the latitude. A fisheye has such a pole straight behind it. */
#define PT_CONNECTION_MAX_LATITUDE_SINE 0.98f

/* Roughly the area that a pixel covers at a point, across the line of sight; 0 if light paths are
 * not connected from there. This serves MIS, which needs only that both sides agree. */
PT_KERNEL_FN float pt_camera_footprint(const pt_job *job, pt_vec3 point) {
    const pt_kernel_camera *camera = &job->settings.camera;
    pt_vec3 away = pt_sub(point, camera->poses[PT_STEP_NOW].position);
    float distance_sq = pt_dot(away, away);
    if (pt_camera_is_spherical(camera)) {
        const pt_camera_pose *pose = &camera->poses[PT_STEP_NOW];
        float towards_pole = camera->projection == PT_PANORAMIC
                                 ? pt_dot(away, pose->up)
                                 : pt_min(pt_dot(away, pose->forward), 0.0f);
        if (pt_square(towards_pole) > pt_square(PT_CONNECTION_MAX_LATITUDE_SINE) * distance_sq)
            return 0.0f;
    }
    return job->light_tracing.pixel_area *
           (camera->projection == PT_ORTHOGRAPHIC ? 1.0f : distance_sq);
}

/* Along one axis, selects one of the pixels whose filter covers `position`, in proportion to the
 * filter. Multiplies *weight by the filter's sum over those pixels. */
PT_KERNEL_FN float pt_pixel_filter_select(uint32_t filter, float position, float u, float *weight) {
    if (filter == PT_FILTER_BOX)
        return floorf(position);
    if (filter == PT_FILTER_TENT)
        return floorf(position + u - 0.5f);
    float first = floorf(position - 1.5f), sums[4], sum = 0.0f;
    PT_UNROLL
    for (int i = 0; i < 4; i++) {
        sum += expf(-2.0f * pt_square(first + (float)i + 0.5f - position));
        sums[i] = sum;
    }
    *weight *= sum * 0.79801846f; /* The root of the cut-off Gaussian's normalisation. */
    u *= sum;
    return first + (float)((u >= sums[0]) + (u >= sums[1]) + (u >= sums[2]));
}

/* Distorts a point of the image plane, and returns by how much that magnifies areas there. Returns
 * 0 beyond where the lens model folds back, since camera rays do not go there. */
PT_KERNEL_FN float pt_camera_distort_area(const pt_kernel_camera *camera, pt_vec3 *p) {
    const float step = 0x1p-8f;
    pt_vec3 along_x = pt_sub(pt_camera_distort(camera, p->x + step, p->y),
                             pt_camera_distort(camera, p->x - step, p->y));
    pt_vec3 along_y = pt_sub(pt_camera_distort(camera, p->x, p->y + step),
                             pt_camera_distort(camera, p->x, p->y - step));
    pt_vec3 seen = pt_camera_distort(camera, p->x, p->y);
    pt_vec3 miss = pt_sub(pt_camera_undistort(camera, seen), *p);
    *p = seen;
    return pt_dot(miss, miss) < 1e-6f ? fabsf(pt_cross(along_x, along_y).z) / (4.0f * step * step)
                                      : 0.0f;
}

/* The solid angle that a fisheye sees in a unit of the image plane's area, at an angle from its
 * axis. */
PT_KERNEL_FN float pt_fisheye_solid_angle(const float *k, float angle) {
    return angle > 1e-4f ? sinf(angle) / (pt_fisheye_radius(k, angle) * pt_fisheye_slope(k, angle))
                         : 1.0f;
}

typedef struct {
    pt_vec3 direction; /* From the point to the lens, of unit length. */
    float distance;    /* To the near plane. */
    /* The pixel's camera rays per unit of area across the line of sight; 0 if no pixel sees the
     * point. */
    float density;
    uint32_t column, row;
} pt_camera_connection;

/* random.x and y select the pixel, and z and w the point on the lens. */
PT_KERNEL_FN pt_camera_connection pt_camera_connect(const pt_job *job, pt_vec3 point, float time,
                                                    pt_vec4 random) {
    const pt_kernel_settings *settings = &job->settings;
    const pt_kernel_camera *camera = &settings->camera;
    pt_camera_pose pose = pt_motion_camera_pose(camera, time);
    /* Between motion steps the axes are neither of unit length nor quite square, so the point's
     * coordinates come from the inverse of their matrix. */
    pt_basis dual = {pt_cross(pose.up, pose.forward), pt_cross(pose.forward, pose.right),
                     pt_cross(pose.right, pose.up)};
    float volume = pt_dot(dual.x, pose.right);
    pt_vec3 local = pt_scale(pt_to_local(&dual, pt_sub(point, pose.position)), 1.0f / volume);
    pt_camera_connection result = {.density = 0.0f};
    pt_vec3 ray, window; /* From the lens to the point; and where in the picture, from -1 to 1. */
    float depth = local.z, footprint;
    pt_camera_window shown = pt_camera_window_at(camera, time);
    if (camera->projection == PT_PANORAMIC) {
        ray = local;
        depth = pt_length(local);
        float level = hypotf(local.x, local.z);
        window = pt_v3(atan2f(local.x, local.z) * PT_INV_PI,
                       2.0f * PT_INV_PI * atan2f(local.y, level), 0.0f);
        footprint = depth * level;
    } else if (camera->projection == PT_FISHEYE) {
        ray = local;
        depth = pt_length(local);
        pt_vec3 p = pt_fisheye_project(camera->distortion, local);
        footprint = depth * depth * pt_fisheye_solid_angle(camera->distortion, p.z);
        if (!(p.z < camera->distortion[PT_FISHEYE_MAX_ANGLE] && footprint > 0.0f))
            return result;
        window = pt_camera_in_window(shown, p);
    } else {
        bool parallel = camera->projection == PT_ORTHOGRAPHIC;
        pt_vec3 lens = pt_cylindrical(sqrtf(random.z) * camera->lens_radius, random.w, 0.0f);
        pt_vec3 tilt = camera->lens_radius > 0.0f ? pt_scale(lens, 1.0f / camera->focus_distance)
                                                  : pt_splat(0.0f);
        ray = parallel ? pt_scale(pt_v3(-tilt.x, -tilt.y, 1.0f), depth) : pt_sub(local, lens);
        pt_vec3 p = parallel ? pt_sub(pt_sub(local, ray), lens) : pt_along(tilt, ray, 1.0f / depth);
        p.z = 0.0f;
        float magnified = camera->distorts ? pt_camera_distort_area(camera, &p) : 1.0f;
        if (!(depth > 0.0f && magnified > 0.0f))
            return result;
        window = pt_camera_in_window(shown, p);
        footprint = (parallel ? 1.0f : depth * depth) * depth / (pt_length(ray) * magnified);
    }
    if (camera->zooms) /* The job's pixel_area is that of the frame's time. */
        footprint *=
            shown.half_width / camera->half_width * shown.half_height / camera->half_height;
    if (camera->clips && !(depth > camera->near && depth < camera->far))
        return result;

    float width = (float)settings->width, height = (float)settings->height, weight = 1.0f;
    float x = (window.x + 1.0f) * 0.5f * width, y = (1.0f - window.y) * 0.5f * height;
    float column = pt_pixel_filter_select(settings->filter, x, random.x, &weight),
          row = pt_pixel_filter_select(settings->filter, y, random.y, &weight);
    if (pt_square(column + 0.5f - x) + pt_square(row + 0.5f - y) > 4.0f)
        return result;
    if (camera->projection == PT_PANORAMIC)
        column -= width * floorf((column + 0.5f) / width);
    if (!(column >= 0.0f && column < width && row >= 0.0f && row < height))
        return result;
    pt_basis axes = {pose.right, pose.up, pose.forward};
    pt_vec3 in_world = pt_from_local(&axes, ray);
    float length = pt_length(in_world);
    result.direction = pt_scale(in_world, -1.0f / length);
    result.distance = camera->clips ? length * (1.0f - pt_max(camera->near, 0.0f) / depth) : length;
    result.density = weight * length /
                     (job->light_tracing.pixel_area * footprint * fabsf(volume) * pt_length(ray));
    result.column = (uint32_t)column;
    result.row = (uint32_t)row;
    return result;
}
