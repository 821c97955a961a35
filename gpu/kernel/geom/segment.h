/* A segment of a strand is a round cone: all the spheres whose centre and radius lie on a straight
 * line between those of its two ends. Rays meet it only where they enter, since hair's BSDF already
 * includes the way through. */
#pragma once

#include "gpu/kernel/geom/shapes.h"

/* A segment as a ray sees it. The sphere at s is `across + s * across_step` from the ray's line,
 * and `along + s * along_step` from the ray's origin along it. */
typedef struct {
    pt_vec3 across, across_step;
    float along, along_step, radius, radius_step;
} pt_segment_view;

/* `direction` has length 1. */
PT_KERNEL_FN pt_segment_view pt_segment_seen_from(const pt_primitive *segment, pt_vec3 origin,
                                                  pt_vec3 direction) {
    pt_vec3 start = pt_sub(pt_corner_a(segment), origin),
            step = pt_sub(pt_corner_b(segment), pt_corner_a(segment));
    float along = pt_dot(start, direction), along_step = pt_dot(step, direction);
    pt_segment_view view = {.across = pt_along(start, direction, -along),
                            .across_step = pt_along(step, direction, -along_step),
                            .along = along,
                            .along_step = along_step,
                            .radius = segment->rows[0].c,
                            .radius_step = segment->rows[1].c - segment->rows[0].c};
    return view;
}

PT_KERNEL_FN float pt_segment_half_chord_sq(const pt_segment_view *view, float s) {
    pt_vec3 across = pt_along(view->across, view->across_step, s);
    return pt_square(pt_fma(view->radius_step, s, view->radius)) - pt_dot(across, across);
}

/* Where the ray's line enters. The distance may be negative, and intersection->v is s.
 *
 * The square of the half chord through the sphere at s is a s^2 + 2 b s + c. The distance at which
 * the line enters that sphere is convex in s, so its minimum is clamped to the segment. The
 * discriminant is in Lagrange's form, which stays accurate for a segment much longer than wide. */
PT_KERNEL_FN bool pt_segment_intersect(const pt_primitive *segment, pt_vec3 origin,
                                       pt_vec3 direction, pt_intersection *intersection) {
    float inverse_length = pt_rsqrt(pt_dot(direction, direction));
    pt_segment_view view =
        pt_segment_seen_from(segment, origin, pt_scale(direction, inverse_length));
    /* In units of the segment's size, fourth powers neither overflow nor vanish. */
    float unit = 1.0f / (pt_largest(pt_abs(view.across_step)) + fabsf(view.along_step) +
                         view.radius + segment->rows[1].c);
    pt_vec3 p = pt_scale(view.across, unit), e = pt_scale(view.across_step, unit);
    float radius = view.radius * unit, taper = view.radius_step * unit,
          rise = view.along_step * unit;
    pt_vec3 width = pt_along(pt_scale(e, radius), p, -taper), gap = pt_cross(p, e);
    float discriminant = pt_dot(width, width) - pt_dot(gap, gap);
    float a = pt_fma(taper, taper, -pt_dot(e, e)), b = pt_fma(radius, taper, -pt_dot(p, e));
    if (a < 0.0f && discriminant < 0.0f)
        return false;
    float slant_sq = pt_fma(rise, rise, -a);
    /* One end holds the other, or the ray runs from the wide end within the cone's angle. */
    bool is_at_wide_end = !(slant_sq > 0.0f) || (a > 0.0f && rise * taper < 0.0f);
    float s = is_at_wide_end      ? (taper > 0.0f ? 1.0f : 0.0f)
              : fabsf(a) < 1e-14f ? (rise < 0.0f ? 1.0f : 0.0f)
                                  : pt_fma(rise, pt_safe_sqrt(discriminant / slant_sq), -b) / a;
    s = pt_clamp(s, 0.0f, 1.0f);
    float half_chord_sq = pt_segment_half_chord_sq(&view, s);
    if (!(half_chord_sq > 0.0f))
        return false;
    intersection->distance =
        (pt_fma(view.along_step, s, view.along) - sqrtf(half_chord_sq)) * inverse_length;
    intersection->u = 0.0f;
    intersection->v = s;
    intersection->front = true;
    return true;
}

/* The normal where a ray enters the sphere at s. */
PT_KERNEL_FN pt_vec3 pt_segment_normal(const pt_primitive *segment, pt_vec3 origin,
                                       pt_vec3 direction, float s) {
    direction = pt_normalize_any(direction);
    pt_segment_view view = pt_segment_seen_from(segment, origin, direction);
    float radius = pt_fma(view.radius_step, s, view.radius);
    /* Rounding must not leave the normal at right angles to the ray. */
    float half_chord = pt_max(pt_safe_sqrt(pt_segment_half_chord_sq(&view, s)), 1e-3f * radius);
    return pt_normalize_any(
        pt_along(pt_negate(pt_along(view.across, view.across_step, s)), direction, -half_chord));
}

/* A bound on the rounding of a point on the segment, and of the intersection test. */
PT_KERNEL_FN float pt_segment_ray_offset(const pt_primitive *segment) {
    pt_vec3 reach = pt_max3(pt_abs(pt_corner_a(segment)), pt_abs(pt_corner_b(segment)));
    return 2.0f * pt_sphere_ray_offset(reach, pt_largest(pt_corner_c(segment)));
}
