#include "gpu/cpu/kernels.h"

#include "gpu/kernel/integrator/path.h"
#include "gpu/kernel/utility.h"

PT_KERNEL_FN uint64_t render_with(const pt_job *job, size_t begin, size_t end, uint32_t features) {
    uint64_t total = 0;
    pt_stack stack;
    for (size_t i = begin; i < end; i++) {
        for (uint32_t sample = 0; sample < job->slice.sample_count; sample++) {
            pt_path path =
                pt_start_path(job, job->slice.first_pixel + (uint32_t)i, sample, features);
            uint32_t rays = 0;
            while (pt_bounce(job, &path, &stack, &rays, features)) {
            }
            total += rays;
        }
    }
    return total;
}

enum {
    MATTE = PT_FEATURE_MATERIALS | PT_FEATURE_LIGHT_TREE | PT_FEATURE_ENVIRONMENT,
    SHADING = MATTE | PT_FEATURE_MICROFACETS | PT_FEATURE_GLASS | PT_FEATURE_PHILOX,
    COMMON = SHADING | PT_FEATURE_ALPHA | PT_FEATURE_SHAPES | PT_FEATURE_INSTANCES,
};

static uint64_t render(const pt_job *job, uint32_t features, size_t begin, size_t end) {
#ifdef PT_CPU_AVX2 /* The portable kernels are slow to compile, and few machines need them. */
    if (!(features & ~MATTE))
        return render_with(job, begin, end, MATTE);
    if (!(features & ~SHADING))
        return render_with(job, begin, end, SHADING);
    if (!(features & ~COMMON))
        return render_with(job, begin, end, COMMON);
#else
    (void)features;
#endif
    return render_with(job, begin, end, PT_FEATURE_ALL);
}

#define DEFINE_LOOP(name)                                                                          \
    static void run_##name(const pt_chore *chore, size_t begin, size_t end) {                      \
        for (size_t item = begin; item < end; item++)                                              \
            pt_chore_##name(chore, item);                                                          \
    }
PT_CHORES(DEFINE_LOOP)

static void run_chore(pt_chore_kind kind, const pt_chore *chore, size_t begin, size_t end) {
#define NAME_LOOP(name) run_##name,
    static void (*const loops[])(const pt_chore *, size_t, size_t) = {PT_CHORES(NAME_LOOP)};
    loops[kind](chore, begin, end);
}

#ifdef PT_CPU_AVX2
const pt_cpu_kernels pt_cpu_kernels_avx2 = {"AVX2", render, run_chore};
#else
const pt_cpu_kernels pt_cpu_kernels_portable = {"portable", render, run_chore};
#endif
