/* What a mesh's vertices carry, at a point of a triangle. */
#pragma once

#include "gpu/kernel/sampler.h"
#include "gpu/kernel/texture.h"

#define PT_WHITE_VERTEX 0xffffffffu

typedef struct {
    pt_vertex at[3];
} pt_corners;

/* Texture coordinates and vertex colour. */
typedef struct {
    float u, v;
    pt_vec3 color;
    float alpha;
} pt_paint;

PT_KERNEL_FN pt_corners pt_fetch_corners(const pt_kernel_scene *scene, uint32_t id) {
    pt_corners corners;
    PT_UNROLL
    for (int i = 0; i < 3; i++)
        corners.at[i] =
            PT_FETCH(&scene->vertices[PT_FETCH_WORD(&scene->corners[(size_t)id * 3 + i])]);
    return corners;
}

PT_KERNEL_FN pt_paint pt_no_paint(void) {
    pt_paint paint = {0.0f, 0.0f, pt_splat(1.0f), 1.0f};
    return paint;
}

PT_KERNEL_FN pt_vec3 pt_vertex_color(uint32_t packed) {
    pt_vec3 root =
        pt_v3((float)(packed & 0xffu), (float)(packed >> 8 & 0xffu), (float)(packed >> 16 & 0xffu));
    return pt_scale(pt_mul(root, root), 1.0f / (255.0f * 255.0f));
}

PT_KERNEL_FN pt_paint pt_paint_at(const pt_corners *corners, float u, float v) {
    const pt_vertex *a = &corners->at[0], *b = &corners->at[1], *c = &corners->at[2];
    pt_paint paint = pt_no_paint();
    paint.u = pt_fma(c->u - a->u, v, pt_lerp(a->u, b->u, u));
    paint.v = pt_fma(c->v - a->v, v, pt_lerp(a->v, b->v, u));
    if ((a->color & b->color & c->color) != PT_WHITE_VERTEX) {
        paint.color = pt_interpolate(pt_vertex_color(a->color), pt_vertex_color(b->color),
                                     pt_vertex_color(c->color), u, v);
        pt_vec3 alphas =
            pt_v3((float)(a->color >> 24), (float)(b->color >> 24), (float)(c->color >> 24));
        paint.alpha = pt_dot(alphas, pt_v3(1.0f - u - v, u, v)) * (1.0f / 255.0f);
    }
    return paint;
}

/* A sphere is painted as a globe: north up, and u growing eastwards from -Z. */
PT_KERNEL_FN pt_paint pt_sphere_paint(pt_vec3 normal) {
    pt_paint paint = pt_no_paint();
    paint.u = pt_fma(atan2f(normal.x, normal.z), 0.5f * PT_INV_PI, 0.5f);
    paint.v = acosf(pt_clamp(normal.y, -1.0f, 1.0f)) * PT_INV_PI;
    return paint;
}

/* Whether a ray stops at a point of a masked or blended material. `chance` is random bits that
 * belong to the ray and the primitive, so that meeting it twice gives the same answer. */
PT_KERNEL_FN bool pt_is_solid(const pt_material *material, const pt_paint *paint, uint32_t chance) {
    uint32_t flags = PT_FETCH_WORD(&material->base.flags);
    if (!(flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND)))
        return true;
    float alpha = PT_FETCH_WORD(&material->alpha.value) * paint->alpha;
    if (flags & 1u << PT_MAP_BASE_COLOR)
        alpha *= pt_map_lookup(material, PT_MAP_BASE_COLOR, paint->u, paint->v).w;
    if (flags & PT_MATERIAL_MASK)
        return alpha >= PT_FETCH_WORD(&material->alpha.cutoff);
    return alpha > pt_unit_float(pt_hash(chance));
}
