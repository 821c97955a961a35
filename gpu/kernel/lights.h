/* Light sampling as the integrator sees it: one direction, from the lights or the environment. */
#pragma once

#include "gpu/kernel/attributes.h"
#include "gpu/kernel/environment.h"
#include "gpu/kernel/light_pick.h"
#include "gpu/kernel/light_shapes.h"

typedef struct {
    pt_vec3 direction; /* Of unit length. */
    pt_vec3 target;    /* Just clear of the light. Not set for the environment. */
    pt_vec3 radiance;
    float pdf; /* For each unit of solid angle, the choice of light included; 0 for no sample. */
    bool distant;
    bool unreachable; /* No scattered ray can find this light. */
} pt_light_sample;

PT_KERNEL_FN float pt_environment_share(const pt_kernel_scene *scene, uint32_t features) {
    return (features & PT_FEATURE_ENVIRONMENT) ? scene->environment.probability : 0.0f;
}

PT_KERNEL_FN bool pt_has_lights(const pt_kernel_scene *scene, uint32_t features) {
    return scene->light_count > 0 || pt_environment_share(scene, features) > 0.0f;
}

/* The light's texture and alpha at a point on it, as a factor on its radiance. */
PT_KERNEL_FN pt_vec3 pt_light_tint(const pt_kernel_scene *scene, const pt_light *light,
                                   const pt_light_point *point, uint32_t chance) {
    const pt_material *material = &scene->materials[light->flags >> PT_LIGHT_MATERIAL_SHIFT];
    pt_paint paint = pt_no_paint();
    if ((light->flags & PT_LIGHT_KIND) == PT_LIGHT_SPHERE) {
        paint = pt_sphere_paint(point->normal);
    } else if (light->id != PT_NONE) {
        pt_corners corners = pt_fetch_corners(scene, light->id);
        paint = pt_paint_at(&corners, point->u, point->v);
    }
    if (!pt_is_solid(material, &paint, chance))
        return pt_splat(0.0f);
    if (PT_FETCH_WORD(&material->base.flags) & 1u << PT_MAP_EMISSIVE)
        return pt_xyz(pt_map_lookup(material, PT_MAP_EMISSIVE, paint.u, paint.v));
    return pt_splat(1.0f);
}

/* `random`: x and y choose the point, z and w the light. */
PT_KERNEL_FN pt_light_sample pt_draw_light(const pt_kernel_scene *scene,
                                           const pt_receiver *receiver, pt_vec4 random,
                                           uint32_t features) {
    pt_light_sample sample = {pt_splat(0.0f), pt_splat(0.0f), pt_splat(0.0f), 0.0f, false, false};
    float sky_share = pt_environment_share(scene, features);
    if (sky_share > 0.0f) {
        if (random.z < sky_share) {
            pt_sky sky =
                pt_environment_draw(&scene->environment, random.x, random.y, &sample.direction);
            sample.radiance = sky.radiance;
            sample.pdf = sky.pdf;
            sample.distant = true;
            return sample;
        }
        random.z = pt_min((random.z - sky_share) / (1.0f - sky_share), 1.0f - 0x1p-24f);
    }
    pt_picked_light picked = pt_pick_light(scene, receiver, random.z, random.w, features);
    if (picked.probability == 0.0f)
        return sample;
    pt_light light = PT_FETCH(&scene->lights[picked.light]);
    uint32_t kind =
        (features & PT_FEATURE_SHAPES) ? light.flags & PT_LIGHT_KIND : (uint32_t)PT_LIGHT_TRIANGLE;
    pt_light_point point = {light.a, pt_splat(0.0f), 0.0f, 0.0f, 0.0f, 0.0f};
    if (kind == PT_LIGHT_TRIANGLE)
        point = pt_draw_triangle(&light, receiver->position, random.x, random.y);
    else if (kind == PT_LIGHT_SPHERE)
        point = pt_draw_sphere(&light, receiver->position, random.x, random.y);
    pt_vec3 to_light = pt_sub(point.position, receiver->position);
    if (kind == PT_LIGHT_POINT) {
        point.pdf = pt_dot(to_light, to_light); /* Turns intensity into irradiance. */
        sample.unreachable = true;
    }
    if (!(point.pdf > 0.0f))
        return sample;
    sample.direction = pt_normalize(to_light);
    sample.target = pt_along(point.position, point.normal, point.clearance);
    sample.radiance = light.radiance;
    if ((features & PT_FEATURE_MATERIALS) && (light.flags & PT_LIGHT_TEXTURED))
        sample.radiance =
            pt_mul(sample.radiance, pt_light_tint(scene, &light, &point, pt_float_bits(random.w)));
    sample.pdf = point.pdf * picked.probability * (1.0f - sky_share);
    return sample;
}

/* The density with which pt_draw_light finds `position` on a light. */
PT_KERNEL_FN float pt_light_pdf(const pt_kernel_scene *scene, const pt_receiver *receiver,
                                uint32_t index, pt_vec3 position, uint32_t features) {
    pt_light light = PT_FETCH(&scene->lights[index]);
    float pdf;
    if ((features & PT_FEATURE_SHAPES) && (light.flags & PT_LIGHT_KIND) == PT_LIGHT_SPHERE) {
        /* Only the near side is sampled; the far one shows through a cut-out. */
        bool near = pt_dot(pt_sub(position, light.a), pt_sub(position, receiver->position)) < 0.0f;
        pdf = near ? pt_sphere_pdf(&light, receiver->position) : 0.0f;
    } else {
        pdf = pt_triangle_pdf(&light, receiver->position, position);
    }
    return pdf * pt_pick_probability(scene, receiver, &light, features) *
           (1.0f - pt_environment_share(scene, features));
}
