/* From a hit to the surface there: its position, normals, vertex attributes and material. */
#pragma once

#include "gpu/kernel/bvh/traverse.h"
#include "gpu/kernel/material/bump.h"

typedef struct {
    pt_vec3 position;
    pt_vec3 normal;         /* The geometric normal, on the side that the ray came from. */
    pt_vec3 shading_normal; /* On the same side. */
    float ray_offset; /* How far along the normal a new ray starts, to avoid self-intersection. */
    /* How far along the normal the curved surface is that the vertex normals describe. It is
     * negative where that surface lies behind the face. */
    float terminator_offset;
    bool front;
    bool is_strand; /* Then `tangent` points along it, to its tip. */
    pt_vertex_attributes attributes;
    const pt_material *material;
    pt_material_base base;
    uint32_t submesh,
        index; /* Its row in the scene's submeshes, and the primitive's index there. */
    /* Only with PT_FEATURE_RICH. The tangents are zero where there are none. */
    pt_vec3 smooth_normal; /* The interpolated normal, before the normal map. */
    pt_vec3 tangent, bitangent;
} pt_surface;

/* Interpolates the second UV set and the tangent frame. */
PT_KERNEL_FN void pt_surface_add_corner_attributes(pt_surface *surface,
                                                   const pt_corner_attributes *stored,
                                                   const pt_hit *hit) {
    pt_attributes_add_second_uvs(&surface->attributes, stored, hit->u, hit->v);
    pt_corner_attributes a = PT_FETCH(&stored[0]), b = PT_FETCH(&stored[1]),
                         c = PT_FETCH(&stored[2]);
    if (!(a.tangent && b.tangent && c.tangent))
        return;
    surface->tangent =
        pt_interpolate(pt_unpack_direction(a.tangent), pt_unpack_direction(b.tangent),
                       pt_unpack_direction(c.tangent), hit->u, hit->v);
    surface->bitangent = pt_scale(pt_cross(surface->shading_normal, surface->tangent), a.sign);
}

/* The point at a hit's barycentric coordinates. */
PT_KERNEL_FN pt_vec3 pt_triangle_point(const pt_primitive *triangle, const pt_hit *hit) {
    pt_vec3 a = pt_corner_a(triangle);
    return pt_add(a, pt_along(pt_scale(pt_sub(pt_corner_b(triangle), a), hit->u),
                              pt_sub(pt_corner_c(triangle), a), hit->v));
}

/* Fills in a triangle's geometry and attributes, in the space of its tree. */
PT_KERNEL_FN void pt_surface_on_triangle(const pt_kernel_submesh *submesh,
                                         const pt_primitive *triangle, const pt_hit *hit,
                                         pt_surface *surface, uint32_t features) {
    pt_vec3 a = pt_corner_a(triangle);
    pt_vec3 edge_b = pt_sub(pt_corner_b(triangle), a), edge_c = pt_sub(pt_corner_c(triangle), a);
    surface->position = pt_triangle_point(triangle, hit);
    surface->normal = surface->shading_normal = pt_normalize_any(pt_cross(edge_b, edge_c));
    surface->ray_offset = pt_triangle_ray_offset(a, edge_b, edge_c, surface->normal);
    if (!(submesh->flags & PT_SUBMESH_VERTICES))
        return;
    pt_triangle_vertices vertices = pt_triangle_fetch_vertices(submesh, surface->index);
    if (features & PT_FEATURE_MATERIALS)
        surface->attributes = pt_attributes_interpolate(&vertices, hit->u, hit->v);
    if (vertices.at[0].normal && vertices.at[1].normal && vertices.at[2].normal) {
        pt_vec3 at_a = pt_unpack_direction(vertices.at[0].normal),
                at_b = pt_unpack_direction(vertices.at[1].normal),
                at_c = pt_unpack_direction(vertices.at[2].normal);
        pt_vec3 smooth = pt_interpolate(at_a, at_b, at_c, hit->u, hit->v);
        /* The mean distance to the corners' tangent planes, by barycentric weights (Hanika 2021,
         * "Hacking the Shadow Terminator"). Half of that distance reaches a sphere's surface. */
        float to_planes = pt_fma(hit->u, pt_dot(edge_b, pt_sub(at_b, smooth)),
                                 hit->v * pt_dot(edge_c, pt_sub(at_c, smooth)));
        surface->terminator_offset = 0.5f * to_planes * pt_dot(smooth, surface->normal);
        if (pt_dot(smooth, smooth) > 1e-6f)
            surface->shading_normal = pt_normalize(smooth);
    }
    if ((features & PT_FEATURE_RICH) && (submesh->flags & PT_SUBMESH_CORNERS))
        pt_surface_add_corner_attributes(surface, submesh->corners + (size_t)surface->index * 3,
                                         hit);
}

/* The same for a sphere. The ray is in the sphere's space, and hit->u is its distance. */
PT_KERNEL_FN void pt_surface_on_sphere(const pt_primitive *sphere, pt_vec3 origin,
                                       pt_vec3 direction, const pt_hit *hit, pt_surface *surface) {
    pt_vec3 center = pt_corner_a(sphere);
    float radius = sphere->rows[0].b;
    pt_vec3 normal = pt_normalize_any(pt_along(pt_sub(origin, center), direction, hit->u));
    surface->position = pt_along(center, normal, radius);
    surface->normal = surface->shading_normal = normal;
    surface->ray_offset = pt_sphere_ray_offset(center, radius);
    surface->attributes = pt_attributes_on_sphere(normal);
    surface->attributes.color = pt_corner_c(sphere);
    surface->tangent = pt_normalize(pt_v3(normal.z + 1e-12f, 0.0f, -normal.x));
    surface->bitangent = pt_cross(normal, surface->tangent);
}

/* The same for a strand's segment. The ray is in the segment's space. */
PT_KERNEL_FN void pt_surface_on_segment(const pt_kernel_submesh *submesh,
                                        const pt_primitive *segment, pt_vec3 origin,
                                        pt_vec3 direction, const pt_hit *hit, pt_surface *surface) {
    pt_vec3 normal = pt_segment_normal(segment, origin, direction, hit->v);
    pt_vec3 start = pt_corner_a(segment), axis = pt_sub(pt_corner_b(segment), start);
    surface->position = pt_along(pt_along(start, axis, hit->v), normal,
                                 pt_lerp(segment->rows[0].c, segment->rows[1].c, hit->v));
    surface->normal = surface->shading_normal = normal;
    surface->ray_offset = pt_segment_ray_offset(segment);
    pt_triangle_vertices vertices = pt_segment_fetch_vertices(submesh, surface->index);
    surface->attributes = pt_attributes_interpolate(&vertices, 0.0f, hit->v);
    pt_vec3 smooth = pt_lerp3(pt_unpack_direction(vertices.at[0].normal),
                              pt_unpack_direction(vertices.at[2].normal), hit->v);
    /* A strand that stands still or turns back has no tangent of its own there. */
    if (!(vertices.at[0].normal && vertices.at[2].normal && pt_dot(smooth, smooth) > 1e-6f))
        smooth = pt_largest(pt_abs(axis)) > 0.0f ? axis : pt_basis_around(normal).x;
    surface->tangent = pt_normalize_any(smooth);
    surface->bitangent = pt_cross(normal, surface->tangent);
    /* Rays never meet a strand's inside, so it bounds no solid. It has no plane for maps to bend.
     */
    surface->base.flags &= ~(uint32_t)(PT_MATERIAL_SOLID | 1 << PT_MAP_NORMAL | 1 << PT_MAP_BUMP |
                                       1 << PT_MAP_COAT_NORMAL);
}

/* Transforms a tangent and keeps its length, which may be 0. */
PT_KERNEL_FN pt_vec3 pt_tangent_transform(const pt_affine *map, pt_vec3 tangent) {
    float length = pt_length(tangent);
    return length > 0.0f ? pt_scale(pt_normalize_any(pt_affine_vector(map, tangent)), length)
                         : tangent;
}

PT_KERNEL_FN void pt_surface_to_world(const pt_affine *to_object, const pt_affine *to_world,
                                      pt_surface *surface) {
    pt_vec3 normal = pt_affine_normal(to_object, surface->normal);
    /* How the transform scales heights above the surface. */
    float stretch = pt_rsqrt(pt_dot(normal, normal));
    pt_vec3 local = surface->position;
    surface->position = pt_affine_point(to_world, local);
    surface->normal = pt_scale(normal, stretch);
    surface->terminator_offset *= stretch;
    surface->shading_normal = pt_normalize(pt_affine_normal(to_object, surface->shading_normal));
    surface->tangent = pt_tangent_transform(to_world, surface->tangent);
    surface->bitangent = pt_tangent_transform(to_world, surface->bitangent);
    /* The offset must also cover the rounding of the transforms to the world and back. */
    surface->ray_offset = pt_fma(pt_fma(pt_largest(pt_abs(local)), 0x1p-20f, surface->ray_offset),
                                 stretch, pt_largest(pt_abs(surface->position)) * 0x1p-20f);
}

/* Near a silhouette, a shading normal can face away from the viewer. This bends the normal until it
 * just faces the ray. */
PT_KERNEL_FN pt_vec3 pt_normal_bend_to_viewer(pt_vec3 normal, pt_vec3 direction) {
    float facing = -pt_dot(normal, direction);
    return facing > 0.0f ? normal : pt_normalize(pt_along(normal, direction, facing - 1e-3f));
}

/* The normal that a tangent-space normal map gives, in the world. */
PT_KERNEL_FN pt_vec3 pt_surface_mapped_normal(const pt_surface *surface, int map, float scale) {
    pt_vec4 texel =
        pt_material_lookup_map(surface->material, surface->base.flags, map, &surface->attributes);
    pt_basis frame = {surface->tangent, surface->bitangent, surface->smooth_normal};
    pt_vec3 normal = pt_from_local(&frame, pt_v3(pt_fma(texel.x, 2.0f, -1.0f) * scale,
                                                 pt_fma(texel.y, 2.0f, -1.0f) * scale,
                                                 pt_max(pt_fma(texel.z, 2.0f, -1.0f), 1e-3f)));
    return pt_normalize_any(normal);
}

/* Adds the bump map's slopes to those that the shading normal has. From behind, a bump is a dent.
 */
PT_KERNEL_FN void pt_surface_add_bump(pt_surface *surface, const pt_bump_frame *frame,
                                      bool is_behind) {
    pt_vec3 gradient = pt_bump_gradient(surface->material, surface->base.flags,
                                        &surface->attributes, frame, surface->smooth_normal);
    float cosine = pt_dot(surface->shading_normal, surface->smooth_normal);
    surface->shading_normal =
        pt_normalize(pt_along(surface->shading_normal, gradient, is_behind ? cosine : -cosine));
}

/* The primitive of a hit, with its corners where they are at `time`. */
PT_KERNEL_FN pt_primitive pt_hit_primitive(const pt_kernel_scene *scene, const pt_hit *hit,
                                           float time, uint32_t features) {
    const pt_primitive *stored =
        PT_TREE(scene, hit->instance, features, primitives) + hit->primitive;
    uint32_t step_stride =
        (features & PT_FEATURE_MOTION) ? PT_TREE(scene, hit->instance, features, step_stride) : 0;
    return step_stride ? pt_motion_primitive(stored, step_stride, time) : PT_FETCH(stored);
}

/* The surface at a hit, in the world, before its shading normal is bent towards the viewer. */
PT_KERNEL_FN pt_surface pt_surface_unbent_at(const pt_kernel_scene *scene, const pt_ray *ray,
                                             const pt_hit *hit, uint32_t features) {
    pt_primitive primitive = pt_hit_primitive(scene, hit, ray->time, features);
    const pt_instance *instance = (features & PT_FEATURE_INSTANCES) && hit->instance != PT_NONE
                                      ? &scene->instances[hit->instance]
                                      : NULL;
    pt_surface surface;
    surface.attributes = pt_attributes_default();
    surface.tangent = surface.bitangent = pt_splat(0.0f);
    surface.terminator_offset = 0.0f;
    surface.index = primitive.rows[PT_WORD_INDEX].word;
    surface.submesh = primitive.rows[PT_WORD_SUBMESH].word +
                      (instance ? PT_FETCH_WORD(&instance->first_submesh) : 0);
    const pt_kernel_submesh submesh = PT_FETCH(&scene->submeshes[surface.submesh]);
    surface.material = &scene->materials[submesh.material];
    surface.base = PT_FETCH(&surface.material->base);
    if (!(features & PT_FEATURE_RICH))
        surface.base.flags &= ~(uint32_t)PT_MATERIAL_RICH_FLAGS;
    uint32_t kind = primitive.rows[PT_WORD_KIND].word;
    surface.is_strand = (features & PT_FEATURE_CURVES) && kind == PT_PRIMITIVE_SEGMENT;
    if (surface.is_strand || ((features & PT_FEATURE_SHAPES) && kind == PT_PRIMITIVE_SPHERE)) {
        pt_vec3 origin = ray->origin, direction = ray->direction;
        if (instance) {
            pt_affine to_object = pt_instance_to_object(scene, instance, ray->time, features);
            origin = pt_affine_point(&to_object, origin);
            direction = pt_affine_vector(&to_object, direction);
        }
        if (surface.is_strand)
            pt_surface_on_segment(&submesh, &primitive, origin, direction, hit, &surface);
        else
            pt_surface_on_sphere(&primitive, origin, direction, hit, &surface);
    } else {
        pt_surface_on_triangle(&submesh, &primitive, hit, &surface, features);
    }
    if (instance) {
        pt_affine to_object = pt_instance_to_object(scene, instance, ray->time, features);
        pt_affine to_world = pt_instance_to_world(scene, instance, ray->time, features);
        pt_surface_to_world(&to_object, &to_world, &surface);
    }

    surface.front = pt_dot(surface.normal, ray->direction) < 0.0f;
    if (!surface.front) {
        surface.normal = pt_negate(surface.normal);
        surface.terminator_offset = -surface.terminator_offset;
    }
    bool is_behind = pt_dot(surface.shading_normal, surface.normal) < 0.0f;
    if (is_behind) {
        surface.shading_normal = pt_negate(surface.shading_normal);
        surface.tangent = pt_negate(surface.tangent);
        surface.bitangent = pt_negate(surface.bitangent);
    }
    surface.smooth_normal = surface.shading_normal;
    if (surface.base.flags & 1u << PT_MAP_NORMAL)
        surface.shading_normal = pt_surface_mapped_normal(
            &surface, PT_MAP_NORMAL, PT_FETCH_WORD(&surface.material->rich.normal_scale));
    if (surface.base.flags & 1u << PT_MAP_BUMP) {
        pt_bump_frame frame =
            pt_bump_frame_at(&submesh, &primitive, surface.material, &surface.attributes);
        if (instance) {
            pt_affine to_world = pt_instance_to_world(scene, instance, ray->time, features);
            frame.steps[0] = pt_affine_vector(&to_world, frame.steps[0]);
            frame.steps[1] = pt_affine_vector(&to_world, frame.steps[1]);
        }
        pt_surface_add_bump(&surface, &frame, is_behind);
    }
    return surface;
}

/* The surface at a hit, in the world. */
PT_KERNEL_FN pt_surface pt_surface_at(const pt_kernel_scene *scene, const pt_ray *ray,
                                      const pt_hit *hit, uint32_t features) {
    pt_surface surface = pt_surface_unbent_at(scene, ray, hit, features);
    surface.shading_normal = pt_normal_bend_to_viewer(surface.shading_normal, ray->direction);
    return surface;
}

/* Makes an unbent surface into the one that a ray from the other side finds. */
PT_KERNEL_FN void pt_surface_flip(pt_surface *surface) {
    surface->front = !surface->front;
    surface->normal = pt_negate(surface->normal);
    surface->shading_normal = pt_negate(surface->shading_normal);
    surface->smooth_normal = pt_negate(surface->smooth_normal);
    surface->tangent = pt_negate(surface->tangent);
    surface->bitangent = pt_negate(surface->bitangent);
    surface->terminator_offset = -surface->terminator_offset;
}

/* The surface's index in the scene's lights, or PT_NONE if light sampling never selects it. */
PT_KERNEL_FN uint32_t pt_surface_light(const pt_kernel_scene *scene, const pt_surface *surface) {
    uint32_t first = PT_FETCH_WORD(&scene->submeshes[surface->submesh].first_light);
    return first == PT_NONE ? PT_NONE
                            : PT_FETCH_WORD(&scene->light_indices[first + surface->index]);
}
