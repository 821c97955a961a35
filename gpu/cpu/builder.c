/* Runs the kernels of kernel/bvh/build.h as parallel loops. */
#include "gpu/cpu/builder.h"

#include "base/parallel.h"
#include "gpu/kernel/bvh/build.h"

#define DEFINE_LOOP(name)                                                                          \
    static void run_##name(void *params, size_t begin, size_t end) {                               \
        for (size_t item = begin; item < end; item++)                                              \
            pt_build_##name(params, item);                                                         \
    }
PT_BUILD_KERNELS(DEFINE_LOOP)

bool pt_cpu_launch_builder(pt_backend *backend, uint32_t kernel, const pt_build_params *params,
                           uint32_t items, pt_error *err) {
    enum { ITEMS_AT_A_TIME = 2048 };
#define NAME_LOOP(name) run_##name,
    static const pt_range_fn loops[] = {PT_BUILD_KERNELS(NAME_LOOP)};
    (void)backend;
    (void)err;
    pt_parallel_for(items, ITEMS_AT_A_TIME, loops[kernel], (void *)params);
    return true;
}
