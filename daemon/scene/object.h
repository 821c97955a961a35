/* An object of a scene, as its author gave it: before anything is inherited from its ancestors. */
#pragma once

#include "daemon/scene/element.h"
#include "daemon/scene/geometry.h"

/* For pt_object.animation, beside an index and PT_NO_INDEX for none: play each of the file's
 * animations that drives nothing that an earlier one does. */
#define PT_ALL_ANIMATIONS (PT_NO_INDEX - 1)

/* What an object's `up_axis` and `fit` do to its own shape or model, and not to other children. */
typedef struct {
    pt_transform to_object, from_object;
    bool is_measured;
    pt_point low, high; /* The box of the shape or model before that, if it is measured. */
} pt_fitting;

typedef struct {
    pt_element element;
    const pt_geometry *geometry;   /* NULL for a group. */
    const char *parent, *material; /* Keys, or NULL. */
    uint32_t id, category;         /* Or PT_NO_INDEX. */
    bool visible;
    bool moves; /* Its own keyframes change its transform. */
    pt_visibility visibility;
    pt_trs trs;
    pt_transform local;        /* What `trs` makes. */
    const pt_fitting *fitting; /* Or NULL. `trs` and `local` start with it. */
    const pt_array *instances; /* Or NULL. */
    /* Only for a node of a model: */
    /* The point that its mesh's positions are measured from. `trs` and `local` start with the move
     * to that point, so they and the object's world transform apply to the mesh as it is stored. */
    pt_point mesh_origin;
    const pt_skin *skin;
    const float *weights; /* Of morph targets. */
    uint32_t weight_count;
    /* Only for an object with a file: */
    const pt_model_use *use;
    uint32_t variant; /* Or PT_NO_INDEX. */
    uint32_t animation;
    bool loop;
    double light_scale;
} pt_object;

/* An object's `matrix` as its pt_trs has it. */
static inline pt_transform pt_object_matrix(const pt_object *object, pt_transform matrix) {
    if (!pt_same_point(object->mesh_origin, (pt_point){0}))
        matrix.origin = pt_transform_point(&matrix, object->mesh_origin);
    return object->fitting ? pt_transform_compose(&matrix, &object->fitting->to_object) : matrix;
}

/* The space that an object's children, lights and media are given in, from its world transform. */
static inline pt_transform pt_parent_space(const pt_object *object, pt_transform world) {
    if (!pt_same_point(object->mesh_origin, (pt_point){0}))
        world.origin = pt_transform_point(&world, pt_point_scaled(object->mesh_origin, -1));
    return object->fitting ? pt_transform_compose(&world, &object->fitting->from_object) : world;
}

/* The same for one child, which may be NULL. The nodes of the object's own model are fitted. */
static inline pt_transform pt_space_of_child(const pt_object *object, pt_transform world,
                                             const pt_object *child) {
    return child && object->use && child->element.origin == object->use
               ? world
               : pt_parent_space(object, world);
}
