/* The structs of a scene, which cross between host and device. Both compilers check their layouts.
 */
#pragma once

#include "gpu/kernel/material/types.h"

/* What a scene uses. Kernels take these as a compile-time constant and drop the code of the rest;
 * a kernel with more features than a scene needs gives the same bits. */
enum {
    PT_FEATURE_MATERIALS = 1 << 0,   /* Textures, vertex colours, or either of the next two. */
    PT_FEATURE_MICROFACETS = 1 << 1, /* Any lobe but Lambert's. */
    PT_FEATURE_GLASS = 1 << 2,       /* Transmission, or a solid. */
    PT_FEATURE_LIGHT_TREE = 1 << 3,  /* More lights than a list serves well. */
    PT_FEATURE_ENVIRONMENT = 1 << 4, /* An environment picture, or a sun. */
    PT_FEATURE_ALPHA = 1 << 5,       /* Masked or blended surfaces. */
    PT_FEATURE_SHAPES = 1 << 6,      /* Spheres, and point and spot lights. */
    PT_FEATURE_INSTANCES = 1 << 7,
    PT_FEATURE_RICH = 1 << 8,          /* PT_MATERIAL_RICH, or hard shadows on smooth meshes. */
    PT_FEATURE_RICH_ALPHA = 1 << 9,    /* Alpha from a map of its own, or on second coordinates. */
    PT_FEATURE_MEDIUM_STACK = 1 << 10, /* Several solids, or a surface that shadow rays pass. */
    PT_FEATURE_MEDIA = 1 << 11,  /* Scattering between surfaces. Needs PT_FEATURE_MEDIUM_STACK. */
    PT_FEATURE_MOTION = 1 << 12, /* Rays have a moment. */
    PT_FEATURE_PHILOX = 1 << 13, /* Of the job, not the scene. */
    PT_FEATURE_ALL = (1 << 14) - 1,
    PT_TRAVERSAL_FEATURES = PT_FEATURE_ALPHA | PT_FEATURE_SHAPES | PT_FEATURE_INSTANCES |
                            PT_FEATURE_RICH_ALPHA | PT_FEATURE_MOTION,
};

/* What moves is stored once for each key: the frame's time, the time that motion vectors point to,
 * and steps across the shutter. A moment is a key's number, plus a fraction towards the next. */
enum { PT_STEP_NOW, PT_STEP_NEXT_FRAME, PT_STEP_SHUTTER };
#define PT_SHUTTER_STEPS 8
#define PT_MAX_MOTION_STEPS (PT_STEP_SHUTTER + PT_SHUTTER_STEPS + 1)

/* ---- Geometry ---- */

/* A compressed 8-wide BVH node, after Ylitie, Karras and Laine 2017. Child i's box spans
 * origin + scale * [low[i], high[i]] on each axis. */
typedef struct PT_ALIGNED {
    pt_vec3 origin;
    uint32_t first_child;     /* Inner children are consecutive nodes, in slot order. */
    uint32_t first_primitive; /* So are the primitives of all the leaf children. */
    uint32_t contents; /* A nibble for each slot: bit 3 for a node, bits 0-2 for its primitives. */
    float scale_x;
    uint32_t scale_yz; /* The upper halves of two floats: y above, z below. */
    struct {
        uint32_t low[2], high[2]; /* A byte for each slot. */
    } planes[3];
} pt_node;

#define PT_NODE_BITS 0x88888888u
#define PT_LEAF_BITS 0x77777777u
#define PT_LEAF_SIZE 3
/* The deepest that one tree may be. A ray is in two at most: the scene's and an instance's. */
#define PT_MAX_DEPTH 30

enum {
    PT_TAG_MATERIAL = 0x00ffffff,
    PT_TAG_SPHERE = 1 << 24,
    PT_TAG_INSTANCE = 1 << 25,
    PT_TAG_ALPHA = 1 << 26,             /* Its material may let a ray through. */
    PT_TAG_ATTRIBUTES = 1 << 27,        /* It has entries in `corners`, */
    PT_TAG_CORNER_ATTRIBUTES = 1 << 28, /* and in `details`. */
};

/* One axis of a primitive's three corners, and a word that rides along. */
typedef struct PT_ALIGNED {
    float a, b, c;
    uint32_t word;
} pt_row;

/* A triangle, stored by axis so that a ray reads the axes in its own order by address alone.
 * A sphere has its centre in corner a and its radius in all of corner b. An instance has its box
 * in corners a and b. The three words are named below. */
typedef struct PT_ALIGNED {
    pt_row rows[3];
} pt_primitive;

enum {
    PT_WORD_ID,   /* Triangles: indexes `corners`. Instances: indexes `instances`. Breaks ties. */
    PT_WORD_TAG,  /* PT_TAG_* */
    PT_WORD_SPAN, /* Indexes `spans`, from its instance's first. */
};

typedef struct PT_ALIGNED {
    uint32_t normal; /* pt_pack_direction, or 0 for the face's normal. */
    uint32_t color;  /* RGBA bytes; RGB hold the square roots of the linear values. */
    float u, v;
} pt_vertex;

/* What few meshes need, for each corner of a triangle. */
typedef struct PT_ALIGNED {
    uint32_t tangent; /* pt_pack_direction, or 0 for none. */
    float sign;       /* Turns normal x tangent into the bitangent. */
    float u, v;       /* The second set of coordinates. */
} pt_corner_attributes;

/* A BVH and all that its primitives refer to. Node 0 is the root. Scenes may share one. */
typedef struct {
    const pt_node *nodes;
    const pt_primitive *primitives;
    const uint32_t *corners; /* Three vertices for each id. */
    const pt_vertex *vertices;
    const pt_corner_attributes *details; /* Three for each id. */
    uint32_t step_stride; /* From a primitive to itself at the next key; 0 if it stays. */
    uint32_t unused;
} pt_kernel_tree;

typedef struct PT_ALIGNED {
    pt_affine to_object;
    pt_affine to_world;
    pt_kernel_tree tree;
    uint32_t material;       /* Replaces the mesh's, or PT_NONE. */
    uint32_t first_material; /* What the mesh's own materials count from. */
    uint32_t first_span;
    uint32_t first_step; /* Of its to_world in `motions`, or PT_NONE if it stays. */
} pt_instance;

/* The primitives of one part of one object, whose ids are consecutive. */
typedef struct PT_ALIGNED {
    uint32_t first_id;
    uint32_t first_light; /* In `light_numbers`, which has an entry for each; or PT_NONE. */
    uint32_t object_id;
    uint32_t object; /* Its number in the scene's source. */
} pt_span;

#define PT_FAR 3e38f

typedef struct PT_ALIGNED {
    pt_vec3 origin;
    float distance; /* The far end, in lengths of direction. */
    pt_vec3 direction;
    float moment;
} pt_ray;

typedef struct {
    float distance, u, v;
    uint32_t primitive; /* Indexes its tree's `primitives`, or PT_NONE for a miss. */
    uint32_t instance;  /* Or PT_NONE. */
} pt_hit;

/* ---- Media ---- */

/* Fog in a box: the unit cube of its own space. */
typedef struct PT_ALIGNED {
    pt_affine to_unit;
    pt_vec3 albedo;
    float density;
    pt_texture_handle grid; /* 3D, or 0 for an even fog. */
    pt_texture_handle ramp; /* 1D, or 0. */
    const float *peaks;     /* The most that the grid reaches in each cell, x fastest. */
    uint32_t cells[3];
    float anisotropy;
    float ramp_start, ramp_scale; /* From a grid value to the ramp's coordinate. */
} pt_medium;

/* ---- Lights ---- */

enum { PT_LIGHT_TRIANGLE, PT_LIGHT_SPHERE, PT_LIGHT_POINT, PT_LIGHT_SPOT };
enum {
    PT_LIGHT_KIND = 0xf,
    PT_LIGHT_DOUBLE_SIDED = 1 << 4,
    PT_LIGHT_TEXTURED = 1 << 5,
    PT_LIGHT_INSTANCED = 1 << 6, /* Rays meet it through a rounded transform. */
    PT_LIGHT_MATERIAL_SHIFT = 8,
};

typedef struct PT_ALIGNED {
    pt_vec3 a; /* A corner, the centre or the position. */
    uint32_t flags;
    pt_vec3 b;         /* Or the radius in x; a spot fades as cosine * y + z. */
    uint32_t paint;    /* Indexes `light_attributes`, for a textured triangle. */
    pt_vec3 c;         /* Or a spot's axis. */
    uint32_t leaf;     /* Its node in the light tree. */
    pt_vec3 radiance;  /* Intensity, for a point or spot. */
    float probability; /* Of being picked from the list. */
} pt_light;

typedef struct PT_ALIGNED {
    pt_vertex at[3];
    pt_corner_attributes details[3];
} pt_light_attributes;

/* The most lights that are picked from a list, by power alone. */
#define PT_LIGHT_LIST_SIZE 2
#define PT_LIGHT_LEAF 0x80000000u

/* A cluster of lights. Siblings are nodes 2k and 2k + 1; nodes 0 and 1 are the root's children. */
typedef struct PT_ALIGNED {
    pt_vec3 center;
    float power;
    pt_vec3 half_extent;
    uint32_t child; /* The first of two nodes, or PT_LIGHT_LEAF with a light's index. */
    pt_vec3 axis;
    float spread; /* No emitting normal is further from axis than this, as a chord: 0 to 2. */
} pt_light_node;

/* A step of a discrete distribution with n outcomes, stored as n + 1 steps. */
typedef struct {
    float below;    /* The probability of the outcomes before this one. */
    uint32_t guide; /* The outcome that the number i / n falls in, where i is this step's index. */
} pt_cdf_entry;

typedef struct PT_ALIGNED {
    pt_vec3 direction; /* Towards it. */
    float cap;         /* 1 - cos of its angular radius. */
    pt_vec3 irradiance;
    float probability; /* That a light sample goes to it. */
} pt_sun;

/* Radiance from direction d is color * (picture(d), or 1 + max(0, d . glow) without one). */
typedef struct {
    pt_texture_handle picture;
    const pt_cdf_entry *rows;    /* height + 1 steps, in latitude, also for a cube map. */
    const pt_cdf_entry *columns; /* width + 1 steps for each row. */
    uint32_t width, height;
    pt_vec3 color;
    float turn; /* Rotation about +Y, in turns. */
    pt_vec3 glow;
    float probability; /* That a light sample goes to the picture. */
    uint32_t is_cube;
    uint32_t visible_suns; /* The camera sees this many, from the first. */
} pt_environment;

/* A scene as kernels see it. */
typedef struct {
    pt_kernel_tree world;
    const pt_instance *instances;
    const pt_affine *motions;
    const pt_span *spans;
    const pt_material *materials;
    const pt_medium_coefficients *interiors; /* The first is the air. */
    const pt_medium *media;
    const pt_light *lights;        /* Once for each key, if light_stride is not 0. */
    const uint32_t *light_numbers; /* PT_NONE for a primitive that light sampling never picks. */
    const pt_light_attributes *light_attributes;
    const pt_light_node *light_nodes;
    const uint32_t *light_parents; /* For each pair of siblings, the node above them. */
    const pt_sun *suns;
    pt_environment environment;
    uint32_t light_count, light_stride, sun_count, medium_count, interior_count, unused;
    float distant_share; /* That a light sample goes to the environment or a sun. */
    uint32_t features;
} pt_kernel_scene;

PT_PIN(pt_node, 80, planes, 32);
PT_PIN(pt_primitive, 48, rows[2].word, 44);
PT_PIN(pt_vertex, 16, u, 8);
PT_PIN(pt_corner_attributes, 16, u, 8);
PT_PIN(pt_kernel_tree, 48, step_stride, 40);
PT_PIN(pt_instance, 160, material, 144);
PT_PIN(pt_span, 16, object_id, 8);
PT_PIN(pt_ray, 32, direction, 16);
PT_PIN(pt_hit, 20, primitive, 12);
PT_PIN(pt_medium, 112, cells, 88);
PT_PIN(pt_light, 64, radiance, 48);
PT_PIN(pt_light_attributes, 96, details, 48);
PT_PIN(pt_light_node, 48, axis, 32);
PT_PIN(pt_cdf_entry, 8, guide, 4);
PT_PIN(pt_sun, 32, irradiance, 16);
PT_PIN(pt_environment, 72, color, 32);
PT_PIN(pt_kernel_scene, 248, environment, 144);
