/* Strips as trees on the device. */
#pragma once

#include "daemon/scene/kit.h"
#include "daemon/scene/outline.h"

/* A tree with no more primitives than this keeps them on the host too. */
#define PT_SMALL_TREE 4096

typedef struct {
    pt_kernel_tree kernel;
    pt_primitive_list list; /* Without the primitives, unless it is small. */
    pt_outline outline;     /* Only if it was asked for. */
    /* For moving some strips of a copy of it: */
    const pt_box *strip_boxes;
    pt_node root;
    uint32_t node_count, primitive_count;
    pt_attributes attributes; /* Only the counts. */
} pt_tree;

/* Says which shape a strip has, wherever it is. */
void pt_recipe_add_shape(pt_recipe *recipe, const pt_source *source, const pt_strip *strip);

/* A piece. */
const pt_tree *pt_still_tree(pt_kit *kit, const pt_source *source, const pt_strip *strips,
                             size_t count, bool with_outline, pt_error *err);
/* For a mesh that deforms: `strips` has `count` for each key. Only the first pose of a mesh builds
 * a BVH, which the others refit. The box holds all that rays can meet; `totals` is of key 0. */
bool pt_deformed_tree(pt_kit *kit, const pt_source *source, const pt_strip *strips, size_t count,
                      uint32_t key_count, pt_kernel_tree *tree, pt_box *box,
                      pt_primitive_list *totals, pt_error *err);
/* Sets the tree's nodes and primitives. */
void pt_upload_bvh(pt_kit *kit, const pt_bvh *bvh, pt_kernel_tree *tree, pt_error *err);
