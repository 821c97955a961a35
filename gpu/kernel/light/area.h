/* Area lights: rectangles and discs that rays pass through. A disc may be any ellipse.
 *
 * A light's spread is that of Cycles, which models the grid of a soft box: at an angle a from the
 * normal, the radiance is scaled by 1 - tan(a) / tan(spread / 2). */
#pragma once

#include "gpu/kernel/light/shapes.h"

/* A light's plane and size. frame.z is the way that it shines. */
typedef struct {
    pt_basis frame;
    float half_x, half_y;
    bool is_round;
} pt_area_shape;

/* Between motion steps the axes are not quite at right angles, so the frame is rebuilt. */
PT_KERNEL_FN pt_area_shape pt_area_shape_of(const pt_light *light) {
    pt_area_shape shape;
    shape.frame.x = pt_normalize_any(light->b);
    shape.frame.z = pt_normalize_any(pt_cross(shape.frame.x, light->c));
    shape.frame.y = pt_cross(shape.frame.z, shape.frame.x);
    shape.half_x = pt_dot(light->b, shape.frame.x);
    shape.half_y = pt_dot(light->c, shape.frame.y);
    shape.is_round = (light->flags & PT_LIGHT_KIND) == PT_LIGHT_DISC;
    return shape;
}

PT_KERNEL_FN float pt_area_of(float half_x, float half_y, bool is_round) {
    return (is_round ? PT_PI : 4.0f) * half_x * half_y;
}

/* x and y are measured from the centre. The margin keeps samples on the very edge. */
PT_KERNEL_FN bool pt_area_contains(const pt_area_shape *shape, float x, float y) {
    float across = pt_square(x / shape->half_x), along = pt_square(y / shape->half_y);
    return (shape->is_round ? across + along : pt_max(across, along)) <= 1.0f + 0x1p-16f;
}

/* The spread's factor on the radiance along `way`, which is in the light's frame and has z > 0. */
PT_KERNEL_FN float pt_area_falloff(const pt_light *light, pt_vec3 way) {
    float sideways = sqrtf(pt_fma(way.x, way.x, way.y * way.y));
    return pt_max(1.0f - light->cot_half_spread * sideways / way.z, 0.0f);
}

/* The squared sine of half the spread. */
PT_KERNEL_FN float pt_area_spread_sin_sq(const pt_light *light) {
    return 1.0f / pt_fma(light->cot_half_spread, light->cot_half_spread, 1.0f);
}

/* A point uniformly in a rectangle or an ellipse about the origin. */
PT_KERNEL_FN pt_vec3 pt_area_uniform_point(float half_x, float half_y, bool is_round, float u,
                                           float v) {
    pt_vec3 unit = is_round ? pt_cylindrical(sqrtf(u), v, 0.0f)
                            : pt_v3(pt_fma(u, 2.0f, -1.0f), pt_fma(v, 2.0f, -1.0f), 0.0f);
    return pt_v3(unit.x * half_x, unit.y * half_y, 0.0f);
}

/* Keeps a light that lies on a surface in front of that surface. */
PT_KERNEL_FN float pt_area_ray_offset(const pt_light *light, const pt_area_shape *shape) {
    return 2.0f * pt_triangle_ray_offset(light->a, light->b, light->c, shape->frame.z);
}

/* The rectangle or ellipse that is sampled for a point: the light itself, or a smaller shape around
 * the part whose spread reaches the point. It is in the light's frame, with the point at the origin
 * and z turned towards the light. */
typedef struct {
    pt_vec3 center; /* z is not positive if no light reaches the point. */
    float half_x, half_y;
    bool is_round;
    bool by_solid_angle; /* Or else the region is sampled by area. */
} pt_area_region;

PT_KERNEL_FN void pt_area_region_clip(pt_area_region *region, float reach) {
    float low_x = pt_max(region->center.x - region->half_x, -reach),
          high_x = pt_min(region->center.x + region->half_x, reach),
          low_y = pt_max(region->center.y - region->half_y, -reach),
          high_y = pt_min(region->center.y + region->half_y, reach);
    float own = pt_area_of(region->half_x, region->half_y, region->is_round),
          clipped = (high_x - low_x) * (high_y - low_y), circle = PT_PI * reach * reach;
    if (!(high_x > low_x && high_y > low_y)) {
        region->center.z = 0.0f;
    } else if (circle < pt_min(own, clipped)) {
        region->center.x = region->center.y = 0.0f;
        region->half_x = region->half_y = reach;
        region->is_round = true;
    } else if (clipped < 0.99f * own) {
        region->center.x = 0.5f * (low_x + high_x);
        region->center.y = 0.5f * (low_y + high_y);
        region->half_x = 0.5f * (high_x - low_x);
        region->half_y = 0.5f * (high_y - low_y);
        region->is_round = false;
    }
}

/* `local` is the point, from the light's centre and in its frame. */
PT_KERNEL_FN pt_area_region pt_area_region_for(const pt_light *light, const pt_area_shape *shape,
                                               pt_vec3 local) {
    pt_area_region region = {.center = pt_v3(-local.x, -local.y, local.z),
                             .half_x = shape->half_x,
                             .half_y = shape->half_y,
                             .is_round = shape->is_round};
    if (light->cot_half_spread > 0.0f)
        pt_area_region_clip(&region, local.z / light->cot_half_spread);
    pt_vec3 half = pt_v3(region.half_x, region.half_y, 0.0f), away = pt_abs(region.center);
    pt_vec3 nearest = pt_max3(pt_sub(away, half), pt_splat(0.0f)), farthest = pt_add(away, half);
    /* Almost edge on, the spherical shape is too thin for floats. */
    region.by_solid_angle = pt_area_of(half.x, half.y, region.is_round) >
                                0.5f * PT_SOLID_ANGLE_SAMPLING_MIN * pt_dot(nearest, nearest) &&
                            pt_square(away.z) > 1e-4f * pt_dot(farthest, farthest);
    return region;
}

/* A rectangle in the plane z = 1, seen from the origin. */
typedef struct {
    float low_x, high_x, low_y, high_y;
    float start; /* The signed solid angle between x = 0 and low_x. */
    float solid_angle;
} pt_spherical_rectangle;

/* The signed solid angle of the rectangle from (0, 0, 1) to (x, y, 1). */
PT_KERNEL_FN float pt_corner_solid_angle(float x, float y) {
    return atanf(x * y * pt_rsqrt(pt_fma(x, x, pt_fma(y, y, 1.0f))));
}

PT_KERNEL_FN pt_spherical_rectangle pt_spherical_rectangle_of(const pt_area_region *region) {
    float scale = 1.0f / region->center.z;
    pt_spherical_rectangle r = {.low_x = (region->center.x - region->half_x) * scale,
                                .high_x = (region->center.x + region->half_x) * scale,
                                .low_y = (region->center.y - region->half_y) * scale,
                                .high_y = (region->center.y + region->half_y) * scale};
    r.start = pt_corner_solid_angle(r.low_x, r.high_y) - pt_corner_solid_angle(r.low_x, r.low_y);
    r.solid_angle = pt_corner_solid_angle(r.high_x, r.high_y) -
                    pt_corner_solid_angle(r.high_x, r.low_y) - r.start;
    return r;
}

/* Below this many steradians, the difference of a rectangle's four angles has too few digits. */
#define PT_SPHERICAL_RECTANGLE_MIN 1e-3f

PT_KERNEL_FN float pt_sine_of_slope(float slope, float run_sq) {
    return slope * pt_rsqrt(pt_fma(slope, slope, run_sq));
}

/* Samples a point of the plane z = 1 uniformly by solid angle (Ureña, Fajardo and King 2013): u
 * cuts off that share of the solid angle along x, and v samples the cut. */
PT_KERNEL_FN pt_vec3 pt_spherical_rectangle_sample(const pt_spherical_rectangle *r, float u,
                                                   float v) {
    float low = pt_sine_of_slope(r->low_y, 1.0f), high = pt_sine_of_slope(r->high_y, 1.0f);
    float angle = pt_fma(u, r->solid_angle, r->start), sine, cosine;
    pt_sincos(angle, &sine, &cosine);
    float run_sq = pt_square(pt_fma(-low, cosine, high)) - sine * sine * pt_fma(-low, low, 1.0f);
    float x = pt_clamp(sine * pt_rsqrt(pt_max(run_sq, 1e-20f)), r->low_x, r->high_x);
    float distance_sq = pt_fma(x, x, 1.0f);
    float rise = pt_lerp(pt_sine_of_slope(r->low_y, distance_sq),
                         pt_sine_of_slope(r->high_y, distance_sq), v);
    float y = rise * sqrtf(distance_sq / pt_max(pt_fma(-rise, rise, 1.0f), 1e-20f));
    return pt_v3(x, pt_clamp(y, r->low_y, r->high_y), 1.0f);
}

/* The cone that an ellipse fills: its principal axes, and the sines of its two half angles. */
typedef struct {
    pt_basis frame;
    float sin_x, sin_y;
} pt_spherical_ellipse;

/* Tilts an ellipse's plane within its cone, until `axis` is at right angles to `center`. */
PT_KERNEL_FN void pt_ellipse_face_apex(pt_vec3 *center, pt_vec3 *axis) {
    pt_vec3 ahead = pt_add(*center, *axis), behind = pt_sub(*center, *axis);
    float ratio = sqrtf(sqrtf(sqrtf(pt_dot(behind, behind) / pt_dot(ahead, ahead))));
    ahead = pt_scale(ahead, 0.5f * ratio);
    behind = pt_scale(behind, 0.5f / ratio);
    *center = pt_add(ahead, behind);
    *axis = pt_sub(ahead, behind);
}

/* Turns two conjugate half axes of an ellipse into its principal ones. */
PT_KERNEL_FN void pt_ellipse_principal_axes(pt_vec3 *x, pt_vec3 *y) {
    float shear = 2.0f * pt_dot(*x, *y), excess = pt_dot(*x, *x) - pt_dot(*y, *y);
    float root = sqrtf(pt_fma(excess, excess, shear * shear)) + 1e-30f;
    float tangent = shear / (excess + copysignf(root, excess));
    float cosine = pt_rsqrt(pt_fma(tangent, tangent, 1.0f));
    pt_vec3 turned = pt_scale(pt_along(*x, *y, tangent), cosine);
    *y = pt_scale(pt_along(*y, *x, -tangent), cosine);
    *x = turned;
}

/* Finds the cone's axes by the hyperbolic one-sided Jacobi method (Veselić 1993). Unlike the roots
 * of the cubic, it stays accurate for a thin cone. It takes two to four sweeps. */
PT_KERNEL_FN pt_spherical_ellipse pt_spherical_ellipse_of(const pt_area_region *region) {
    float scale = 1.0f / region->center.z;
    pt_vec3 center = pt_scale(region->center, scale), x = pt_v3(region->half_x * scale, 0.0f, 0.0f),
            y = pt_v3(0.0f, region->half_y * scale, 0.0f);
    PT_NO_UNROLL
    for (int sweep = 0; sweep < 12; sweep++) {
        pt_ellipse_face_apex(&center, &x);
        pt_ellipse_face_apex(&center, &y);
        pt_ellipse_principal_axes(&x, &y);
        if (pt_square(pt_dot(center, x)) / pt_dot(x, x) +
                pt_square(pt_dot(center, y)) / pt_dot(y, y) <
            1e-9f * pt_dot(center, center))
            break;
    }
    float height_sq = pt_dot(center, center), x_sq = pt_dot(x, x), y_sq = pt_dot(y, y);
    pt_spherical_ellipse ellipse = {
        .frame = {pt_normalize(x), pt_normalize(y), pt_normalize(center)},
        .sin_x = sqrtf(x_sq / (x_sq + height_sq)),
        .sin_y = sqrtf(y_sq / (y_sq + height_sq))};
    return ellipse;
}

/* Samples a direction by the polar map of Guillén et al. 2017, but takes its azimuth from the
 * cone's projection along its axis, which needs no elliptic integral. That is exactly uniform in a
 * round cone, and within a factor of 2 in any other. */
PT_KERNEL_FN pt_vec3 pt_spherical_ellipse_sample(const pt_spherical_ellipse *ellipse, float u,
                                                 float v) {
    pt_vec3 rim =
        pt_mul(pt_cylindrical(1.0f, v, 0.0f), pt_v3(ellipse->sin_x, ellipse->sin_y, 0.0f));
    float sin_sq = pt_dot(rim, rim);
    float drop = u * sin_sq / (1.0f + pt_safe_sqrt(1.0f - sin_sq));
    pt_vec3 local = pt_scale(rim, sqrtf(drop * (2.0f - drop) / sin_sq));
    return pt_from_local(&ellipse->frame, pt_v3(local.x, local.y, 1.0f - drop));
}

/* `way` may have any length. */
PT_KERNEL_FN float pt_spherical_ellipse_pdf(const pt_spherical_ellipse *ellipse, pt_vec3 way) {
    pt_vec3 local = pt_to_local(&ellipse->frame, pt_normalize_any(way));
    float sin_sq =
        pt_fma(local.x, local.x, local.y * local.y) /
        (pt_square(local.x / ellipse->sin_x) + pt_square(local.y / ellipse->sin_y) + 1e-30f);
    return (1.0f + pt_safe_sqrt(1.0f - sin_sq)) * 0.5f * PT_INV_PI /
           (ellipse->sin_x * ellipse->sin_y);
}

/* The pdf, per solid angle, of the region's point *point. With `samples`, u and v first set it. */
PT_KERNEL_FN float pt_area_region_pdf(const pt_area_region *region, bool samples, float u, float v,
                                      pt_vec3 *point) {
    float height = region->center.z;
    if (region->by_solid_angle && region->is_round) {
        pt_spherical_ellipse ellipse = pt_spherical_ellipse_of(region);
        if (samples) {
            pt_vec3 way = pt_spherical_ellipse_sample(&ellipse, u, v);
            *point = pt_scale(way, height / way.z);
        }
        return pt_spherical_ellipse_pdf(&ellipse, *point);
    }
    if (region->by_solid_angle) {
        pt_spherical_rectangle rectangle = pt_spherical_rectangle_of(region);
        if (rectangle.solid_angle > PT_SPHERICAL_RECTANGLE_MIN) {
            if (samples)
                *point = pt_scale(pt_spherical_rectangle_sample(&rectangle, u, v), height);
            return 1.0f / rectangle.solid_angle;
        }
    }
    if (samples)
        *point = pt_add(region->center, pt_area_uniform_point(region->half_x, region->half_y,
                                                              region->is_round, u, v));
    float distance_sq = pt_dot(*point, *point);
    return distance_sq / pt_area_of(region->half_x, region->half_y, region->is_round) *
           sqrtf(distance_sq) / height;
}

/* Samples an area light, and applies its spread to light->radiance. */
PT_KERNEL_FN pt_light_point pt_light_sample_area(pt_light *light, pt_vec3 from, float u, float v) {
    pt_area_shape shape = pt_area_shape_of(light);
    pt_vec3 local = pt_to_local(&shape.frame, pt_sub(from, light->a)), way = local;
    pt_area_region region = pt_area_region_for(light, &shape, local);
    pt_light_point point = {.position = from, .normal = shape.frame.z};
    if (!(region.center.z > 0.0f))
        return point;
    point.pdf = pt_area_region_pdf(&region, true, u, v, &way);
    pt_vec3 on_light = pt_v3(local.x + way.x, local.y + way.y, 0.0f);
    bool may_miss = light->cot_half_spread > 0.0f; /* The region may then be another shape. */
    if (may_miss && !pt_area_contains(&shape, on_light.x, on_light.y))
        point.pdf = 0.0f;
    light->radiance = pt_scale(light->radiance, pt_area_falloff(light, way));
    point.position = pt_add(light->a, pt_from_local(&shape.frame, on_light));
    point.ray_offset = pt_area_ray_offset(light, &shape);
    return point;
}

PT_KERNEL_FN float pt_light_pdf_area(const pt_light *light, pt_vec3 from, pt_vec3 position) {
    pt_area_shape shape = pt_area_shape_of(light);
    pt_area_region region =
        pt_area_region_for(light, &shape, pt_to_local(&shape.frame, pt_sub(from, light->a)));
    pt_vec3 way = pt_to_local(&shape.frame, pt_sub(position, from));
    way.z = region.center.z;
    return way.z > 0.0f ? pt_area_region_pdf(&region, false, 0.0f, 0.0f, &way) : 0.0f;
}

typedef struct {
    float distance;
    float falloff; /* As pt_area_falloff; 0 for a miss. */
} pt_area_hit;

/* Where a ray with a unit direction crosses the light's front, if that is before `far`. */
PT_KERNEL_FN pt_area_hit pt_area_intersect(const pt_light *light, pt_vec3 origin, pt_vec3 direction,
                                           float far) {
    pt_area_shape shape = pt_area_shape_of(light);
    pt_vec3 local = pt_to_local(&shape.frame, pt_sub(origin, light->a));
    pt_vec3 back = pt_to_local(&shape.frame, pt_negate(direction));
    pt_area_hit hit = {.distance = local.z / back.z, .falloff = 0.0f};
    pt_vec3 on_light = pt_along(local, back, -hit.distance);
    /* The margin is a shadow ray's, so that both find a light that lies on a surface. */
    float before = pt_fma(local.z, 1.0f - 0x1p-14f, -pt_area_ray_offset(light, &shape));
    if (local.z > 0.0f && back.z > 0.0f && before < far * back.z &&
        pt_area_contains(&shape, on_light.x, on_light.y))
        hit.falloff = pt_area_falloff(light, back);
    return hit;
}
