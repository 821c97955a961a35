/* BVH traversal, in steps that a GPU's lanes can take together. A ray takes the same steps in the
 * same order whatever the other lanes do. */
#pragma once

#include "gpu/kernel/bvh/boxes.h"
#include "gpu/kernel/geom/motion.h"
#include "gpu/kernel/geom/shapes.h"

/* Of two faces this close along a ray, the one turned to the ray wins. */
#define PT_BACK_FACE_ULPS 16u

/* Not a feature of scenes: with it, a trace heeds its pt_ray_rules. */
#define PT_WITH_RULES (1u << 31)

enum { PT_SKIP_FRONTS = 1, PT_SKIP_BACKS = 2 };

typedef struct {
    float near;        /* Hits lie beyond this. */
    uint32_t skips;    /* PT_SKIP_* */
    float alpha_level; /* For blended surfaces; 0 leaves it to chance. */
} pt_ray_rules;

/* The children of one node that a ray has yet to visit. */
typedef struct __attribute__((aligned(8))) {
    uint32_t first;
    /* Bit 3 of nibble i: the child that comes i-th from the back is still to do.
     * Bit 0 of nibble i: slot i holds a node. */
    uint32_t bits;
} pt_node_group;

/* The primitives of one node that a ray has yet to test. */
typedef struct {
    uint32_t first;
    uint32_t present; /* The leaf bits of the node's contents. */
    uint32_t pending;
} pt_primitive_group;

/* In a GPU thread's local memory, which measures faster than a part of it in shared memory. */
typedef struct {
    pt_node_group entries[2 * PT_MAX_DEPTH + 2];
} pt_stack;

typedef struct {
    pt_vec3 origin, inverse; /* In the space of the tree that the ray is in. */
    pt_sheared_ray sheared;
    uint32_t order; /* Four times the octant: the slot to visit last. */
    uint32_t depth;
    pt_node_group nodes;
    pt_primitive_group primitives;
    pt_hit hit;
    /* Only with PT_FEATURE_ALPHA: */
    uint32_t chance;
    /* Only with PT_FEATURE_INSTANCES: */
    pt_vec3 direction, world_origin, world_direction;
    uint32_t instance, instance_depth;
    pt_primitive_group world_primitives;
    const pt_node *tree_nodes;
    const pt_primitive *tree_primitives;
    /* Only with PT_FEATURE_MOTION: */
    float moment;
    uint32_t step_stride;
    /* Only with PT_WITH_RULES: */
    pt_ray_rules rules;
} pt_traversal;

PT_KERNEL_FN void pt_aim(pt_traversal *t, pt_vec3 origin, pt_vec3 direction) {
    t->origin = origin;
    t->direction = direction;
    t->inverse = pt_safe_inverse3(direction);
    t->sheared = pt_shear_ray(origin, direction);
    t->order = (t->inverse.x < 0.0f ? 0u : 4u) | (t->inverse.y < 0.0f ? 0u : 8u) |
               (t->inverse.z < 0.0f ? 0u : 16u);
}

PT_KERNEL_FN void pt_start_at_root(pt_traversal *t) {
    t->nodes.first = 0;
    t->nodes.bits = 0x80000000u;
    t->primitives.first = t->primitives.present = t->primitives.pending = 0;
}

PT_KERNEL_FN void pt_return_to_world(const pt_kernel_scene *scene, pt_traversal *t) {
    t->instance = PT_NONE;
    t->tree_nodes = scene->world.nodes;
    t->tree_primitives = scene->world.primitives;
    t->step_stride = 0;
    pt_aim(t, t->world_origin, t->world_direction);
}

/* Random bits that belong to a ray. */
PT_KERNEL_FN uint32_t pt_ray_chance(pt_vec3 origin, pt_vec3 direction) {
    return (pt_float_bits(origin.x) ^ pt_float_bits(direction.y)) * 0x9e3779b1u +
           (pt_float_bits(origin.y) ^ pt_float_bits(direction.z)) * 0x85ebca6bu +
           (pt_float_bits(origin.z) ^ pt_float_bits(direction.x)) * 0xc2b2ae35u;
}

PT_KERNEL_FN void pt_traversal_begin(const pt_kernel_scene *scene, pt_traversal *t, pt_ray ray) {
    t->world_origin = ray.origin;
    t->world_direction = ray.direction;
    pt_return_to_world(scene, t);
    pt_start_at_root(t);
    t->depth = t->instance_depth = 0;
    t->hit.distance = ray.distance;
    t->hit.u = t->hit.v = 0.0f;
    t->hit.primitive = t->hit.instance = PT_NONE;
    t->chance = pt_ray_chance(ray.origin, ray.direction);
    t->world_primitives = t->primitives;
    t->moment = ray.moment;
}

/* Of the tree that the ray is in. */
PT_KERNEL_FN const pt_primitive *pt_stored_primitive(const pt_kernel_scene *scene,
                                                     const pt_traversal *t, uint32_t index,
                                                     uint32_t features) {
    return ((features & PT_FEATURE_INSTANCES) ? t->tree_primitives : scene->world.primitives) +
           index;
}

/* Moves nibble i to place i ^ octant. The builder put the children in slots such that this is
 * roughly back to front. */
PT_KERNEL_FN uint32_t pt_in_ray_order(uint32_t nibbles, uint32_t order) {
#ifdef __CUDACC__
    if (order & 4u)
        nibbles = (nibbles & 0x08080808u) << 4 | (nibbles >> 4 & 0x08080808u);
    return pt_permute_bytes(nibbles, 0, 0x3210u ^ (order >> 3) * 0x1111u);
#else
    nibbles = (nibbles & 0x0f0f0f0fu) << (order & 4u) | (nibbles & 0xf0f0f0f0u) >> (order & 4u);
    nibbles = (nibbles & 0x00ff00ffu) << (order & 8u) | (nibbles & 0xff00ff00u) >> (order & 8u);
    return nibbles << (order & 16u) | nibbles >> (order & 16u);
#endif
}

/* Visits the nearest child that is still to do. There must be one, and no primitive pending. */
PT_KERNEL_FN void pt_step_node(const pt_kernel_scene *scene, pt_traversal *t, pt_stack *stack,
                               uint32_t features) {
    uint32_t bit = pt_highest_bit(t->nodes.bits & PT_NODE_BITS);
    t->nodes.bits ^= 1u << bit;
    uint32_t earlier_slots = ~(~0u << ((bit ^ t->order) - 3u)) & 0x11111111u;
    const pt_node *nodes = (features & PT_FEATURE_INSTANCES) ? t->tree_nodes : scene->world.nodes;
    const pt_node *address = &nodes[t->nodes.first + pt_count_bits(t->nodes.bits & earlier_slots)];
#ifdef __CUDACC__
    const pt_node fetched = PT_FETCH(address), *node = &fetched;
#else
    const pt_node *node = address;
#endif
#ifdef __CUDACC__
    if (t->nodes.bits & PT_NODE_BITS)
        stack->entries[t->depth++] = t->nodes;
#else
    /* A store costs a CPU less than a branch that it cannot predict. */
    stack->entries[t->depth] = t->nodes;
    t->depth += (t->nodes.bits & PT_NODE_BITS) != 0;
    __builtin_prefetch(&nodes[node->first_child]);
    __builtin_prefetch(pt_stored_primitive(scene, t, node->first_primitive, features));
#endif
    uint32_t hits = pt_hit_boxes(node, t->origin, t->inverse, t->hit.distance) & node->contents;
    t->nodes.first = node->first_child;
    t->nodes.bits =
        pt_in_ray_order(hits & PT_NODE_BITS, t->order) | (node->contents & PT_NODE_BITS) >> 3;
    t->primitives.first = node->first_primitive;
    t->primitives.present = node->contents & PT_LEAF_BITS;
    t->primitives.pending = hits & PT_LEAF_BITS;
}

PT_KERNEL_FN uint32_t pt_word(const pt_primitive *primitive, int which) {
    return PT_FETCH_WORD(&primitive->rows[which].word);
}

PT_KERNEL_FN uint32_t pt_material_of(const pt_kernel_scene *scene, uint32_t tag, uint32_t instance,
                                     uint32_t features) {
    uint32_t own = tag & PT_TAG_MATERIAL;
    if (!(features & PT_FEATURE_INSTANCES) || instance == PT_NONE)
        return own;
    uint32_t replacement = PT_FETCH_WORD(&scene->instances[instance].material);
    return replacement != PT_NONE ? replacement
                                  : own + PT_FETCH_WORD(&scene->instances[instance].first_material);
}

/* Whether the crossing is in front of the ray and before its best hit so far. */
PT_KERNEL_FN bool pt_is_nearer(const pt_kernel_scene *scene, const pt_traversal *t,
                               const pt_primitive *primitive, float distance, uint32_t features) {
    float near = (features & PT_WITH_RULES) ? t->rules.near : 0.0f;
    if (!(distance > near && distance <= t->hit.distance))
        return false;
    if (distance < t->hit.distance || t->hit.primitive == PT_NONE)
        return true;
    if ((features & PT_FEATURE_INSTANCES) && t->instance != t->hit.instance)
        return t->instance < t->hit.instance;
    return pt_word(primitive, PT_WORD_ID) <
           pt_word(pt_stored_primitive(scene, t, t->hit.primitive, features), PT_WORD_ID);
}

PT_KERNEL_FN bool pt_stops_ray(const pt_kernel_scene *scene, const pt_traversal *t,
                               const pt_primitive *primitive, const pt_crossing *crossing,
                               uint32_t features) {
    uint32_t tag = (features & PT_FEATURE_ALPHA) ? pt_word(primitive, PT_WORD_TAG) : 0;
    if (!(tag & PT_TAG_ALPHA))
        return true;
    uint32_t id = pt_word(primitive, PT_WORD_ID);
    uint32_t instance = (features & PT_FEATURE_INSTANCES) ? t->instance : PT_NONE;
    pt_vertex_attributes paint = pt_no_paint();
    if (tag & PT_TAG_ATTRIBUTES) {
        pt_corners corners = pt_fetch_corners(scene, instance, id, features);
        paint = pt_paint_at(&corners, crossing->u, crossing->v);
        if ((features & PT_FEATURE_RICH_ALPHA) && (tag & PT_TAG_CORNER_ATTRIBUTES))
            pt_add_second_uvs(&paint, pt_details_of(scene, instance, id, features), crossing->u,
                              crossing->v);
    } else if ((features & PT_FEATURE_SHAPES) && (tag & PT_TAG_SPHERE)) {
        pt_vec3 from_center = pt_sub(t->origin, pt_corner_a(primitive));
        paint =
            pt_sphere_paint(pt_normalize(pt_along(from_center, t->direction, crossing->distance)));
    }
    float level = (features & PT_WITH_RULES) && t->rules.alpha_level > 0.0f
                      ? t->rules.alpha_level
                      : pt_alpha_level(t->chance ^
                                       pt_hash(2u * id + crossing->front + instance * 0x9e3779b1u));
    return pt_stops_at(&scene->materials[pt_material_of(scene, tag, instance, features)], &paint,
                       level, features & PT_FEATURE_RICH_ALPHA);
}

/* Makes the crossing the ray's hit, if it is nearer and solid. */
PT_KERNEL_FN void pt_consider(const pt_kernel_scene *scene, pt_traversal *t, uint32_t index,
                              const pt_crossing *crossing, uint32_t features) {
    const pt_primitive *primitive = pt_stored_primitive(scene, t, index, features);
    if ((features & PT_WITH_RULES) &&
        (t->rules.skips & (crossing->front ? PT_SKIP_FRONTS : PT_SKIP_BACKS)))
        return;
    float distance = crossing->distance *
                     pt_bits_float(pt_float_bits(1.0f) + (crossing->front ? 0 : PT_BACK_FACE_ULPS));
    if (!pt_is_nearer(scene, t, primitive, distance, features) ||
        !pt_stops_ray(scene, t, primitive, crossing, features))
        return;
    t->hit.distance = distance;
    t->hit.u = crossing->u;
    t->hit.v = crossing->v;
    t->hit.primitive = index;
    if (features & PT_FEATURE_INSTANCES)
        t->hit.instance = t->instance;
}

PT_KERNEL_FN void pt_enter_instance(const pt_kernel_scene *scene, pt_traversal *t, pt_stack *stack,
                                    uint32_t instance, uint32_t features) {
    const pt_instance *stored = &scene->instances[instance];
    pt_affine to_object = pt_to_object_at(scene, stored, t->moment, features);
    stack->entries[t->depth++] = t->nodes;
    t->instance = instance;
    t->instance_depth = t->depth;
    t->world_primitives = t->primitives;
    pt_aim(t, pt_map_point(&to_object, t->origin), pt_map_vector(&to_object, t->direction));
    pt_start_at_root(t);
    t->tree_nodes = stored->tree.nodes;
    t->tree_primitives = stored->tree.primitives;
    if (features & PT_FEATURE_MOTION)
        t->step_stride = PT_FETCH_WORD(&stored->tree.step_stride);
}

PT_KERNEL_FN void pt_test_sphere(const pt_kernel_scene *scene, pt_traversal *t, uint32_t index,
                                 uint32_t features) {
    pt_primitive sphere = PT_FETCH(pt_stored_primitive(scene, t, index, features));
    float enter, leave;
    if (!pt_cross_sphere(pt_sub(t->origin, pt_corner_a(&sphere)), t->direction, sphere.rows[0].b,
                         &enter, &leave))
        return;
    for (int side = 0; side < 2; side++) {
        /* A sphere's u is the distance without the handicap. */
        float distance = side ? leave : enter;
        pt_crossing crossing = {distance, distance, 0.0f, side == 0};
        pt_consider(scene, t, index, &crossing, features);
    }
}

PT_KERNEL_FN bool pt_cross_moving_triangle(const pt_traversal *t, const pt_primitive *stored,
                                           pt_crossing *crossing) {
    pt_primitive triangle = pt_primitive_at(stored, t->step_stride, t->moment);
    uint32_t z = t->sheared.axes[2];
    return pt_cross_corners(&t->sheared, pt_rotate_axes(pt_corner_a(&triangle), z),
                            pt_rotate_axes(pt_corner_b(&triangle), z),
                            pt_rotate_axes(pt_corner_c(&triangle), z), crossing);
}

/* Tests one pending primitive. */
PT_KERNEL_FN void pt_step_primitive(const pt_kernel_scene *scene, pt_traversal *t, pt_stack *stack,
                                    uint32_t features) {
    uint32_t pending = t->primitives.pending;
    uint32_t index =
        t->primitives.first + pt_count_bits(t->primitives.present & ~pending & (pending - 1u));
    t->primitives.pending = pending & (pending - 1u);
    const pt_primitive *primitive = pt_stored_primitive(scene, t, index, features);
    uint32_t kinds = ((features & PT_FEATURE_SHAPES) ? PT_TAG_SPHERE : 0) |
                     ((features & PT_FEATURE_INSTANCES) ? PT_TAG_INSTANCE : 0);
    uint32_t tag = kinds ? pt_word(primitive, PT_WORD_TAG) & kinds : 0;
    pt_crossing crossing;
    if (tag & PT_TAG_INSTANCE)
        pt_enter_instance(scene, t, stack, pt_word(primitive, PT_WORD_ID), features);
    else if (tag & PT_TAG_SPHERE)
        pt_test_sphere(scene, t, index, features);
    else if ((features & PT_FEATURE_MOTION) && t->step_stride
                 ? pt_cross_moving_triangle(t, primitive, &crossing)
                 : pt_cross_triangle(&t->sheared, primitive, &crossing))
        pt_consider(scene, t, index, &crossing, features);
}

PT_KERNEL_FN bool pt_has_work(const pt_traversal *t) {
    return (t->primitives.pending | (t->nodes.bits & PT_NODE_BITS)) != 0;
}

/* Finds the next work when the current groups are used up. Returns false when the ray is done. */
PT_KERNEL_FN bool pt_step_back(const pt_kernel_scene *scene, pt_traversal *t, const pt_stack *stack,
                               uint32_t features) {
    if (pt_has_work(t))
        return true;
    if ((features & PT_FEATURE_INSTANCES) && t->instance != PT_NONE &&
        t->depth == t->instance_depth) {
        t->nodes = stack->entries[--t->depth];
        t->primitives = t->world_primitives;
        pt_return_to_world(scene, t);
        if (pt_has_work(t))
            return true;
    }
    if (t->depth == 0)
        return false;
    t->nodes = stack->entries[--t->depth];
    return true;
}

PT_KERNEL_FN void pt_traverse(const pt_kernel_scene *scene, pt_traversal *t, pt_stack *stack,
                              bool any, uint32_t features) {
    do {
        if (!(features & PT_FEATURE_INSTANCES) || !t->primitives.pending)
            pt_step_node(scene, t, stack, features);
        while (t->primitives.pending && !(any && t->hit.primitive != PT_NONE))
            pt_step_primitive(scene, t, stack, features);
    } while (!(any && t->hit.primitive != PT_NONE) && pt_step_back(scene, t, stack, features));
}

/* The nearest hit; or with `any`, whichever is found first. */
PT_KERNEL_FN pt_hit pt_trace(const pt_kernel_scene *scene, pt_stack *stack, pt_ray ray, bool any,
                             uint32_t features) {
    pt_traversal t;
    pt_traversal_begin(scene, &t, ray);
    pt_traverse(scene, &t, stack, any, features);
    return t.hit;
}

/* The nearest hit that the rules allow. One copy serves all that is not on a path's usual way. */
PT_RARE_FN pt_hit pt_trace_by_rules(const pt_kernel_scene *scene, pt_ray ray, pt_ray_rules rules) {
    pt_stack stack;
    pt_traversal t;
    pt_traversal_begin(scene, &t, ray);
    t.rules = rules;
    pt_traverse(scene, &t, &stack, false, PT_FEATURE_ALL | PT_WITH_RULES);
    return t.hit;
}
