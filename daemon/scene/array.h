/* Bulk data of a scene: a list with a row for each vertex, face, point, strand or instance, whether
 * it was written in a document or came from an NPY file. Arrays are immutable and counted, so edits
 * share them. */
#pragma once

#include "daemon/scene/counted.h"
#include "daemon/scene/digest.h"

#include <stdint.h>

typedef enum { PT_FLOAT32, PT_UINT32 } pt_dtype;

/* What an array holds. Those that make up a geometry come first. */
typedef enum {
    PT_ARRAY_POSITIONS,
    PT_ARRAY_TRIANGLES,
    PT_ARRAY_NORMALS,
    PT_ARRAY_UVS,
    PT_ARRAY_COLORS,
    PT_ARRAY_RADII,
    PT_ARRAY_COUNTS, /* Of the points in each strand. */
    PT_GEOMETRY_ARRAY_COUNT,
    PT_ARRAY_INSTANCES = PT_GEOMETRY_ARRAY_COUNT, /* Matrices, row by row. */
    PT_ARRAY_KIND_COUNT
} pt_array_kind;

static inline pt_dtype pt_array_type(pt_array_kind kind) {
    return kind == PT_ARRAY_TRIANGLES || kind == PT_ARRAY_COUNTS ? PT_UINT32 : PT_FLOAT32;
}

/* Whoever makes an array sets how it is destroyed, and so where its data lives. */
typedef struct {
    pt_counted counted;
    pt_digest digest;
    pt_dtype type;
    uint32_t count, width; /* Rows, and numbers in each row. */
    uint32_t full_scale;   /* As in pt_imported_array. */
    const void *data;
} pt_array;
