/* What a file holds, in the form that the child process sends and the daemon checks. */
#pragma once

#include "protocol/json.h"

#define PT_NO_INDEX UINT32_MAX
#define PT_HASH_TEXT 65 /* 256 bits in hexadecimal. */

/* Triangles with one material. */
typedef struct {
    const float *positions; /* Three for each vertex. */
    const float *normals;   /* Three, or NULL. */
    const float *uvs;       /* Two, from the top left of a picture, or NULL. */
    const uint32_t *colors; /* As in pt_vertex, or NULL. */
    const uint32_t *indices;
    uint32_t vertex_count, triangle_count;
    uint32_t material; /* Among its file's. */
} pt_part;

typedef struct {
    pt_part *parts;
    uint32_t part_count;
} pt_mesh;

/* RGBA, top row first. A picture that could not be read has no texels. */
typedef struct {
    const void *texels;
    uint32_t width, height;
    bool floats;
} pt_picture;

/* The JSON parts are arrays of objects:
 *   nodes      name?, parent?, mesh?, unused?, values {keys of a document's object}
 *   materials  name?, values {keys of a document's material}, maps {key: {picture, texture keys}}
 *   cameras    name?, node, and fov or half_height
 * Their indices have been checked. Their values are checked as part of the scene's document. */
typedef struct {
    pt_error error;     /* If its kind is set, nothing else is. */
    const char *path;   /* Finds this file from the asset roots. */
    const char *folder; /* Absolute. */
    const char *hash;   /* Of all that was read for it. */
    const cJSON *warnings, *nodes, *materials, *cameras;
    const cJSON *document; /* Of a scene document. */
    pt_mesh *meshes;
    pt_picture *pictures;
    uint32_t mesh_count, picture_count;
} pt_model;

typedef struct {
    const char *const *roots; /* Absolute, without links. */
    size_t root_count;
    uint64_t max_triangles, max_texture_pixels, max_import_bytes, max_import_seconds;
} pt_import_policy;
