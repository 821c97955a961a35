/* The CUDA back end: opening the card, and its memory. */
#include "gpu/cuda/cuda.cuh"

extern "C" {
#include "base/log.h"
#include "base/memory.h"
}

#include <stdio.h>
#include <stdlib.h>

/* Freed memory up to this stays in the pool, so films and frames cost no call to the driver. */
static const uint64_t POOL_KEEPS_BYTES = 2ull << 30;

bool pt_cuda_check(pt_cuda *cuda, cudaError_t status, const char *call, pt_error *err) {
    if (status == cudaSuccess)
        return true;
    /* cudaGetLastError clears an ordinary error. A sticky error, which means that the device is
     * lost, comes back from every later call. */
    cudaGetLastError();
    if (status != cudaErrorMemoryAllocation && cuda->streams->handle) {
        cudaError_t again = cudaStreamQuery(cuda->streams->handle);
        if (again != cudaSuccess && again != cudaErrorNotReady)
            __atomic_store_n(&cuda->base.lost, true, __ATOMIC_RELAXED);
    }
    return pt_fail(err, status == cudaErrorMemoryAllocation ? PT_E_OUT_OF_MEMORY : PT_E_DEVICE,
                   "CUDA: %s, in %.*s", cudaGetErrorString(status), (int)strcspn(call, "("), call);
}

static void cuda_close(pt_backend *backend) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    for (pt_cuda_stream &stream : cuda->streams) {
        pt_launcher_destroy(cuda, &stream);
        if (stream.handle && !pt_backend_is_lost(backend) &&
            !PT_CUDA(cudaStreamDestroy(stream.handle)))
            pt_log(PT_LOG_WARNING, "%s", err->message);
    }
    if (backend->interrupted && !pt_backend_is_lost(backend) &&
        !PT_CUDA(cudaFreeHost(backend->interrupted)))
        pt_log(PT_LOG_WARNING, "%s", err->message);
    free(cuda);
}

bool pt_cuda_malloc(pt_cuda *cuda, void **memory, size_t bytes, cudaStream_t stream,
                    pt_error *err) {
    return cuda->pool ? PT_CUDA(cudaMallocAsync(memory, bytes, stream))
                      : PT_CUDA(cudaMalloc(memory, bytes));
}

bool pt_cuda_free(pt_cuda *cuda, void *memory, cudaStream_t stream, pt_error *err) {
    if (cuda->pool)
        return PT_CUDA(cudaFreeAsync(memory, stream));
    if (!PT_CUDA(cudaStreamSynchronize(stream)))
        return false;
    return PT_CUDA(cudaFree(memory));
}

static void cuda_release(pt_backend *backend, void *memory) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    if (pt_backend_is_lost(backend))
        return;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !pt_cuda_free(cuda, memory, cudaStreamPerThread, err) ||
        !PT_CUDA(cudaStreamSynchronize(cudaStreamPerThread)))
        pt_log(PT_LOG_WARNING, "%s", err->message);
}

/* The free memory includes what the pool keeps for later allocations. */
static uint64_t cuda_bytes_free(pt_backend *backend) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    size_t unused = 0, total = 0;
    uint64_t reserved = 0, used = 0;
    cudaMemPool_t pool = cuda->pool;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return 0;
    if (!PT_CUDA(cudaMemGetInfo(&unused, &total)))
        return 0;
    if (!pool)
        return unused;
    if (!PT_CUDA(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved)))
        return 0;
    if (!PT_CUDA(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used)))
        return 0;
    return unused + (reserved > used ? reserved - used : 0);
}

static void *cuda_allocate(pt_backend *backend, size_t bytes, const void *contents, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    cudaStream_t stream = cudaStreamPerThread;
    void *memory = nullptr;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !pt_cuda_malloc(cuda, &memory, bytes, stream, err)) {
        pt_error_prepend(err, "%zu bytes of device memory", bytes);
        return nullptr;
    }
    bool filled =
        contents ? PT_CUDA(cudaMemcpyAsync(memory, contents, bytes, cudaMemcpyHostToDevice, stream))
                 : PT_CUDA(cudaMemsetAsync(memory, 0, bytes, stream));
    if (filled && PT_CUDA(cudaStreamSynchronize(stream)))
        return memory;
    cuda_release(backend, memory);
    return nullptr;
}

static bool cuda_copy(pt_backend *backend, void *memory, const void *from, size_t bytes,
                      pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    if (!PT_CUDA(cudaMemcpyAsync(memory, from, bytes, cudaMemcpyDefault, cudaStreamPerThread)))
        return false;
    return PT_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
}

static bool find_card(int ordinal, pt_error *err) {
    int driver = 0, count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return pt_fail(err, PT_E_DEVICE, "no NVIDIA driver was found");
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        return pt_fail(err, PT_E_DEVICE,
                       "the NVIDIA driver is for CUDA %d.%d, and this build needs %d.0",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (status != cudaSuccess)
        return pt_fail(err, PT_E_DEVICE, "CUDA: %s", cudaGetErrorString(status));
    return ordinal < count ||
           pt_fail(err, PT_E_DEVICE, "there is no CUDA device %d; %d found", ordinal, count);
}

/* PHOTOND_NO_MEMORY_POOL lets tests treat any card as one that has no memory pools. */
static bool open_pool(pt_cuda *cuda, pt_error *err) {
    int supported = 0;
    if (!PT_CUDA(
            cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, cuda->ordinal)))
        return false;
    if (!supported || getenv("PHOTOND_NO_MEMORY_POOL")) {
        pt_log(PT_LOG_INFO, "the card has no memory pool, so each allocation goes to the driver");
        return true;
    }
    uint64_t keeps = POOL_KEEPS_BYTES;
    if (!PT_CUDA(cudaDeviceGetDefaultMemPool(&cuda->pool, cuda->ordinal)))
        return false;
    return PT_CUDA(cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolAttrReleaseThreshold, &keeps));
}

static bool start_card(pt_cuda *cuda, pt_error *err) {
    cudaDeviceProp properties;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !PT_CUDA(cudaGetDeviceProperties(&properties, cuda->ordinal)))
        return false;
    if (!PT_CUDA(pt_cuda_probe_kernels()))
        return pt_fail_in(err, "%s needs a build for sm_%d%d", properties.name, properties.major,
                          properties.minor);
    cuda->multiprocessors = properties.multiProcessorCount;
    cuda->base.sample_slots = cuda->multiprocessors << 16;
    cuda->base.info.backend = "cuda";
    cuda->base.info.ordinal = cuda->ordinal;
    cuda->base.info.memory_bytes = properties.totalGlobalMem;
    snprintf(cuda->base.info.name, sizeof cuda->base.info.name, "%.127s", properties.name);
    memcpy(cuda->base.info.kind, cuda->base.info.name, sizeof cuda->base.info.kind);
    for (size_t i = 0; i < sizeof properties.uuid.bytes; i++)
        snprintf(cuda->base.info.uuid + 2 * i, 3, "%02x", (unsigned char)properties.uuid.bytes[i]);
    cuda->base.info.streams = PT_MAX_STREAMS;
    cuda->base.info.brief_samples = cuda->multiprocessors << 15;
    cuda->base.step_items = cuda->multiprocessors << 16;
    cuda->base.outbuilds_host = true;
    if (!PT_CUDA(cudaMallocHost(&cuda->base.interrupted, sizeof(uint32_t[PT_MAX_STREAMS]))))
        return false;
    memset(cuda->base.interrupted, 0, sizeof(uint32_t[PT_MAX_STREAMS]));
    for (pt_cuda_stream &stream : cuda->streams)
        if (!PT_CUDA(cudaStreamCreateWithFlags(&stream.handle, cudaStreamNonBlocking)))
            return false;
    return open_pool(cuda, err);
}

pt_backend *pt_cuda_open(int ordinal, pt_error *err) {
    static const pt_backend_calls calls = {.close = cuda_close,
                                           .allocate = cuda_allocate,
                                           .copy = cuda_copy,
                                           .release = cuda_release,
                                           .bytes_free = cuda_bytes_free,
                                           .open_ipc = pt_cuda_open_ipc,
                                           .close_ipc = pt_cuda_close_ipc,
                                           .create_texture = pt_cuda_create_texture,
                                           .destroy_texture = pt_cuda_destroy_texture,
                                           .render = pt_cuda_render,
                                           .launch = pt_cuda_launch,
                                           .launch_builder = pt_cuda_launch_builder};
    if (!find_card(ordinal, err))
        return nullptr;
    pt_cuda *cuda = (pt_cuda *)pt_alloc(1, sizeof *cuda, err);
    if (!cuda)
        return nullptr;
    cuda->base.calls = &calls;
    cuda->ordinal = ordinal;
    if (start_card(cuda, err))
        return &cuda->base;
    cuda_close(&cuda->base);
    return nullptr;
}
