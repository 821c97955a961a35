#include "daemon/scene/triangles.h"

#include "base/parallel.h"
#include "daemon/scene/tangents.h"
#include "gpu/kernel/geom/attributes.h"

#include <pthread.h>

enum { GRAIN = 1 << 15 };

void pt_number_strips(pt_strip *strips, size_t count) {
    uint32_t id = 0;
    for (int plain = 0; plain < 2; plain++) {
        for (pt_strip *strip = strips; strip < strips + count; strip++) {
            if (((strip->tag & PT_TAG_CORNER_ATTRIBUTES) == 0) == plain) {
                strip->first_id = id;
                id += pt_strip_size(strip);
            }
        }
    }
}

static size_t corner_in_part(const pt_strip *strip, size_t triangle, size_t corner) {
    return 3 * triangle + (strip->mirrored ? (3 - corner) % 3 : corner);
}

uint32_t pt_strip_vertex(const pt_strip *strip, size_t triangle, size_t corner) {
    return strip->part->indices[corner_in_part(strip, triangle, corner)];
}

static bool is_in_range(pt_vec3 p) {
    return fabsf(p.x) <= PT_MAX_COORDINATE && fabsf(p.y) <= PT_MAX_COORDINATE &&
           fabsf(p.z) <= PT_MAX_COORDINATE;
}

static bool has_area(const pt_vec3 p[3]) {
    pt_point cross = pt_point_cross(pt_widen(pt_sub(p[1], p[0])), pt_widen(pt_sub(p[2], p[0])));
    return pt_point_dot(cross, cross) > 0;
}

pt_soundness pt_strip_primitive(const pt_strip *strip, size_t index, pt_primitive *primitive) {
    pt_vec3 p[3];
    pt_soundness soundness = PT_SOUND;
    if (strip->part) {
        for (size_t corner = 0; corner < 3; corner++)
            p[corner] = pt_narrow(pt_transform_point(
                &strip->transform,
                pt_point_in(strip->part->positions, pt_strip_vertex(strip, index, corner))));
        soundness = has_area(p) ? PT_SOUND : PT_NO_AREA;
    } else {
        const cJSON *json = strip->object->sphere;
        p[0] = p[2] =
            pt_narrow(pt_transform_point(&strip->transform, pt_json_point(json, "center", 0)));
        p[1] = pt_splat((float)(pt_json_number(json, "radius", 1) *
                                pt_transform_uniform_scale(&strip->transform)));
        soundness = p[1].x > 0 ? PT_SOUND : PT_NO_AREA;
    }
    if (!is_in_range(p[0]) || !is_in_range(p[1]) || !is_in_range(p[2])) {
        p[0] = p[1] = p[2] = pt_splat(0);
        soundness = PT_NOT_FINITE;
    }
    *primitive = pt_make_primitive(p[0], p[1], p[2], strip->first_id + (uint32_t)index, strip->tag,
                                   strip->span);
    return soundness;
}

typedef struct {
    const pt_strip *strip;
    bool keep_all;
    pt_primitive_list *list;
    pthread_mutex_t lock; /* For the list's totals. */
} face_loop;

/* One that is left out gets the id PT_NONE. */
static void write_faces(void *context, size_t begin, size_t end) {
    face_loop *loop = context;
    const pt_strip *strip = loop->strip;
    pt_box box = pt_empty_box();
    size_t counts[3] = {0};
    for (size_t i = begin; i < end; i++) {
        pt_primitive *primitive = &loop->list->primitives[strip->first_id + i];
        pt_soundness soundness = pt_strip_primitive(strip, i, primitive);
        counts[soundness]++;
        if (soundness == PT_SOUND)
            box = pt_box_union(box, pt_primitive_bounds(primitive));
        else if (!loop->keep_all)
            primitive->rows[PT_WORD_ID].word = PT_NONE;
    }
    pthread_mutex_lock(&loop->lock);
    loop->list->box = pt_box_union(loop->list->box, box);
    loop->list->degenerate += counts[PT_NO_AREA];
    loop->list->not_finite += counts[PT_NOT_FINITE];
    pthread_mutex_unlock(&loop->lock);
}

bool pt_write_primitives(const pt_strip *strips, size_t count, bool keep_all, pt_arena *arena,
                         pt_primitive_list *list, pt_error *err) {
    *list = (pt_primitive_list){.box = pt_empty_box()};
    for (size_t i = 0; i < count; i++)
        list->count += pt_strip_size(&strips[i]);
    if (!(list->primitives = pt_arena_alloc(arena, list->count, sizeof(pt_primitive), err)))
        return false;
    face_loop loop = {strips, keep_all, list, PTHREAD_MUTEX_INITIALIZER};
    for (; loop.strip < strips + count; loop.strip++)
        pt_parallel_for(pt_strip_size(loop.strip), GRAIN, write_faces, &loop);
    if (keep_all || !(list->degenerate + list->not_finite))
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->primitives[i].rows[PT_WORD_ID].word != PT_NONE)
            list->primitives[kept++] = list->primitives[i];
    list->count = kept;
    return true;
}

static float coordinate(const float *uvs, size_t index) {
    return uvs && fabsf(uvs[index]) < 1e18f ? uvs[index] : 0.0f;
}

void pt_paint_vertex(const pt_part *part, uint32_t vertex, pt_vertex *paint,
                     pt_corner_attributes *detail) {
    const float *second = part->second_uvs ? part->second_uvs : part->uvs;
    size_t at = (size_t)2 * vertex;
    *paint = (pt_vertex){0, part->colors ? part->colors[vertex] : PT_WHITE_VERTEX,
                         coordinate(part->uvs, at), coordinate(part->uvs, at + 1)};
    *detail = (pt_corner_attributes){0, 1, coordinate(second, at), coordinate(second, at + 1)};
}

typedef struct {
    const pt_strip *strip;
    const pt_attributes *out;
    uint32_t first_vertex;
    const float *corner_tangents; /* Made here, for a part without its own. */
    double side;                  /* -1 if the transform mirrors. */
} attribute_loop;

static uint32_t pack(pt_point direction) {
    return isnormal(pt_point_length(direction))
               ? pt_pack_direction(pt_narrow(pt_point_unit(direction)))
               : 0;
}

static void write_vertices(void *context, size_t begin, size_t end) {
    const attribute_loop *loop = context;
    const pt_part *part = loop->strip->part;
    pt_transform for_normals = pt_transform_for_normals(&loop->strip->transform);
    for (size_t i = begin; i < end; i++) {
        pt_vertex *vertex = &loop->out->vertices[loop->first_vertex + i];
        pt_paint_vertex(part, (uint32_t)i, vertex, &(pt_corner_attributes){0});
        if (part->normals)
            vertex->normal = pack(pt_point_scaled(
                pt_transform_vector(&for_normals, pt_point_in(part->normals, i)), loop->side));
    }
}

static void write_corners(void *context, size_t begin, size_t end) {
    const attribute_loop *loop = context;
    const pt_strip *strip = loop->strip;
    for (size_t i = 3 * begin; i < 3 * end; i++) {
        size_t place = (size_t)3 * strip->first_id + i,
               corner = corner_in_part(strip, i / 3, i % 3);
        uint32_t vertex = strip->part->indices[corner];
        loop->out->corners[place] = loop->first_vertex + vertex;
        if (!(strip->tag & PT_TAG_CORNER_ATTRIBUTES))
            continue;
        pt_corner_attributes *detail = &loop->out->details[place];
        pt_paint_vertex(strip->part, vertex, &(pt_vertex){0}, detail);
        if (!strip->tangents)
            continue;
        const float *tangent = loop->corner_tangents ? loop->corner_tangents + 4 * corner
                                                     : strip->part->tangents + (size_t)4 * vertex;
        detail->tangent = pack(pt_transform_vector(&strip->transform, pt_point_in(tangent, 0)));
        detail->sign = (float)(tangent[3] < 0 ? -loop->side : loop->side);
    }
}

static bool write_strip(attribute_loop *loop, pt_error *err) {
    const pt_strip *strip = loop->strip;
    const pt_part *part = strip->part;
    pt_arena scratch = {0};
    float *tangents = NULL;
    bool done =
        !strip->tangents || part->tangents ||
        ((tangents = pt_arena_alloc(&scratch, part->triangle_count, 12 * sizeof *tangents, err)) &&
         pt_make_tangents(part,
                          strip->tangents == PT_TANGENTS_ON_SECOND ? part->second_uvs : part->uvs,
                          tangents, err));
    loop->corner_tangents = tangents;
    loop->side = pt_transform_determinant(&strip->transform) < 0 ? -1 : 1;
    if (done) {
        pt_parallel_for(part->vertex_count, GRAIN, write_vertices, loop);
        pt_parallel_for(part->triangle_count, GRAIN, write_corners, loop);
    }
    loop->first_vertex += part->vertex_count;
    pt_arena_free(&scratch);
    return done;
}

bool pt_write_attributes(const pt_strip *strips, size_t count, pt_arena *arena, pt_attributes *out,
                         pt_error *err) {
    *out = (pt_attributes){0};
    for (const pt_strip *strip = strips; strip < strips + count; strip++) {
        if (!(strip->tag & PT_TAG_ATTRIBUTES))
            continue;
        size_t end = (size_t)3 * (strip->first_id + pt_strip_size(strip));
        out->vertex_count += strip->part->vertex_count;
        out->corner_count = PT_MAX(out->corner_count, end);
        if (strip->tag & PT_TAG_CORNER_ATTRIBUTES)
            out->detail_count = end;
    }
    if (out->vertex_count >= PT_NONE)
        return pt_fail(err, PT_E_LIMIT, "the scene has more vertices than 32 bits can number");
    out->corners = pt_arena_alloc(arena, out->corner_count, sizeof *out->corners, err);
    out->vertices = pt_arena_alloc(arena, out->vertex_count, sizeof *out->vertices, err);
    out->details = pt_arena_alloc(arena, out->detail_count, sizeof *out->details, err);
    bool done = out->corners && out->vertices && out->details;
    for (attribute_loop loop = {strips, out}; done && loop.strip < strips + count; loop.strip++)
        done = !(loop.strip->tag & PT_TAG_ATTRIBUTES) || write_strip(&loop, err);
    return done;
}
