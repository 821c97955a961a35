/* Launches the small kernels of kernel/chores.h, a thread for each item. */
#include "gpu/cuda/cuda.cuh"

#include "gpu/kernel/utility.h"

#define DEFINE_KERNEL(name)                                                                        \
    static __global__ __launch_bounds__(PT_BLOCK, 4) void run_##name(                              \
        const __grid_constant__ pt_chore chore) {                                                  \
        size_t item = (size_t)blockIdx.x * PT_BLOCK + threadIdx.x;                                 \
        if (item < chore.count)                                                                    \
            pt_chore_##name(&chore, item);                                                         \
    }
PT_CHORES(DEFINE_KERNEL)

#define NAME_KERNEL(name) run_##name,
static void (*const kernels[])(pt_chore) = {PT_CHORES(NAME_KERNEL)};

cudaError_t pt_cuda_probe_kernels() {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, run_develop);
}

bool pt_cuda_run_chore(pt_backend *backend, pt_chore_kind kind, const pt_chore *wanted,
                       void *output, size_t bytes, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_chore chore = *wanted;
    /* An edit must not queue behind the rendering. */
    cudaStream_t stream =
        kind == PT_CHORE_empty ? cudaStreamPerThread : cuda->streams[chore.job.stream_index].stream;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        (output && !PT_CUDA(cudaMallocAsync(&chore.output, bytes, stream))))
        return false;
    bool done = !output || PT_CUDA(cudaMemsetAsync(chore.output, 0, bytes, stream));
    if (done)
        kernels[kind]<<<(chore.count - 1) / PT_BLOCK + 1, PT_BLOCK, 0, stream>>>(chore);
    done = done && PT_CUDA(cudaGetLastError()) &&
           (!output ||
            PT_CUDA(cudaMemcpyAsync(output, chore.output, bytes, cudaMemcpyDeviceToHost, stream)));
    return (!output || PT_CUDA(cudaFreeAsync(chore.output, stream))) &&
           PT_CUDA(cudaStreamSynchronize(stream)) && done;
}
