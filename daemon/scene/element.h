/* What the objects, materials, lights, media and looks of a graph have in common, and the tables
 * that hold them. An element is immutable and counted: an edit replaces the elements that it
 * touches and shares the rest. Whoever makes an element keeps alive all that it points to. */
#pragma once

#include "daemon/scene/keyframes.h"
#include "daemon/scene/visibility.h"

typedef struct {
    const char *key;
    uint32_t node;
    double fov, half_height; /* One of the two is 0. */
    double half_width;       /* That an orthographic camera must show at least, or 0. */
    double near, far;        /* 0 for no plane. */
    double aperture, focus_distance, shift[2]; /* As a camera's keys; 0 where the file has none. */
    double min_aspect;                         /* A narrower picture widens `fov`; or 0. */
    const pt_keyframes *keyframes;             /* Or NULL. */
} pt_model_camera;

/* One use of a model file: an object with `file`, whose descendants the model's nodes become. */
typedef struct {
    pt_counted counted;
    const pt_model *model;
    const char *key; /* Of the object with `file`. */
    const char **node_keys;
    /* For each node, its place among those that become objects; or PT_NO_INDEX for a node outside
     * the file's scene. */
    uint32_t *node_ranks;
    uint32_t object_count, material_count;
    pt_model_camera *cameras;
    uint32_t camera_count;
    double *animation_ends; /* For each of the model's animations, its last keyframe's time. */
} pt_model_use;

/* The first member of each kind of element. */
typedef struct {
    pt_counted counted;
    const char *key;
    const pt_model_use *origin; /* The use of a file that brought the element, or NULL; */
    uint32_t index;             /* and its number among that file's nodes, materials or lights. */
    const pt_keyframes *keyframes; /* Or NULL. Those of pt_scene_globals are the environment's. */
    const char *group; /* Of a light, a material or the globals' environment: its light group. */
    const pt_light_link *link; /* Of a light, an object or the environment; or NULL. */
} pt_element;

typedef enum {
    PT_OBJECTS,
    PT_MATERIALS,
    PT_LIGHTS,
    PT_MEDIA,
    PT_LOOKS,
    PT_TABLE_COUNT
} pt_table_kind;

/* As a document and its error messages name them. */
extern const char *const pt_table_names[PT_TABLE_COUNT];

/* Elements of one kind, sorted by key. */
typedef struct {
    pt_counted counted;
    uint32_t count;
    const pt_element *elements[];
} pt_table;

/* Gives a key a new element; or with NULL, removes it if it is there. */
typedef struct {
    const char *key;
    const pt_element *element;
} pt_table_change;

/* A new table, which retains its elements. `table` may be NULL. No key may be changed twice. */
pt_table *pt_table_apply(const pt_table *table, const pt_table_change *changes, size_t count,
                         pt_error *err);
/* The key's position, or PT_NO_INDEX. */
uint32_t pt_table_find(const pt_table *table, const char *key);
/* The key's element, or NULL. */
const void *pt_table_get(const pt_table *table, const char *key);
