/* Writing the albedo, normal and coverage passes from the hits of a round's new paths. */
#include "gpu/cuda/variants.cuh"

constexpr uint32_t BLOCK = 256;

/* Adds to a film channel from all of a warp's lanes. `peers` are the lanes with the same slot,
 * whose terms are summed first, since atomics on one address run one after another. */
PT_KERNEL_FN void add_from_warp(const pt_kernel_film &film, size_t index, uint32_t peers,
                                float value) {
#if __CUDA_ARCH__ >= 800
    if (peers) {
        uint64_t high, low = value > 0.0f && value < 16.0f ? pt_film_split_term(value, &high) : 0;
        uint64_t sum = ((uint64_t)__reduce_add_sync(peers, (uint32_t)(low >> 24)) << 24) +
                       __reduce_add_sync(peers, (uint32_t)low & 0xffffffu);
        if (sum && !pt_rank_in(peers))
            PT_FILM_ADD(&film.low[index], sum);
        if (!(value >= 16.0f))
            return;
    }
#endif
    pt_film_add_channel(&film, index, value);
}

PT_KERNEL_FN void add_layer_from_warp(const pt_kernel_film &film, uint32_t layer, uint32_t slot,
                                      uint32_t peers, pt_vec3 value) {
    if (!pt_film_has_layer(&film, layer))
        return;
    size_t index = 3 * pt_film_layer_slot(&film, layer, slot);
    add_from_warp(film, index, peers, value.x);
    add_from_warp(film, index + 1, peers, value.y);
    if (layer != PT_LAYER_COVERAGE)
        add_from_warp(film, index + 2, peers, value.z);
}

/* Handles the round's new paths, and lists those that need a search; or with SEARCHES, that list.
 */
template <uint32_t FEATURES, bool SEARCHES, int BLOCKS>
__global__ __launch_bounds__(BLOCK, BLOCKS) void pt_wavefront_first_hits(
    const __grid_constant__ pt_job job, const __grid_constant__ pt_wave wave) {
    const uint32_t begin = SEARCHES ? 0 : wave.round->survivors,
                   end = SEARCHES ? wave.round->listed[PT_LIST_FIRST_HITS] : wave.round->paths;
    for (uint32_t first = begin + blockIdx.x * BLOCK; first < end; first += gridDim.x * BLOCK) {
        uint32_t index = first + threadIdx.x, slot = 0, list = PT_NONE;
        pt_first_hit values = {};
        if (index < end) {
            index = SEARCHES ? wave.lists[PT_LIST_FIRST_HITS][index] : index;
            float4 origin = wave.paths.origin[index];
            pt_ray ray = pt_path_unpack_ray<FEATURES>(job, origin, wave.paths.direction[index]);
            pt_hit hit = pt_hit_load<FEATURES>(job, wave, index);
            uint32_t active_index = pt_bit_cast<pt_path_origin_group>(origin).active_index;
            slot = pt_first_hit_slot(&job, active_index);
            if constexpr (SEARCHES)
                values = pt_first_hit_search(&job, active_index, ray, hit, FEATURES);
            else if (pt_first_hit_needs_search(&job, active_index, &ray, &hit, FEATURES))
                list = PT_LIST_FIRST_HITS;
            else
                values = pt_first_hit_at(&job.scene, &ray, &hit, FEATURES);
        }
        /* With few samples of each pixel, summing costs more than it saves. */
        uint32_t peers = job.slice.sample_count >= 8 ? __match_any_sync(PT_ALL_LANES, slot) : 0;
        add_layer_from_warp(job.pass_film, PT_LAYER_ALBEDO, slot, peers, values.albedo);
        add_layer_from_warp(job.pass_film, PT_LAYER_NORMAL, slot, peers, values.normal);
        add_layer_from_warp(job.pass_film, PT_LAYER_COVERAGE, slot, peers, values.coverage);
        if constexpr (!SEARCHES)
            pt_list_append<PT_LIST_FIRST_HITS, 1>(wave, list, index);
    }
}

void pt_add_first_hit_stages(pt_stages &stages, uint32_t features) {
    bool plain = !(features & ~PT_STILL_TRIANGLES);
    stages.add(plain ? pt_wavefront_first_hits<PT_STILL_TRIANGLES, false, 4>
                     : pt_wavefront_first_hits<PT_FEATURE_ALL, false, 4>,
               BLOCK);
    stages.add(plain ? pt_wavefront_first_hits<PT_STILL_TRIANGLES, true, 3>
                     : pt_wavefront_first_hits<PT_FEATURE_ALL, true, 2>,
               BLOCK);
}
