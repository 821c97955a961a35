/* A ray against the eight boxes of a node.
 *
 * The test never misses a box that the ray touches. The builder leaves a margin of PT_BOX_MARGIN
 * grid steps, which covers the rounding that scales with the node; PT_BOX_SLACK covers the rounding
 * that scales with its distance from the ray's origin. */
#pragma once

#include "gpu/kernel/types.h"

#if defined(__AVX2__) && !defined(__CUDACC__)
#include <immintrin.h>
#endif

#define PT_BOX_MARGIN (1.0 / 64)
#define PT_BOX_SLACK 0x1p-19f

/* The ray crosses grid plane q of an axis at distance q * step + near (or + far). */
typedef struct {
    float step, near, far;
} pt_slabs;

/* `bias` is what the caller's planes have had added to them. */
PT_KERNEL_FN pt_slabs pt_slabs_for(float to_origin, float scale, float inverse, float bias) {
    float step = scale * inverse;
    float start = to_origin * inverse;
    float shifted = bias != 0.0f ? pt_fma(step, -bias, start) : start;
    pt_slabs slabs = {step, pt_fma(fabsf(start), -PT_BOX_SLACK, shifted),
                      pt_fma(fabsf(start), PT_BOX_SLACK, shifted)};
    return slabs;
}

PT_KERNEL_FN pt_vec3 pt_node_scale(const pt_node *node) {
    return pt_v3(node->scale_x, pt_bits_float(node->scale_yz & 0xffff0000u),
                 pt_bits_float(node->scale_yz << 16));
}

#if defined(__AVX2__) && !defined(__CUDACC__)

PT_KERNEL_FN __m256 pt_plane_distances(const pt_node *node, int axis, uint32_t high, float step,
                                       float start) {
    const __m128i *bytes = (const __m128i *)((const char *)&node->planes[axis] + (size_t)8 * high);
    __m256 planes = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes)));
    return _mm256_fmadd_ps(planes, _mm256_set1_ps(step), _mm256_set1_ps(start));
}

/* A full nibble for each slot whose box the ray meets before `limit`. */
PT_KERNEL_FN uint32_t pt_hit_boxes(const pt_node *node, pt_vec3 origin, pt_vec3 inverse,
                                   float limit) {
    pt_vec3 to_origin = pt_sub(node->origin, origin), scale = pt_node_scale(node);
    const pt_slabs slabs[3] = {pt_slabs_for(to_origin.x, scale.x, inverse.x, 0.0f),
                               pt_slabs_for(to_origin.y, scale.y, inverse.y, 0.0f),
                               pt_slabs_for(to_origin.z, scale.z, inverse.z, 0.0f)};
    const uint32_t backwards[3] = {inverse.x < 0.0f, inverse.y < 0.0f, inverse.z < 0.0f};
    __m256 enter = _mm256_setzero_ps(), leave = _mm256_set1_ps(limit);
    PT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const pt_slabs *s = &slabs[axis];
        enter =
            _mm256_max_ps(enter, pt_plane_distances(node, axis, backwards[axis], s->step, s->near));
        leave =
            _mm256_min_ps(leave, pt_plane_distances(node, axis, !backwards[axis], s->step, s->far));
    }
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_castps_si256(_mm256_cmp_ps(enter, leave, _CMP_LE_OQ)));
}

#else

/* Byte i of `bytes` as the float 32768 + byte. Moving it into a mantissa takes one fast
 * instruction, where a GPU's conversion from integer runs at an eighth of the rate. */
PT_KERNEL_FN float pt_biased_plane(uint32_t bytes, uint32_t i) {
    return pt_bits_float(pt_permute_bytes(bytes, 0x47000000u, 0x7604u | i << 4));
}

/* Whether max(near, 0) <= min(far, limit). */
PT_KERNEL_FN bool pt_spans_overlap(pt_vec3 near, pt_vec3 far, float limit) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    /* Floats that are not negative order as integers do, and these take three operands. */
    int enter =
        __vimax3_s32_relu(__float_as_int(near.x), __float_as_int(near.y), __float_as_int(near.z));
    int leave = __vimin3_s32(__float_as_int(far.x), __float_as_int(far.y), __float_as_int(far.z));
    return enter <= leave && enter <= __float_as_int(limit);
#else
    return pt_max(pt_largest(near), 0.0f) <= pt_min(pt_min(far.x, far.y), pt_min(far.z, limit));
#endif
}

/* A full nibble for each slot whose box the ray meets before `limit`. */
PT_KERNEL_FN uint32_t pt_hit_boxes(const pt_node *node, pt_vec3 origin, pt_vec3 inverse,
                                   float limit) {
    pt_vec3 to_origin = pt_sub(node->origin, origin), scale = pt_node_scale(node);
    const pt_slabs slabs[3] = {pt_slabs_for(to_origin.x, scale.x, inverse.x, 32768.0f),
                               pt_slabs_for(to_origin.y, scale.y, inverse.y, 32768.0f),
                               pt_slabs_for(to_origin.z, scale.z, inverse.z, 32768.0f)};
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
                pt_fma(pt_biased_plane(backwards[axis] ? high : low, slot % 4), s->step, s->near);
            far[axis] =
                pt_fma(pt_biased_plane(backwards[axis] ? low : high, slot % 4), s->step, s->far);
        }
        if (pt_spans_overlap(pt_v3(near[0], near[1], near[2]), pt_v3(far[0], far[1], far[2]),
                             limit))
            hits |= 0xfu << 4 * slot;
    }
    return hits;
}

#endif
