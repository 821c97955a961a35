#include "daemon/scene/triangles.h"

#include "base/parallel.h"
#include "gpu/kernel/attributes.h"

#include <pthread.h>

enum { GRAIN = 1 << 15 };

typedef struct {
    const pt_triangle_writer *writer;
    const pt_part *part;
    const pt_transform *transform;
    uint32_t tag;
    pt_primitive *out;
    pthread_mutex_t lock; /* For the totals below. */
    pt_box box;
    size_t degenerate, not_finite;
} part_loop;

static pt_point point_at(const float *values, size_t index) {
    return (pt_point){values[3 * index], values[3 * index + 1], values[3 * index + 2]};
}

static float finite_or_zero(float value) {
    return fabsf(value) < 1e18f ? value : 0.0f;
}

static void write_vertices(void *context, size_t begin, size_t end) {
    const part_loop *loop = context;
    const pt_part *part = loop->part;
    pt_transform for_normals = pt_transform_for_normals(loop->transform);
    for (size_t i = begin; i < end; i++) {
        pt_vertex vertex = {0, part->colors ? part->colors[i] : PT_WHITE_VERTEX, 0, 0};
        pt_point normal = part->normals
                              ? pt_transform_vector(&for_normals, point_at(part->normals, i))
                              : (pt_point){0};
        if (isnormal(pt_point_length(normal)))
            vertex.normal = pt_pack_direction(pt_narrow(pt_point_unit(normal)));
        if (part->uvs) {
            vertex.u = finite_or_zero(part->uvs[2 * i]);
            vertex.v = finite_or_zero(part->uvs[2 * i + 1]);
        }
        loop->writer->vertices[loop->writer->next_vertex + i] = vertex;
    }
}

static bool is_in_range(pt_vec3 p) {
    return fabsf(p.x) <= PT_MAX_COORDINATE && fabsf(p.y) <= PT_MAX_COORDINATE &&
           fabsf(p.z) <= PT_MAX_COORDINATE;
}

static bool has_area(const pt_vec3 p[3]) {
    pt_point cross = pt_point_cross(pt_widen(pt_sub(p[1], p[0])), pt_widen(pt_sub(p[2], p[0])));
    return pt_point_dot(cross, cross) > 0;
}

/* A triangle that is left out gets the id PT_NONE. */
static void write_faces(void *context, size_t begin, size_t end) {
    part_loop *loop = context;
    const pt_triangle_writer *writer = loop->writer;
    bool mirrored = pt_transform_determinant(loop->transform) < 0;
    pt_box box = pt_empty_box();
    size_t degenerate = 0, not_finite = 0;
    for (size_t i = begin; i < end; i++) {
        uint32_t id = writer->next_id + (uint32_t)i;
        pt_vec3 p[3];
        for (size_t corner = 0; corner < 3; corner++) {
            uint32_t vertex = loop->part->indices[3 * i + (mirrored ? (3 - corner) % 3 : corner)];
            p[corner] = pt_narrow(
                pt_transform_point(loop->transform, point_at(loop->part->positions, vertex)));
            if (loop->tag & PT_TAG_ATTRIBUTES)
                writer->corners[(size_t)3 * id + corner] = writer->next_vertex + vertex;
        }
        bool finite = is_in_range(p[0]) && is_in_range(p[1]) && is_in_range(p[2]),
             kept = finite && has_area(p);
        not_finite += !finite;
        degenerate += finite && !kept;
        if (kept)
            box = pt_box_with(pt_box_with(pt_box_with(box, p[0]), p[1]), p[2]);
        loop->out[i] = pt_make_primitive(p[0], p[1], p[2], kept ? id : PT_NONE, loop->tag);
    }
    pthread_mutex_lock(&loop->lock);
    loop->box = pt_box_union(loop->box, box);
    loop->degenerate += degenerate;
    loop->not_finite += not_finite;
    pthread_mutex_unlock(&loop->lock);
}

void pt_write_triangles(pt_triangle_writer *writer, const pt_part *part,
                        const pt_transform *transform, uint32_t tag, pt_primitive_list *list) {
    part_loop loop = {
        writer,    part, transform, tag, list->items + list->count, PTHREAD_MUTEX_INITIALIZER,
        list->box, 0,    0};
    pt_parallel_for(part->triangle_count, GRAIN, write_faces, &loop);
    if (tag & PT_TAG_ATTRIBUTES) {
        pt_parallel_for(part->vertex_count, GRAIN, write_vertices, &loop);
        writer->next_vertex += part->vertex_count;
    }
    writer->next_id += part->triangle_count;
    writer->compiled->degenerate += loop.degenerate;
    writer->compiled->not_finite += loop.not_finite;
    list->box = loop.box;
    if (!loop.degenerate && !loop.not_finite) {
        list->count += part->triangle_count;
        return;
    }
    for (size_t i = 0; i < part->triangle_count; i++)
        if (loop.out[i].rows[PT_WORD_ID].word != PT_NONE)
            list->items[list->count++] = loop.out[i];
}
