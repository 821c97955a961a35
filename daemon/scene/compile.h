/* From a source to the arrays that kernels read, in two steps. A design is all that holds at any
 * time: materials, the environment, and the trees of meshes. A pose puts those in their places. */
#pragma once

#include "daemon/scene/textures.h"
#include "daemon/scene/trees.h"

/* A mesh or a sphere in its own space, for the objects that are instances of it. */
typedef struct {
    uint32_t users;
    uint64_t triangles;
    pt_strip *strips; /* One for each part. NULL if nothing is an instance of it. */
    const pt_tree *tree;
} pt_shape;

/* A visible object with a shape. */
typedef struct {
    uint32_t object;
    enum { PT_COPIED, PT_INSTANCED, PT_DEFORMED } how;
    pt_shape *shape;
    pt_strip *strips; /* Give its ids. An instance's are its shape's. */
    uint32_t strip_count;
    uint32_t material_flags; /* Of all its materials. */
    uint32_t first_span, instance;
} pt_placement;

/* A medium's resident parts. */
typedef struct {
    pt_medium kernel; /* But for its place. */
    pt_transform from_unit;
    bool fills_scene; /* It has no from_unit. */
    float peak;
} pt_fog;

typedef struct {
    const char *key;
    pt_look look;
    pt_texture_data table;
} pt_named_look;

/* Set the first two fields and zero the rest. */
typedef struct {
    pt_kit kit;
    uint64_t max_triangles;

    pt_kernel_scene kernel; /* Without what a pose adds. */
    pt_material *materials;
    pt_texture_source *emissive_maps; /* For each material. */
    bool *material_used;
    pt_buffer interiors; /* pt_medium_coefficients */
    pt_map interior_numbers;
    bool catches_shadows, has_smooth_meshes;

    pt_placement *placements;
    uint32_t placement_count, span_count, instance_count;
    const pt_tree *copies;       /* Of all that is PT_COPIED. */
    uint32_t copies_instance;    /* Or PT_NONE if they go in the scene's own tree. */
    uint64_t repeated_triangles; /* What copies of all repeated meshes would add. */
    uint64_t triangles;          /* As in the files, with instances counted. */
    uint64_t degenerate;         /* Stored triangles that were left out for having no area, */
    uint64_t not_finite;         /* and for a corner that is not a number, or is too far away. */

    float sky_power;      /* What sampling the environment finds, as irradiance; 0 if it is not. */
    pt_sun sky_sun;       /* Of no irradiance, if there is none. */
    pt_fog *fogs;         /* One for each of the source's media. */
    pt_named_look *looks; /* Ending in one without a key. */
} pt_design;

/* The result points into the source. Free it either way. */
bool pt_design_make(pt_design *design, const pt_source *source, pt_error *err);
void pt_design_free(pt_design *design);

/* Whether a source in which objects have only moved would be laid out as the design is, and the
 * moves are small enough for a pose to make. */
bool pt_layout_holds(const pt_design *design, const pt_source *source);

/* The steps of pt_design_make. */
bool pt_design_materials(pt_design *design, const pt_source *source, pt_error *err);
bool pt_design_layout(pt_design *design, const pt_source *source, pt_error *err);
bool pt_design_environment(pt_design *design, const pt_source *source, pt_error *err);
bool pt_design_media(pt_design *design, const pt_source *source, pt_error *err);
/* Gives a material its textures, and the scene its features. One that nothing shows costs neither.
 */
bool pt_use_material(pt_design *design, const pt_source *source, uint32_t number, pt_error *err);

/* The times that a picture needs, in seconds. Without `timed`, it shows the rest pose. */
typedef struct {
    bool timed;
    double time, shutter;
    double interval; /* To where motion vectors point; 0 if there are none. */
} pt_timing;

uint32_t pt_motion_step_count(const pt_timing *timing);
double pt_motion_step_time(const pt_timing *timing, uint32_t key);

/* Set `kit` and zero the rest. */
typedef struct {
    pt_kit kit;
    pt_kernel_scene kernel;
    pt_box bounds;                   /* Tight at rest; a timed pose keeps those. */
    uint64_t degenerate, not_finite; /* Among the triangles that deform. */
    /* For a pose that starts from this one: */
    pt_kernel_tree copies;
    pt_box copies_box;
    pt_instance *instances;
    pt_transform *worlds; /* Of each instance. */
    pt_box *boxes;        /* Empty for one that is left out. */
    pt_box *tight_boxes;  /* Empty for one that has not been measured. */
    pt_bvh top;
    size_t moved; /* Instances since `top` was built. */
} pt_pose;

/* `base` is NULL, or a pose of the same design; a timed pose needs the one at rest. */
bool pt_pose_make(pt_pose *pose, const pt_design *design, const pt_source *source,
                  const pt_timing *timing, const pt_pose *base, pt_error *err);
void pt_pose_free(pt_pose *pose);

/* What the steps of pt_pose_make share. */
typedef struct {
    pt_pose *pose;
    const pt_design *design;
    const pt_source *source;
    const pt_timing *timing;
    uint32_t key_count;
    pt_transform *worlds[PT_MAX_MOTION_STEPS]; /* Of all objects; NULL at rest. */
    pt_strip **deformed; /* For each instance that deforms, its strips at each key in turn. */
    pt_span *spans;
    pt_arena scratch;
} pt_posing;

static inline pt_transform pt_posed(const pt_posing *p, uint32_t object, uint32_t key) {
    return object == PT_NO_INDEX ? pt_source_root(p->source)
           : p->worlds[key]      ? p->worlds[key][object]
                                 : pt_object_at(p->source, object)->world;
}

/* A part of a placement, in the world at a key. */
pt_strip pt_posed_strip(const pt_posing *p, const pt_placement *placement, uint32_t part,
                        uint32_t key);
pt_vec3 pt_fixture_intensity(const pt_source_fixture *light);
bool pt_fixture_direction(const pt_posing *p, const pt_source_fixture *light, uint32_t key,
                          pt_vec3 *direction, pt_error *err);
/* Returns false. */
bool pt_too_far(const pt_source_object *object, pt_error *err);

bool pt_pose_copies(pt_posing *p, const pt_pose *base, pt_error *err);
bool pt_pose_instances(pt_posing *p, const pt_pose *base, pt_error *err);
bool pt_pose_lights(pt_posing *p, pt_error *err);
bool pt_pose_suns(pt_posing *p, pt_error *err);
bool pt_pose_media(pt_posing *p, pt_error *err);
