/* What a file holds, in the form that the child process sends and the daemon checks. */
#pragma once

#include "protocol/json.h"

#define PT_NO_INDEX UINT32_MAX
#define PT_MAX_OBJECTS 16777215 /* In a scene: as many as there are ids. */
#define PT_HASH_TEXT 65         /* 256 bits in hexadecimal. */

/* What a morph target adds to each vertex: three floats, or NULL. */
typedef struct {
    const float *positions, *normals;
} pt_morph_target;

/* Triangles with one material. */
typedef struct {
    const float *positions;  /* Three for each vertex. */
    const float *normals;    /* Three, or NULL. */
    const float *tangents;   /* Four, as in glTF, or NULL. */
    const float *uvs;        /* Two, from the top left of a picture, or NULL. */
    const float *second_uvs; /* The same. */
    const uint32_t *colors;  /* As in pt_vertex, or NULL. */
    const uint32_t *indices;
    uint32_t vertex_count, triangle_count;
    uint32_t material;                 /* Among its file's. */
    const uint32_t *variant_materials; /* One for each of its file's variants, or NULL. */
    /* `influences` of each for each vertex, or NULL. A joint may be beyond the end of a skin. */
    const uint32_t *joints;
    const float *joint_weights;
    uint32_t influences;
    const pt_morph_target *targets;
    uint32_t target_count;
} pt_part;

typedef struct {
    pt_part *parts;
    uint32_t part_count;
} pt_mesh;

/* A picture, a grid or a colour table. One that could not be read has no texels.
 *
 * A picture is RGBA, top row first. A grid has one float for each voxel, finite and not negative,
 * with x running fastest. A table has RGBA floats, with red running fastest; a 1D one is a row. */
typedef enum { PT_PICTURE, PT_GRID, PT_COLOR_TABLE } pt_picture_kind;

typedef struct {
    const void *texels;
    pt_picture_kind kind;
    uint32_t width, height, depth;
    bool floats;
    /* Finite. A grid's voxels fill the unit cube, which this matrix carries to their place: 4
     * columns of 3. For a table, it carries the unit cube to the domain of its inputs. */
    double placement[12];
} pt_picture;

typedef struct {
    const uint32_t *joints;     /* Nodes. */
    const float *inverse_binds; /* 16 for each joint, column by column, or NULL for identities. */
    uint32_t joint_count;
} pt_skin;

typedef enum { PT_TRANSLATION, PT_ROTATION, PT_SCALE, PT_WEIGHTS, PT_PROPERTY_COUNT } pt_property;
typedef enum { PT_LINEAR, PT_STEP, PT_CUBIC, PT_INTERPOLATION_COUNT } pt_interpolation;

/* One property of one node over time. All its numbers are finite. */
typedef struct {
    uint32_t node;
    pt_property property;
    pt_interpolation interpolation;
    uint32_t key_count;  /* At least 1. */
    uint32_t width;      /* Floats in a value: 3, 4, 3, or at least 1 for weights. */
    const float *times;  /* Never falling. */
    const float *values; /* For each key a value; if cubic, the tangent in, it, the tangent out. */
} pt_channel;

typedef struct {
    const char *name; /* May be empty. */
    pt_channel *channels;
    uint32_t channel_count;
} pt_animation;

/* The JSON parts are arrays:
 *   nodes      name?, parent?, mesh?, skin?, unused?, values {keys of a document's object}
 *   materials  name?, values {keys of a document's material}, maps {key: {picture, texture keys}}
 *   cameras    name?, node, and fov or half_height
 *   lights     name?, node, values {keys of a document's light, but not parent}
 *   variants   names
 * Their indices have been checked. Their values are checked as part of the scene's document. */
typedef struct {
    pt_error error;     /* If its kind is set, nothing else is. */
    const char *path;   /* Finds this file from the asset roots. */
    const char *folder; /* Absolute. */
    const char *hash;   /* Of all that was read for it. */
    const cJSON *warnings, *nodes, *materials, *cameras, *lights, *variants;
    const cJSON *document; /* Of a scene document. */
    double light_scale;    /* The default for an object's key of that name. */
    pt_mesh *meshes;
    pt_picture *pictures;
    pt_skin *skins;
    pt_animation *animations;
    uint32_t mesh_count, picture_count, skin_count, animation_count;
} pt_model;

typedef struct {
    const char *const *roots; /* Absolute, without links. */
    size_t root_count;
    uint64_t max_triangles, max_objects, max_texture_pixels, max_import_bytes, max_import_seconds;
    const cJSON *uploads; /* Tidy relative paths, each with the file that holds it; or NULL. */
} pt_import_policy;
