/* Texture objects of all seven kinds, on CUDA arrays. */
#include "gpu/cuda/cuda.cuh"

extern "C" {
#include "base/log.h"
}

static bool destroy_texture(pt_cuda *cuda, const pt_backend_texture *texture, pt_error *err) {
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    if (texture->handle && !PT_CUDA(cudaDestroyTextureObject(texture->handle)))
        return false;
    return PT_CUDA(cudaFreeArray((cudaArray_t)texture->storage));
}

void pt_cuda_destroy_texture(pt_backend *backend, const pt_backend_texture *texture) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    /* On a lost device nothing can be freed, and destroying a second texture never returns. */
    if (pt_backend_is_lost(backend))
        return;
    if (!destroy_texture(cuda, texture, err))
        pt_log(PT_LOG_WARNING, "%s", err->message);
}

static cudaTextureDesc describe_sampling(const pt_texture_data *data) {
    static const cudaTextureAddressMode modes[] = {cudaAddressModeWrap, cudaAddressModeClamp,
                                                   cudaAddressModeMirror, cudaAddressModeBorder};
    cudaTextureDesc sampling = {};
    for (int axis = 0; axis < 3; axis++)
        sampling.addressMode[axis] = modes[pt_texture_wrap(data, axis)];
    sampling.filterMode = data->sampling.nearest ? cudaFilterModePoint : cudaFilterModeLinear;
    sampling.readMode =
        data->format >= PT_TEXELS_FLOATS ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
    sampling.sRGB = data->format == PT_TEXELS_SRGB;
    sampling.normalizedCoords = 1;
    return sampling;
}

static bool allocate_array(pt_cuda *cuda, const pt_texture_data *data, cudaArray_t *array,
                           pt_error *err) {
    cudaChannelFormatDesc channels =
        data->format == PT_TEXELS_FLOATS    ? cudaCreateChannelDesc<float4>()
        : data->format == PT_TEXELS_SCALARS ? cudaCreateChannelDesc<float>()
        : data->format == PT_TEXELS_SHORTS  ? cudaCreateChannelDesc<ushort4>()
                                            : cudaCreateChannelDesc<uchar4>();
    pt_texture_kind kind = data->kind;
    bool layered = kind == PT_TEXTURE_1D_LAYERED || kind == PT_TEXTURE_2D_LAYERED ||
                   kind == PT_TEXTURE_CUBE_LAYERED;
    /* CUDA tells the kind of array by which sizes are 0. */
    cudaExtent extent = {data->width, pt_texture_axes(kind) == 1 ? 0 : data->height,
                         kind == PT_TEXTURE_1D || kind == PT_TEXTURE_2D ? 0 : data->depth};
    if (PT_CUDA(cudaMalloc3DArray(array, &channels, extent,
                                  (layered ? cudaArrayLayered : 0) |
                                      (kind >= PT_TEXTURE_CUBE ? cudaArrayCubemap : 0))))
        return true;
    if (err->kind == PT_E_DEVICE && !pt_backend_is_lost(&cuda->base))
        pt_error_set(err, PT_E_LIMIT, "this card cannot hold one of that size");
    return pt_fail_in(err, "a texture of %u x %u x %u", data->width, data->height, data->depth);
}

static bool copy_texels(pt_cuda *cuda, const pt_texture_data *data, cudaArray_t array,
                        pt_error *err) {
    cudaMemcpy3DParms copy = {};
    copy.dstArray = array;
    copy.srcPtr = {.ptr = (void *)data->texels,
                   .pitch = pt_texture_bytes(data) / data->height / data->depth,
                   .xsize = data->width,
                   .ysize = data->height};
    copy.extent = {data->width, data->height, data->depth};
    copy.kind = cudaMemcpyHostToDevice;
    if (!PT_CUDA(cudaMemcpy3DAsync(&copy, cudaStreamPerThread)))
        return false;
    return PT_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
}

bool pt_cuda_create_texture(pt_backend *backend, const pt_texture_data *data,
                            pt_backend_texture *texture, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    cudaArray_t array = nullptr;
    if (!allocate_array(cuda, data, &array, err))
        return false;
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    cudaTextureDesc sampling = describe_sampling(data);
    cudaTextureObject_t object = 0;
    bool made = copy_texels(cuda, data, array, err);
    if (made)
        made = PT_CUDA(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
    *texture = {.handle = object, .storage = array};
    if (!made)
        pt_cuda_destroy_texture(backend, texture);
    return made;
}
