/* The queues in which paths and shadow rays wait between the wavefront's kernels. A queue is a
 * structure of arrays with elements of up to 16 bytes, so that a warp's accesses coalesce. */
#pragma once

#include "gpu/cuda/warp.cuh"
#include "gpu/kernel/integrator/light_path.h"
#include "gpu/kernel/integrator/path.h"

/* The type that moves this many bytes in one instruction. */
template <size_t BYTES> struct pt_word_of;
template <> struct pt_word_of<4> { using type = uint32_t; };
template <> struct pt_word_of<8> { using type = uint2; };
template <> struct pt_word_of<16> { using type = float4; };

template <typename To, typename From> PT_KERNEL_FN To pt_bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* For each group NAME of PT_PATH_STATE, a struct pt_path_NAME_group of its fields. */
#define PT_GROUP_STRUCT(name, feature, fields)                                                     \
    struct pt_path_##name##_group {                                                                \
        fields                                                                                     \
    };
PT_PATH_STATE(PT_GROUP_STRUCT, PT_PATH_MEMBER)
#undef PT_GROUP_STRUCT

struct pt_path_queue {
#define PT_GROUP_ARRAY(name, feature, fields)                                                      \
    pt_word_of<sizeof(pt_path_##name##_group)>::type *name;
    PT_PATH_STATE(PT_GROUP_ARRAY, PT_PATH_MEMBER)
#undef PT_GROUP_ARRAY
};

struct pt_shadow_queue {
    float4 *origin, *direction, *radiance;
    uint2 *medium_stack, *hits; /* Only with PT_DEFERRED_SHADOW_FEATURES. */
    uint2 *lobe_split;          /* Only with PT_FEATURE_LOBE_PASSES. */
};

/* With these, a shadow ray's hit is stored for a later kernel, since more than a plain addition to
 * the film may follow. */
constexpr uint32_t PT_DEFERRED_SHADOW_FEATURES =
    PT_FEATURE_MEDIUM_STACK | PT_FEATURE_FROM_LIGHT | PT_FEATURE_LOBE_PASSES;

/* Lists of indices into the queues: hits by their class of material, then the camera rays whose
 * passes need a search, and the shadow rays whose transmittance does. */
enum { PT_LIST_FIRST_HITS = PT_CLASS_COUNT, PT_LIST_SHADOWS, PT_LIST_COUNT };

/* The counters of one round of the wavefront: regenerate, trace and shade. */
struct __align__(8) pt_round {
    /* The paths and shadow rays that the previous round queued. One 64-bit atomic adds to both. */
    uint32_t survivors, shadows;
    uint32_t started; /* How many of the slice's samples earlier rounds began. */
    uint32_t paths;   /* The survivors plus the regenerated paths. */
    uint32_t cursor;  /* The first work item that no warp has claimed. */
    uint32_t unused;
    unsigned long long rays;        /* How many rays earlier rounds traced. */
    uint32_t listed[PT_LIST_COUNT]; /* The length of each list. */
};

/* What one round's kernels work on. */
struct pt_wave {
    pt_path_queue paths, next_paths;
    /* With a medium stack, one queue is still being read while shading fills the other: see
     * pt_stages. Otherwise the two are the same. */
    pt_shadow_queue shadows, next_shadows;
    float4 *hits;
    uint32_t *hit_instances;
    uint32_t *lists[PT_LIST_COUNT];
    pt_round *round, *next_round;
    const volatile uint32_t *interrupted; /* The stream's flag, in host memory. */
    uint32_t capacity;                    /* The length of every array. */
};

/* Calls visit(array, feature) on each of a wave's array pointers, with the feature that needs the
 * array, or 0 if every scene does. */
template <typename Visit> static void pt_wave_visit_arrays(pt_wave &wave, Visit visit) {
#define PT_VISIT_GROUP(name, feature, fields)                                                      \
    visit(wave.paths.name, feature);                                                               \
    visit(wave.next_paths.name, feature);
    PT_PATH_STATE(PT_VISIT_GROUP, PT_PATH_MEMBER)
#undef PT_VISIT_GROUP
    visit(wave.shadows.origin, 0);
    visit(wave.shadows.direction, 0);
    visit(wave.shadows.radiance, 0);
    visit(wave.shadows.medium_stack, PT_DEFERRED_SHADOW_FEATURES);
    visit(wave.shadows.hits, PT_DEFERRED_SHADOW_FEATURES);
    visit(wave.shadows.lobe_split, PT_FEATURE_LOBE_PASSES);
    visit(wave.next_shadows.origin, PT_FEATURE_MEDIUM_STACK);
    visit(wave.next_shadows.direction, PT_FEATURE_MEDIUM_STACK);
    visit(wave.next_shadows.radiance, PT_FEATURE_MEDIUM_STACK);
    visit(wave.next_shadows.medium_stack, PT_FEATURE_MEDIUM_STACK);
    visit(wave.next_shadows.lobe_split, PT_FEATURE_LOBE_PASSES);
    visit(wave.hits, 0);
    visit(wave.hit_instances, PT_FEATURE_INSTANCES);
    for (uint32_t *&list : wave.lists)
        visit(list, 0);
}

PT_KERNEL_FN float4 pt_pack(pt_vec3 v, float w) {
    return make_float4(v.x, v.y, v.z, w);
}

PT_KERNEL_FN pt_vec3 pt_unpack(float4 v) {
    return pt_v3(v.x, v.y, v.z);
}

PT_KERNEL_FN unsigned long long pt_pair(uint32_t high, uint32_t low) {
    return (unsigned long long)high << 32 | low;
}

/* Whether the queues hold a group of PT_PATH_STATE, which has this feature and this offset in
 * pt_path_queue. Of a new camera path they hold only the ray, since the rest is always the same. */
template <uint32_t FEATURES>
PT_KERNEL_FN bool pt_path_group_is_stored(const pt_job &job, uint32_t feature, size_t offset,
                                          bool is_new) {
    if (is_new && !(FEATURES & PT_FEATURE_FROM_LIGHT))
        return offset <= offsetof(pt_path_queue, direction);
    return !feature || (FEATURES & job.scene.features & feature);
}

/* Queues are read and written with streaming hints, which leaves the caches to the scene. */
template <uint32_t FEATURES>
PT_KERNEL_FN void pt_path_store(const pt_job &job, const pt_path_queue &queue, uint32_t index,
                                const pt_path &path, bool is_new = false) {
#define PT_STORE_FIELD(type, name) group.name = path.name;
#define PT_STORE_GROUP(name, feature, fields)                                                      \
    if (pt_path_group_is_stored<FEATURES>(job, feature, offsetof(pt_path_queue, name), is_new)) {  \
        pt_path_##name##_group group;                                                              \
        fields;                                                                                    \
        __stcs(&queue.name[index], pt_bit_cast<pt_word_of<sizeof group>::type>(group));            \
    }
    PT_PATH_STATE(PT_STORE_GROUP, PT_STORE_FIELD)
#undef PT_STORE_GROUP
#undef PT_STORE_FIELD
}

/* The fields of groups that are not stored are zero. */
template <uint32_t FEATURES>
PT_KERNEL_FN pt_path pt_path_load(const pt_job &job, const pt_path_queue &queue, uint32_t index,
                                  bool is_new = false) {
    pt_path path = {};
#define PT_LOAD_FIELD(type, name) path.name = group.name;
#define PT_LOAD_GROUP(name, feature, fields)                                                       \
    if (pt_path_group_is_stored<FEATURES>(job, feature, offsetof(pt_path_queue, name), is_new)) {  \
        auto group = pt_bit_cast<pt_path_##name##_group>(__ldcs(&queue.name[index]));              \
        fields;                                                                                    \
    }
    PT_PATH_STATE(PT_LOAD_GROUP, PT_LOAD_FIELD)
#undef PT_LOAD_GROUP
#undef PT_LOAD_FIELD
    if (is_new && !(FEATURES & PT_FEATURE_FROM_LIGHT)) {
        path.throughput = pt_splat(1.0f);
        path.medium_stack = pt_pixel_camera_medium(&job, path.active_index);
    }
    return path;
}

template <uint32_t FEATURES>
PT_KERNEL_FN pt_hit pt_hit_load(const pt_job &job, const pt_wave &wave, uint32_t index) {
    float4 stored = __ldcs(&wave.hits[index]);
    return {.distance = stored.x,
            .u = stored.y,
            .v = stored.z,
            .primitive = __float_as_uint(stored.w),
            .instance = (FEATURES & job.scene.features & PT_FEATURE_INSTANCES)
                            ? __ldcs(&wave.hit_instances[index])
                            : PT_NONE};
}

/* A queued path's ray, from its elements of the arrays `origin` and `direction`. */
template <uint32_t FEATURES>
PT_KERNEL_FN pt_ray pt_path_unpack_ray(const pt_job &job, float4 origin, float4 direction) {
    auto from = pt_bit_cast<pt_path_origin_group>(origin);
    auto along = pt_bit_cast<pt_path_direction_group>(direction);
    return pt_path_ray(&job, from.origin, along.direction, from.active_index, along.state,
                       FEATURES);
}

template <uint32_t FEATURES>
PT_KERNEL_FN void pt_shadow_store(const pt_job &job, const pt_shadow_queue &queue, uint32_t index,
                                  const pt_shadow_ray &shadow) {
    __stcs(&queue.origin[index], pt_pack(shadow.ray.origin, shadow.ray.distance));
    __stcs(&queue.direction[index], pt_pack(shadow.ray.direction, shadow.ray.time));
    __stcs(&queue.radiance[index], pt_pack(shadow.radiance, __uint_as_float(shadow.slot)));
    if (pt_uses_medium_stack(&job.scene, FEATURES))
        __stcs(&queue.medium_stack[index],
               make_uint2((uint32_t)shadow.medium_stack, shadow.medium_stack >> 32));
    if (pt_job_has_lobe_passes(&job, FEATURES))
        __stcs(&queue.lobe_split[index], pt_bit_cast<uint2>(shadow.lobe_split));
}

/* pt_shadow_load leaves this out, so that it takes no registers while the ray is traced. */
PT_KERNEL_FN pt_lobe_split pt_shadow_load_split(const pt_job &job, const pt_shadow_queue &queue,
                                                uint32_t index, uint32_t features) {
    return pt_job_has_lobe_passes(&job, features)
               ? pt_bit_cast<pt_lobe_split>(__ldcs(&queue.lobe_split[index]))
               : 0;
}

template <uint32_t FEATURES>
PT_KERNEL_FN pt_shadow_ray pt_shadow_load(const pt_job &job, const pt_shadow_queue &queue,
                                          uint32_t index) {
    float4 origin = __ldcs(&queue.origin[index]), direction = __ldcs(&queue.direction[index]);
    float4 radiance = __ldcs(&queue.radiance[index]);
    uint2 medium_stack =
        pt_uses_medium_stack(&job.scene, FEATURES) ? __ldcs(&queue.medium_stack[index]) : uint2{};
    return {.ray = {.origin = pt_unpack(origin),
                    .distance = origin.w,
                    .direction = pt_unpack(direction),
                    .time = direction.w},
            .radiance = pt_unpack(radiance),
            .slot = __float_as_uint(radiance.w),
            .medium_stack = pt_pair(medium_stack.y, medium_stack.x)};
}

static __host__ __device__ inline uint32_t pt_slice_size(const pt_job &job) {
    return job.slice.pixel_count * job.slice.sample_count;
}

/* Starts sample number `index` of the slice. A pixel's samples are consecutive, so that the rays of
 * a warp are coherent. */
template <uint32_t FEATURES>
PT_KERNEL_FN pt_path pt_path_start_nth(const pt_job &job, uint32_t index) {
    uint32_t pixel = index / job.slice.sample_count;
    uint32_t sample = index - pixel * job.slice.sample_count;
    return FEATURES & PT_FEATURE_FROM_LIGHT
               ? pt_light_path_start(&job, job.slice.first_pixel + pixel, sample, FEATURES)
               : pt_path_start(&job, job.slice.first_pixel + pixel, sample, FEATURES);
}

/* Appends `index` to list number `list`, which is FIRST plus less than COUNT, or PT_NONE for none.
 * All of a block's threads call this together, and share one atomic for each list. */
template <uint32_t FIRST, uint32_t COUNT>
PT_KERNEL_FN void pt_list_append(const pt_wave &wave, uint32_t list, uint32_t index) {
    __shared__ uint32_t counts[COUNT], starts[COUNT];
    if (threadIdx.x < COUNT)
        counts[threadIdx.x] = 0;
    __syncthreads();
    uint32_t place = 0;
    PT_UNROLL
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t lanes = __ballot_sync(PT_ALL_LANES, list == FIRST + i);
        uint32_t first = lanes && pt_lane() == 0 ? atomicAdd(&counts[i], __popc(lanes)) : 0;
        first = __shfl_sync(PT_ALL_LANES, first, 0);
        place = list == FIRST + i ? first + pt_rank_in(lanes) : place;
    }
    __syncthreads();
    if (threadIdx.x < COUNT && counts[threadIdx.x])
        starts[threadIdx.x] =
            atomicAdd(&wave.round->listed[FIRST + threadIdx.x], counts[threadIdx.x]);
    __syncthreads();
    if (list != PT_NONE)
        wave.lists[list][starts[list - FIRST] + place] = index;
}
