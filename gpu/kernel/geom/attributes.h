/* Vertex attributes at a point of a primitive, and what traversal needs of a material there: its
 * texture maps and its alpha test. */
#pragma once

#include "gpu/kernel/material/maps.h"
#include "gpu/kernel/sample/sampler.h"

#define PT_WHITE_VERTEX 0xffffffffu

/* A member of an instance's BLAS, or of the TLAS if `instance` is PT_NONE. */
#define PT_TREE(scene, instance, features, member)                                                 \
    (((features)&PT_FEATURE_INSTANCES) && (instance) != PT_NONE                                    \
         ? (scene)->instances[instance].bvh.member                                                 \
         : (scene)->world.member)

typedef struct {
    pt_vertex at[3];
} pt_triangle_vertices;

/* Texture coordinates and vertex colour. */
typedef struct {
    float u, v;
    pt_vec3 color;
    float alpha;
    float second_u, second_v;
} pt_vertex_attributes;

/* The vertices of a triangle of a submesh that has them, in the order of its primitive's corners.
 */
PT_KERNEL_FN pt_triangle_vertices pt_triangle_fetch_vertices(const pt_kernel_submesh *submesh,
                                                             uint32_t triangle) {
    const uint32_t *indices = submesh->indices + (size_t)triangle * 3;
    uint32_t second = submesh->flags & PT_SUBMESH_MIRRORED ? 2 : 1;
    pt_triangle_vertices vertices;
    vertices.at[0] = PT_FETCH(&submesh->vertices[PT_FETCH_WORD(&indices[0])]);
    vertices.at[1] = PT_FETCH(&submesh->vertices[PT_FETCH_WORD(&indices[second])]);
    vertices.at[2] = PT_FETCH(&submesh->vertices[PT_FETCH_WORD(&indices[3 - second])]);
    return vertices;
}

/* The vertices of a strand's segment, as those of a triangle whose barycentric v runs along it. */
PT_KERNEL_FN pt_triangle_vertices pt_segment_fetch_vertices(const pt_kernel_submesh *submesh,
                                                            uint32_t segment) {
    pt_triangle_vertices vertices;
    vertices.at[0] = vertices.at[1] = PT_FETCH(&submesh->vertices[segment]);
    vertices.at[2] = PT_FETCH(&submesh->vertices[segment + 1]);
    return vertices;
}

PT_KERNEL_FN pt_vertex_attributes pt_attributes_default(void) {
    pt_vertex_attributes attributes = {.color = pt_splat(1.0f), .alpha = 1.0f};
    return attributes;
}

PT_KERNEL_FN pt_vec3 pt_vertex_color(uint32_t packed) {
    pt_vec3 root =
        pt_v3((float)(packed & 0xffu), (float)(packed >> 8 & 0xffu), (float)(packed >> 16 & 0xffu));
    return pt_scale(pt_mul(root, root), 1.0f / (255.0f * 255.0f));
}

/* The attributes at barycentric (u, v). The second UV set is a copy of the first, until
 * pt_attributes_add_second_uvs. */
PT_KERNEL_FN pt_vertex_attributes pt_attributes_interpolate(const pt_triangle_vertices *corners,
                                                            float u, float v) {
    const pt_vertex *a = &corners->at[0], *b = &corners->at[1], *c = &corners->at[2];
    pt_vertex_attributes attributes = pt_attributes_default();
    attributes.u = attributes.second_u = pt_fma(c->u - a->u, v, pt_lerp(a->u, b->u, u));
    attributes.v = attributes.second_v = pt_fma(c->v - a->v, v, pt_lerp(a->v, b->v, u));
    if ((a->color & b->color & c->color) != PT_WHITE_VERTEX) {
        attributes.color = pt_interpolate(pt_vertex_color(a->color), pt_vertex_color(b->color),
                                          pt_vertex_color(c->color), u, v);
        pt_vec3 alphas =
            pt_v3((float)(a->color >> 24), (float)(b->color >> 24), (float)(c->color >> 24));
        attributes.alpha = pt_dot(alphas, pt_v3(1.0f - u - v, u, v)) * (1.0f / 255.0f);
    }
    return attributes;
}

PT_KERNEL_FN void pt_attributes_add_second_uvs(pt_vertex_attributes *attributes,
                                               const pt_corner_attributes *stored, float u,
                                               float v) {
    pt_corner_attributes a = PT_FETCH(&stored[0]), b = PT_FETCH(&stored[1]),
                         c = PT_FETCH(&stored[2]);
    attributes->second_u = pt_fma(c.u - a.u, v, pt_lerp(a.u, b.u, u));
    attributes->second_v = pt_fma(c.v - a.v, v, pt_lerp(a.v, b.v, u));
}

PT_KERNEL_FN pt_vertex_attributes pt_attributes_on_light(const pt_light_attributes *stored, float u,
                                                         float v) {
    pt_triangle_vertices corners = {
        {PT_FETCH(&stored->at[0]), PT_FETCH(&stored->at[1]), PT_FETCH(&stored->at[2])}};
    pt_vertex_attributes attributes = pt_attributes_interpolate(&corners, u, v);
    pt_attributes_add_second_uvs(&attributes, stored->corner_attributes, u, v);
    return attributes;
}

/* A sphere is mapped as a globe: north is +Y, and u grows eastwards from -Z. */
PT_KERNEL_FN pt_vertex_attributes pt_attributes_on_sphere(pt_vec3 normal) {
    pt_vertex_attributes attributes = pt_attributes_default();
    attributes.u = attributes.second_u = pt_fma(atan2f(normal.x, normal.z), 0.5f * PT_INV_PI, 0.5f);
    attributes.v = attributes.second_v = acosf(pt_clamp(normal.y, -1.0f, 1.0f)) * PT_INV_PI;
    return attributes;
}

/* The texel of one of a material's maps. `flags` are as in material/maps.h. */
PT_KERNEL_FN pt_vec4 pt_material_lookup_map(const pt_material *material, uint32_t flags, int map,
                                            const pt_vertex_attributes *attributes) {
    bool second = pt_map_has_second_uvs(material, flags, map);
    pt_map_point at =
        pt_map_point_at(material, flags, map, second ? attributes->second_u : attributes->u,
                        second ? attributes->second_v : attributes->v);
    return pt_texture_lookup_2d(at.texture.handle, at.u, at.v);
}

/* The alpha test: whether a ray stops at a point of a material. A masked material compares alpha
 * with its cutoff, and a blended material with `threshold`. `rich` enables PT_FEATURE_RICH_ALPHA's
 * cases. */
PT_KERNEL_FN bool pt_material_alpha_test(const pt_material *material,
                                         const pt_vertex_attributes *attributes, float threshold,
                                         bool rich) {
    uint32_t flags = PT_FETCH_WORD(&material->base.flags);
    if (!(flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND)))
        return true;
    flags &= rich ? ~0u : ~(PT_MATERIAL_RICH_FLAGS | 1u << PT_MAP_ALPHA);
    float alpha = PT_FETCH_WORD(&material->alpha.value) * attributes->alpha;
    if (flags & 1u << PT_MAP_BASE_COLOR)
        alpha *= pt_material_lookup_map(material, flags, PT_MAP_BASE_COLOR, attributes).w;
    if (flags & 1u << PT_MAP_ALPHA) {
        pt_vec4 texel = pt_material_lookup_map(material, flags, PT_MAP_ALPHA, attributes);
        alpha *= PT_FETCH_WORD(&material->alpha.flags) & PT_ALPHA_IN_GREEN ? texel.y : texel.w;
    }
    return alpha >= (flags & PT_MATERIAL_MASK ? PT_FETCH_WORD(&material->alpha.cutoff) : threshold);
}

/* A threshold in (0, 1] for stochastic transparency. `hash` depends only on the ray and the
 * hit, so a primitive that lies in two leaves gives the same answer twice. */
PT_KERNEL_FN float pt_alpha_random_threshold(uint32_t hash) {
    return pt_unit_float(pt_hash(hash)) + 0x1p-24f;
}
