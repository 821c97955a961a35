/* A participating medium of a scene: fog or smoke in a box. The members have the names, units and
 * meanings of the keys of a scene document. */
#pragma once

#include "daemon/scene/element.h"
#include "daemon/scene/transform.h"

typedef struct {
    pt_element element;
    const char *parent; /* A key, or NULL. */
    bool visible;
    pt_vec3 albedo;
    float density, anisotropy;
    const pt_model *grid; /* NULL for a homogeneous medium. */
    const pt_vec4 *ramp;  /* Or NULL. */
    uint32_t ramp_count;
    bool has_bounds;
    pt_point low, high;
} pt_scene_medium;
