/* Axis-aligned boxes, and the quantisation of a BVH node's child boxes. The host's builder and the
 * device's refit share this code. */
#pragma once

#include "gpu/kernel/bvh/boxes.h"
#include "gpu/kernel/geom/segment.h"

#define PT_BVH_WIDTH 8

typedef struct {
    pt_vec3 low, high;
} pt_box;

PT_KERNEL_FN pt_box pt_box_make(pt_vec3 low, pt_vec3 high) {
    pt_box box = {low, high};
    return box;
}

PT_KERNEL_FN pt_box pt_empty_box(void) {
    return pt_box_make(pt_splat(INFINITY), pt_splat(-INFINITY));
}

PT_KERNEL_FN bool pt_box_is_empty(pt_box box) {
    return box.low.x > box.high.x || box.low.y > box.high.y || box.low.z > box.high.z;
}

PT_KERNEL_FN pt_box pt_box_with(pt_box box, pt_vec3 point) {
    return pt_box_make(pt_min3(box.low, point), pt_max3(box.high, point));
}

PT_KERNEL_FN pt_box pt_box_union(pt_box a, pt_box b) {
    return pt_box_make(pt_min3(a.low, b.low), pt_max3(a.high, b.high));
}

PT_KERNEL_FN pt_box pt_box_grown(pt_box box, float margin) {
    return pt_box_make(pt_sub(box.low, pt_splat(margin)), pt_add(box.high, pt_splat(margin)));
}

PT_KERNEL_FN pt_vec3 pt_box_size(pt_box box) {
    return pt_sub(box.high, box.low);
}

PT_KERNEL_FN pt_vec3 pt_box_center(pt_box box) {
    return pt_scale(pt_add(box.low, box.high), 0.5f);
}

/* What the surface area heuristic (SAH) takes a box to cost. The box must not be empty. */
PT_KERNEL_FN float pt_box_half_area(pt_box box) {
    pt_vec3 size = pt_box_size(box);
    return size.x * size.y + size.y * size.z + size.z * size.x;
}

PT_KERNEL_FN float pt_axis(pt_vec3 v, unsigned axis) {
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

PT_KERNEL_FN void pt_set_axis(pt_vec3 *v, unsigned axis, float value) {
    *(axis == 0 ? &v->x : axis == 1 ? &v->y : &v->z) = value;
}

/* The exact bounds of a triangle, a sphere or a segment, or the box of an instance. */
PT_KERNEL_FN pt_box pt_primitive_bounds(const pt_primitive *primitive) {
    uint32_t kind = primitive->rows[PT_WORD_KIND].word;
    pt_vec3 a = pt_corner_a(primitive), b = pt_corner_b(primitive);
    if (kind == PT_PRIMITIVE_SPHERE)
        return pt_box_grown(pt_box_make(a, a), b.x);
    if (kind == PT_PRIMITIVE_SEGMENT)
        return pt_box_union(pt_box_grown(pt_box_make(a, a), primitive->rows[0].c),
                            pt_box_grown(pt_box_make(b, b), primitive->rows[1].c));
    pt_box box = pt_box_with(pt_box_make(a, a), b);
    return kind == PT_PRIMITIVE_INSTANCE ? box : pt_box_with(box, pt_corner_c(primitive));
}

/* The box for a BVH's leaf, which leaves room for the rounding of a ray's test against a round
 * primitive. */
PT_KERNEL_FN pt_box pt_primitive_box(const pt_primitive *primitive) {
    pt_box box = pt_primitive_bounds(primitive);
    if (primitive->rows[PT_WORD_KIND].word == PT_PRIMITIVE_SEGMENT)
        return pt_box_grown(box, pt_segment_ray_offset(primitive));
    if (primitive->rows[PT_WORD_KIND].word != PT_PRIMITIVE_SPHERE)
        return box;
    return pt_box_grown(box, pt_sphere_ray_offset(pt_corner_a(primitive), primitive->rows[0].b));
}

/* What a primitive adds to its shape's bounds. A refit finds only the leaves' boxes of points and
 * curves, so a build takes those too. */
PT_KERNEL_FN pt_box pt_primitive_extent(const pt_primitive *primitive, bool is_point) {
    return is_point || primitive->rows[PT_WORD_KIND].word == PT_PRIMITIVE_SEGMENT
               ? pt_primitive_box(primitive)
               : pt_primitive_bounds(primitive);
}

/* A slot's nibble of pt_node.contents. */
PT_KERNEL_FN uint32_t pt_slot_contents(const pt_node *node, int slot) {
    return node->contents >> 4 * slot & 0xfu;
}

/* Gives a slot a box that is inside out, which rays miss. The slot's contents must stay, since the
 * addresses of the other slots' children are counted from them. */
PT_KERNEL_FN void pt_node_close_slot(pt_node *node, int slot) {
    uint32_t byte = 0xffu << 8 * (slot % 4);
    for (int axis = 0; axis < 3; axis++) {
        node->planes[axis].low[slot / 4] |= byte;
        node->planes[axis].high[slot / 4] &= ~byte;
    }
}

/* The next value up that the upper half of a float can hold. */
PT_KERNEL_FN float pt_round_up_to_half_word(double value) {
    return pt_bits_float((pt_float_bits((float)value) + 0x10000u) & 0xffff0000u);
}

PT_KERNEL_FN float pt_round_down(double value) {
    float rounded = (float)value;
    return rounded > value ? nextafterf(rounded, -INFINITY) : rounded;
}

/* Stores the slots' boxes as bytes on a grid over the node, always rounded outwards, and returns
 * the node's own box. A slot with an empty box is closed. */
PT_KERNEL_FN pt_box pt_node_quantize(pt_node *node, const pt_box slots[PT_BVH_WIDTH]) {
    pt_box whole = pt_empty_box();
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++)
        whole = pt_box_union(whole, slots[slot]);
    pt_box box = pt_box_is_empty(whole) ? pt_box_make(pt_splat(0.0f), pt_splat(0.0f)) : whole;
    /* A flat node still needs steps that a ray's rounding cannot jump. */
    double least_step = pt_largest(pt_box_size(box)) * 0x1p-24;
    least_step = least_step > 0x1p-100 ? least_step : 0x1p-100;
    double origins[3], to_grid[3];
    float scales[3];
    PT_UNROLL
    for (unsigned axis = 0; axis < 3; axis++) {
        double low = pt_axis(box.low, axis), high = pt_axis(box.high, axis);
        double step = (high - low) / 255;
        origins[axis] =
            pt_round_down(low - (step > least_step ? step : least_step) * 2 * PT_BOX_MARGIN);
        step = (high - origins[axis]) / (255 - 2 * PT_BOX_MARGIN);
        scales[axis] = pt_round_up_to_half_word(step > least_step ? step : least_step);
        to_grid[axis] = 1.0 / scales[axis];
        pt_set_axis(&node->origin, axis, (float)origins[axis]);
    }
    node->scale_x = scales[0];
    node->scale_yz = pt_float_bits(scales[1]) | pt_float_bits(scales[2]) >> 16;
    memset(node->planes, 0, sizeof node->planes);
    PT_UNROLL
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
        if (pt_box_is_empty(slots[slot])) {
            pt_node_close_slot(node, slot);
            continue;
        }
        PT_UNROLL
        for (unsigned axis = 0; axis < 3; axis++) {
            double first =
                (pt_axis(slots[slot].low, axis) - origins[axis]) * to_grid[axis] - PT_BOX_MARGIN;
            double last =
                (pt_axis(slots[slot].high, axis) - origins[axis]) * to_grid[axis] + PT_BOX_MARGIN;
            node->planes[axis].low[slot / 4] |= (uint32_t)(first > 0 ? first : 0) << 8 * (slot % 4);
            node->planes[axis].high[slot / 4] |= ((uint32_t)(last < 254 ? last : 254) + 1)
                                                 << 8 * (slot % 4);
        }
    }
    return whole;
}
