/* An object of a scene, as its author gave it: before anything is inherited from its ancestors. */
#pragma once

#include "daemon/scene/element.h"
#include "daemon/scene/geometry.h"

/* For pt_object.animation, beside an index and PT_NO_INDEX for none: play each of the file's
 * animations that drives nothing that an earlier one does. */
#define PT_ALL_ANIMATIONS (PT_NO_INDEX - 1)

typedef struct {
    pt_element element;
    const pt_geometry *geometry;   /* NULL for a group. */
    const char *parent, *material; /* Keys, or NULL. */
    uint32_t id;                   /* Or PT_NO_INDEX. */
    bool visible;
    pt_trs trs;
    pt_transform local; /* What `trs` makes. */
    /* Only for a node of a model: */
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
