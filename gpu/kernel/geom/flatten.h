/* Flattening: from a mesh or a sphere in its own space, and a transform, to primitives and vertex
 * attributes in the world. The host runs this code for a BVH that it builds and the device for one
 * that it refits, so a triangle has the same bits, and meets rays in the same way, either way. */
#pragma once

#include "gpu/kernel/geom/attributes.h"
#include "gpu/kernel/util/transform.h"

/* No coordinate may be larger than this, so that the products in traversal stay finite. */
#define PT_MAX_COORDINATE 1e12f

/* One submesh, a sphere, points or curves, in its place. The arrays are where the code that reads
 * them runs. */
typedef struct {
    pt_transform to_world;
    const float *positions;
    const uint32_t *indices;
    pt_vec3 center; /* Of a sphere, already in the world. */
    float radius;
    /* Points are spheres at `positions`. `radii` and `colors` may be NULL. Their radii, or else
     * `radius`, are multiplied by `scale`. */
    const float *radii;
    const uint32_t *colors;
    double scale;
    uint32_t vertex_count, primitive_count;
    bool is_sphere, is_points; /* Points have both. */
    /* Segment i joins points i and i + 1, unless radius i has its sign bit set. */
    bool is_curves;
    /* Two corners of each triangle swap, which keeps its front outside under a mirroring map. */
    bool mirrored;
} pt_shape;

typedef enum { PT_SOUND, PT_DEGENERATE, PT_NOT_FINITE } pt_soundness;

/* Where a corner of a triangle is in its mesh's `indices`. */
PT_KERNEL_FN size_t pt_corner_index(size_t triangle, size_t corner, bool mirrored) {
    return 3 * triangle + (mirrored && corner ? 3 - corner : corner);
}

PT_KERNEL_FN bool pt_is_in_range(pt_vec3 p) {
    return fabsf(p.x) <= PT_MAX_COORDINATE && fabsf(p.y) <= PT_MAX_COORDINATE &&
           fabsf(p.z) <= PT_MAX_COORDINATE;
}

/* A primitive's corners in the world, as pt_primitive holds them. One that is not finite becomes a
 * point at the origin. */
PT_KERNEL_FN pt_soundness pt_shape_corners(const pt_shape *shape, size_t index, pt_vec3 p[3]) {
    bool has_area;
    if (shape->is_curves) {
        size_t next = pt_float_bits(shape->radii[index]) >> 31 ? index : index + 1;
        p[0] =
            pt_narrow(pt_transform_point(&shape->to_world, pt_point_in(shape->positions, index)));
        p[1] = pt_narrow(pt_transform_point(&shape->to_world, pt_point_in(shape->positions, next)));
        p[2] = pt_v3((float)(fabsf(shape->radii[index]) * shape->scale),
                     (float)(fabsf(shape->radii[next]) * shape->scale), 0.0f);
        has_area = next != index && pt_largest(p[2]) > 0.0f;
    } else if (shape->is_sphere) {
        float radius = shape->radii ? shape->radii[index] : shape->radius;
        p[0] = shape->is_points ? pt_narrow(pt_transform_point(
                                      &shape->to_world, pt_point_in(shape->positions, index)))
                                : shape->center;
        p[1] = pt_splat(shape->is_points ? (float)(radius * shape->scale) : radius);
        p[2] = shape->colors ? pt_vertex_color(shape->colors[index]) : pt_splat(1.0f);
        has_area = p[1].x > 0.0f;
    } else {
        PT_UNROLL
        for (size_t corner = 0; corner < 3; corner++) {
            uint32_t vertex = shape->indices[pt_corner_index(index, corner, shape->mirrored)];
            p[corner] = pt_narrow(
                pt_transform_point(&shape->to_world, pt_point_in(shape->positions, vertex)));
        }
        pt_point cross = pt_point_cross(pt_widen(pt_sub(p[1], p[0])), pt_widen(pt_sub(p[2], p[0])));
        has_area = pt_point_dot(cross, cross) > 0;
    }
    if (pt_is_in_range(p[0]) && pt_is_in_range(p[1]) && pt_is_in_range(p[2]))
        return has_area ? PT_SOUND : PT_DEGENERATE;
    p[0] = p[1] = p[2] = pt_splat(0.0f);
    return PT_NOT_FINITE;
}

PT_KERNEL_FN pt_primitive pt_primitive_make(const pt_vec3 p[3], uint32_t kind, uint32_t submesh,
                                            uint32_t index) {
    pt_primitive primitive = {
        {{p[0].x, p[1].x, p[2].x, 0}, {p[0].y, p[1].y, p[2].y, 0}, {p[0].z, p[1].z, p[2].z, 0}}};
    primitive.rows[PT_WORD_INDEX].word = index;
    primitive.rows[PT_WORD_KIND].word = kind;
    primitive.rows[PT_WORD_SUBMESH].word = submesh;
    return primitive;
}

PT_KERNEL_FN pt_soundness pt_shape_primitive(const pt_shape *shape, uint32_t submesh,
                                             uint32_t index, pt_primitive *primitive) {
    pt_vec3 p[3];
    pt_soundness soundness = pt_shape_corners(shape, index, p);
    uint32_t kind = shape->is_curves   ? PT_PRIMITIVE_SEGMENT
                    : shape->is_sphere ? PT_PRIMITIVE_SPHERE
                                       : PT_PRIMITIVE_TRIANGLE;
    *primitive = pt_primitive_make(p, kind, submesh, index);
    return soundness;
}

/* The vertex data of a submesh, as a file or a document gives it. Any but `indices` may be NULL. */
typedef struct {
    const uint32_t *indices, *colors;
    const float *normals, *uvs, *second_uvs;
    const float *tangents; /* Four floats for each vertex, or for each corner. */
    bool tangents_by_corner;
} pt_vertex_source;

/* The work of writing one placed submesh's attributes. */
typedef struct {
    pt_transform to_world;
    pt_vertex_source source;
    pt_vertex *vertices;
    pt_corner_attributes *corners; /* Or NULL, with a triangle_count of 0. */
    uint32_t vertex_count, triangle_count;
    bool mirrored;
} pt_attribute_task;

PT_KERNEL_FN float pt_finite_uv(const float *uvs, size_t index) {
    return uvs && fabsf(uvs[index]) < 1e18f ? uvs[index] : 0.0f;
}

/* A vertex without its normal. */
PT_KERNEL_FN pt_vertex pt_source_vertex(const pt_vertex_source *source, size_t vertex) {
    pt_vertex out = {0, source->colors ? source->colors[vertex] : PT_WHITE_VERTEX,
                     pt_finite_uv(source->uvs, 2 * vertex),
                     pt_finite_uv(source->uvs, 2 * vertex + 1)};
    return out;
}

/* A corner without its tangent. */
PT_KERNEL_FN pt_corner_attributes pt_source_corner(const pt_vertex_source *source, size_t vertex) {
    const float *uvs = source->second_uvs ? source->second_uvs : source->uvs;
    pt_corner_attributes out = {0, 1.0f, pt_finite_uv(uvs, 2 * vertex),
                                pt_finite_uv(uvs, 2 * vertex + 1)};
    return out;
}

/* The octahedral code of pt_pack_direction, or 0 for a vector without a direction. Unlike that
 * function it gives the same bits everywhere: it divides doubles, since a card's float division is
 * approximate, and it fuses no multiply-add, since the host may not. */
PT_KERNEL_FN uint32_t pt_pack_vector(pt_point vector) {
    double length = pt_point_length(vector);
    if (!(length >= 0x1p-1022 && length <= 0x1.fffffffffffffp1023))
        return 0;
    pt_vec3 d = pt_narrow(pt_point_scaled(vector, 1 / length));
    float scale = (float)(1.0 / (fabsf(d.x) + fabsf(d.y) + fabsf(d.z)));
    float x = d.x * scale, y = d.y * scale;
    float u = d.z < 0.0f ? copysignf(1.0f - fabsf(y), x) : x;
    float v = d.z < 0.0f ? copysignf(1.0f - fabsf(x), y) : y;
    return (uint32_t)(u * 32767.0f + 32768.5f) | (uint32_t)(v * 32767.0f + 32768.5f) << 16;
}

/* Writes those of a task's vertices, and of its triangles' corners, whose numbers are in a range.
 */
PT_KERNEL_FN void pt_attributes_write(const pt_attribute_task *task, size_t begin, size_t end) {
    const pt_vertex_source *source = &task->source;
    pt_transform for_normals = pt_transform_for_normals(&task->to_world);
    double side = pt_transform_determinant(&task->to_world) < 0 ? -1 : 1;
    for (size_t i = begin; i < end && i < task->vertex_count; i++) {
        pt_vertex vertex = pt_source_vertex(source, i);
        if (source->normals)
            vertex.normal = pt_pack_vector(pt_point_scaled(
                pt_transform_vector(&for_normals, pt_point_in(source->normals, i)), side));
        task->vertices[i] = vertex;
    }
    for (size_t i = 3 * begin; i < 3 * end && i < (size_t)3 * task->triangle_count; i++) {
        size_t corner = pt_corner_index(i / 3, i % 3, task->mirrored);
        size_t vertex = source->indices[corner];
        pt_corner_attributes out = pt_source_corner(source, vertex);
        if (source->tangents) {
            const float *tangent =
                source->tangents + 4 * (source->tangents_by_corner ? corner : vertex);
            out.tangent =
                pt_pack_vector(pt_transform_vector(&task->to_world, pt_point_in(tangent, 0)));
            out.sign = (float)(tangent[3] < 0 ? -side : side);
        }
        task->corners[i] = out;
    }
}
