/* The CUDA back end: opening the card, its memory and its textures. */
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
    /* This clears an ordinary error. A sticky one comes back from every later call. */
    cudaGetLastError();
    if (status != cudaErrorMemoryAllocation && cuda->stream) {
        cudaError_t again = cudaStreamQuery(cuda->stream);
        if (again != cudaSuccess && again != cudaErrorNotReady)
            __atomic_store_n(&cuda->base.lost, true, __ATOMIC_RELAXED);
    }
    return pt_fail(err, status == cudaErrorMemoryAllocation ? PT_E_OUT_OF_MEMORY : PT_E_DEVICE,
                   "CUDA: %s, in %.*s", cudaGetErrorString(status), (int)strcspn(call, "("), call);
}

static void cuda_close(pt_backend *backend) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    pt_launcher_destroy(cuda);
    if (cuda->stream && !PT_CUDA(cudaStreamDestroy(cuda->stream)))
        pt_log(PT_LOG_WARNING, "%s", err->message);
    free(cuda);
}

static void cuda_release(pt_backend *backend, void *memory) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !PT_CUDA(cudaFreeAsync(memory, cudaStreamPerThread)) ||
        !PT_CUDA(cudaStreamSynchronize(cudaStreamPerThread)))
        pt_log(PT_LOG_WARNING, "%s", err->message);
}

static void *cuda_allocate(pt_backend *backend, size_t bytes, const void *contents, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    cudaStream_t stream = cudaStreamPerThread;
    void *memory = nullptr;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !PT_CUDA(cudaMallocAsync(&memory, bytes, stream))) {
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

static void cuda_destroy_texture(pt_backend *backend, const pt_backend_texture *texture) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        (texture->handle && !PT_CUDA(cudaDestroyTextureObject(texture->handle))) ||
        !PT_CUDA(cudaFreeArray((cudaArray_t)texture->storage)))
        pt_log(PT_LOG_WARNING, "%s", err->message);
}

static cudaTextureDesc describe_sampling(const pt_texture_data *data) {
    static const cudaTextureAddressMode modes[] = {cudaAddressModeWrap, cudaAddressModeClamp,
                                                   cudaAddressModeMirror};
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = modes[data->sampling.wrap[0]];
    sampling.addressMode[1] = modes[data->sampling.wrap[1]];
    sampling.filterMode = data->sampling.nearest ? cudaFilterModePoint : cudaFilterModeLinear;
    sampling.readMode =
        data->format == PT_TEXELS_FLOATS ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
    sampling.sRGB = data->format == PT_TEXELS_SRGB;
    sampling.normalizedCoords = 1;
    return sampling;
}

static bool cuda_create_texture(pt_backend *backend, const pt_texture_data *data,
                                pt_backend_texture *texture, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    cudaChannelFormatDesc channels = data->format == PT_TEXELS_FLOATS
                                         ? cudaCreateChannelDesc<float4>()
                                         : cudaCreateChannelDesc<uchar4>();
    cudaArray_t array = nullptr;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !PT_CUDA(cudaMallocArray(&array, &channels, data->width, data->height)))
        return pt_fail_in(err, "a texture of %u x %u", data->width, data->height);
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    cudaTextureDesc sampling = describe_sampling(data);
    cudaTextureObject_t object = 0;
    size_t row_bytes = pt_texture_bytes(data) / data->height;
    bool made = PT_CUDA(cudaMemcpy2DToArrayAsync(array, 0, 0, data->texels, row_bytes, row_bytes,
                                                 data->height, cudaMemcpyHostToDevice,
                                                 cudaStreamPerThread)) &&
                PT_CUDA(cudaStreamSynchronize(cudaStreamPerThread)) &&
                PT_CUDA(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
    *texture = {object, array};
    if (!made)
        cuda_destroy_texture(backend, texture);
    return made;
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

static bool start_card(pt_cuda *cuda, pt_error *err) {
    cudaDeviceProp properties;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !PT_CUDA(cudaGetDeviceProperties(&properties, cuda->ordinal)))
        return false;
    if (!PT_CUDA(pt_cuda_probe_kernels()))
        return pt_fail_in(err, "%s needs a build for sm_%d%d", properties.name, properties.major,
                          properties.minor);
    cuda->multiprocessors = properties.multiProcessorCount;
    cuda->base.info.backend = "cuda";
    cuda->base.info.memory_bytes = properties.totalGlobalMem;
    snprintf(cuda->base.info.name, sizeof cuda->base.info.name, "%.127s", properties.name);
    cudaMemPool_t pool;
    uint64_t keeps = POOL_KEEPS_BYTES;
    return PT_CUDA(cudaDeviceGetDefaultMemPool(&pool, cuda->ordinal)) &&
           PT_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keeps)) &&
           PT_CUDA(cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking));
}

pt_backend *pt_cuda_open(int ordinal, pt_error *err) {
    static const pt_backend_calls calls = {
        cuda_close,     cuda_allocate, cuda_release,    cuda_create_texture, cuda_destroy_texture,
        pt_cuda_render, pt_cuda_carry, pt_cuda_develop, pt_cuda_trace};
    pt_cuda *cuda = find_card(ordinal, err) ? (pt_cuda *)pt_alloc(1, sizeof *cuda, err) : nullptr;
    if (!cuda)
        return nullptr;
    cuda->base.calls = &calls;
    cuda->ordinal = ordinal;
    if (start_card(cuda, err))
        return &cuda->base;
    cuda_close(&cuda->base);
    return nullptr;
}
