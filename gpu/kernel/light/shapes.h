/* Sampling a point on one triangle or sphere light, and the pdf of that point per solid angle. */
#pragma once

#include "gpu/kernel/geom/shapes.h"

/* A triangle is sampled by solid angle when it covers more than about this many steradians. Below
 * that, sampling by area is as good and costs less. */
#define PT_SOLID_ANGLE_SAMPLING_MIN 0.1f

typedef struct {
    pt_vec3 position, normal; /* The normal is on the receiver's side. */
    float ray_offset;
    float u, v; /* Barycentric. */
    float pdf;  /* 0 if there is no sample. */
} pt_light_point;

/* A triangle light as seen from a point. */
typedef struct {
    pt_vec3 to_a, edge_b, edge_c;
    pt_vec3 normal; /* On the point's side. */
    float twice_area;
    /* Of the point over the plane; not positive if no emitting side faces the point. */
    float height;
    bool by_solid_angle; /* Or else the triangle is sampled by area. */
} pt_triangle_view;

PT_KERNEL_FN pt_triangle_view pt_triangle_view_from(const pt_light *light, pt_vec3 from) {
    pt_triangle_view view;
    view.to_a = pt_sub(light->a, from);
    view.edge_b = pt_sub(light->b, light->a);
    view.edge_c = pt_sub(light->c, light->a);
    pt_vec3 cross = pt_cross(view.edge_b, view.edge_c);
    view.normal = pt_normalize_any(cross);
    view.twice_area = pt_dot(cross, view.normal);
    view.height = -pt_dot(view.to_a, view.normal);
    if (view.height < 0.0f && (light->flags & PT_LIGHT_DOUBLE_SIDED)) {
        view.height = -view.height;
        view.normal = pt_negate(view.normal);
    }
    pt_vec3 to_centroid = pt_along(view.to_a, pt_add(view.edge_b, view.edge_c), 1.0f / 3.0f);
    float distance_sq = pt_dot(to_centroid, to_centroid);
    /* Almost edge on, the spherical triangle is too thin for floats. */
    view.by_solid_angle = view.twice_area > 2.0f * PT_SOLID_ANGLE_SAMPLING_MIN * distance_sq &&
                          pt_square(view.height) > 1e-5f * pt_max(distance_sq, view.twice_area);
    return view;
}

/* The triangle's corners on the unit sphere, and half its solid angle (Van Oosterom and Strackee
 * 1983). */
PT_KERNEL_FN float pt_triangle_half_solid_angle(const pt_triangle_view *view, pt_vec3 *a,
                                                pt_vec3 *b, pt_vec3 *c) {
    pt_vec3 to_b = pt_add(view->to_a, view->edge_b), to_c = pt_add(view->to_a, view->edge_c);
    float scale_a = pt_rsqrt(pt_dot(view->to_a, view->to_a));
    float scale_b = pt_rsqrt(pt_dot(to_b, to_b)), scale_c = pt_rsqrt(pt_dot(to_c, to_c));
    *a = pt_scale(view->to_a, scale_a);
    *b = pt_scale(to_b, scale_b);
    *c = pt_scale(to_c, scale_c);
    return atan2f(view->twice_area * scale_a * scale_b * view->height * scale_c,
                  1.0f + pt_dot(*a, *b) + pt_dot(*b, *c) + pt_dot(*a, *c));
}

/* The unit vector at right angles to `from`, towards `to`. */
PT_KERNEL_FN pt_vec3 pt_tangent_towards(pt_vec3 from, pt_vec3 to) {
    pt_vec3 step = pt_sub(to, from);
    return pt_normalize(pt_along(step, from, -pt_dot(step, from)));
}

/* Samples a spherical triangle uniformly (Arvo 1995): cuts the side from a to c so that the part
 * with b has the area 2 * half_area, and then samples the arc from b to the cut. The cut comes from
 * solving the formula of pt_triangle_half_solid_angle. */
PT_KERNEL_FN pt_vec3 pt_spherical_triangle_sample(pt_vec3 a, pt_vec3 b, pt_vec3 c, float half_area,
                                                  float v) {
    pt_vec3 tangent = pt_tangent_towards(a, c);
    float sine, cosine;
    pt_sincos(half_area, &sine, &cosine);
    float rise = (1.0f + pt_dot(a, b)) * sine;
    float run = pt_fma(fabsf(pt_dot(pt_cross(a, b), tangent)), cosine, -pt_dot(b, tangent) * sine);
    pt_vec3 cut = pt_normalize(
        pt_along(pt_scale(a, pt_fma(run, run, -rise * rise)), tangent, 2.0f * rise * run));
    pt_vec3 chord = pt_sub(cut, b);
    float drop = 0.5f * v * pt_dot(chord, chord);
    return pt_along(pt_scale(b, 1.0f - drop), pt_tangent_towards(b, cut),
                    pt_safe_sqrt(drop * (2.0f - drop)));
}

/* The pdf of sampling by area, converted to solid angle. */
PT_KERNEL_FN float pt_triangle_area_pdf(const pt_triangle_view *view, pt_vec3 to_point) {
    float distance_sq = pt_dot(to_point, to_point);
    return 2.0f * distance_sq / view->twice_area * sqrtf(distance_sq) / view->height;
}

PT_KERNEL_FN pt_light_point pt_light_sample_triangle(const pt_light *light, pt_vec3 from, float u,
                                                     float v) {
    pt_triangle_view view = pt_triangle_view_from(light, from);
    pt_light_point point = {.position = from, .normal = view.normal};
    if (!(view.height > 0.0f))
        return point;
    if (view.by_solid_angle) {
        pt_vec3 a, b, c;
        float half_angle = pt_triangle_half_solid_angle(&view, &a, &b, &c);
        pt_vec3 direction = pt_spherical_triangle_sample(a, b, c, u * half_angle, v);
        pt_vec3 in_plane = pt_along(pt_negate(view.to_a), direction,
                                    -view.height / pt_dot(direction, view.normal));
        float scale = 1.0f / pt_dot(pt_cross(view.edge_b, view.edge_c), view.normal);
        point.u =
            pt_clamp(pt_dot(pt_cross(in_plane, view.edge_c), view.normal) * scale, 0.0f, 1.0f);
        point.v = pt_clamp(pt_dot(pt_cross(view.edge_b, in_plane), view.normal) * scale, 0.0f,
                           1.0f - point.u);
        point.pdf = 0.5f / half_angle;
    } else {
        /* Heitz 2019, "A Low-Distortion Map Between Triangle and Square". */
        float half = 0.5f * pt_min(u, v);
        point.u = u - half;
        point.v = v - half;
    }
    pt_vec3 in_triangle = pt_along(pt_scale(view.edge_b, point.u), view.edge_c, point.v);
    if (!view.by_solid_angle)
        point.pdf = pt_triangle_area_pdf(&view, pt_add(view.to_a, in_triangle));
    point.position = pt_add(light->a, in_triangle);
    point.ray_offset = pt_triangle_ray_offset(light->a, view.edge_b, view.edge_c, view.normal);
    return point;
}

PT_KERNEL_FN float pt_light_pdf_triangle(const pt_light *light, pt_vec3 from, pt_vec3 position) {
    pt_triangle_view view = pt_triangle_view_from(light, from);
    if (!(view.height > 0.0f))
        return 0.0f;
    pt_vec3 a, b, c;
    return view.by_solid_angle ? 0.5f / pt_triangle_half_solid_angle(&view, &a, &b, &c)
                               : pt_triangle_area_pdf(&view, pt_sub(position, from));
}

/* 1 - cos of the half angle of the cone that the sphere fills; 0 from inside the sphere, where the
 * light is not sampled. */
PT_KERNEL_FN float pt_light_sphere_cap(const pt_light *light, pt_vec3 from) {
    pt_vec3 to_center = pt_sub(light->a, from);
    float sin_sq = pt_square(light->b.x) / pt_dot(to_center, to_center);
    return sin_sq < 1.0f ? sin_sq / (1.0f + sqrtf(1.0f - sin_sq)) : 0.0f;
}

PT_KERNEL_FN float pt_light_pdf_sphere(const pt_light *light, pt_vec3 from) {
    float cap = pt_light_sphere_cap(light, from);
    return cap > 0.0f ? 0.5f * PT_INV_PI / cap : 0.0f;
}

/* Samples a direction uniformly in the cone that the sphere fills, and finds the point there. */
PT_KERNEL_FN pt_light_point pt_light_sample_sphere(const pt_light *light, pt_vec3 from, float u,
                                                   float v) {
    float radius = light->b.x;
    pt_vec3 from_center = pt_sub(from, light->a);
    float distance = pt_length(from_center);
    float drop = u * pt_light_sphere_cap(light, from);
    float sin_ray = sqrtf(drop * (2.0f - drop)), cos_ray = 1.0f - drop;
    /* The law of sines gives the angle of incidence. That angle less the ray's angle to the axis is
     * the point's angle at the sphere's centre. */
    float sin_incidence = pt_min(sin_ray * distance / radius, 1.0f);
    float cos_incidence = pt_safe_sqrt(pt_fma(-sin_incidence, sin_incidence, 1.0f));
    pt_basis basis = pt_basis_around(pt_scale(from_center, 1.0f / distance));
    pt_vec3 normal = pt_from_local(
        &basis, pt_cylindrical(pt_fma(sin_incidence, cos_ray, -cos_incidence * sin_ray), v,
                               pt_fma(cos_incidence, cos_ray, sin_incidence * sin_ray)));
    normal = pt_normalize(normal);
    /* The ray offset grows with the distance, as the rounding of the shadow ray's sphere test does.
     */
    pt_light_point point = {.position = pt_along(light->a, normal, radius),
                            .normal = normal,
                            .ray_offset = pt_sphere_ray_offset(light->a, radius + distance),
                            .pdf = pt_light_pdf_sphere(light, from)};
    return point;
}
