/* Launches the utility kernels of kernel/utility/params.h, with a thread for each item. */
#include "gpu/cuda/cuda.cuh"

#include "gpu/kernel/utility/kernels.h"

#define DEFINE_KERNEL(name)                                                                        \
    static_assert(sizeof(pt_##name##_params) + 3 * sizeof(uint32_t) <= PT_MAX_PARAMETER_BYTES);    \
    static __global__ __launch_bounds__(PT_BLOCK, 4) void run_##name(                              \
        const __grid_constant__ pt_##name##_params params, uint32_t first, uint32_t items,         \
        uint32_t spread) {                                                                         \
        size_t item = ((size_t)blockIdx.x * PT_BLOCK + threadIdx.x) >> spread;                     \
        if (item < items && !(threadIdx.x & ((1u << spread) - 1u)))                                \
            pt_##name##_kernel(&params, first + item);                                             \
    }
PT_UTILITY_KERNELS(DEFINE_KERNEL)

#define NAME_KERNEL(name) (const void *)run_##name,
static const void *const kernels[] = {PT_UTILITY_KERNELS(NAME_KERNEL)};

cudaError_t pt_cuda_probe_kernels() {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, run_film_resolve);
}

static bool enqueue(pt_cuda *cuda, const pt_launch *launch, cudaStream_t stream, pt_error *err) {
    uint32_t first = launch->first_item, items = launch->items;
    uint32_t spread = 0; /* One thread in 1 << spread has an item. */
    while (launch->diverges && spread < 5 &&
           (uint64_t)items << (spread + 1) <= (uint64_t)cuda->multiprocessors * 4 * PT_BLOCK)
        spread++;
    uint32_t blocks = ((items << spread) - 1) / PT_BLOCK + 1;
    void *arguments[] = {(void *)launch->params, &first, &items, &spread};
    return PT_CUDA(
        cudaLaunchKernel(kernels[launch->kernel], blocks, PT_BLOCK, arguments, 0, stream));
}

/* Runs the kernel with `memory` as its output, and then copies that memory to the host. */
static bool enqueue_with_output(pt_cuda *cuda, const pt_launch *launch, void *memory,
                                cudaStream_t stream, pt_error *err) {
    const pt_host_output *output = &launch->output;
    memcpy(output->params_field, &memory, sizeof memory);
    if (!PT_CUDA(cudaMemsetAsync(memory, 0, output->bytes, stream)))
        return false;
    if (!enqueue(cuda, launch, stream, err))
        return false;
    return PT_CUDA(cudaMemcpyAsync(output->host, memory, output->bytes, cudaMemcpyDefault, stream));
}

bool pt_cuda_launch(pt_backend *backend, const pt_launch *launch, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    cudaStream_t stream = launch->stream_index == PT_THREAD_STREAM
                              ? cudaStreamPerThread
                              : cuda->streams[launch->stream_index].handle;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    bool enqueued;
    if (launch->output.host) {
        void *memory = nullptr;
        if (!pt_cuda_malloc(cuda, &memory, launch->output.bytes, stream, err))
            return false;
        enqueued = enqueue_with_output(cuda, launch, memory, stream, err);
        if (!pt_cuda_free(cuda, memory, stream, err))
            return false;
    } else {
        enqueued = enqueue(cuda, launch, stream, err);
    }
    return PT_CUDA(cudaStreamSynchronize(stream)) && enqueued;
}
