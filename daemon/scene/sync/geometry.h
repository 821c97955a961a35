/* A scene's geometry on the device. Private to this folder.
 *
 * Each visible object is placed in one of three ways. Flattened objects are transformed to the
 * world and share one BLAS, since one level traces faster than two. Instances of a mesh share a
 * BLAS in the mesh's own space, under a TLAS. A deformed object has a BLAS of its own for each
 * pose. The way depends on the graph alone, and not on the edits that led to it, because it changes
 * the rounding of hits. */
#pragma once

#include "daemon/scene/sync/sync.h"
#include "gpu/accel/accel.h"

typedef enum { PT_ABSENT, PT_FLATTENED, PT_INSTANCED, PT_DEFORMED } pt_placement_kind;

/* The vertex attributes that a submesh needs, for its own data and for its material. */
enum {
    PT_NEEDS_VERTICES = 1 << 0,
    PT_NEEDS_CORNERS = 1 << 1,
    PT_NEEDS_TANGENTS_ON_FIRST_UVS = 1 << 2,
    PT_NEEDS_TANGENTS_ON_SECOND_UVS = 1 << 3,
    PT_NEEDS_UV_PASS = 1 << 4, /* Vertices that only the `uv` pass reads, and paths do not. */
    PT_NEEDS_TANGENTS = PT_NEEDS_TANGENTS_ON_FIRST_UVS | PT_NEEDS_TANGENTS_ON_SECOND_UVS,
};

/* A submesh's vertex attributes on the device. All zeros if it needs none. */
typedef struct {
    const pt_resource *owner;
    const uint32_t *indices;
    const pt_vertex *vertices;
    const pt_corner_attributes *corners;
    uint32_t needs; /* That they were written for. */
} pt_resident_attributes;

/* One submesh of one object. The first four members are as in pt_kernel_submesh. */
typedef struct {
    uint32_t material, first_id, first_light;
    uint32_t row; /* In the kernels' table of submeshes. */
    uint32_t needs;
    pt_resident_attributes attributes; /* A deformed object's are in each pose. */
} pt_placed_submesh;

typedef struct {
    pt_resource resource;
    const pt_blas *blas;
} pt_blas_resource;

typedef struct {
    pt_resource resource;
    const pt_topology *topology;
    pt_digest connectivity; /* The `topology` of the geometries that it fits. */
    pt_digest built_for;    /* The geometry whose positions it was built from. */
} pt_topology_resource;

/* A mesh's own arrays on the device, from which kernels flatten it. */
typedef struct {
    pt_resource resource;
    struct {
        const float *positions, *radii;
        pt_vertex_source vertices;
    } submeshes[];
} pt_mesh_source;

/* How one object of the graph is on the device. */
typedef struct {
    pt_placement_kind kind;
    pt_placed_submesh *submeshes;
    uint32_t submesh_count;
    uint32_t material_flags; /* Of all its materials. */
    /* A flattened object is in the static BLAS, from this shape on, or has this subtree; the other
     * is PT_NONE. While it is hidden it keeps its place in the static BLAS, and what it is refitted
     * from, so that showing it again builds nothing. */
    uint32_t first_static_shape, subtree;
    const pt_topology_resource *topology;
    const pt_mesh_source *source;
    /* For the other kinds: */
    uint32_t instance, copy_count; /* The first of the kernels' instances, and how many it has. */
    uint32_t posed;                /* Its place in pt_instance_set.posed. */
    /* Copies that are sampled as lights need rows of their own, since a row finds its lights. They
     * follow those of the first copy. */
    bool has_rows_for_copies;
    uint32_t first_user; /* The first object that is an instance of the same mesh. */
    const pt_blas_resource *blas;
} pt_placement;

typedef struct pt_scene_geometry {
    pt_resource resource;
    pt_placement *placements;         /* One for each object. */
    uint32_t *visible, visible_count; /* The objects that are not PT_ABSENT, in order. */
    uint32_t row_count, instance_count, posed_count;
    uint32_t features;
    bool has_deformed, has_moving; /* The second is set by the first too. */
    bool has_many_copies;
    uint64_t strand_count; /* Each strand's last primitive is degenerate, by design. */
    uint64_t triangles;
    pt_primitive_totals of_instanced; /* With each mesh counted once. */
    struct {
        const pt_blas_resource *base; /* The static BLAS, or NULL. */
        pt_dynamic_blas *dynamic;     /* NULL while the static BLAS is all of it. */
        pt_kernel_bvh kernel;
        pt_primitive_totals totals;
    } flattened;
} pt_scene_geometry;

/* What the steps that make a pt_scene_geometry share. */
typedef struct {
    const pt_sync_params *params;
    const pt_material *materials;
    pt_scene_geometry *geometry;
    const pt_scene_geometry *last; /* Or NULL. */
    pt_arena scratch;
} pt_geometry_sync;

static inline uint32_t pt_row_set_count(const pt_placement *placement) {
    return placement->has_rows_for_copies ? placement->copy_count : 1;
}

static inline pt_object_change pt_change_of(const pt_sync_params *params, uint32_t object) {
    if (!params->last)
        return (pt_object_change){.previous = PT_NO_INDEX};
    return params->changes->objects ? params->changes->objects[object]
                                    : (pt_object_change){.previous = object};
}

static inline pt_accel_memory pt_accel_memory_of(pt_resource *resource) {
    return (pt_accel_memory){
        .host = &resource->host, .device = &resource->device, .cancelled = resource->cancelled};
}

/* ---- geometry.c ---- */

/* The caller releases the result. */
const pt_scene_geometry *pt_sync_geometry(const pt_sync_params *params,
                                          const pt_material *materials, pt_error *err);
/* A submesh of `geometry` under a transform, with its arrays on the host. `submesh` is NULL for a
 * sphere, and may be a deformed copy of one of the geometry's. */
pt_shape pt_shape_of(const pt_geometry *geometry, const pt_submesh *submesh,
                     const pt_transform *to_world, bool mirrored);
static inline bool pt_mirrors(const pt_transform *transform) {
    return pt_transform_determinant(transform) < 0;
}
/* Returns false. */
bool pt_too_far(const pt_graph_object *object, pt_error *err);

/* ---- layout.c ---- */

/* Chooses each object's kind, and fills in all of its submeshes but `row` and `attributes`. */
bool pt_geometry_lay_out(pt_geometry_sync *s, pt_error *err);

/* ---- flattened.c ---- */

/* Makes the BLAS of the flattened objects, and gives their submeshes the first rows. */
bool pt_geometry_flatten(pt_geometry_sync *s, pt_error *err);

/* ---- mesh_source.c ---- */

const pt_mesh_source *pt_mesh_source_obtain(pt_resource *user, const pt_geometry *geometry,
                                            pt_error *err);
/* Fits any geometry with the same triangles; or with `exact`, is built for these very positions. */
const pt_topology_resource *pt_topology_obtain(pt_resource *user, const pt_geometry *geometry,
                                               bool exact, pt_error *err);
/* Makes the topologies and sources of many small meshes on all cores, so that the two functions
 * above find them in the cache while `user` lives. It reorders `geometries`. What fails here is
 * left for those functions to make, and to report. */
void pt_refit_data_prepare(pt_resource *user, const pt_geometry **geometries, size_t count);

/* ---- attributes.c ---- */

typedef struct {
    const pt_geometry *geometry;
    uint32_t number;           /* Of the submesh in the geometry. */
    const pt_submesh *submesh; /* That one, or a deformed copy. */
    const pt_transform *to_world;
    bool mirrored;
    uint32_t needs;
    pt_resident_attributes *result;
} pt_attribute_request;

/* Writes attributes on the host, and uploads them as memory of `owner`. */
bool pt_attributes_upload(pt_resource *owner, const pt_attribute_request *requests, size_t count,
                          pt_error *err);
/* The same through the cache, for submeshes that are not deformed. */
bool pt_attributes_obtain(pt_resource *user, const pt_attribute_request *requests, size_t count,
                          pt_error *err);
/* Gives the flattened objects their attributes: the last scene's where they still hold. */
bool pt_geometry_flatten_attributes(pt_geometry_sync *s, pt_error *err);

/* ---- instances.c and deformed.c ---- */

/* A deformed object in one pose. */
typedef struct {
    pt_resource resource;
    pt_deformed_blas blas;
    pt_resident_attributes *attributes;         /* For each submesh. */
    const pt_mesh *meshes[PT_MAX_MOTION_STEPS]; /* In the world; kept only if it emits. */
} pt_deformed_object;

typedef struct {
    bool is_single; /* It is rigid, and has no `instances`. */
    pt_transform world;
    pt_box tight_box;                   /* Empty until it has been measured. */
    const pt_deformed_object *deformed; /* Or NULL. */
} pt_posed_instance;

/* The geometry of one pose: the instances in their places, and the table of submeshes. */
typedef struct pt_instance_set {
    pt_resource resource;
    pt_kernel_bvh world;
    const pt_instance *instances;
    const pt_affine *motions;
    const pt_kernel_submesh *submeshes;
    pt_box bounds; /* Only at rest. */
    pt_primitive_totals of_deformed;
    pt_posed_instance
        *posed;    /* For each object that is not flattened. On the host, as are the boxes. */
    pt_box *boxes; /* Empty for an instance that is left out. */
    const pt_tlas *tlas;
} pt_instance_set;

/* What the steps that make a pose share. */
typedef struct {
    pt_pose *pose;
    const pt_device_scene *scene;
    const pt_graph *graph;
    const pt_timing *timing;
    uint32_t step_count;
    pt_transform *worlds[PT_MAX_MOTION_STEPS]; /* Of all objects; NULL at rest. */
    pt_arena *scratch;
} pt_posing;

/* The world transform of an object, or of the root for PT_NO_INDEX, at a motion step. */
static inline pt_transform pt_posed(const pt_posing *p, uint32_t object, uint32_t step) {
    return object == PT_NO_INDEX ? pt_graph_root(p->graph)
           : p->worlds[step]     ? p->worlds[step][object]
                                 : p->graph->objects[object].world;
}

/* The same for the parent of a light or a medium. */
static inline pt_transform pt_posed_parent(const pt_posing *p, uint32_t parent, uint32_t step) {
    pt_transform world = pt_posed(p, parent, step);
    return parent == PT_NO_INDEX ? world : pt_parent_space(p->graph->objects[parent].object, world);
}

/* `sync` is the sync that the rest pose belongs to, or NULL for a timed pose. The caller releases
 * the result. */
const pt_instance_set *pt_pose_instances(const pt_posing *p, const pt_sync_params *sync,
                                         pt_error *err);
const pt_deformed_object *pt_deformed_obtain(pt_resource *user, const pt_posing *p, uint32_t object,
                                             pt_error *err);

/* PT_SUBMESH_MIRRORED if flattening has swapped two corners of the object's triangles; or else 0.
 */
static inline uint32_t pt_mirrored_flag(const pt_posing *p, uint32_t object) {
    pt_transform now = pt_posed(p, object, PT_STEP_NOW);
    bool is_flattened = p->scene->geometry->placements[object].kind != PT_INSTANCED;
    return is_flattened && pt_mirrors(&now) ? PT_SUBMESH_MIRRORED : 0;
}

/* Without an inverse, rays at this time are sent to where they meet nothing. */
static inline void pt_instance_set_transform(pt_instance *instance, const pt_transform *world,
                                             const pt_transform *inverse) {
    instance->to_world = pt_transform_narrow(world);
    instance->to_object = inverse ? pt_transform_narrow(inverse)
                                  : (pt_affine){{{1, 0, 0, 1e30f}, {0, 1, 0, 1e30f}, {0, 0, 1, 0}}};
}

static inline bool pt_box_is_in_reach(pt_box box) {
    pt_vec3 sum = pt_add(box.low, box.high);
    return pt_box_reach(box) <= 2 * PT_MAX_COORDINATE && !isnan(sum.x + sum.y + sum.z);
}

/* ---- copies.c ---- */

/* Copy i has the world transform `outer` after matrix i after `inner`. */
typedef struct {
    const pt_array *matrices; /* NULL for what has no instances. It appears once, at `inner`. */
    uint32_t count;
    pt_transform outer, inner;
} pt_copies;

/* The copies of something that lies at `world`, and belongs to an object or to PT_NO_INDEX. */
pt_copies pt_copies_of(const pt_posing *p, uint32_t object, uint32_t step, pt_transform world);
pt_transform pt_copy_world(const pt_copies *copies, size_t number);

/* The work of placing the copies of one object, of which there may be only one. */
typedef struct {
    uint32_t object, step_count;
    uint32_t stride;     /* From one copy's first row to the next copy's. */
    pt_instance shared;  /* All of the first instance but its transforms. */
    const pt_blas *blas; /* NULL for a deformed mesh, which is already in the world. */
    pt_box box;          /* Of what the BLAS holds. */
    /* The results. A box is over all motion steps that rays can meet. It is empty if the copy is
     * flat at all of them, as animators hide things by a scale of 0. */
    pt_instance *instances;
    pt_box *boxes;
    pt_affine *motions; /* NULL if there is one motion step. */
} pt_copy_task;

bool pt_copies_place(const pt_posing *p, const pt_copy_task *task, pt_error *err);
