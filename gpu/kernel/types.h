/* Every struct that crosses between host and device. Both compilers check the layouts below. */
#pragma once

#include "gpu/kernel/vector.h"

#define PT_NONE 0xffffffffu

/* What a scene uses. Kernels take these as a compile-time constant and drop the code of the rest;
 * a kernel with more features than a scene needs gives the same bits. */
enum {
    PT_FEATURE_MATERIALS = 1 << 0,     /* Textures, vertex colours, or any lobe but Lambert's. */
    PT_FEATURE_LIGHT_TREE = 1 << 1,    /* More lights than a list serves well. */
    PT_FEATURE_ENVIRONMENT = 1 << 2,   /* An environment picture. */
    PT_FEATURE_ALPHA = 1 << 3,         /* Masked or blended surfaces. */
    PT_FEATURE_SHAPES = 1 << 4,        /* Spheres, instances and point lights. */
    PT_FEATURE_RARE_SETTINGS = 1 << 5, /* Of the job, not the scene: the Philox sampler. */
    PT_FEATURE_ALL = (1 << 6) - 1
};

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
    PT_TAG_ALPHA = 1 << 26,      /* Its material may let a ray through. */
    PT_TAG_ATTRIBUTES = 1 << 27, /* It has entries in `corners`. */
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
    PT_WORD_ID,    /* Triangles: indexes `corners`. Instances: indexes `instances`. Breaks ties. */
    PT_WORD_TAG,   /* PT_TAG_* */
    PT_WORD_LIGHT, /* Indexes `lights`, or PT_NONE if light sampling never picks it. */
};

typedef struct PT_ALIGNED {
    uint32_t normal; /* pt_pack_direction, or 0 for the face's normal. */
    uint32_t color;  /* RGBA bytes; RGB hold the square roots of the linear values. */
    float u, v;
} pt_vertex;

typedef struct PT_ALIGNED {
    pt_affine to_object;
    pt_affine to_world;
    uint32_t root;           /* Node. */
    uint32_t material;       /* Replaces the mesh's, or PT_NONE. */
    uint32_t first_material; /* What the mesh's own materials count from. */
    uint32_t unused;
} pt_instance;

typedef struct PT_ALIGNED {
    pt_vec3 origin;
    float distance; /* The far end, in lengths of direction. */
    pt_vec3 direction;
    uint32_t unused;
} pt_ray;

typedef struct {
    float distance, u, v;
    uint32_t primitive; /* Indexes `primitives`, or PT_NONE for a miss. */
    uint32_t instance;  /* Or PT_NONE. */
} pt_hit;

/* ---- Materials ---- */

/* A CUDA texture object, or the address of a pt_cpu_texture; 0 for none. */
typedef uint64_t pt_texture_handle;

typedef struct PT_ALIGNED {
    pt_texture_handle handle;
    float uv_map[2][3]; /* Rows of the affine map from the mesh's coordinates. */
} pt_texture_use;

enum { PT_MAP_BASE_COLOR, PT_MAP_METALLIC_ROUGHNESS, PT_MAP_EMISSIVE, PT_MAP_COUNT };

enum {
    PT_MATERIAL_MAPS = (1 << PT_MAP_COUNT) - 1, /* Bit i: maps[i] is in use. */
    PT_MATERIAL_LAMBERT = 1 << 16,
    PT_MATERIAL_EMITS = 1 << 17,
    PT_MATERIAL_DOUBLE_SIDED = 1 << 18,
    PT_MATERIAL_THIN = 1 << 19,
    PT_MATERIAL_MASK = 1 << 20,
    PT_MATERIAL_BLEND = 1 << 21,
    PT_MATERIAL_ABSORBS = 1 << 22,
};

typedef struct PT_ALIGNED {
    pt_vec3 color;
    uint32_t flags;
} pt_material_base;

typedef struct PT_ALIGNED {
    float metallic, roughness, specular, ior;
} pt_material_lobes;

/* Grouped in 16 bytes by when they are read. */
typedef struct PT_ALIGNED {
    pt_material_base base;
    pt_material_lobes lobes;
    struct PT_ALIGNED {
        pt_vec3 absorption; /* For each unit of length inside. */
        float transmission;
    } inside;
    struct PT_ALIGNED {
        pt_vec3 radiance;
        float unused;
    } emission;
    struct PT_ALIGNED {
        float value, cutoff, unused[2];
    } alpha;
    pt_texture_use maps[PT_MAP_COUNT];
} pt_material;

/* ---- Lights ---- */

enum { PT_LIGHT_TRIANGLE, PT_LIGHT_SPHERE, PT_LIGHT_POINT };
enum {
    PT_LIGHT_KIND = 0xf,
    PT_LIGHT_DOUBLE_SIDED = 1 << 4,
    PT_LIGHT_TEXTURED = 1 << 5,
    PT_LIGHT_MATERIAL_SHIFT = 8,
};

typedef struct PT_ALIGNED {
    pt_vec3 a; /* A corner, the centre or the position. */
    uint32_t flags;
    pt_vec3 b;   /* A sphere's radius is b.x. */
    uint32_t id; /* Indexes `corners`, if textured. */
    pt_vec3 c;
    uint32_t leaf;     /* Its node in the light tree. */
    pt_vec3 radiance;  /* Intensity, for a point. */
    float probability; /* Of being picked from the list. */
} pt_light;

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
} pt_step;

/* Radiance from direction d is color * (picture(d), or 1 + max(0, d . glow) without one). */
typedef struct {
    pt_texture_handle picture;
    const pt_step *rows;    /* height + 1 steps. */
    const pt_step *columns; /* width + 1 steps for each row. */
    uint32_t width, height;
    pt_vec3 color;
    float turn; /* Rotation about +Y, in turns. */
    pt_vec3 glow;
    float probability; /* That a light sample goes to the environment. */
} pt_environment;

/* The arrays of a scene: name and type. */
#define PT_SCENE_ARRAYS(X)                                                                         \
    X(nodes, pt_node)                                                                              \
    X(primitives, pt_primitive)                                                                    \
    X(corners, uint32_t)                                                                           \
    X(vertices, pt_vertex)                                                                         \
    X(instances, pt_instance)                                                                      \
    X(materials, pt_material)                                                                      \
    X(lights, pt_light)                                                                            \
    X(light_nodes, pt_light_node)                                                                  \
    X(light_parents, uint32_t) /* For each pair of siblings, the node above them. */

/* A scene as kernels see it. Node 0 is the root. */
typedef struct {
#define PT_ARRAY_POINTER(name, type) const type *name;
    PT_SCENE_ARRAYS(PT_ARRAY_POINTER)
#undef PT_ARRAY_POINTER
    pt_environment environment;
    uint32_t light_count;
    uint32_t features;
} pt_kernel_scene;

/* ---- Work ---- */

typedef struct {
    pt_vec3 position;
    float lens_radius;
    pt_vec3 forward; /* Unit length, as are right and up. */
    float focus_distance;
    pt_vec3 right;
    float half_width; /* Of the picture: at distance 1, or in scene units if orthographic. */
    pt_vec3 up;
    float half_height;
    uint32_t orthographic;
} pt_kernel_camera;

enum { PT_FILTER_BOX, PT_FILTER_TENT, PT_FILTER_GAUSSIAN };
enum { PT_SAMPLER_SOBOL, PT_SAMPLER_RANDOM };
enum { PT_TONEMAP_NONE, PT_TONEMAP_NEUTRAL };

#define PT_MAX_BOUNCES 1024u

/* All that decides the value of a sample. */
typedef struct {
    pt_kernel_camera camera;
    uint32_t width, height;
    uint32_t seed[2];
    uint32_t max_bounces, roulette_after;
    float roulette_threshold;
    uint32_t filter, sampler;
    float clamp; /* The most that one term of indirect light may add to a channel. */
} pt_kernel_settings;

/* A block of samples: a run of pixels in row order, times a run of sample indices. */
typedef struct {
    uint32_t first_pixel, pixel_count;
    uint32_t first_sample, sample_count;
} pt_slice;

/* Three sums for each pixel, each in two parts: see film.h. */
typedef struct {
    uint64_t *low, *high;
} pt_kernel_film;

/* The first four Sobol dimensions of a 16-bit index, a byte of the index at a time: see sampler.h.
 */
typedef struct {
    uint64_t by_byte[2][256];
} pt_sobol_table;

/* What one launch works on. */
typedef struct {
    pt_kernel_scene scene;
    pt_kernel_film film;
    const pt_sobol_table *sobol;
    pt_kernel_settings settings;
    pt_slice slice;
} pt_job;

/* How a film becomes a picture. */
typedef struct {
    uint32_t samples;
    float gain;
    uint32_t tonemap;
    uint32_t as_bytes; /* sRGB bytes after gain and tone map; or else linear floats, as they are. */
} pt_development;

#define PT_PIN(type, size, field, offset)                                                          \
    static_assert(sizeof(type) == (size) && offsetof(type, field) == (offset),                     \
                  "host and device must agree on " #type)

PT_PIN(pt_node, 80, planes, 32);
PT_PIN(pt_primitive, 48, rows[2].word, 44);
PT_PIN(pt_vertex, 16, u, 8);
PT_PIN(pt_instance, 112, root, 96);
PT_PIN(pt_ray, 32, direction, 16);
PT_PIN(pt_hit, 20, primitive, 12);
PT_PIN(pt_texture_use, 32, uv_map, 8);
PT_PIN(pt_material, 176, maps, 80);
PT_PIN(pt_light, 64, radiance, 48);
PT_PIN(pt_light_node, 48, axis, 32);
PT_PIN(pt_step, 8, guide, 4);
PT_PIN(pt_environment, 64, color, 32);
PT_PIN(pt_kernel_scene, 144, environment, 72);
PT_PIN(pt_kernel_camera, 68, orthographic, 64);
PT_PIN(pt_kernel_settings, 108, clamp, 104);
PT_PIN(pt_job, 296, slice, 276);
PT_PIN(pt_development, 16, as_bytes, 12);
