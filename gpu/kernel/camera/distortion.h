/* OpenCV's two models of a lens: the rational one of projectPoints, and the fisheye of Kannala and
 * Brandt (2006). Points of the image plane have y up here, where OpenCV's is down. */
#pragma once

#include "gpu/kernel/camera/types.h"

/* The denominator of the radial factor, for a squared radius. */
PT_KERNEL_FN float pt_camera_radial_divisor(const float *k, float r) {
    return pt_fma(pt_fma(pt_fma(k[7], r, k[6]), r, k[5]), r, 1.0f);
}

/* The distortion at the point p = (x, y). The distorted point is p * result.z + (result.x,
 * result.y). */
PT_KERNEL_FN pt_vec3 pt_camera_distortion(const pt_kernel_camera *camera, float x, float y) {
    const float *k = camera->distortion;
    float r = pt_fma(x, x, y * y), twist = -2.0f * x * y;
    return pt_v3(
        k[2] * twist + k[3] * pt_fma(2.0f * x, x, r), -k[2] * pt_fma(2.0f * y, y, r) - k[3] * twist,
        pt_fma(pt_fma(pt_fma(k[4], r, k[1]), r, k[0]), r, 1.0f) / pt_camera_radial_divisor(k, r));
}

PT_KERNEL_FN pt_vec3 pt_camera_distort(const pt_kernel_camera *camera, float x, float y) {
    pt_vec3 bend = pt_camera_distortion(camera, x, y);
    return pt_v3(pt_fma(x, bend.z, bend.x), pt_fma(y, bend.z, bend.y), 0.0f);
}

/* Inverts the distortion by Newton's method, with the derivatives of the radial terms only. */
PT_KERNEL_FN pt_vec3 pt_camera_undistort(const pt_kernel_camera *camera, pt_vec3 seen) {
    const float *k = camera->distortion;
    pt_vec3 p = seen;
    PT_NO_UNROLL
    for (int i = 0; i < 16; i++) {
        pt_vec3 bend = pt_camera_distortion(camera, p.x, p.y);
        /* Twice the derivative of the radial factor by r, from the quotient rule. */
        float r = pt_dot(p, p),
              growth = pt_fma(-bend.z, pt_fma(pt_fma(6.0f * k[7], r, 4.0f * k[6]), r, 2.0f * k[5]),
                              pt_fma(pt_fma(6.0f * k[4], r, 4.0f * k[1]), r, 2.0f * k[0])) /
                       pt_camera_radial_divisor(k, r);
        float outwards = pt_fma(growth, r, bend.z);
        if (!(bend.z > 1e-3f && outwards > 1e-3f)) /* Beyond where the model holds. */
            break;
        pt_vec3 miss = pt_along(pt_v3(bend.x - seen.x, bend.y - seen.y, 0.0f), p, bend.z);
        pt_vec3 next =
            pt_along(p, pt_along(miss, p, -growth * pt_dot(p, miss) / outwards), -1.0f / bend.z);
        /* No point distorts to `seen`, so the iteration diverges. */
        if (!(pt_dot(next, next) < PT_FAR))
            break;
        p = next;
    }
    return p;
}

/* How far from the image plane's centre a fisheye shows what lies at an angle from its axis. */
PT_KERNEL_FN float pt_fisheye_radius(const float *k, float angle) {
    float s = angle * angle;
    return angle * pt_fma(pt_fma(pt_fma(pt_fma(k[3], s, k[2]), s, k[1]), s, k[0]), s, 1.0f);
}

/* The derivative of that radius by the angle. */
PT_KERNEL_FN float pt_fisheye_slope(const float *k, float angle) {
    float s = angle * angle;
    return pt_fma(
        pt_fma(pt_fma(pt_fma(9.0f * k[3], s, 7.0f * k[2]), s, 5.0f * k[1]), s, 3.0f * k[0]), s,
        1.0f);
}

/* Inverts pt_fisheye_radius, up to PT_FISHEYE_MAX_RADIUS. Newton's method is kept between two
 * angles that bracket the answer, since the slope falls to zero where the model folds back. */
PT_KERNEL_FN float pt_fisheye_angle(const float *k, float radius) {
    float low = 0.0f, high = k[PT_FISHEYE_MAX_ANGLE], angle = pt_min(radius, 0.9f * high);
    PT_NO_UNROLL
    for (int i = 0; i < 32; i++) {
        float miss = pt_fisheye_radius(k, angle) - radius;
        if (fabsf(miss) <= 0x1p-22f * radius)
            break;
        if (miss > 0.0f)
            high = angle;
        else
            low = angle;
        angle -= miss / pt_fisheye_slope(k, angle);
        if (!(angle > low && angle < high))
            angle = 0.5f * (low + high);
    }
    return angle;
}

/* Where a fisheye shows a point of the camera's space on the image plane. z is the point's angle
 * from the axis. */
PT_KERNEL_FN pt_vec3 pt_fisheye_project(const float *k, pt_vec3 point) {
    float across = hypotf(point.x, point.y), angle = atan2f(across, point.z);
    float factor = across > 0.0f ? pt_fisheye_radius(k, angle) / across : 0.0f;
    return pt_v3(point.x * factor, point.y * factor, angle);
}
