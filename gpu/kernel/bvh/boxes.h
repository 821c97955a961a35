/* A ray against the eight boxes of a node.
 *
 * The test never misses a box that the ray touches. The builder leaves a margin of PT_BOX_MARGIN
 * grid steps, which covers the rounding that scales with the node; PT_BOX_SLACK covers the rounding
 * that scales with its distance from the ray's origin. */
#pragma once

#include "gpu/kernel/types.h"

#define PT_BOX_MARGIN (1.0 / 64)
#define PT_BOX_SLACK 0x1p-19f

/* The ray crosses grid plane q of an axis at distance q * step + near (or + far). */
typedef struct {
    float step, near, far;
} pt_slabs;

/* One axis of the slab test. The biases are constants that the caller's plane coordinates include;
 * see PT_NEAR_BIAS. */
PT_KERNEL_FN pt_slabs pt_slabs_for(float to_origin, float scale, float inverse, float near_bias,
                                   float far_bias) {
    float step = scale * inverse;
    float start = to_origin * inverse;
    pt_slabs slabs = {.step = step,
                      .near = pt_fma(fabsf(start), -PT_BOX_SLACK, start),
                      .far = pt_fma(fabsf(start), PT_BOX_SLACK, start)};
    if (near_bias != 0.0f) {
        slabs.near = pt_fma(step, -near_bias, slabs.near);
        slabs.far = pt_fma(step, -far_bias, slabs.far);
    }
    return slabs;
}

PT_KERNEL_FN pt_vec3 pt_node_scale(const pt_node *node) {
    return pt_v3(node->scale_x, pt_bits_float(node->scale_yz & 0xffff0000u),
                 pt_bits_float(node->scale_yz << 16));
}

#ifdef PT_AVX2

PT_KERNEL_FN __m256 pt_plane_distances(const pt_node *node, int axis, uint32_t high, __m256 steps,
                                       __m256 starts) {
    const __m128i *bytes = (const __m128i *)((const char *)&node->planes[axis] + (size_t)8 * high);
    __m256 planes = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes)));
    __m256i lane = _mm256_set1_epi32(axis);
    return _mm256_fmadd_ps(planes, _mm256_permutevar_ps(steps, lane),
                           _mm256_permutevar_ps(starts, lane));
}

PT_KERNEL_FN __m256 pt_in_both_halves(pt_vec3 v) {
    return _mm256_setr_ps(v.x, v.y, v.z, 0.0f, v.x, v.y, v.z, 0.0f);
}

/* A full nibble for each slot whose box the ray meets before `limit`. The three axes are set up
 * together, as pt_slabs_for does for one. */
PT_KERNEL_FN uint32_t pt_bvh_intersect_boxes(const pt_node *node, pt_vec3 origin, pt_vec3 inverse,
                                             float limit) {
    const __m256i scale_bytes = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(8, 9, 10, 11, -1, -1, 14, 15, -1, -1, 12, 13, -1, -1, -1, -1));
    const __m128i *head = (const __m128i *)node;
    __m256 corner = _mm256_blend_ps(_mm256_castsi256_ps(_mm256_broadcastsi128_si256(head[0])),
                                    _mm256_setzero_ps(), 0x88);
    __m256 scale =
        _mm256_castsi256_ps(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(head[1]), scale_bytes));
    __m256 steps = _mm256_mul_ps(scale, pt_in_both_halves(inverse));
    __m256 starts =
        _mm256_mul_ps(_mm256_sub_ps(corner, pt_in_both_halves(origin)), pt_in_both_halves(inverse));
    __m256 sizes = _mm256_andnot_ps(_mm256_set1_ps(-0.0f), starts),
           slack = _mm256_set1_ps(PT_BOX_SLACK);
    __m256 near = _mm256_fnmadd_ps(sizes, slack, starts),
           far = _mm256_fmadd_ps(sizes, slack, starts);
    const uint32_t backwards[3] = {inverse.x < 0.0f, inverse.y < 0.0f, inverse.z < 0.0f};
    /* Distances are compared as integers, which takes one cycle. The order differs only among
     * negative floats, and `enter` is at least 0. */
    __m256i enter = _mm256_setzero_si256(), leave = _mm256_castps_si256(_mm256_set1_ps(limit));
    PT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        enter = _mm256_max_epi32(enter, _mm256_castps_si256(pt_plane_distances(
                                            node, axis, backwards[axis], steps, near)));
        leave = _mm256_min_epi32(leave, _mm256_castps_si256(pt_plane_distances(
                                            node, axis, !backwards[axis], steps, far)));
    }
    return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi32(enter, leave));
}

#else

/* A plane's byte becomes the float bias + byte by going straight into the bias's mantissa. That is
 * one fast instruction, where a GPU's conversion from integer runs at an eighth of the rate. Near
 * planes use the integer unit and far planes the multiplier, so that neither unit is the limit. */
#define PT_NEAR_BIAS 32768.0f
#define PT_FAR_BIAS 65536.0f

#ifdef __CUDACC__
/* In constant memory, the biases are hidden from the compiler, which would otherwise spend an
 * instruction on each permute's selector. */
static __constant__ float pt_plane_biases[2] = {PT_NEAR_BIAS, PT_FAR_BIAS};
#else
static const float pt_plane_biases[2] = {PT_NEAR_BIAS, PT_FAR_BIAS};
#endif

PT_KERNEL_FN float pt_near_plane(uint32_t bytes, uint32_t i) {
    return pt_bits_float(
        pt_permute_bytes(bytes, pt_float_bits(pt_plane_biases[0]), 0x7604u | i << 4));
}

PT_KERNEL_FN float pt_far_plane(uint32_t bytes, uint32_t i) {
    return pt_bits_float(pt_dot_bytes(bytes, 128u << 8 * i, pt_float_bits(pt_plane_biases[1])));
}

/* Adds `mark` to `hits` if max(near, 0) <= min(far, limit). */
PT_KERNEL_FN uint32_t pt_mark_if_hit(uint32_t hits, uint32_t mark, pt_vec3 near, pt_vec3 far,
                                     float limit) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    /* Floats that are not negative order as integers do, and Hopper's integer min and max take
     * three operands. */
    int enter =
        __vimax3_s32_relu(__float_as_int(near.x), __float_as_int(near.y), __float_as_int(near.z));
    int leave = __vimin3_s32(__float_as_int(far.x), __float_as_int(far.y), __float_as_int(far.z));
    asm("{ .reg .pred p; setp.le.s32 p, %1, %2; setp.le.and.s32 p, %1, %3, p; @p add.u32 %0, %0, "
        "%4; }"
        : "+r"(hits)
        : "r"(enter), "r"(leave), "r"(__float_as_int(limit)), "r"(mark));
    return hits;
#else
    bool met = pt_max(pt_largest(near), 0.0f) <= pt_min(pt_min(far.x, far.y), pt_min(far.z, limit));
    return met ? hits + mark : hits;
#endif
}

/* A full nibble for each slot whose box the ray meets before `limit`. */
PT_KERNEL_FN uint32_t pt_bvh_intersect_boxes(const pt_node *node, pt_vec3 origin, pt_vec3 inverse,
                                             float limit) {
    pt_vec3 to_origin = pt_sub(node->origin, origin), scale = pt_node_scale(node);
    const pt_slabs slabs[3] = {
        pt_slabs_for(to_origin.x, scale.x, inverse.x, PT_NEAR_BIAS, PT_FAR_BIAS),
        pt_slabs_for(to_origin.y, scale.y, inverse.y, PT_NEAR_BIAS, PT_FAR_BIAS),
        pt_slabs_for(to_origin.z, scale.z, inverse.z, PT_NEAR_BIAS, PT_FAR_BIAS)};
    const bool backwards[3] = {inverse.x < 0.0f, inverse.y < 0.0f, inverse.z < 0.0f};
    uint32_t hits = 0;
    PT_UNROLL
    for (uint32_t slot = 0; slot < 8; slot++) {
        float near[3], far[3];
        PT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            uint32_t low = node->planes[axis].low[slot / 4],
                     high = node->planes[axis].high[slot / 4];
            const pt_slabs *s = &slabs[axis];
            near[axis] =
                pt_fma(pt_near_plane(backwards[axis] ? high : low, slot % 4), s->step, s->near);
            far[axis] =
                pt_fma(pt_far_plane(backwards[axis] ? low : high, slot % 4), s->step, s->far);
        }
        hits = pt_mark_if_hit(hits, 0xfu << 4 * slot, pt_v3(near[0], near[1], near[2]),
                              pt_v3(far[0], far[1], far[2]), limit);
    }
    return hits;
}

#endif
