/* Light sampling as the integrator sees it: one sample from among all the lights, suns and the
 * environment, and the pdf of such a sample for MIS. */
#pragma once

#include "gpu/kernel/geom/motion.h"
#include "gpu/kernel/light/area.h"
#include "gpu/kernel/light/environment.h"
#include "gpu/kernel/light/select.h"
#include "gpu/kernel/light/tags.h"

typedef struct {
    pt_vec3 direction; /* Of unit length. */
    pt_vec3 target;    /* The shadow ray's end, offset from the light. Not set if `distant`. */
    pt_vec3 radiance;
    float pdf;         /* Per solid angle, times the selection probability; 0 for no sample. */
    float distant_pdf; /* The same, given that a distant light was selected. */
    uint32_t cluster;  /* That the light grid selected. */
    uint32_t index;    /* Among the scene's lights. Not set if `distant`. */
    uint32_t tag;
    bool distant;   /* The environment or a sun. */
    bool skips_mis; /* No BSDF sample can find this light, so its MIS weight is 1. */
    bool punctual;  /* A point, spot or sun. */
} pt_sampled_light;

/* The probability that a light sample goes to the distant lights. `cell` is as in pt_receiver. */
PT_KERNEL_FN float pt_light_distant_probability_in(const pt_kernel_scene *scene,
                                                   const pt_light_cell *cell, uint32_t features) {
    return cell ? pt_light_cell_probability(cell, 0)
                : pt_light_distant_probability(scene, features);
}

PT_KERNEL_FN bool pt_has_lights(const pt_kernel_scene *scene, uint32_t features) {
    return scene->light_count > 0 || pt_light_distant_probability(scene, features) > 0.0f;
}

/* Whether the random number *u selects the distant lights. Rescales *u for further use. */
PT_KERNEL_FN bool pt_light_selects_distant(const pt_kernel_scene *scene, float *u,
                                           uint32_t features) {
    float probability = pt_light_distant_probability(scene, features);
    if (!(probability > 0.0f))
        return false;
    bool distant = *u < probability;
    *u = pt_min(distant ? *u / probability : (*u - probability) / (1.0f - probability),
                1.0f - 0x1p-24f);
    return distant;
}

PT_KERNEL_FN uint32_t pt_light_kind(const pt_light *light, uint32_t features) {
    return (features & (PT_FEATURE_SHAPES | PT_FEATURE_AREA_LIGHTS)) ? light->flags & PT_LIGHT_KIND
                                                                     : (uint32_t)PT_LIGHT_TRIANGLE;
}

PT_KERNEL_FN bool pt_light_is_area(const pt_light *light, uint32_t features) {
    uint32_t kind = light->flags & PT_LIGHT_KIND;
    return (features & PT_FEATURE_AREA_LIGHTS) &&
           (kind == PT_LIGHT_RECTANGLE || kind == PT_LIGHT_DISC);
}

/* The light's texture and alpha at a point on it, as a factor on its radiance. */
PT_KERNEL_FN pt_vec3 pt_light_texture_factor(const pt_kernel_scene *scene, const pt_light *light,
                                             const pt_light_point *point, uint32_t hash,
                                             uint32_t features) {
    const pt_material *material = &scene->materials[light->flags >> PT_LIGHT_MATERIAL_SHIFT];
    pt_vertex_attributes attributes =
        (light->flags & PT_LIGHT_KIND) == PT_LIGHT_SPHERE
            ? pt_attributes_on_sphere(point->normal)
            : pt_attributes_on_light(&scene->light_attributes[light->attributes], point->u,
                                     point->v);
    if (!pt_material_alpha_test(material, &attributes, pt_alpha_random_threshold(hash),
                                features & PT_FEATURE_RICH))
        return pt_splat(0.0f);
    uint32_t flags = PT_FETCH_WORD(&material->base.flags);
    if (flags & 1u << PT_MAP_EMISSIVE)
        return pt_xyz(pt_material_lookup_map(material, (features & PT_FEATURE_RICH) ? flags : 0,
                                             PT_MAP_EMISSIVE, &attributes));
    return pt_splat(1.0f);
}

/* `hash` decides a blended light's alpha test. */
PT_KERNEL_FN pt_vec3 pt_light_radiance(const pt_kernel_scene *scene, const pt_light *light,
                                       const pt_light_point *point, uint32_t hash,
                                       uint32_t features) {
    return (features & PT_FEATURE_MATERIALS) && (light->flags & PT_LIGHT_TEXTURED)
               ? pt_mul(light->radiance,
                        pt_light_texture_factor(scene, light, point, hash, features))
               : light->radiance;
}

PT_KERNEL_FN float pt_light_ray_offset(const pt_light *light, const pt_light_point *point,
                                       uint32_t features) {
    return (features & PT_FEATURE_INSTANCES) && (light->flags & PT_LIGHT_INSTANCED)
               ? pt_fma(pt_largest(pt_abs(point->position)), 0x1p-19f, 4.0f * point->ray_offset)
               : point->ray_offset;
}

/* Samples the environment map or a sun. random.z selects among them. The pdf is among the distant
 * lights alone. */
PT_KERNEL_FN pt_sampled_light pt_light_sample_distant(const pt_kernel_scene *scene,
                                                      pt_vec4 random) {
    pt_sampled_light sample = {.distant = true};
    pt_distant_radiance distant;
    float u = random.z - scene->environment.probability;
    if (u < 0.0f || !scene->sun_count) {
        distant = pt_environment_sample(&scene->environment, random.x, random.y, &sample.direction);
        sample.tag = scene->environment.tag;
    } else {
        uint32_t index = 0;
        while (index + 1 < scene->sun_count &&
               (u -= PT_FETCH_WORD(&scene->suns[index].probability)) >= 0.0f)
            index++;
        pt_sun sun = PT_FETCH(&scene->suns[index]);
        distant = pt_sun_eval(&sun);
        sample.direction = pt_sun_sample(&sun, random.x, random.y);
        sample.skips_mis = sun.cap == 0.0f;
        sample.punctual = true;
        sample.tag = pt_sun_tag(scene, index);
    }
    sample.radiance = distant.radiance;
    sample.pdf = sample.distant_pdf = distant.pdf;
    return sample;
}

/* Samples a point or spot light, and applies its cone's and range's falloff to light->radiance. A
 * light with a radius is a sphere that only next-event estimation sees. The pdf is scaled so that
 * intensity / pdf is the irradiance, with or without a radius. */
PT_KERNEL_FN pt_light_point pt_light_sample_punctual(pt_light *light, pt_vec3 from, float u,
                                                     float v) {
    pt_vec3 away = pt_sub(from, light->a);
    float distance_sq = pt_dot(away, away), radius_sq = pt_square(light->b.x);
    if ((light->flags & PT_LIGHT_KIND) == PT_LIGHT_SPOT) {
        float cosine = pt_dot(away, light->c) * pt_rsqrt(distance_sq);
        light->radiance =
            pt_scale(light->radiance,
                     pt_square(pt_clamp(pt_fma(cosine, light->b.y, light->b.z), 0.0f, 1.0f)));
    }
    pt_light_point point = {.position = light->a, .pdf = pt_max(distance_sq, radius_sq)};
    if (light->inverse_range_sq > 0.0f) {
        /* The window that KHR_lights_punctual recommends: 1 - (distance / range)^4. */
        float window = 1.0f - pt_square(distance_sq * light->inverse_range_sq);
        light->radiance = pt_scale(light->radiance, window);
        if (!(window > 0.0f)) {
            point.pdf = 0.0f;
            return point;
        }
    }
    if (radius_sq > 1e-12f * distance_sq && radius_sq < distance_sq) {
        point = pt_light_sample_sphere(light, from, u, v);
        point.pdf *= PT_PI * radius_sq;
    }
    return point;
}

/* Selects a light and samples a point on it. random.z and random.w select the light, and random.x
 * and random.y the point. */
PT_KERNEL_FN pt_sampled_light pt_light_sample(const pt_kernel_scene *scene,
                                              const pt_receiver *receiver, pt_vec4 random,
                                              float time, uint32_t features) {
    pt_sampled_light sample = {.pdf = 0.0f};
    uint32_t cluster = receiver->cell ? pt_light_cell_select(receiver->cell, &random.z) : 0;
    if (cluster == PT_NONE)
        return sample;
    if (receiver->cell ? (features & PT_FEATURE_ENVIRONMENT) && cluster == 0
                       : pt_light_selects_distant(scene, &random.z, features)) {
        sample = pt_light_sample_distant(scene, random);
        sample.pdf *= pt_light_distant_probability_in(scene, receiver->cell, features);
        return sample;
    }
    pt_selected_light selected =
        pt_light_select(scene, receiver, cluster, random.z, random.w, features);
    if (selected.probability == 0.0f)
        return sample;
    pt_light light = pt_motion_light(scene, selected.light, time, features);
    uint32_t kind = pt_light_kind(&light, features);
    pt_light_point point =
        kind == PT_LIGHT_TRIANGLE
            ? pt_light_sample_triangle(&light, receiver->position, random.x, random.y)
        : pt_light_is_area(&light, features)
            ? pt_light_sample_area(&light, receiver->position, random.x, random.y)
        : kind == PT_LIGHT_SPHERE
            ? pt_light_sample_sphere(&light, receiver->position, random.x, random.y)
            : pt_light_sample_punctual(&light, receiver->position, random.x, random.y);
    if (!(point.pdf > 0.0f))
        return sample;
    sample.index = selected.light;
    sample.tag = pt_light_tag(scene, selected.light);
    sample.punctual = sample.skips_mis = kind >= PT_LIGHT_POINT;
    sample.direction = pt_normalize(pt_sub(point.position, receiver->position));
    sample.target =
        pt_along(point.position, point.normal, pt_light_ray_offset(&light, &point, features));
    sample.radiance = pt_light_radiance(scene, &light, &point, pt_float_bits(random.w), features);
    sample.cluster = cluster;
    sample.pdf = point.pdf * selected.probability *
                 (receiver->cell ? pt_light_cell_probability(receiver->cell, cluster)
                                 : 1.0f - pt_light_distant_probability(scene, features));
    return sample;
}

/* The pdf, per solid angle, with which pt_light_sample finds `position` on light `index`. */
PT_KERNEL_FN float pt_light_pdf(const pt_kernel_scene *scene, const pt_receiver *receiver,
                                uint32_t index, pt_vec3 position, float time, uint32_t features) {
    pt_light light = pt_motion_light(scene, index, time, features);
    float pdf;
    if ((features & PT_FEATURE_SHAPES) && (light.flags & PT_LIGHT_KIND) == PT_LIGHT_SPHERE) {
        /* Only a sphere's near side is sampled. A ray can reach the far side through an alpha
         * cut-out. */
        bool near = pt_dot(pt_sub(position, light.a), pt_sub(position, receiver->position)) < 0.0f;
        pdf = near ? pt_light_pdf_sphere(&light, receiver->position) : 0.0f;
    } else if (pt_light_is_area(&light, features)) {
        pdf = pt_light_pdf_area(&light, receiver->position, position);
    } else {
        pdf = pt_light_pdf_triangle(&light, receiver->position, position);
    }
    return pdf * pt_light_selection_probability(scene, receiver, index, &light, features);
}
