/* The structs of a scene, which cross between host and device. Both compilers check their layouts.
 */
#pragma once

#include "gpu/kernel/material/types.h"

/* The features that a scene uses. Kernels take a set of features as a compile-time constant, and
 * drop the code of the others. A kernel with more features than a scene needs gives the same bits.
 */
enum {
    PT_FEATURE_MATERIALS = 1 << 0,   /* Textures, vertex colours, microfacets or glass. */
    PT_FEATURE_MICROFACETS = 1 << 1, /* Any lobe but Lambert's. */
    PT_FEATURE_GLASS = 1 << 2,       /* Transmission, or a solid with a medium inside. */
    PT_FEATURE_LIGHT_TREE = 1 << 3,  /* More than PT_LIGHT_LIST_SIZE lights. */
    PT_FEATURE_ENVIRONMENT = 1 << 4, /* An environment map, or a sun. */
    PT_FEATURE_ALPHA = 1 << 5,       /* Masked or blended surfaces. */
    PT_FEATURE_SHAPES = 1 << 6,      /* Spheres, and punctual (point and spot) lights. */
    PT_FEATURE_INSTANCES = 1 << 7,
    PT_FEATURE_RICH = 1 << 8,       /* A material with PT_MATERIAL_RICH. */
    PT_FEATURE_RICH_ALPHA = 1 << 9, /* An alpha map, alpha by the second UV set, or front only. */
    /* Several solids, or a surface that shadow rays pass through. */
    PT_FEATURE_MEDIUM_STACK = 1 << 10,
    PT_FEATURE_MEDIA = 1 << 11,  /* Scattering between surfaces. Needs PT_FEATURE_MEDIUM_STACK. */
    PT_FEATURE_MOTION = 1 << 12, /* Rays have a time. */
    PT_FEATURE_PHILOX = 1 << 13, /* The job uses the random sampler. Scenes never set this. */
    PT_FEATURE_LIGHT_TRACING = 1 << 14, /* The job's samples have light paths. Nor this. */
    PT_FEATURE_FROM_LIGHT = 1 << 15,    /* The job traces those light paths. Nor this. */
    PT_FEATURE_LIGHT_GRID = 1 << 16,    /* The job has a light grid. Nor this. */
    PT_FEATURE_AREA_LIGHTS = 1 << 17,   /* Area lights, or a backdrop. */
    PT_FEATURE_VISIBILITY = 1 << 18,    /* Ray visibility, holdouts or light linking. */
    PT_FEATURE_LIGHT_GROUPS = 1 << 19,  /* The job's film keeps light groups apart. */
    PT_FEATURE_LOBE_PASSES = 1 << 20,   /* The job's film has layers for lobes. */
    PT_FEATURE_CURVES = 1 << 21,        /* Curves, which alone can be hair. */
    PT_FEATURE_SUBSURFACE = 1 << 22,
    PT_FEATURE_ALL = (1 << 23) - 1, /* Features may have the bits below PT_FEATURE_BITS. */
    PT_TRAVERSAL_FEATURES = PT_FEATURE_ALPHA | PT_FEATURE_SHAPES | PT_FEATURE_INSTANCES |
                            PT_FEATURE_RICH_ALPHA | PT_FEATURE_MOTION | PT_FEATURE_VISIBILITY |
                            PT_FEATURE_CURVES,
};

#define PT_FEATURE_BITS 25

/* Facts about a scene that choose how it is sampled and which kernels run. */
enum {
    PT_TRAIT_GLOSSY = 1 << 0,     /* A material is glossy enough to cast a caustic. */
    PT_TRAIT_SPECULAR = 1 << 1,   /* A material may have a delta lobe. */
    PT_TRAIT_UNHITTABLE = 1 << 2, /* A light is a point, a spot, or a sun of no size. */
    PT_TRAIT_FRONT_ONLY = 1 << 3, /* A surface stops rays in one direction alone. */
    /* What a ray meets depends on the lobe that cast it, which a light path cannot know. */
    PT_TRAIT_RAY_VISIBILITY = 1 << 4,
};
/* The trait of a scene that has a material of this PT_CLASS_*. */
#define PT_TRAIT_CLASS(material_class) (1u << 8 << (material_class))

/* Whatever moves is stored once for each motion step: the frame's time, the time that motion
 * vectors point to, and the steps across the shutter. A ray's time is a motion step's index, plus a
 * fraction of the way to the next step. */
enum { PT_STEP_NOW, PT_STEP_NEXT_FRAME, PT_STEP_SHUTTER };
#define PT_SHUTTER_STEPS 8
#define PT_MAX_MOTION_STEPS (PT_STEP_SHUTTER + PT_SHUTTER_STEPS + 1)

/* ---- Geometry ---- */

/* A compressed 8-wide BVH node, after Ylitie, Karras and Laine 2017. Child i's box spans
 * origin + scale * [low[i], high[i]] on each axis. */
typedef struct PT_ALIGNED {
    pt_vec3 origin;
    uint32_t first_child;     /* Inner children are consecutive nodes, in slot order. */
    uint32_t first_primitive; /* The primitives of all the leaf children are consecutive too. */
    /* A nibble for each slot. Bit 3 marks an inner node; bits 0-2 mark a leaf's primitives, one
     * each. */
    uint32_t contents;
    float scale_x;
    uint32_t scale_yz; /* The upper halves of two floats: y in the high 16 bits, z in the low. */
    struct {
        uint32_t low[2], high[2]; /* A byte for each slot. */
    } planes[3];
} pt_node;

#define PT_NODE_BITS 0x88888888u
#define PT_LEAF_BITS 0x77777777u
#define PT_LEAF_SIZE 3
/* The depth limit of one BVH. A ray is in two at most: the TLAS and an instance's BLAS. */
#define PT_BVH_MAX_DEPTH 30

/* The kinds of primitive, as bits so that a kernel can mask those that its scenes do not have. */
enum {
    PT_PRIMITIVE_TRIANGLE = 0,
    PT_PRIMITIVE_SPHERE = 1,
    PT_PRIMITIVE_INSTANCE = 2,
    PT_PRIMITIVE_SEGMENT = 4
};

/* One coordinate of each of a primitive's three corners. The padding holds a PT_WORD_*. */
typedef struct PT_ALIGNED {
    float a, b, c;
    uint32_t word;
} pt_row;

/* A triangle is stored by axis, so that a ray permutes the axes for its watertight test by address
 * alone. A sphere has its centre in corner a, its radius in each coordinate of corner b, and its
 * colour in corner c. A strand's segment runs from a to b, with the radii c.x and c.y. An instance,
 * in a leaf of the TLAS, has its bounding box in corners a and b. */
typedef struct PT_ALIGNED {
    pt_row rows[3];
} pt_primitive;

/* Which row of a primitive holds each of its three words. */
enum {
    PT_WORD_INDEX,   /* Of a triangle in its submesh, or of an instance in `instances`. */
    PT_WORD_KIND,    /* PT_PRIMITIVE_* */
    PT_WORD_SUBMESH, /* Indexes `submeshes`, counting from the instance's first_submesh. */
};

typedef struct PT_ALIGNED {
    uint32_t normal; /* pt_pack_direction, or 0 for the face's normal. */
    uint32_t color;  /* RGBA bytes; RGB hold the square roots of the linear values. */
    float u, v;
} pt_vertex;

/* The attributes that few meshes need, for each corner of a triangle. */
typedef struct PT_ALIGNED {
    uint32_t tangent; /* pt_pack_direction, or 0 for none. */
    float sign;       /* Turns normal x tangent into the bitangent. */
    float u, v;       /* The second UV set. */
} pt_corner_attributes;

/* A BVH. Scenes may share one, and BVHs may share their arrays. */
typedef struct {
    const pt_node *nodes;
    const pt_primitive *primitives;
    uint32_t root; /* Indexes `nodes`. */
    /* From a primitive to its copy at the next motion step; 0 if the mesh does not deform. */
    uint32_t step_stride;
} pt_kernel_bvh;

/* A placement of a BLAS (bottom-level acceleration structure) in the world. */
typedef struct PT_ALIGNED {
    pt_affine to_object;
    pt_affine to_world;
    pt_kernel_bvh bvh;
    uint32_t first_submesh;
    /* Indexes `motions`, which has to_world for each motion step; PT_NONE for a static instance. */
    uint32_t first_step;
} pt_instance;

enum {
    PT_SUBMESH_ALPHA = 1 << 0,    /* Only in a pt_micromap: the material is masked or blended. */
    PT_SUBMESH_VERTICES = 1 << 1, /* Paths need its `indices` and `vertices`. */
    PT_SUBMESH_CORNERS = 1 << 2,  /* It has `corners` too. */
    PT_SUBMESH_MIRRORED =
        1 << 3, /* Its primitives have two corners swapped, and `indices` has not. */
};

/* What one submesh of one object is bound to. The leaves of a BVH have only the number of such a
 * row, so an edit of materials or attributes writes a new table and keeps the BVH. */
typedef struct PT_ALIGNED {
    uint32_t material;
    uint32_t flags; /* PT_SUBMESH_* */
    /* A primitive's id is this plus its index. Ids break ties between hits.
     * They follow from the scene alone, wherever edits have left the primitives. */
    uint32_t first_id;
    /* Where its entries start in the scene's light indices; PT_NONE if it is not sampled as a
     * light. */
    uint32_t first_light;
    const uint32_t *indices;   /* Three of `vertices` for each triangle. */
    const pt_vertex *vertices; /* Also without PT_SUBMESH_VERTICES, if the mesh has UVs. */
    const pt_corner_attributes *corners; /* Three for each triangle, in its primitive's order. */
    uint32_t object_id;
    uint32_t object; /* The object's number in the scene graph. */
} pt_kernel_submesh;

enum { PT_MICROMAP_UNKNOWN, PT_MICROMAP_OPAQUE, PT_MICROMAP_CLEAR };
#define PT_MICROMAP_CELLS_IN_WORD 16u

/* What traversal reads first of a submesh in a scene with alpha: see gpu/accel/micromap.h. */
typedef struct PT_ALIGNED {
    /* For each triangle, side x side states of two bits, by v and then u; or NULL. */
    const uint32_t *states;
    uint32_t side;
    uint32_t flags; /* PT_SUBMESH_ALPHA and PT_SUBMESH_MIRRORED */
} pt_micromap;

/* A distance beyond everything, which is still finite. */
#define PT_FAR 3e38f

typedef struct PT_ALIGNED {
    pt_vec3 origin;
    float distance; /* The far end, in lengths of direction. */
    pt_vec3 direction;
    float time; /* In motion steps: see PT_STEP_NOW. */
} pt_ray;

typedef struct {
    float distance, u, v;
    uint32_t primitive; /* Indexes its tree's `primitives`, or PT_NONE for a miss. */
    uint32_t instance;  /* Or PT_NONE for a primitive of the TLAS itself. */
} pt_hit;

/* ---- Volumes ---- */

/* A volume: a box that scatters light, such as fog or smoke. The box is the unit cube of the
 * volume's own space. */
typedef struct PT_ALIGNED {
    pt_affine to_unit;
    pt_vec3 albedo;
    float density;
    /* A 3D texture of factors on the density, or 0 for a homogeneous volume. */
    pt_texture_handle grid;
    pt_texture_handle ramp; /* A 1D texture from the grid's value to a tint, or 0. */
    const float *majorants; /* The grid's maximum in each coarse cell, x fastest. */
    uint32_t cells[3];
    float anisotropy;
    float ramp_start, ramp_scale; /* From a grid value to the ramp's coordinate. */
} pt_volume;

/* ---- Lights ---- */

/* A tag is one word that says how a submesh, a light or the environment takes part in the lighting.
 * The tag 0 is the default. See light/tags.h. */
#define PT_MAX_LIGHT_GROUPS 32u
enum {
    PT_TAG_GROUP = 0x3f, /* The light group's number, from 1; or 0 for none. */
    /* The kinds of ray. A tag has the bits of those that do not see it. */
    PT_RAY_CAMERA = 1 << 8,
    PT_RAY_SHADOW = 1 << 9,
    PT_RAY_DIFFUSE = 1 << 10,
    PT_RAY_GLOSSY = 1 << 11,
    PT_RAY_TRANSMISSION = 1 << 12,
    PT_RAY_DIRECT = 1 << 13, /* A BSDF sample in search of a light: see integrator/visibility.h. */
    PT_RAY_ANY = 1 << 14,    /* No tag has this, so such a ray meets everything. */
    PT_TAG_HOLDOUT = 1 << 15,
    /* The bits from here on number the light's set of linked objects, from 1; or are 0. */
    PT_TAG_LINK_SHIFT = 16,
};
#define PT_MAX_LIGHT_LINKS 63u
/* What light linking tells apart as receivers of light. Object i is PT_RECEIVER_OBJECTS + i. */
enum { PT_RECEIVER_CAMERA, PT_RECEIVER_AIR, PT_RECEIVER_OBJECTS };

/* The kinds of light. Rays can hit those before PT_LIGHT_POINT. */
enum {
    PT_LIGHT_TRIANGLE,
    PT_LIGHT_SPHERE,
    PT_LIGHT_RECTANGLE,
    PT_LIGHT_DISC,
    PT_LIGHT_POINT,
    PT_LIGHT_SPOT
};
/* pt_light.flags: the kind, these bits, and above them the index of the material. */
enum {
    PT_LIGHT_KIND = 0xf,
    PT_LIGHT_DOUBLE_SIDED = 1 << 4,
    PT_LIGHT_TEXTURED = 1 << 5,
    PT_LIGHT_INSTANCED = 1 << 6, /* Rays meet the light through a transform, which adds rounding. */
    PT_LIGHT_MATERIAL_SHIFT = 8,
};

/* A light at a finite distance. The meaning of a, b and c depends on the kind:
 *   triangle  the three corners
 *   sphere    a is the centre, and b.x the radius
 *   area      a is the centre; b and c are the half axes, at right angles; it shines along b x c
 *   point     a is the position, and b.x the radius, which may be 0
 *   spot      as a point; c is the axis, and the falloff is clamp(cosine * b.y + b.z) squared */
typedef struct PT_ALIGNED {
    pt_vec3 a;
    uint32_t flags;
    pt_vec3 b;
    union {
        uint32_t attributes;    /* Indexes `light_attributes`, for a textured triangle. */
        float inverse_range_sq; /* For a point or spot; 0 if its range has no limit. */
        float cot_half_spread;  /* For an area light: see light/area.h. */
    };
    pt_vec3 c;
    uint32_t leaf;     /* The light's node in the light tree. */
    pt_vec3 radiance;  /* Or the intensity, for a point or spot. */
    float probability; /* The light's share of the power of all that are not distant. */
} pt_light;

/* The vertex attributes of a textured triangle light. */
typedef struct PT_ALIGNED {
    pt_vertex at[3];
    pt_corner_attributes corner_attributes[3];
} pt_light_attributes;

/* Up to this many lights are selected from a list, by power alone. More get a light tree. */
#define PT_LIGHT_LIST_SIZE 2
#define PT_LIGHT_LEAF 0x80000000u

/* A cluster of lights. Siblings are nodes 2k and 2k + 1; nodes 0 and 1 are the root's children. */
typedef struct PT_ALIGNED {
    pt_vec3 center;
    float power;
    pt_vec3 half_extent;
    uint32_t child; /* The first of two child nodes, or PT_LIGHT_LEAF plus a light's index. */
    pt_vec3 axis;
    /* Bounds the emitting normals' distance from `axis`, as a chord of the unit sphere: 0 to 2. */
    float spread;
} pt_light_node;

/* A node of the BVH in which rays find the area lights. Each node follows its subtree. */
typedef struct PT_ALIGNED {
    pt_vec3 low;
    uint32_t subtree_size; /* With the node itself. */
    pt_vec3 high;
    uint32_t light; /* Or PT_NONE for an inner node. */
} pt_area_node;

/* The light grid tells this many clusters of lights apart. Cluster 0 is the distant lights. The
 * others are a cut through the light tree, or the single lights of a scene that has no tree. */
#define PT_LIGHT_CLUSTERS 16

/* An entry of a discrete CDF. A distribution with n outcomes has n + 1 entries. */
typedef struct {
    float cumulative; /* The total probability of the earlier outcomes. */
    uint32_t guide; /* The guide table: entry i holds the outcome that the number i / n falls in. */
} pt_cdf_entry;

typedef struct PT_ALIGNED {
    pt_vec3 direction; /* Towards the sun. */
    float cap;         /* 1 - cos of the sun's angular radius. */
    pt_vec3 irradiance;
    float probability; /* The selection probability, among the distant lights. */
} pt_sun;

/* The radiance from direction d is color * picture(d). With no environment map in `picture`, the
 * radiance is color * (1 + max(0, dot(d, glow))). */
typedef struct {
    pt_texture_handle picture;
    /* The marginal CDF: height + 1 entries in latitude, also for a cube map. */
    const pt_cdf_entry *rows;
    const pt_cdf_entry *columns; /* The conditional CDFs: width + 1 entries for each row. */
    uint32_t width, height;
    pt_vec3 color;
    float turn; /* Rotation about the map's +Y, in turns. */
    pt_vec3 glow;
    float probability; /* The map's selection probability, among the distant lights. */
    uint32_t is_cube;
    uint32_t visible_suns; /* The camera sees this many suns, from the first. */
    float contrast;        /* The map's brightest texel over its mean. */
    uint32_t z_up;         /* The map's +Y is the world's +Z, and its +Z the world's -Y. */
    uint32_t tag, unused;
} pt_environment;

/* What the camera sees in place of the environment. */
typedef struct {
    pt_sun sun; /* Of a sky. Its cap is 0 if there is none. */
    pt_environment environment;
    uint32_t unused[2];
} pt_backdrop;

/* A scene as kernels see it. */
typedef struct {
    /* The TLAS (top-level acceleration structure). Its leaves hold instances and flattened
     * geometry. */
    pt_kernel_bvh world;
    const pt_instance *instances;
    const pt_affine *motions;
    const pt_kernel_submesh *submeshes;
    const pt_micromap *micromaps; /* For each of `submeshes`. Only with PT_FEATURE_ALPHA. */
    const pt_material *materials;
    /* What fills each solid. Medium 0 is the air. */
    const pt_medium_coefficients *medium_coefficients;
    const pt_volume *volumes;
    const pt_light *lights; /* Repeated for each motion step, if light_stride is not 0. */
    /* For each primitive of an emitting submesh, its index in `lights`; PT_NONE if light sampling
     * never selects the primitive. */
    const uint32_t *light_indices;
    const pt_light_attributes *light_attributes;
    const pt_light_node *light_nodes;
    const uint32_t *light_parents; /* For each pair of sibling nodes, their parent. */
    const uint32_t
        *cluster_nodes; /* With a light tree, the node of each cluster after the first. */
    const uint8_t *light_clusters; /* With a light tree, the cluster of each light. */
    const pt_sun *suns;
    /* A tag for each of `submeshes`, `lights` and `suns`. An array is NULL if all its tags are 0.
     */
    const uint32_t *submesh_tags, *light_tags, *sun_tags;
    /* With light linking, for each receiver, the bits of the sets that do not light it; or NULL. */
    const uint64_t *unlinked_sets;
    const pt_area_node *area_nodes;
    const pt_backdrop *backdrop; /* Or NULL. */
    pt_environment environment;
    uint32_t light_count, light_stride, sun_count, volume_count, medium_count;
    uint32_t traits;           /* PT_TRAIT_* */
    float distant_probability; /* The probability of selecting the environment map or a sun. */
    uint32_t features;
    pt_vec3 center; /* Of a sphere that holds all geometry, at all of the pose's times. */
    float radius;
    uint32_t cluster_count; /* Without the distant lights' cluster. */
    uint32_t area_node_count;
} pt_kernel_scene;

PT_PIN(pt_node, 80, planes, 32);
PT_PIN(pt_primitive, 48, rows[2].word, 44);
PT_PIN(pt_vertex, 16, u, 8);
PT_PIN(pt_corner_attributes, 16, u, 8);
PT_PIN(pt_kernel_bvh, 24, step_stride, 20);
PT_PIN(pt_instance, 128, first_submesh, 120);
PT_PIN(pt_kernel_submesh, 48, object_id, 40);
PT_PIN(pt_ray, 32, direction, 16);
PT_PIN(pt_hit, 20, primitive, 12);
PT_PIN(pt_volume, 112, cells, 88);
PT_PIN(pt_light, 64, radiance, 48);
PT_PIN(pt_light_attributes, 96, corner_attributes, 48);
PT_PIN(pt_light_node, 48, axis, 32);
PT_PIN(pt_area_node, 32, high, 16);
PT_PIN(pt_cdf_entry, 8, guide, 4);
PT_PIN(pt_sun, 32, irradiance, 16);
PT_PIN(pt_environment, 88, color, 32);
PT_PIN(pt_backdrop, 128, environment, 32);
PT_PIN(pt_kernel_scene, 336, environment, 192);
