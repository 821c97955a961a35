/* Light sampling as the integrator sees it: one direction, from the lights or the environment. */
#pragma once

#include "gpu/kernel/geom/motion.h"
#include "gpu/kernel/light/environment.h"
#include "gpu/kernel/light/select.h"
#include "gpu/kernel/light/shapes.h"

typedef struct {
    pt_vec3 direction; /* Of unit length. */
    pt_vec3 target;    /* Just clear of the light. Not set for the environment. */
    pt_vec3 radiance;
    float pdf; /* For each unit of solid angle, the choice of light included; 0 for no sample. */
    bool distant;
    bool unreachable; /* No scattered ray can find this light. */
    bool sharp;       /* A point, spot or sun. */
} pt_light_sample;

PT_KERNEL_FN float pt_distant_share(const pt_kernel_scene *scene, uint32_t features) {
    return (features & PT_FEATURE_ENVIRONMENT) ? scene->distant_share : 0.0f;
}

PT_KERNEL_FN bool pt_has_lights(const pt_kernel_scene *scene, uint32_t features) {
    return scene->light_count > 0 || pt_distant_share(scene, features) > 0.0f;
}

/* The light's texture and alpha at a point on it, as a factor on its radiance. */
PT_KERNEL_FN pt_vec3 pt_light_tint(const pt_kernel_scene *scene, const pt_light *light,
                                   const pt_light_point *point, uint32_t chance,
                                   uint32_t features) {
    const pt_material *material = &scene->materials[light->flags >> PT_LIGHT_MATERIAL_SHIFT];
    pt_vertex_attributes paint =
        (light->flags & PT_LIGHT_KIND) == PT_LIGHT_SPHERE
            ? pt_sphere_paint(point->normal)
            : pt_light_paint_at(&scene->light_attributes[light->paint], point->u, point->v);
    if (!pt_stops_at(material, &paint, pt_alpha_level(chance), features & PT_FEATURE_RICH))
        return pt_splat(0.0f);
    uint32_t flags = PT_FETCH_WORD(&material->base.flags);
    if (flags & 1u << PT_MAP_EMISSIVE)
        return pt_xyz(pt_map_lookup(material, (features & PT_FEATURE_RICH) ? flags : 0,
                                    PT_MAP_EMISSIVE, &paint));
    return pt_splat(1.0f);
}

PT_KERNEL_FN pt_light_sample pt_draw_distant(const pt_kernel_scene *scene, pt_vec4 random) {
    pt_light_sample sample = {pt_splat(0.0f), pt_splat(0.0f), pt_splat(0.0f), 0.0f,
                              true,           false,          false};
    pt_sky sky;
    float u = random.z - scene->environment.probability;
    if (u < 0.0f || !scene->sun_count) {
        sky = pt_environment_draw(&scene->environment, random.x, random.y, &sample.direction);
    } else {
        uint32_t number = 0;
        while (number + 1 < scene->sun_count &&
               (u -= PT_FETCH_WORD(&scene->suns[number].probability)) >= 0.0f)
            number++;
        pt_sun sun = PT_FETCH(&scene->suns[number]);
        sky = pt_sun_disc(&sun);
        sample.direction = pt_draw_sun(&sun, random.x, random.y);
        sample.unreachable = sun.cap == 0.0f;
        sample.sharp = true;
    }
    sample.radiance = sky.radiance;
    sample.pdf = sky.pdf;
    return sample;
}

/* A point or spot. One with a radius is a ball that only light sampling sees; the density turns
 * its intensity into radiance, as it turns a point's into irradiance. */
PT_KERNEL_FN pt_light_point pt_draw_bulb(pt_light *light, pt_vec3 from, float u, float v) {
    pt_vec3 away = pt_sub(from, light->a);
    float distance_sq = pt_dot(away, away), radius_sq = pt_square(light->b.x);
    if ((light->flags & PT_LIGHT_KIND) == PT_LIGHT_SPOT) {
        float cosine = pt_dot(away, light->c) * pt_rsqrt(distance_sq);
        light->radiance =
            pt_scale(light->radiance,
                     pt_square(pt_clamp(pt_fma(cosine, light->b.y, light->b.z), 0.0f, 1.0f)));
    }
    pt_light_point point = {light->a, pt_splat(0.0f), 0.0f,
                            0.0f,     0.0f,           pt_max(distance_sq, radius_sq)};
    if (radius_sq > 1e-12f * distance_sq && radius_sq < distance_sq) {
        point = pt_draw_sphere(light, from, u, v);
        point.pdf *= PT_PI * radius_sq;
    }
    return point;
}

/* `random`: x and y choose the point, z and w the light. */
PT_KERNEL_FN pt_light_sample pt_draw_light(const pt_kernel_scene *scene,
                                           const pt_receiver *receiver, pt_vec4 random,
                                           float moment, uint32_t features) {
    pt_light_sample sample = {pt_splat(0.0f), pt_splat(0.0f), pt_splat(0.0f), 0.0f,
                              false,          false,          false};
    float distant_share = pt_distant_share(scene, features);
    if (distant_share > 0.0f) {
        if (random.z < distant_share)
            return pt_draw_distant(scene, random);
        random.z = pt_min((random.z - distant_share) / (1.0f - distant_share), 1.0f - 0x1p-24f);
    }
    pt_picked_light picked = pt_pick_light(scene, receiver, random.z, random.w, features);
    if (picked.probability == 0.0f)
        return sample;
    pt_light light = pt_light_at(scene, picked.light, moment, features);
    uint32_t kind =
        (features & PT_FEATURE_SHAPES) ? light.flags & PT_LIGHT_KIND : (uint32_t)PT_LIGHT_TRIANGLE;
    pt_light_point point =
        kind == PT_LIGHT_TRIANGLE ? pt_draw_triangle(&light, receiver->position, random.x, random.y)
        : kind == PT_LIGHT_SPHERE ? pt_draw_sphere(&light, receiver->position, random.x, random.y)
                                  : pt_draw_bulb(&light, receiver->position, random.x, random.y);
    if (!(point.pdf > 0.0f))
        return sample;
    if ((features & PT_FEATURE_INSTANCES) && (light.flags & PT_LIGHT_INSTANCED))
        point.clearance =
            pt_fma(pt_largest(pt_abs(point.position)), 0x1p-19f, 4.0f * point.clearance);
    sample.sharp = sample.unreachable = kind >= PT_LIGHT_POINT;
    sample.direction = pt_normalize(pt_sub(point.position, receiver->position));
    sample.target = pt_along(point.position, point.normal, point.clearance);
    sample.radiance = light.radiance;
    if ((features & PT_FEATURE_MATERIALS) && (light.flags & PT_LIGHT_TEXTURED))
        sample.radiance = pt_mul(sample.radiance, pt_light_tint(scene, &light, &point,
                                                                pt_float_bits(random.w), features));
    sample.pdf = point.pdf * picked.probability * (1.0f - distant_share);
    return sample;
}

/* The density with which pt_draw_light finds `position` on a light. */
PT_KERNEL_FN float pt_light_pdf(const pt_kernel_scene *scene, const pt_receiver *receiver,
                                uint32_t index, pt_vec3 position, float moment, uint32_t features) {
    pt_light light = pt_light_at(scene, index, moment, features);
    float pdf;
    if ((features & PT_FEATURE_SHAPES) && (light.flags & PT_LIGHT_KIND) == PT_LIGHT_SPHERE) {
        /* Only the near side is sampled; the far one shows through a cut-out. */
        bool near = pt_dot(pt_sub(position, light.a), pt_sub(position, receiver->position)) < 0.0f;
        pdf = near ? pt_sphere_pdf(&light, receiver->position) : 0.0f;
    } else {
        pdf = pt_triangle_pdf(&light, receiver->position, position);
    }
    return pdf * pt_pick_probability(scene, receiver, &light, features) *
           (1.0f - pt_distant_share(scene, features));
}
