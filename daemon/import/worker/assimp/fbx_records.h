/* The tree of records that an FBX file is, in its text or its binary form. assimp reads the meshes;
 * this tree is for the properties that assimp drops, so it holds none of the bulk of the file. */
#pragma once

#include "daemon/import/worker/assets.h"

/* A record keeps this many of its values, which is a matrix. Longer arrays are skipped. */
#define PT_FBX_MOST_VALUES 16

typedef struct {
    const char *text; /* "" for a number. A binary name ends before its class. */
    double number;
    int64_t id; /* The same number as an integer, since ids need all 64 bits. */
} pt_fbx_value;

typedef struct pt_fbx_record {
    const char *name;
    pt_fbx_value *values;
    uint32_t value_count;
    struct pt_fbx_record *child, *next;
} pt_fbx_record;

/* Returns the root, or NULL if memory runs out. Damage only ends the tree early: assimp reports it.
 */
const pt_fbx_record *pt_fbx_read_records(const pt_asset *file, pt_arena *arena, pt_error *err);

/* These take NULL for a record that is missing. A missing value is "" and 0. */
const pt_fbx_record *pt_fbx_child(const pt_fbx_record *record, const char *name);
pt_fbx_value pt_fbx_value_at(const pt_fbx_record *record, uint32_t index);
