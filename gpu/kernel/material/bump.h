/* Bump mapping, by the surface gradient of a height map (Mikkelsen 2010, "Bump Mapping
 * Unparametrized Surfaces on the GPU"). It needs no tangents, and holds for any layout of UVs. */
#pragma once

#include "gpu/kernel/geom/attributes.h"
#include "gpu/kernel/material/maps.h"

/* Two steps along a surface, and how far each moves the mesh's UVs. */
typedef struct {
    pt_vec3 steps[2];
    float u[2], v[2];
} pt_bump_frame;

PT_KERNEL_FN pt_bump_frame pt_bump_frame_on_triangle(const pt_kernel_submesh *submesh,
                                                     const pt_primitive *triangle,
                                                     bool second_uvs) {
    size_t index = triangle->rows[PT_WORD_INDEX].word;
    pt_bump_frame frame = {.steps = {pt_sub(pt_corner_b(triangle), pt_corner_a(triangle)),
                                     pt_sub(pt_corner_c(triangle), pt_corner_a(triangle))}};
    if (!(submesh->flags & PT_SUBMESH_VERTICES))
        return frame;
    pt_triangle_vertices vertices = pt_triangle_fetch_vertices(submesh, (uint32_t)index);
    PT_UNROLL
    for (size_t i = 0; i < 3; i++) {
        if (second_uvs && (submesh->flags & PT_SUBMESH_CORNERS)) {
            pt_corner_attributes corner = PT_FETCH(&submesh->corners[index * 3 + i]);
            vertices.at[i].u = corner.u;
            vertices.at[i].v = corner.v;
        }
    }
    PT_UNROLL
    for (int i = 0; i < 2; i++) {
        frame.u[i] = vertices.at[i + 1].u - vertices.at[0].u;
        frame.v[i] = vertices.at[i + 1].v - vertices.at[0].v;
    }
    return frame;
}

/* The derivatives of the globe of pt_attributes_on_sphere. */
PT_KERNEL_FN pt_bump_frame pt_bump_frame_on_sphere(float radius, const pt_vertex_attributes *at) {
    float x, z, ring, y;
    pt_sincos((at->u - 0.5f) * (2.0f * PT_PI), &x, &z);
    pt_sincos(at->v * PT_PI, &ring, &y);
    pt_bump_frame frame = {.steps = {pt_scale(pt_v3(z, 0.0f, -x), 2.0f * PT_PI * radius * ring),
                                     pt_scale(pt_v3(y * x, -ring, y * z), PT_PI * radius)},
                           .u = {1.0f, 0.0f},
                           .v = {0.0f, 1.0f}};
    return frame;
}

/* In the space of the primitive's tree. Other primitives get a frame that gives no bump. */
PT_KERNEL_FN pt_bump_frame pt_bump_frame_at(const pt_kernel_submesh *submesh,
                                            const pt_primitive *primitive,
                                            const pt_material *material,
                                            const pt_vertex_attributes *attributes) {
    uint32_t kind = primitive->rows[PT_WORD_KIND].word;
    if (kind == PT_PRIMITIVE_TRIANGLE)
        return pt_bump_frame_on_triangle(
            submesh, primitive,
            pt_map_has_second_uvs(material, PT_MATERIAL_SECOND_UVS, PT_MAP_BUMP));
    return pt_bump_frame_on_sphere(kind == PT_PRIMITIVE_SPHERE ? primitive->rows[0].b : 0.0f,
                                   attributes);
}

/* The height map's slope along u or v. The difference of two bilinear lookups that are one texel
 * apart is the slope of a quadratic B-spline, which is continuous, so texels show no facets. */
PT_KERNEL_FN float pt_bump_slope(const pt_map_point *at, bool along_v) {
    float half_texel = 0.5f * (along_v ? at->texture.texel_v : at->texture.texel_u);
    float middle = along_v ? at->v : at->u, low = middle - half_texel, high = middle + half_texel;
    float rise =
        pt_texture_lookup_2d(at->texture.handle, along_v ? at->u : high, along_v ? high : at->v).x -
        pt_texture_lookup_2d(at->texture.handle, along_v ? at->u : low, along_v ? low : at->v).x;
    return high > low ? rise / (high - low) : 0.0f;
}

/* The point of the height map, with the size of its texels. */
PT_KERNEL_FN pt_map_point pt_bump_point(const pt_material *material, uint32_t flags,
                                        const pt_vertex_attributes *attributes) {
    bool second = pt_map_has_second_uvs(material, flags, PT_MAP_BUMP);
    pt_map_point at =
        pt_map_point_at(material, flags, PT_MAP_BUMP, second ? attributes->second_u : attributes->u,
                        second ? attributes->second_v : attributes->v);
    if (pt_map_has_tiles(material, flags, PT_MAP_BUMP)) {
        /* A tile is level beyond its outer texels, which would show as a seam. */
        at.u = pt_clamp(at.u, at.texture.texel_u, 1.0f - at.texture.texel_u);
        at.v = pt_clamp(at.v, at.texture.texel_v, 1.0f - at.texture.texel_v);
    } else {
        at.texture.texel_u = PT_FETCH_WORD(&material->bump.texel_u);
        at.texture.texel_v = PT_FETCH_WORD(&material->bump.texel_v);
    }
    return at;
}

/* The gradient of the height in the plane across `normal`, whichever side that is on. `frame` is in
 * the world. */
PT_KERNEL_FN pt_vec3 pt_bump_gradient(const pt_material *material, uint32_t flags,
                                      const pt_vertex_attributes *attributes,
                                      const pt_bump_frame *frame, pt_vec3 normal) {
    const float steepest = 1000.0f;
    pt_map_point at = pt_bump_point(material, flags, attributes);
    float slope_u = pt_bump_slope(&at, false), slope_v = pt_bump_slope(&at, true);
    pt_texture_use use = PT_FETCH(&material->maps[PT_MAP_BUMP]);
    float u[2], v[2], rises[2];
    PT_UNROLL
    for (int i = 0; i < 2; i++) {
        u[i] = pt_fma(use.uv_map[0][0], frame->u[i], use.uv_map[0][1] * frame->v[i]);
        v[i] = pt_fma(use.uv_map[1][0], frame->u[i], use.uv_map[1][1] * frame->v[i]);
        rises[i] = pt_fma(slope_u, u[i], slope_v * v[i]);
    }
    /* The steps are scaled to about 1, so that their products stay in range in any scene. */
    float scale = 1.0f / pt_largest(pt_max3(pt_abs(frame->steps[0]), pt_abs(frame->steps[1])));
    pt_vec3 a = pt_scale(frame->steps[0], scale), b = pt_scale(frame->steps[1], scale);
    float area = pt_dot(normal, pt_cross(a, b));
    float height = PT_FETCH_WORD(&material->bump.height) *
                   (PT_FETCH_WORD(&material->bump.is_relative)
                        ? sqrtf(fabsf(area / (u[0] * v[1] - u[1] * v[0])))
                        : scale);
    pt_vec3 gradient =
        pt_scale(pt_along(pt_scale(pt_cross(b, normal), rises[0]), pt_cross(normal, a), rises[1]),
                 height / area);
    /* Written so that the NaN of a degenerate triangle gives no bump. */
    float slope = pt_length(gradient);
    return slope < PT_FAR ? pt_scale(gradient, steepest / pt_max(slope, steepest)) : pt_splat(0.0f);
}
