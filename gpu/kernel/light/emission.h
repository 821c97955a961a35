/* Starting a path at a light, for light tracing, and the density of such starts for MIS.
 *
 * An emission density counts all of a sample's light paths. It is per unit of area and of projected
 * solid angle at the light, less whichever of the two a punctual light lacks. So a light path
 * carries radiance / density. */
#pragma once

#include "gpu/kernel/light/lights.h"

/* 1 - cos of the half angle that a target fills, seen from `from`. From inside, where there is
 * nothing to aim at, this is 0, and the light shines as it does by nature. */
PT_KERNEL_FN float pt_emission_target_cap(const pt_emission_target *target, pt_vec3 from) {
    pt_vec3 to_center = pt_sub(target->center, from);
    float sin_sq = pt_square(target->radius) / pt_dot(to_center, to_center);
    return sin_sq < 1.0f ? pt_max(sin_sq / (1.0f + sqrtf(1.0f - sin_sq)), 1e-9f) : 0.0f;
}

PT_KERNEL_FN bool pt_cone_contains(pt_vec3 axis, float cap, pt_vec3 direction) {
    pt_vec3 chord = pt_sub(direction, axis);
    return cap >= 2.0f || pt_dot(chord, chord) < 2.0f * cap;
}

PT_KERNEL_FN pt_vec3 pt_cone_sample(pt_vec3 axis, float cap, float u, float v) {
    pt_sun cone = {.direction = axis, .cap = cap};
    return pt_sun_sample(&cone, u, v);
}

/* Selects a target with the random number u. Target 0 stands for the whole scene. */
PT_KERNEL_FN uint32_t pt_emission_select_target(const pt_light_tracing *tracing, float u) {
    uint32_t index = PT_EMISSION_TARGETS - 1;
    while (index > 0 && (u -= tracing->targets[index].probability) >= 0.0f)
        index--;
    return index;
}

/* The emission density of a ray through `point` from `direction`, which has this pdf among the
 * distant lights. Such rays start on a disc in front of a target. */
PT_KERNEL_FN float pt_emission_density_distant(const pt_job *job, pt_vec3 point, pt_vec3 direction,
                                               float pdf) {
    const pt_light_tracing *tracing = &job->light_tracing;
    float per_area = 0.0f;
    PT_NO_UNROLL
    for (uint32_t i = 0; i < PT_EMISSION_TARGETS; i++) {
        const pt_emission_target *target = &tracing->targets[i];
        pt_vec3 across = pt_cross(pt_sub(target->center, point), direction);
        if (pt_dot(across, across) < pt_square(target->radius))
            per_area += target->probability / pt_square(target->radius);
    }
    return per_area * PT_INV_PI * pdf * job->scene.distant_probability * (float)tracing->path_count;
}

/* 1 - cos of the half angle of the cone that a point or spot light shines into. */
PT_KERNEL_FN float pt_light_cone_cap(const pt_light *light) {
    return (light->flags & PT_LIGHT_KIND) == PT_LIGHT_SPOT
               ? pt_clamp(1.0f + light->b.z / light->b.y, 1e-7f, 2.0f)
               : 2.0f;
}

PT_KERNEL_FN pt_vec3 pt_light_triangle_cross(const pt_light *light) {
    return pt_cross(pt_sub(light->b, light->a), pt_sub(light->c, light->a));
}

/* The emission density of a ray that leaves `position` on a light in `direction`. */
PT_KERNEL_FN float pt_emission_density(const pt_job *job, const pt_light *light, pt_vec3 position,
                                       pt_vec3 direction, uint32_t features) {
    uint32_t kind = pt_light_kind(light, features);
    float pdf, projected_area = 1.0f;
    if (kind >= PT_LIGHT_POINT) {
        float cap = pt_light_cone_cap(light);
        pdf = pt_cone_contains(light->c, cap, direction) ? 0.5f * PT_INV_PI / cap : 0.0f;
        position = light->a;
    } else if (pt_light_is_area(light, features)) {
        pt_area_shape shape = pt_area_shape_of(light);
        pt_vec3 way = pt_to_local(&shape.frame, direction);
        if (!(way.z > 0.0f && pt_area_falloff(light, way) > 0.0f))
            return 0.0f;
        pdf = way.z * PT_INV_PI / pt_area_spread_sin_sq(light);
        projected_area = way.z * pt_area_of(shape.half_x, shape.half_y, shape.is_round);
    } else {
        pt_vec3 across =
            kind == PT_LIGHT_TRIANGLE ? pt_light_triangle_cross(light) : pt_sub(position, light->a);
        pt_vec3 normal = pt_normalize_any(across);
        bool two_sides = kind == PT_LIGHT_TRIANGLE && (light->flags & PT_LIGHT_DOUBLE_SIDED);
        float cosine = two_sides ? fabsf(pt_dot(normal, direction)) : pt_dot(normal, direction);
        if (!(cosine > 0.0f))
            return 0.0f;
        pdf = cosine * (two_sides ? 0.5f * PT_INV_PI : PT_INV_PI);
        projected_area =
            cosine * (kind == PT_LIGHT_TRIANGLE ? 0.5f * pt_dot(across, normal)
                                                : 4.0f * PT_PI * pt_square(light->b.x));
    }
    const pt_light_tracing *tracing = &job->light_tracing;
    float natural = pdf;
    pdf *= tracing->targets[0].probability;
    PT_NO_UNROLL
    for (uint32_t i = 1; i < PT_EMISSION_TARGETS; i++) {
        const pt_emission_target *target = &tracing->targets[i];
        float cap = pt_emission_target_cap(target, position);
        if (cap == 0.0f)
            pdf += target->probability * natural;
        else if (pt_cone_contains(pt_normalize_any(pt_sub(target->center, position)), cap,
                                  direction))
            pdf += target->probability * 0.5f * PT_INV_PI / cap;
    }
    return pdf / projected_area * light->probability * (float)tracing->path_count *
           (1.0f - pt_light_distant_probability(&job->scene, features));
}

/* The emission density of the ray that would bring a light sample to `receiver`. */
PT_KERNEL_FN float pt_emission_density_of_sample(const pt_job *job, const pt_sampled_light *sample,
                                                 pt_vec3 receiver, float time, uint32_t features) {
    if (sample->distant)
        return pt_emission_density_distant(job, receiver, sample->direction, sample->distant_pdf);
    pt_light light = pt_motion_light(&job->scene, sample->index, time, features);
    pt_vec3 away = pt_sub(receiver, light.a);
    if (sample->punctual && pt_dot(away, away) <= pt_square(light.b.x))
        return 0.0f; /* Light paths start on the surface of a light that has a radius. */
    return pt_emission_density(job, &light, sample->target, pt_negate(sample->direction), features);
}

typedef struct {
    pt_vec3 origin, direction;
    pt_vec3 radiance; /* 1 for a point or spot, whose falloff depends on where the ray lands. */
    float density;    /* 0 if there is no sample. */
    uint32_t light;   /* An index, or PT_NONE for a distant light. */
    /* For a distant light, its pdf among those; negative if the light is a delta light. */
    float distant_pdf;
    uint32_t tag;
} pt_sampled_emission;

/* In both of these, `aim`.x and y choose the ray among those to a target, z selects the light and w
 * the target. `more`.x and y choose the point on the light, or the direction of a distant one. */
PT_KERNEL_FN pt_sampled_emission pt_emission_sample_distant(const pt_job *job, pt_vec4 aim,
                                                            pt_vec4 more) {
    const pt_light_tracing *tracing = &job->light_tracing;
    pt_sampled_light light = pt_light_sample_distant(&job->scene, pt_v4(more.x, more.y, aim.z, 0));
    const pt_emission_target *target = &tracing->targets[pt_emission_select_target(tracing, aim.w)];
    pt_basis basis = pt_basis_around(light.direction);
    pt_vec3 through =
        pt_add(target->center,
               pt_from_local(&basis, pt_cylindrical(sqrtf(aim.x) * target->radius, aim.y, 0.0f)));
    float to_outside =
        pt_dot(pt_sub(job->scene.center, through), light.direction) + job->scene.radius;
    pt_sampled_emission sample = {
        .origin = pt_along(through, light.direction, to_outside),
        .direction = pt_negate(light.direction),
        .radiance = light.radiance,
        .density = pt_emission_density_distant(job, through, light.direction, light.pdf),
        .light = PT_NONE,
        .distant_pdf = light.skips_mis ? -light.pdf : light.pdf,
        .tag = light.tag};
    return sample;
}

PT_KERNEL_FN pt_sampled_emission pt_emission_sample_local(const pt_job *job, pt_vec4 aim,
                                                          pt_vec4 more, float time,
                                                          uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_sampled_emission sample = {.light = pt_light_select_by_power(scene, aim.z, more.z)};
    sample.tag = pt_light_tag(scene, sample.light);
    pt_light light = pt_motion_light(scene, sample.light, time, features);
    uint32_t kind = pt_light_kind(&light, features);
    pt_light_point point = {.position = light.a, .normal = light.c};
    float sin_sq = 1.0f; /* Of the widest angle that the light shines at. */
    if (pt_light_is_area(&light, features)) {
        pt_area_shape shape = pt_area_shape_of(&light);
        pt_vec3 local =
            pt_area_uniform_point(shape.half_x, shape.half_y, shape.is_round, more.x, more.y);
        point.position = pt_add(light.a, pt_from_local(&shape.frame, local));
        point.normal = shape.frame.z;
        point.ray_offset = pt_area_ray_offset(&light, &shape);
        sin_sq = pt_area_spread_sin_sq(&light);
    } else if (kind == PT_LIGHT_TRIANGLE) {
        pt_vec3 edge_b = pt_sub(light.b, light.a), edge_c = pt_sub(light.c, light.a);
        float half = 0.5f * pt_min(more.x, more.y);
        point.u = more.x - half;
        point.v = more.y - half;
        point.position = pt_add(light.a, pt_along(pt_scale(edge_b, point.u), edge_c, point.v));
        point.normal = pt_normalize_any(pt_light_triangle_cross(&light));
        point.ray_offset = pt_triangle_ray_offset(light.a, edge_b, edge_c, point.normal);
        if ((light.flags & PT_LIGHT_DOUBLE_SIDED) && more.w < 0.5f)
            point.normal = pt_negate(point.normal);
    } else if (kind == PT_LIGHT_SPHERE) {
        point.normal = pt_cone_sample(pt_v3(0.0f, 0.0f, 1.0f), 2.0f, more.x, more.y);
        point.position = pt_along(light.a, point.normal, light.b.x);
        point.ray_offset = pt_sphere_ray_offset(light.a, light.b.x);
    } else if (kind == PT_LIGHT_POINT) {
        point.normal = pt_v3(0.0f, 0.0f, 1.0f);
    }

    uint32_t index = pt_emission_select_target(&job->light_tracing, aim.w);
    const pt_emission_target *target = &job->light_tracing.targets[index];
    pt_basis basis = pt_basis_around(point.normal);
    float cap = index > 0 ? pt_emission_target_cap(target, point.position) : 0.0f;
    if (cap > 0.0f)
        sample.direction = pt_cone_sample(pt_normalize_any(pt_sub(target->center, point.position)),
                                          cap, aim.x, aim.y);
    else if (kind >= PT_LIGHT_POINT)
        sample.direction = pt_cone_sample(point.normal, pt_light_cone_cap(&light), aim.x, aim.y);
    else
        sample.direction = pt_from_local(
            &basis, pt_cylindrical(sqrtf(aim.x * sin_sq), aim.y, sqrtf(1.0f - aim.x * sin_sq)));
    sample.density = pt_emission_density(job, &light, point.position, sample.direction, features);

    if (kind >= PT_LIGHT_POINT) {
        /* A light with a radius looks like an evenly bright disc from every side. */
        basis = pt_basis_around(sample.direction);
        pt_vec3 outwards =
            pt_from_local(&basis, pt_cylindrical(sqrtf(more.x), more.y, sqrtf(1.0f - more.x)));
        sample.origin = pt_along(light.a, outwards, light.b.x);
        sample.radiance = pt_splat(1.0f);
        return sample;
    }
    float offset = pt_light_ray_offset(&light, &point, features);
    sample.origin = pt_along(point.position, point.normal,
                             pt_dot(point.normal, sample.direction) > 0.0f ? offset : -offset);
    sample.radiance = pt_light_radiance(scene, &light, &point, pt_float_bits(more.w), features);
    if (pt_light_is_area(&light, features))
        sample.radiance = pt_scale(sample.radiance,
                                   pt_area_falloff(&light, pt_to_local(&basis, sample.direction)));
    return sample;
}

PT_KERNEL_FN pt_sampled_emission pt_emission_sample(const pt_job *job, pt_vec4 aim, pt_vec4 more,
                                                    float time, uint32_t features) {
    return pt_light_selects_distant(&job->scene, &aim.z, features)
               ? pt_emission_sample_distant(job, aim, more)
               : pt_emission_sample_local(job, aim, more, time, features);
}
