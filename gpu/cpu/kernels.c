/* The loops that run the kernels on the CPU, in a few variants for common sets of features. */
#include "gpu/cpu/kernels.h"

#include "gpu/kernel/utility/kernels.h"

PT_KERNEL_FN uint64_t render_with(const pt_job *job, size_t begin, size_t end,
                                  const uint32_t *interrupted, uint32_t features, bool from_light) {
    uint64_t total = 0;
    pt_bvh_stack stack;
    for (size_t i = begin; i < end; i++) {
        for (uint32_t sample = 0; sample < job->slice.sample_count; sample++) {
            if (__atomic_load_n(interrupted, __ATOMIC_RELAXED))
                return total;
            uint32_t index = job->slice.first_pixel + (uint32_t)i, rays = 0;
            pt_path path = from_light ? pt_light_path_start(job, index, sample, features)
                                      : pt_path_start(job, index, sample, features);
            while (from_light ? pt_light_path_bounce(job, &path, &rays)
                              : pt_path_bounce(job, &path, &stack, &rays, features)) {
            }
            total += rays;
        }
    }
    return total;
}

enum {
    MATTE = PT_FEATURE_MATERIALS | PT_FEATURE_LIGHT_TREE | PT_FEATURE_ENVIRONMENT |
            PT_FEATURE_LIGHT_GRID,
    SHADING = MATTE | PT_FEATURE_MICROFACETS | PT_FEATURE_GLASS | PT_FEATURE_PHILOX |
              PT_FEATURE_LIGHT_TRACING,
    COMMON = SHADING | PT_FEATURE_ALPHA | PT_FEATURE_SHAPES | PT_FEATURE_INSTANCES,
};

static uint64_t render(const pt_job *job, uint32_t features, size_t begin, size_t end,
                       const uint32_t *interrupted) {
    if (features & PT_FEATURE_FROM_LIGHT)
        return render_with(job, begin, end, interrupted, PT_FEATURE_ALL, true);
#ifdef PT_CPU_AVX2 /* The portable kernels are slow to compile, and few machines need them. */
    if (!(features & ~MATTE))
        return render_with(job, begin, end, interrupted, MATTE, false);
    if (!(features & ~SHADING))
        return render_with(job, begin, end, interrupted, SHADING, false);
    if (!(features & ~COMMON))
        return render_with(job, begin, end, interrupted, COMMON, false);
#else
    (void)features;
#endif
    return render_with(job, begin, end, interrupted, PT_FEATURE_ALL, false);
}

#define DEFINE_LOOP(name)                                                                          \
    static void run_##name(const void *params, size_t begin, size_t end) {                         \
        for (size_t item = begin; item < end; item++)                                              \
            pt_##name##_kernel(params, item);                                                      \
    }
PT_UTILITY_KERNELS(DEFINE_LOOP)

static void run_utility(pt_utility_kernel kernel, const void *params, size_t begin, size_t end) {
#define NAME_LOOP(name) run_##name,
    static void (*const loops[])(const void *, size_t, size_t) = {PT_UTILITY_KERNELS(NAME_LOOP)};
    loops[kernel](params, begin, end);
}

#ifdef PT_CPU_AVX2
const pt_cpu_kernels pt_cpu_kernels_avx2 = {
    .instructions = "AVX2", .render = render, .run_utility = run_utility};
#else
const pt_cpu_kernels pt_cpu_kernels_portable = {
    .instructions = "portable", .render = render, .run_utility = run_utility};
#endif
