/* Turns parts of meshes, and spheres, into primitives and vertex attributes. */
#pragma once

#include "daemon/scene/source.h"
#include "gpu/accel/bvh.h"

enum { PT_NO_TANGENTS, PT_TANGENTS_ON_FIRST, PT_TANGENTS_ON_SECOND };

/* A part of a mesh, or a sphere, as it goes into a tree. */
typedef struct {
    const pt_source_object *object;
    const pt_part *part; /* NULL for a sphere. */
    pt_transform transform;
    uint32_t part_number;
    uint32_t mirrored; /* Two corners of each face swap, to keep its front on the outside. */
    uint32_t tag, span;
    uint32_t tangents; /* The coordinates that they follow. */
    uint32_t first_id;
} pt_strip;

static inline uint32_t pt_strip_size(const pt_strip *strip) {
    return strip->part ? strip->part->triangle_count : 1;
}

/* Gives the strips their ids. Those with details come first, so that array stays short. */
void pt_number_strips(pt_strip *strips, size_t count);
uint32_t pt_strip_vertex(const pt_strip *strip, size_t triangle, size_t corner);

typedef enum { PT_SOUND, PT_NO_AREA, PT_NOT_FINITE } pt_soundness;

/* One that is not finite becomes a point at the origin. */
pt_soundness pt_strip_primitive(const pt_strip *strip, size_t index, pt_primitive *primitive);
/* Colour and both sets of coordinates. */
void pt_paint_vertex(const pt_part *part, uint32_t vertex, pt_vertex *paint,
                     pt_corner_attributes *detail);

typedef struct {
    pt_primitive *primitives;
    size_t count;
    pt_box box;
    uint64_t degenerate, not_finite; /* How many were left out. */
} pt_primitive_list;

/* With `keep_all`, none is left out and each lies at its id. */
bool pt_write_primitives(const pt_strip *strips, size_t count, bool keep_all, pt_arena *arena,
                         pt_primitive_list *list, pt_error *err);

typedef struct {
    uint32_t *corners;
    pt_vertex *vertices;
    pt_corner_attributes *details;
    size_t corner_count, vertex_count, detail_count;
} pt_attributes;

bool pt_write_attributes(const pt_strip *strips, size_t count, pt_arena *arena,
                         pt_attributes *attributes, pt_error *err);
