/* Texture lookups: the texture units under CUDA, and the same arithmetic in C on the CPU. */
#pragma once

#include "gpu/kernel/types.h"

/* Four channels each. The colour of PT_TEXELS_SRGB becomes linear before it is filtered. */
enum { PT_TEXELS_SRGB, PT_TEXELS_BYTES, PT_TEXELS_FLOATS };
enum { PT_WRAP_REPEAT, PT_WRAP_CLAMP, PT_WRAP_MIRROR };

typedef struct {
    uint32_t wrap[2];
    uint32_t nearest;
} pt_texture_sampling;

#ifdef __CUDACC__

PT_KERNEL_FN pt_vec4 pt_texture_lookup(pt_texture_handle texture, float u, float v) {
    float4 texel = tex2D<float4>(texture, u, v);
    return pt_v4(texel.x, texel.y, texel.z, texel.w);
}

#else

typedef struct {
    const void *texels;
    const float *byte_values; /* What each byte of a colour channel stands for; NULL for floats. */
    int32_t size[2];
    pt_texture_sampling sampling;
} pt_cpu_texture;

PT_KERNEL_FN size_t pt_wrap_texel(const pt_cpu_texture *texture, int axis, int32_t index) {
    int32_t size = texture->size[axis];
    if (index >= 0 && index < size)
        return (size_t)index;
    if (texture->sampling.wrap[axis] == PT_WRAP_CLAMP)
        return index < 0 ? 0 : (size_t)size - 1;
    int32_t period = texture->sampling.wrap[axis] == PT_WRAP_MIRROR ? 2 * size : size;
    index = (index % period + period) % period;
    return (size_t)(index < size ? index : period - 1 - index);
}

PT_KERNEL_FN pt_vec4 pt_texel(const pt_cpu_texture *texture, int32_t x, int32_t y) {
    size_t index =
        pt_wrap_texel(texture, 1, y) * (size_t)texture->size[0] + pt_wrap_texel(texture, 0, x);
    const float *values = texture->byte_values;
    if (!values)
        return ((const pt_vec4 *)texture->texels)[index];
    const uint8_t *bytes = (const uint8_t *)texture->texels + 4 * index;
    return pt_v4(values[bytes[0]], values[bytes[1]], values[bytes[2]], (float)bytes[3] / 255.0f);
}

PT_KERNEL_FN pt_vec4 pt_lerp4(pt_vec4 a, pt_vec4 b, float t) {
    return pt_v4(pt_lerp(a.x, b.x, t), pt_lerp(a.y, b.y, t), pt_lerp(a.z, b.z, t),
                 pt_lerp(a.w, b.w, t));
}

static __attribute__((unused)) pt_vec4 pt_texture_lookup(pt_texture_handle handle, float u,
                                                         float v) {
    const pt_cpu_texture *texture =
        (const pt_cpu_texture *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
    float centre = texture->sampling.nearest ? 0.0f : 0.5f;
    float x = pt_clamp(u * (float)texture->size[0] - centre, -1e9f, 1e9f);
    float y = pt_clamp(v * (float)texture->size[1] - centre, -1e9f, 1e9f);
    float left = floorf(x), top = floorf(y);
    int32_t i = (int32_t)left, j = (int32_t)top;
    if (texture->sampling.nearest)
        return pt_texel(texture, i, j);
    return pt_lerp4(
        pt_lerp4(pt_texel(texture, i, j), pt_texel(texture, i + 1, j), x - left),
        pt_lerp4(pt_texel(texture, i, j + 1), pt_texel(texture, i + 1, j + 1), x - left), y - top);
}

#endif

/* A material's map at the mesh's (u, v). */
PT_KERNEL_FN pt_vec4 pt_map_lookup(const pt_material *material, int map, float u, float v) {
    pt_texture_use use = PT_FETCH(&material->maps[map]);
    return pt_texture_lookup(
        use.handle, pt_fma(use.uv_map[0][0], u, pt_fma(use.uv_map[0][1], v, use.uv_map[0][2])),
        pt_fma(use.uv_map[1][0], u, pt_fma(use.uv_map[1][1], v, use.uv_map[1][2])));
}
