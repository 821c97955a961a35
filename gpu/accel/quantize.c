/* Child boxes as bytes on a grid over their node, always rounded outwards. */
#include "gpu/accel/binary.h"

#include "gpu/kernel/bvh/boxes.h"

/* The next value up that the upper half of a float can hold. */
static float round_up_to_half_word(double value) {
    return pt_bits_float((pt_float_bits((float)value) + 0x10000u) & 0xffff0000u);
}

static float round_down(double value) {
    float rounded = (float)value;
    return rounded > value ? nextafterf(rounded, -INFINITY) : rounded;
}

void pt_quantize_node(pt_node *node, const pt_branch *const slots[PT_WIDTH]) {
    pt_box box = pt_empty_box();
    for (int slot = 0; slot < PT_WIDTH; slot++)
        if (slots[slot])
            box = pt_box_union(box, slots[slot]->box);
    /* A flat node still needs steps that a ray's rounding cannot jump. */
    double least_step = fmax(pt_largest(pt_box_size(box)) * 0x1p-24, 0x1p-100);
    float scales[3];
    for (unsigned axis = 0; axis < 3; axis++) {
        double low = pt_axis(box.low, axis), high = pt_axis(box.high, axis);
        float origin = round_down(low - fmax((high - low) / 255, least_step) * 2 * PT_BOX_MARGIN);
        scales[axis] =
            round_up_to_half_word(fmax((high - origin) / (255 - 2 * PT_BOX_MARGIN), least_step));
        pt_set_axis(&node->origin, axis, origin);
        double to_grid = 1.0 / scales[axis];
        for (int slot = 0; slot < PT_WIDTH; slot++) {
            if (!slots[slot])
                continue;
            double first =
                (pt_axis(slots[slot]->box.low, axis) - (double)origin) * to_grid - PT_BOX_MARGIN;
            double last =
                (pt_axis(slots[slot]->box.high, axis) - (double)origin) * to_grid + PT_BOX_MARGIN;
            node->planes[axis].low[slot / 4] |= (uint32_t)(first > 0 ? first : 0) << 8 * (slot % 4);
            node->planes[axis].high[slot / 4] |= ((uint32_t)(last < 254 ? last : 254) + 1)
                                                 << 8 * (slot % 4);
        }
    }
    node->scale_x = scales[0];
    node->scale_yz = pt_float_bits(scales[1]) | pt_float_bits(scales[2]) >> 16;
}
