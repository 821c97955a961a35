/* Turns parts of meshes into primitives and vertex attributes. */
#pragma once

#include "daemon/scene/compile.h"

/* Arrays that are large enough for all that will be written. */
typedef struct {
    pt_compiled *compiled;
    uint32_t *corners;
    pt_vertex *vertices;
    uint32_t next_id, next_vertex;
} pt_triangle_writer;

/* Primitives for one tree. */
typedef struct {
    pt_primitive *items;
    size_t count;
    pt_box box;
} pt_primitive_list;

/* Appends those of the part's triangles that have an area. Attributes are written if the tag has
 * PT_TAG_ATTRIBUTES. A mirroring transform keeps each face's front on the outside. */
void pt_write_triangles(pt_triangle_writer *writer, const pt_part *part,
                        const pt_transform *transform, uint32_t tag, pt_primitive_list *list);
