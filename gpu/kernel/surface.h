/* From a hit to the point, the normals and the material there. */
#pragma once

#include "gpu/kernel/bsdf.h"
#include "gpu/kernel/traverse.h"

typedef struct {
    pt_vec3 position;
    pt_vec3 normal;         /* Of the geometry, on the side that the ray came from. */
    pt_vec3 shading_normal; /* On the same side. */
    float clearance;        /* How far from the surface a new ray starts. */
    bool front;
    pt_paint paint;
    const pt_material *material;
    uint32_t light;
} pt_surface;

PT_KERNEL_FN void pt_triangle_surface(const pt_kernel_scene *scene, const pt_primitive *triangle,
                                      const pt_hit *hit, pt_surface *surface, uint32_t features) {
    pt_vec3 a = pt_corner_a(triangle);
    pt_vec3 edge_b = pt_sub(pt_corner_b(triangle), a), edge_c = pt_sub(pt_corner_c(triangle), a);
    surface->position = pt_add(a, pt_along(pt_scale(edge_b, hit->u), edge_c, hit->v));
    surface->normal = surface->shading_normal = pt_normalize_any(pt_cross(edge_b, edge_c));
    surface->clearance = pt_triangle_clearance(a, edge_b, edge_c, surface->normal);
    if (!(triangle->rows[PT_WORD_TAG].word & PT_TAG_ATTRIBUTES))
        return;
    pt_corners corners = pt_fetch_corners(scene, triangle->rows[PT_WORD_ID].word);
    if (features & PT_FEATURE_MATERIALS)
        surface->paint = pt_paint_at(&corners, hit->u, hit->v);
    if (corners.at[0].normal && corners.at[1].normal && corners.at[2].normal) {
        pt_vec3 smooth = pt_interpolate(pt_unpack_direction(corners.at[0].normal),
                                        pt_unpack_direction(corners.at[1].normal),
                                        pt_unpack_direction(corners.at[2].normal), hit->u, hit->v);
        if (pt_dot(smooth, smooth) > 1e-6f)
            surface->shading_normal = pt_normalize(smooth);
    }
}

PT_KERNEL_FN void pt_sphere_surface(const pt_primitive *sphere, pt_vec3 origin, pt_vec3 direction,
                                    const pt_hit *hit, pt_surface *surface) {
    pt_vec3 center = pt_corner_a(sphere);
    float radius = sphere->rows[0].b;
    pt_vec3 normal = pt_normalize_any(pt_along(pt_sub(origin, center), direction, hit->u));
    surface->position = pt_along(center, normal, radius);
    surface->normal = surface->shading_normal = normal;
    surface->clearance = pt_sphere_clearance(center, radius);
    surface->paint = pt_sphere_paint(normal);
}

PT_KERNEL_FN void pt_surface_to_world(const pt_instance *stored, pt_surface *surface) {
    pt_affine to_object = PT_FETCH(&stored->to_object), to_world = PT_FETCH(&stored->to_world);
    pt_vec3 normal = pt_map_normal(&to_object, surface->normal);
    float stretch = pt_rsqrt(pt_dot(normal, normal)); /* Of heights above the surface. */
    pt_vec3 local = surface->position;
    surface->position = pt_map_point(&to_world, local);
    surface->normal = pt_scale(normal, stretch);
    surface->shading_normal = pt_normalize(pt_map_normal(&to_object, surface->shading_normal));
    /* Add the rounding of the maps to the world and back. */
    surface->clearance = pt_fma(pt_fma(pt_largest(pt_abs(local)), 0x1p-20f, surface->clearance),
                                stretch, pt_largest(pt_abs(surface->position)) * 0x1p-20f);
}

PT_KERNEL_FN pt_surface pt_surface_at(const pt_kernel_scene *scene, pt_vec3 origin,
                                      pt_vec3 direction, const pt_hit *hit, uint32_t features) {
    pt_primitive primitive = PT_FETCH(&scene->primitives[hit->primitive]);
    uint32_t tag = primitive.rows[PT_WORD_TAG].word;
    bool instanced = (features & PT_FEATURE_SHAPES) && hit->instance != PT_NONE;
    pt_surface surface;
    surface.paint = pt_no_paint();
    surface.material = &scene->materials[pt_material_of(scene, tag, hit->instance, features)];
    surface.light = primitive.rows[PT_WORD_LIGHT].word;
    if ((features & PT_FEATURE_SHAPES) && (tag & PT_TAG_SPHERE)) {
        pt_vec3 local_origin = origin, local_direction = direction;
        if (instanced) {
            pt_affine to_object = PT_FETCH(&scene->instances[hit->instance].to_object);
            local_origin = pt_map_point(&to_object, origin);
            local_direction = pt_map_vector(&to_object, direction);
        }
        pt_sphere_surface(&primitive, local_origin, local_direction, hit, &surface);
    } else {
        pt_triangle_surface(scene, &primitive, hit, &surface, features);
    }
    if (instanced)
        pt_surface_to_world(&scene->instances[hit->instance], &surface);

    surface.front = pt_dot(surface.normal, direction) < 0.0f;
    if (!surface.front)
        surface.normal = pt_negate(surface.normal);
    if (pt_dot(surface.shading_normal, surface.normal) < 0.0f)
        surface.shading_normal = pt_negate(surface.shading_normal);
    /* Near a silhouette a smooth normal can face away from the ray: lean it until it does not. */
    float facing = -pt_dot(surface.shading_normal, direction);
    if (facing <= 0.0f)
        surface.shading_normal =
            pt_normalize(pt_along(surface.shading_normal, direction, facing - 1e-3f));
    return surface;
}

PT_KERNEL_FN pt_vec3 pt_emission_at(const pt_surface *surface, uint32_t flags, uint32_t features) {
    pt_vec3 radiance = PT_FETCH(&surface->material->emission).radiance;
    if ((features & PT_FEATURE_MATERIALS) && (flags & 1u << PT_MAP_EMISSIVE))
        radiance = pt_mul(radiance, pt_xyz(pt_map_lookup(surface->material, PT_MAP_EMISSIVE,
                                                         surface->paint.u, surface->paint.v)));
    return radiance;
}

/* `wo` is the direction to the viewer, with z along the shading normal. */
PT_KERNEL_FN pt_bsdf pt_bsdf_at(const pt_surface *surface, pt_vec3 color, uint32_t flags,
                                pt_vec3 wo, uint32_t features) {
    if (!(features & PT_FEATURE_MATERIALS))
        return pt_lambert_bsdf(color);
    const pt_material *material = surface->material;
    float u = surface->paint.u, v = surface->paint.v;
    color = pt_mul(color, surface->paint.color);
    if (flags & 1u << PT_MAP_BASE_COLOR)
        color = pt_mul(color, pt_xyz(pt_map_lookup(material, PT_MAP_BASE_COLOR, u, v)));
    if (flags & PT_MATERIAL_LAMBERT)
        return pt_lambert_bsdf(color);
    pt_material_lobes lobes = PT_FETCH(&material->lobes);
    pt_bsdf_inputs inputs = {color,
                             lobes.metallic,
                             lobes.roughness,
                             lobes.specular,
                             lobes.ior,
                             PT_FETCH_WORD(&material->inside.transmission),
                             (flags & PT_MATERIAL_THIN) != 0,
                             surface->front};
    if (flags & 1u << PT_MAP_METALLIC_ROUGHNESS) {
        pt_vec4 texel = pt_map_lookup(material, PT_MAP_METALLIC_ROUGHNESS, u, v);
        inputs.roughness *= texel.y;
        inputs.metallic *= texel.z;
    }
    return pt_layered_bsdf(&inputs, wo);
}
