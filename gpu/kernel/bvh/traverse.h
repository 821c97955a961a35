/* Traversal of the two-level BVH: the TLAS, and the BLAS of each instance that a ray enters. The
 * nodes are 8-wide and are visited in octant order (Ylitie, Karras and Laine 2017).
 *
 * Traversal is split into node steps and primitive steps, so that the lanes of a warp can take the
 * same kind of step together. A ray takes the same steps in the same order whatever the other lanes
 * do. */
#pragma once

#include "gpu/kernel/bvh/boxes.h"
#include "gpu/kernel/geom/motion.h"
#include "gpu/kernel/geom/segment.h"
#include "gpu/kernel/light/tags.h"

/* A back face counts as this many ulps further along the ray, so that of two touching faces the
 * front face wins. */
#define PT_BACK_FACE_ULPS 16u

/* A bit to add to a set of features, which makes traversal obey its pt_ray_filter. */
#define PT_WITH_RAY_FILTER (1u << 31)

enum { PT_SKIP_FRONTS = 1, PT_SKIP_BACKS = 2 };

/* Restricts the hits that a ray accepts. */
typedef struct {
    float near;               /* Hits must lie beyond this distance. */
    uint32_t skips;           /* PT_SKIP_* */
    bool keeps_near_blockers; /* `near` holds only for surfaces that shadow rays pass through. */
    /* A blended surface stops the ray where its alpha is at least this; 0 means a random threshold.
     */
    float alpha_threshold;
    uint32_t ray_kinds;   /* PT_RAY_*; 0 stands for a camera ray. */
    bool keeps_to_object; /* The ray meets only `object`, in `instance` or in the TLAS, and no
                             strand. */
    uint32_t object, instance;
} pt_ray_filter;

/* The children of one node that a ray has yet to visit. */
typedef struct __attribute__((aligned(8))) {
    uint32_t first;
    /* Bit 3 of nibble i: the child that comes i-th from the back is still to be visited.
     * Bit 0 of nibble i: slot i holds an inner node. */
    uint32_t bits;
} pt_node_group;

/* The primitives of one node that a ray has yet to test. */
typedef struct {
    uint32_t first;
    uint32_t present; /* The leaf bits of the node's contents. */
    uint32_t pending;
} pt_primitive_group;

/* On a GPU the stack is in local memory, which measures faster than keeping a part in shared
 * memory. */
typedef struct {
    pt_node_group entries[2 * PT_BVH_MAX_DEPTH + 2];
} pt_bvh_stack;

/* The state of one ray's traversal, apart from its stack. */
typedef struct {
    pt_vec3 origin, inverse; /* The origin and 1 / direction, in the current tree's space. */
    pt_sheared_ray sheared;
    uint32_t order; /* Four times the octant: the slot to visit last. */
    uint32_t depth; /* Of the stack. */
    pt_node_group nodes;
    pt_primitive_group primitives;
    pt_hit hit;
    /* Only with PT_FEATURE_ALPHA: */
    float alpha_seed; /* See pt_bvh_alpha_seed. */
    bool is_shadow;   /* Only with PT_FEATURE_RICH_ALPHA, in a job of light paths. */
    /* Only with PT_FEATURE_INSTANCES: */
    pt_vec3 direction, world_origin, world_direction;
    uint32_t instance;                   /* Whose BLAS the ray is in, or PT_NONE in the TLAS. */
    uint32_t instance_depth;             /* The stack's depth on entering that BLAS. */
    pt_primitive_group world_primitives; /* Still to be tested on returning to the TLAS. */
    const pt_node *tree_nodes;
    const pt_primitive *tree_primitives;
    /* Only with PT_FEATURE_MOTION: */
    float time;
    uint32_t step_stride;
    /* Only with PT_FEATURE_VISIBILITY: */
    uint32_t ray_kinds; /* PT_RAY_*. The ray meets what any of them sees. */
    /* Only with PT_WITH_RAY_FILTER: */
    pt_ray_filter filter;
} pt_bvh_traversal;

/* Sets the ray, in the space of the tree that it enters, and all that is derived from it. */
PT_KERNEL_FN void pt_bvh_set_ray(pt_bvh_traversal *t, pt_vec3 origin, pt_vec3 direction) {
    t->origin = origin;
    t->direction = direction;
    t->inverse = pt_safe_inverse3(direction);
    t->sheared = pt_shear_ray(origin, direction);
    t->order = (t->inverse.x < 0.0f ? 0u : 4u) | (t->inverse.y < 0.0f ? 0u : 8u) |
               (t->inverse.z < 0.0f ? 0u : 16u);
}

PT_KERNEL_FN void pt_bvh_start_at_root(pt_bvh_traversal *t, uint32_t root) {
    t->nodes.first = root;
    t->nodes.bits = 0x80000000u;
    t->primitives.first = t->primitives.present = t->primitives.pending = 0;
}

PT_KERNEL_FN void pt_bvh_enter_tlas(const pt_kernel_scene *scene, pt_bvh_traversal *t) {
    t->instance = PT_NONE;
    t->tree_nodes = scene->world.nodes;
    t->tree_primitives = scene->world.primitives;
    t->step_stride = 0;
    pt_bvh_set_ray(t, t->world_origin, t->world_direction);
}

/* Random bits that depend only on the ray, so that tracing it again gives the same result. */
PT_KERNEL_FN uint32_t pt_ray_hash(pt_vec3 origin, pt_vec3 direction) {
    return (pt_float_bits(origin.x) ^ pt_float_bits(direction.y)) * 0x9e3779b1u +
           (pt_float_bits(origin.y) ^ pt_float_bits(direction.z)) * 0x85ebca6bu +
           (pt_float_bits(origin.z) ^ pt_float_bits(direction.x)) * 0xc2b2ae35u;
}

/* The stochastic alpha test needs two things of a ray, and one float holds both, to spare a
 * register. Its mantissa is random bits. Its exponent is that of the origin's distance from zero,
 * in lengths of the direction, which sets the rounding error of a hit's distance. */
PT_KERNEL_FN float pt_bvh_alpha_seed(const pt_bvh_traversal *t) {
    float scale = pt_largest(pt_abs(t->origin)) * -pt_largest(pt_negate(pt_abs(t->inverse)));
    return pt_bits_float((pt_float_bits(pt_clamp(scale, 1e-30f, 1e30f)) & 0x7f800000u) |
                         pt_ray_hash(t->origin, t->direction) >> 9);
}

/* The alpha that a blended surface needs to stop the ray at this distance. The ray is cut into
 * intervals of about 2^-16 of its coordinates, at a random phase, and each has a random threshold.
 * So faces that touch, such as the two sides of a sheet, share a threshold and count as one layer,
 * while separate layers are independent. */
PT_KERNEL_FN float pt_bvh_alpha_threshold(const pt_bvh_traversal *t, float distance) {
    uint32_t seed = pt_float_bits(t->alpha_seed);
    uint32_t interval = (pt_float_bits(distance + t->alpha_seed) + (seed & 0xffu)) >> 8;
    return pt_alpha_random_threshold(seed ^ pt_hash(interval));
}

PT_KERNEL_FN void pt_bvh_begin(const pt_kernel_scene *scene, pt_bvh_traversal *t, pt_ray ray) {
    t->world_origin = ray.origin;
    t->world_direction = ray.direction;
    pt_bvh_enter_tlas(scene, t);
    pt_bvh_start_at_root(t, scene->world.root);
    t->depth = t->instance_depth = 0;
    t->hit.distance = ray.distance;
    t->hit.u = t->hit.v = 0.0f;
    t->hit.primitive = t->hit.instance = PT_NONE;
    t->alpha_seed = pt_bvh_alpha_seed(t);
    t->is_shadow = false;
    t->ray_kinds = PT_RAY_CAMERA;
    t->world_primitives = t->primitives;
    t->time = ray.time;
}

/* The address of a primitive in the tree that the ray is in. */
PT_KERNEL_FN const pt_primitive *pt_bvh_primitive(const pt_kernel_scene *scene,
                                                  const pt_bvh_traversal *t, uint32_t index,
                                                  uint32_t features) {
    return ((features & PT_FEATURE_INSTANCES) ? t->tree_primitives : scene->world.primitives) +
           index;
}

/* Moves nibble i to place i ^ octant. The builder assigns children to slots so that the result is
 * roughly in order from back to front. */
PT_KERNEL_FN uint32_t pt_bvh_octant_order(uint32_t nibbles, uint32_t order) {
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

/* Visits the nearest pending node, and tests its children's boxes. A node must be pending, and no
 * primitive may be. */
PT_KERNEL_FN void pt_bvh_step_node(const pt_kernel_scene *scene, pt_bvh_traversal *t,
                                   pt_bvh_stack *stack, uint32_t features) {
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
    __builtin_prefetch(pt_bvh_primitive(scene, t, node->first_primitive, features));
#endif
    uint32_t hits =
        pt_bvh_intersect_boxes(node, t->origin, t->inverse, t->hit.distance) & node->contents;
    t->nodes.first = node->first_child;
    t->nodes.bits =
        pt_bvh_octant_order(hits & PT_NODE_BITS, t->order) | (node->contents & PT_NODE_BITS) >> 3;
    t->primitives.first = node->first_primitive;
    t->primitives.present = node->contents & PT_LEAF_BITS;
    t->primitives.pending = hits & PT_LEAF_BITS;
}

/* `which` is a PT_WORD_*. */
PT_KERNEL_FN uint32_t pt_primitive_word(const pt_primitive *primitive, int which) {
    return PT_FETCH_WORD(&primitive->rows[which].word);
}

PT_KERNEL_FN bool pt_is_segment(const pt_primitive *primitive, uint32_t features) {
    return (features & PT_FEATURE_CURVES) &&
           pt_primitive_word(primitive, PT_WORD_KIND) == PT_PRIMITIVE_SEGMENT;
}

/* The rows that the primitives of an instance's BLAS count from, or those of the TLAS for PT_NONE.
 */
PT_KERNEL_FN const pt_kernel_submesh *pt_instance_submeshes(const pt_kernel_scene *scene,
                                                            uint32_t instance, uint32_t features) {
    if (!(features & PT_FEATURE_INSTANCES) || instance == PT_NONE)
        return scene->submeshes;
    return scene->submeshes + PT_FETCH_WORD(&scene->instances[instance].first_submesh);
}

/* A hit's row in the scene's submeshes. */
PT_KERNEL_FN uint32_t pt_hit_submesh(const pt_kernel_scene *scene, const pt_hit *hit,
                                     uint32_t features) {
    return (uint32_t)(pt_instance_submeshes(scene, hit->instance, features) - scene->submeshes) +
           pt_primitive_word(PT_TREE(scene, hit->instance, features, primitives) + hit->primitive,
                             PT_WORD_SUBMESH);
}

PT_KERNEL_FN const pt_material *pt_hit_material(const pt_kernel_scene *scene, const pt_hit *hit,
                                                uint32_t features) {
    const pt_primitive *primitive =
        PT_TREE(scene, hit->instance, features, primitives) + hit->primitive;
    const pt_kernel_submesh *submesh = pt_instance_submeshes(scene, hit->instance, features) +
                                       pt_primitive_word(primitive, PT_WORD_SUBMESH);
    return &scene->materials[PT_FETCH_WORD(&submesh->material)];
}

PT_KERNEL_FN uint32_t pt_primitive_id(const pt_kernel_submesh *rows,
                                      const pt_primitive *primitive) {
    return PT_FETCH_WORD(&rows[pt_primitive_word(primitive, PT_WORD_SUBMESH)].first_id) +
           pt_primitive_word(primitive, PT_WORD_INDEX);
}

/* Whether a distance is in front of the ray and nearer than its hit so far. Ties go to the lower
 * instance and then the lower id, so the result does not depend on the order of traversal. */
PT_KERNEL_FN bool pt_bvh_is_nearer(const pt_kernel_scene *scene, const pt_bvh_traversal *t,
                                   const pt_primitive *primitive, float distance,
                                   uint32_t features) {
    float near = (features & PT_WITH_RAY_FILTER) ? t->filter.near : 0.0f;
    if ((features & PT_WITH_RAY_FILTER) && t->filter.keeps_near_blockers && distance <= near) {
        uint32_t material = PT_FETCH_WORD(
            &pt_instance_submeshes(scene, t->instance,
                                   features)[pt_primitive_word(primitive, PT_WORD_SUBMESH)]
                 .material);
        if (!(PT_FETCH_WORD(&scene->materials[material].base.flags) & PT_MATERIAL_PASS_THROUGH))
            near = 0.0f;
    }
    if (!(distance > near && distance <= t->hit.distance))
        return false;
    if (distance < t->hit.distance || t->hit.primitive == PT_NONE)
        return true;
    if ((features & PT_FEATURE_INSTANCES) && t->instance != t->hit.instance)
        return t->instance < t->hit.instance;
    const pt_primitive *rival = pt_bvh_primitive(scene, t, t->hit.primitive, features);
    const pt_kernel_submesh *rows = pt_instance_submeshes(scene, t->instance, features);
    return pt_primitive_id(rows, primitive) < pt_primitive_id(rows, rival);
}

PT_KERNEL_FN uint32_t pt_micromap_state(const pt_micromap *micromap, uint32_t triangle,
                                        const pt_intersection *at) {
    bool mirrored = micromap->flags & PT_SUBMESH_MIRRORED;
    float side = (float)micromap->side;
    uint32_t column = (uint32_t)pt_clamp((mirrored ? at->v : at->u) * side, 0.0f, side - 1.0f),
             row = (uint32_t)pt_clamp((mirrored ? at->u : at->v) * side, 0.0f, side - 1.0f);
    uint32_t cell = (triangle * micromap->side + row) * micromap->side + column;
    return PT_FETCH_WORD(&micromap->states[cell / PT_MICROMAP_CELLS_IN_WORD]) >>
               2u * (cell % PT_MICROMAP_CELLS_IN_WORD) &
           3u;
}

/* The row, in the scene's submeshes, of a primitive of the tree that the ray is in. */
PT_KERNEL_FN uint32_t pt_bvh_submesh(const pt_kernel_scene *scene, const pt_bvh_traversal *t,
                                     const pt_primitive *primitive, uint32_t features) {
    uint32_t row = pt_primitive_word(primitive, PT_WORD_SUBMESH);
    if ((features & PT_FEATURE_INSTANCES) && t->instance != PT_NONE)
        row += PT_FETCH_WORD(&scene->instances[t->instance].first_submesh);
    return row;
}

PT_KERNEL_FN bool pt_bvh_is_visible(const pt_kernel_scene *scene, const pt_bvh_traversal *t,
                                    const pt_primitive *primitive, uint32_t features) {
    return !pt_uses_visibility(scene, features) ||
           (t->ray_kinds & ~pt_submesh_tag(scene, pt_bvh_submesh(scene, t, primitive, features)));
}

PT_KERNEL_FN bool pt_bvh_filter_may_meet(const pt_kernel_scene *scene, const pt_bvh_traversal *t,
                                         const pt_primitive *primitive, uint32_t kind,
                                         uint32_t features) {
    if (!(features & PT_FEATURE_SUBSURFACE) || !t->filter.keeps_to_object)
        return true;
    if (kind & (PT_PRIMITIVE_INSTANCE | PT_PRIMITIVE_SEGMENT))
        return false;
    uint32_t row = pt_bvh_submesh(scene, t, primitive, features);
    return PT_FETCH_WORD(&scene->submeshes[row].object) == t->filter.object;
}

/* Whether the primitive is opaque to this ray at the intersection. */
PT_KERNEL_FN bool pt_bvh_alpha_test(const pt_kernel_scene *scene, const pt_bvh_traversal *t,
                                    const pt_primitive *primitive,
                                    const pt_intersection *intersection, uint32_t features) {
    if (!(features & scene->features & PT_FEATURE_ALPHA))
        return true;
    uint32_t row = pt_bvh_submesh(scene, t, primitive, features);
    const pt_micromap micromap = PT_FETCH(&scene->micromaps[row]);
    if (!micromap.flags)
        return true;
    uint32_t index = pt_primitive_word(primitive, PT_WORD_INDEX);
    uint32_t state = micromap.states ? pt_micromap_state(&micromap, index, intersection)
                                     : (uint32_t)PT_MICROMAP_UNKNOWN;
    if (state != PT_MICROMAP_UNKNOWN)
        return state == PT_MICROMAP_OPAQUE;
    const pt_kernel_submesh submesh = PT_FETCH(&scene->submeshes[row]);
    /* A light path runs against the camera's rays. So its ray to the camera passes the fronts that
     * those stop at, and its other rays meet both sides: see integrator/light_path.h. */
    bool may_pass = scene->features & PT_FEATURE_FROM_LIGHT ? t->is_shadow && intersection->front
                                                            : !intersection->front;
    if ((features & PT_FEATURE_RICH_ALPHA) && may_pass &&
        (PT_FETCH_WORD(&scene->materials[submesh.material].alpha.flags) & PT_ALPHA_FRONT_ONLY))
        return false;
    pt_vertex_attributes attributes = pt_attributes_default();
    if (submesh.flags & PT_SUBMESH_VERTICES) {
        pt_triangle_vertices vertices = pt_is_segment(primitive, features)
                                            ? pt_segment_fetch_vertices(&submesh, index)
                                            : pt_triangle_fetch_vertices(&submesh, index);
        attributes = pt_attributes_interpolate(&vertices, intersection->u, intersection->v);
        if ((features & PT_FEATURE_RICH_ALPHA) && (submesh.flags & PT_SUBMESH_CORNERS))
            pt_attributes_add_second_uvs(&attributes, submesh.corners + (size_t)index * 3,
                                         intersection->u, intersection->v);
    } else if ((features & PT_FEATURE_SHAPES) &&
               pt_primitive_word(primitive, PT_WORD_KIND) == PT_PRIMITIVE_SPHERE) {
        pt_vec3 from_center = pt_sub(t->origin, pt_corner_a(primitive));
        attributes = pt_attributes_on_sphere(
            pt_normalize(pt_along(from_center, t->direction, intersection->distance)));
    }
    float threshold = (features & PT_WITH_RAY_FILTER) && t->filter.alpha_threshold > 0.0f
                          ? t->filter.alpha_threshold
                          : pt_bvh_alpha_threshold(t, intersection->distance);
    return pt_material_alpha_test(&scene->materials[submesh.material], &attributes, threshold,
                                  features & PT_FEATURE_RICH_ALPHA);
}

/* Makes an intersection the ray's hit, if it is nearer and passes the filter and the alpha test. */
PT_KERNEL_FN void pt_bvh_report_intersection(const pt_kernel_scene *scene, pt_bvh_traversal *t,
                                             uint32_t index, const pt_intersection *intersection,
                                             uint32_t features) {
    const pt_primitive *primitive = pt_bvh_primitive(scene, t, index, features);
    if ((features & PT_WITH_RAY_FILTER) &&
        (t->filter.skips & (intersection->front ? PT_SKIP_FRONTS : PT_SKIP_BACKS)))
        return;
    float distance =
        intersection->distance *
        pt_bits_float(pt_float_bits(1.0f) + (intersection->front ? 0 : PT_BACK_FACE_ULPS));
    if (!pt_bvh_is_nearer(scene, t, primitive, distance, features) ||
        !pt_bvh_is_visible(scene, t, primitive, features) ||
        !pt_bvh_alpha_test(scene, t, primitive, intersection, features))
        return;
    t->hit.distance = distance;
    t->hit.u = intersection->u;
    t->hit.v = intersection->v;
    t->hit.primitive = index;
    if (features & PT_FEATURE_INSTANCES)
        t->hit.instance = t->instance;
}

/* Suspends the traversal of the TLAS, and starts at the root of an instance's BLAS. */
PT_KERNEL_FN void pt_bvh_enter_blas(const pt_kernel_scene *scene, pt_bvh_traversal *t,
                                    pt_bvh_stack *stack, uint32_t instance, uint32_t features) {
    const pt_instance *stored = &scene->instances[instance];
    pt_affine to_object = pt_instance_to_object(scene, stored, t->time, features);
    stack->entries[t->depth++] = t->nodes;
    t->instance = instance;
    t->instance_depth = t->depth;
    t->world_primitives = t->primitives;
    pt_bvh_set_ray(t, pt_affine_point(&to_object, t->origin),
                   pt_affine_vector(&to_object, t->direction));
    pt_bvh_start_at_root(t, PT_FETCH_WORD(&stored->bvh.root));
    t->tree_nodes = stored->bvh.nodes;
    t->tree_primitives = stored->bvh.primitives;
    if (features & PT_FEATURE_MOTION)
        t->step_stride = PT_FETCH_WORD(&stored->bvh.step_stride);
}

PT_KERNEL_FN void pt_bvh_intersect_sphere(const pt_kernel_scene *scene, pt_bvh_traversal *t,
                                          uint32_t index, uint32_t features) {
    pt_primitive sphere = PT_FETCH(pt_bvh_primitive(scene, t, index, features));
    float enter, leave;
    if (!pt_sphere_intersect(pt_sub(t->origin, pt_corner_a(&sphere)), t->direction,
                             sphere.rows[0].b, &enter, &leave))
        return;
    for (int side = 0; side < 2; side++) {
        /* A sphere's u holds the exact distance, without PT_BACK_FACE_ULPS, for finding the point.
         */
        float distance = side ? leave : enter;
        pt_intersection intersection = {
            .distance = distance, .u = distance, .v = 0.0f, .front = side == 0};
        pt_bvh_report_intersection(scene, t, index, &intersection, features);
    }
}

PT_KERNEL_FN bool pt_bvh_intersect_segment(const pt_bvh_traversal *t, const pt_primitive *stored,
                                           pt_intersection *intersection) {
    pt_primitive segment = PT_FETCH(stored);
    return pt_segment_intersect(&segment, t->origin, t->direction, intersection);
}

PT_KERNEL_FN bool pt_bvh_intersect_moving_triangle(const pt_bvh_traversal *t,
                                                   const pt_primitive *stored,
                                                   pt_intersection *intersection) {
    pt_primitive triangle = pt_motion_primitive(stored, t->step_stride, t->time);
    uint32_t z = t->sheared.axes[2];
    return pt_triangle_intersect_corners(&t->sheared, pt_rotate_axes(pt_corner_a(&triangle), z),
                                         pt_rotate_axes(pt_corner_b(&triangle), z),
                                         pt_rotate_axes(pt_corner_c(&triangle), z), intersection);
}

/* Tests one pending primitive. */
PT_KERNEL_FN void pt_bvh_step_primitive(const pt_kernel_scene *scene, pt_bvh_traversal *t,
                                        pt_bvh_stack *stack, uint32_t features) {
    uint32_t pending = t->primitives.pending;
    uint32_t index =
        t->primitives.first + pt_count_bits(t->primitives.present & ~pending & (pending - 1u));
    t->primitives.pending = pending & (pending - 1u);
    const pt_primitive *primitive = pt_bvh_primitive(scene, t, index, features);
    uint32_t kinds = ((features & PT_FEATURE_SHAPES) ? PT_PRIMITIVE_SPHERE : 0) |
                     ((features & PT_FEATURE_INSTANCES) ? PT_PRIMITIVE_INSTANCE : 0) |
                     ((features & PT_FEATURE_CURVES) ? PT_PRIMITIVE_SEGMENT : 0);
    uint32_t kind = kinds ? pt_primitive_word(primitive, PT_WORD_KIND) & kinds : 0;
    pt_intersection intersection;
    if ((features & PT_WITH_RAY_FILTER) &&
        !pt_bvh_filter_may_meet(scene, t, primitive, kind, features))
        return;
    if (kind & PT_PRIMITIVE_INSTANCE)
        pt_bvh_enter_blas(scene, t, stack, pt_primitive_word(primitive, PT_WORD_INDEX), features);
    else if (kind & PT_PRIMITIVE_SPHERE)
        pt_bvh_intersect_sphere(scene, t, index, features);
    else if (kind & PT_PRIMITIVE_SEGMENT ? pt_bvh_intersect_segment(t, primitive, &intersection)
             : (features & PT_FEATURE_MOTION) && t->step_stride
                 ? pt_bvh_intersect_moving_triangle(t, primitive, &intersection)
                 : pt_triangle_intersect(&t->sheared, primitive, &intersection))
        pt_bvh_report_intersection(scene, t, index, &intersection, features);
}

PT_KERNEL_FN bool pt_bvh_has_work(const pt_bvh_traversal *t) {
    return (t->primitives.pending | (t->nodes.bits & PT_NODE_BITS)) != 0;
}

/* Pops the stack if no node or primitive is pending, and leaves a BLAS that is finished. Returns
 * false when the traversal is over. */
PT_KERNEL_FN bool pt_bvh_pop(const pt_kernel_scene *scene, pt_bvh_traversal *t,
                             const pt_bvh_stack *stack, uint32_t features) {
    if (pt_bvh_has_work(t))
        return true;
    if ((features & PT_FEATURE_INSTANCES) && t->instance != PT_NONE &&
        t->depth == t->instance_depth) {
        t->nodes = stack->entries[--t->depth];
        t->primitives = t->world_primitives;
        pt_bvh_enter_tlas(scene, t);
        if (pt_bvh_has_work(t))
            return true;
    }
    if (t->depth == 0)
        return false;
    t->nodes = stack->entries[--t->depth];
    return true;
}

PT_KERNEL_FN void pt_bvh_traverse(const pt_kernel_scene *scene, pt_bvh_traversal *t,
                                  pt_bvh_stack *stack, bool any, uint32_t features) {
    do {
        if (!(features & PT_FEATURE_INSTANCES) || !t->primitives.pending)
            pt_bvh_step_node(scene, t, stack, features);
        while (t->primitives.pending && !(any && t->hit.primitive != PT_NONE))
            pt_bvh_step_primitive(scene, t, stack, features);
    } while (!(any && t->hit.primitive != PT_NONE) && pt_bvh_pop(scene, t, stack, features));
}

/* The kinds of a path's ray, from those in the path's state. Light paths run only in scenes that
 * hide nothing but from the camera. */
PT_KERNEL_FN uint32_t pt_path_ray_kinds(const pt_kernel_scene *scene, uint32_t stored) {
    return scene->features & PT_FEATURE_FROM_LIGHT ? (uint32_t)PT_RAY_ANY
           : stored                                ? stored
                                                   : (uint32_t)PT_RAY_CAMERA;
}

/* A light path's shadow ray stands for a camera ray. */
PT_KERNEL_FN uint32_t pt_shadow_ray_kinds(const pt_kernel_scene *scene) {
    return scene->features & PT_FEATURE_FROM_LIGHT ? PT_RAY_CAMERA : PT_RAY_SHADOW;
}

/* The nearest hit; or with `any`, whichever hit is found first. */
PT_KERNEL_FN pt_hit pt_bvh_trace_kinds(const pt_kernel_scene *scene, pt_bvh_stack *stack,
                                       pt_ray ray, uint32_t ray_kinds, bool any,
                                       uint32_t features) {
    pt_bvh_traversal t;
    pt_bvh_begin(scene, &t, ray);
    t.ray_kinds = ray_kinds;
    pt_bvh_traverse(scene, &t, stack, any, features);
    return t.hit;
}

/* The nearest hit of a camera ray; or with `any`, the first that a shadow ray finds. */
PT_KERNEL_FN pt_hit pt_bvh_trace(const pt_kernel_scene *scene, pt_bvh_stack *stack, pt_ray ray,
                                 bool any, uint32_t features) {
    return pt_bvh_trace_kinds(scene, stack, ray,
                              any ? pt_shadow_ray_kinds(scene) : (uint32_t)PT_RAY_CAMERA, any,
                              features);
}

/* The nearest hit that the filter allows. */
PT_KERNEL_FN pt_hit pt_bvh_trace_filtered_with(const pt_kernel_scene *scene, pt_ray ray,
                                               pt_ray_filter filter, uint32_t features) {
    pt_bvh_stack stack;
    pt_bvh_traversal t;
    pt_bvh_begin(scene, &t, ray);
    t.filter = filter;
    t.is_shadow = filter.keeps_near_blockers;
    t.ray_kinds = filter.ray_kinds ? filter.ray_kinds : t.ray_kinds;
    if ((features & PT_FEATURE_INSTANCES) && filter.keeps_to_object && filter.instance != PT_NONE) {
        t.nodes.bits = 0; /* Nothing of the TLAS is left to visit. */
        pt_bvh_enter_blas(scene, &t, &stack, filter.instance, features);
    }
    pt_bvh_traverse(scene, &t, &stack, false, features | PT_WITH_RAY_FILTER);
    return t.hit;
}

/* Passes, transmittance and the medium stack all call this one copy, which has every feature. */
PT_NOINLINE_FN pt_hit pt_bvh_trace_filtered(const pt_kernel_scene *scene, pt_ray ray,
                                            pt_ray_filter filter) {
    return pt_bvh_trace_filtered_with(scene, ray, filter, PT_FEATURE_ALL);
}
