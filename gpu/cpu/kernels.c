#include "gpu/cpu/kernels.h"

#include "gpu/kernel/path.h"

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

/* The features that slow traversal down. */
enum { COSTLY = PT_FEATURE_ALPHA | PT_FEATURE_SHAPES };

static uint64_t render(const pt_job *job, uint32_t features, size_t begin, size_t end) {
    if (features & COSTLY)
        return render_with(job, begin, end, PT_FEATURE_ALL);
    return render_with(job, begin, end, PT_FEATURE_ALL & ~COSTLY);
}

PT_KERNEL_FN void trace_with(const pt_kernel_scene *scene, const pt_ray *rays, pt_hit *hits,
                             size_t count, uint32_t features) {
    pt_stack stack;
    for (size_t i = 0; i < count; i++)
        hits[i] = pt_trace(scene, &stack, rays[i].origin, rays[i].direction, rays[i].distance,
                           false, features);
}

static void trace(const pt_kernel_scene *scene, const pt_ray *rays, pt_hit *hits, size_t count) {
    if (scene->features & COSTLY)
        trace_with(scene, rays, hits, count, COSTLY);
    else
        trace_with(scene, rays, hits, count, 0);
}

#ifdef PT_CPU_AVX2
const pt_cpu_kernels pt_cpu_kernels_avx2 = {"AVX2", render, trace};
#else
const pt_cpu_kernels pt_cpu_kernels_portable = {"portable", render, trace};
#endif
