#include "gpu/accel/area_bvh.h"

#include "gpu/accel/box.h"
#include "gpu/kernel/light/lights.h"

typedef struct {
    const pt_light *lights;
    uint32_t count, step_count;
    const pt_light_tree *tree;
    pt_buffer *nodes;
} builder;

/* A light that moves may face any way between its motion steps. */
static pt_box box_of(const builder *b, uint32_t index) {
    pt_box box = pt_empty_box();
    for (uint32_t step = 0; step < b->step_count; step++) {
        const pt_light *light = &b->lights[index + (size_t)step * b->count];
        pt_vec3 half = pt_add(pt_abs(light->b), pt_abs(light->c));
        if (b->step_count > 1)
            half = pt_splat(pt_length(half));
        box = pt_box_union(box, (pt_box){pt_sub(light->a, half), pt_add(light->a, half)});
    }
    return pt_box_padded(box);
}

/* `child` is as in pt_light_node. Returns the box of the area lights below it. */
static pt_box add_subtree(const builder *b, uint32_t child) {
    uint32_t first = PT_ITEM_COUNT(*b->nodes, pt_area_node), light = PT_NONE;
    pt_box box;
    if (child & PT_LIGHT_LEAF) {
        light = child & ~PT_LIGHT_LEAF;
        if (!pt_light_is_area(&b->lights[light], PT_FEATURE_ALL))
            return pt_empty_box();
        box = box_of(b, light);
    } else {
        pt_box left = add_subtree(b, b->tree->nodes[child].child);
        pt_box right = add_subtree(b, b->tree->nodes[child + 1].child);
        box = pt_box_union(left, right);
        if (pt_box_is_empty(left) || pt_box_is_empty(right))
            return box;
    }
    pt_area_node node = {.low = box.low,
                         .subtree_size = PT_ITEM_COUNT(*b->nodes, pt_area_node) - first + 1,
                         .high = box.high,
                         .light = light};
    pt_buffer_append(b->nodes, &node, sizeof node);
    return box;
}

void pt_area_bvh_build(const pt_light *lights, uint32_t count, uint32_t step_count,
                       const pt_light_tree *tree, pt_buffer *nodes) {
    builder b = {
        .lights = lights, .count = count, .step_count = step_count, .tree = tree, .nodes = nodes};
    if (tree->nodes)
        add_subtree(&b, 0);
    for (uint32_t i = 0; !tree->nodes && i < count; i++)
        add_subtree(&b, PT_LIGHT_LEAF | i);
}
