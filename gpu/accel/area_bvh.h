/* The BVH in which rays find a scene's area lights: see pt_area_node. */
#pragma once

#include "base/buffer.h"
#include "gpu/accel/light_tree.h"

/* Appends the nodes, which are the light tree's without its other lights. `lights` has `count` for
 * each motion step. */
void pt_area_bvh_build(const pt_light *lights, uint32_t count, uint32_t step_count,
                       const pt_light_tree *tree, pt_buffer *nodes);
