/* Launches the kernels of kernel/bvh/build.h, with a thread for each item. */
#include "gpu/cuda/cuda.cuh"

#include "gpu/kernel/bvh/build.h"

#define DEFINE_KERNEL(name)                                                                        \
    static __global__ __launch_bounds__(PT_BLOCK, 4) void build_##name(                            \
        const __grid_constant__ pt_build_params params, uint32_t items) {                          \
        size_t item = (size_t)blockIdx.x * PT_BLOCK + threadIdx.x;                                 \
        if (item < items)                                                                          \
            pt_build_##name(&params, item);                                                        \
    }
PT_BUILD_KERNELS(DEFINE_KERNEL)

#define NAME_KERNEL(name) (const void *)build_##name,
static const void *const kernels[] = {PT_BUILD_KERNELS(NAME_KERNEL)};

bool pt_cuda_launch_builder(pt_backend *backend, uint32_t kernel, const pt_build_params *params,
                            uint32_t items, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    uint32_t blocks = (items - 1) / PT_BLOCK + 1;
    void *arguments[] = {(void *)params, &items};
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    if (!PT_CUDA(
            cudaLaunchKernel(kernels[kernel], blocks, PT_BLOCK, arguments, 0, cudaStreamPerThread)))
        return false;
    return PT_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
}
