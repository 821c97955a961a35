/* The small launches: carrying and developing a film, and tracing a list of rays. */
#include "gpu/cuda/cuda.cuh"

#include "gpu/kernel/develop.h"
#include "gpu/kernel/traverse.h"

static unsigned blocks_for(size_t threads) {
    return (unsigned)((threads + PT_BLOCK - 1) / PT_BLOCK);
}

PT_KERNEL_FN size_t thread_index() {
    return (size_t)blockIdx.x * PT_BLOCK + threadIdx.x;
}

static __global__ void carry_film(pt_kernel_film film, size_t sum_count) {
    if (thread_index() < sum_count)
        pt_film_carry(&film, thread_index());
}

static __global__ void develop_film(pt_kernel_film film, uint32_t pixel_count, pt_development how,
                                    void *picture) {
    if (thread_index() < pixel_count)
        pt_develop_pixel(&film, &how, thread_index(), picture);
}

static __global__ void trace_list(const __grid_constant__ pt_kernel_scene scene, const pt_ray *rays,
                                  pt_hit *hits, uint32_t count) {
    if (thread_index() >= count)
        return;
    pt_ray ray = rays[thread_index()];
    pt_stack stack;
    hits[thread_index()] =
        pt_trace(&scene, &stack, ray.origin, ray.direction, ray.distance, false, PT_FEATURE_ALL);
}

cudaError_t pt_cuda_probe_kernels() {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, develop_film);
}

/* Lets `launch` fill device memory from the pool, and copies that to the host. */
template <typename Launch>
static bool read_back(pt_cuda *cuda, void *host, size_t bytes, pt_error *err, Launch launch) {
    void *memory = nullptr;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !PT_CUDA(cudaMallocAsync(&memory, bytes, cuda->stream)))
        return false;
    launch(memory);
    bool copied =
        PT_CUDA(cudaGetLastError()) &&
        PT_CUDA(cudaMemcpyAsync(host, memory, bytes, cudaMemcpyDeviceToHost, cuda->stream));
    return PT_CUDA(cudaFreeAsync(memory, cuda->stream)) &&
           PT_CUDA(cudaStreamSynchronize(cuda->stream)) && copied;
}

bool pt_cuda_carry(pt_backend *backend, const pt_kernel_film *film, size_t sum_count,
                   pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    carry_film<<<blocks_for(sum_count), PT_BLOCK, 0, cuda->stream>>>(*film, sum_count);
    return PT_CUDA(cudaGetLastError()) && PT_CUDA(cudaStreamSynchronize(cuda->stream));
}

bool pt_cuda_develop(pt_backend *backend, const pt_kernel_film *film, uint32_t pixel_count,
                     const pt_development *how, void *picture, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    return read_back(cuda, picture, pt_developed_bytes(pixel_count, how), err, [&](void *memory) {
        develop_film<<<blocks_for(pixel_count), PT_BLOCK, 0, cuda->stream>>>(*film, pixel_count,
                                                                             *how, memory);
    });
}

bool pt_cuda_trace(pt_backend *backend, const pt_kernel_scene *scene, const pt_ray *rays,
                   pt_hit *hits, uint32_t count, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_ray *uploaded = (pt_ray *)backend->calls->allocate(backend, count * sizeof *rays, rays, err);
    if (!uploaded)
        return false;
    bool traced = read_back(cuda, hits, count * sizeof *hits, err, [&](void *memory) {
        trace_list<<<blocks_for(count), PT_BLOCK, 0, cuda->stream>>>(*scene, uploaded,
                                                                     (pt_hit *)memory, count);
    });
    backend->calls->release(backend, uploaded);
    return traced;
}
