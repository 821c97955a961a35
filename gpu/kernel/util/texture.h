/* Texture lookups: the texture units under CUDA, and the same arithmetic in C on the CPU.
 * Coordinates run from 0 to 1 across a texture; a cube takes a direction. */
#pragma once

#include "gpu/kernel/material/types.h"

typedef enum {
    PT_TEXTURE_2D,
    PT_TEXTURE_2D_LAYERED,
    PT_TEXTURE_1D,
    PT_TEXTURE_1D_LAYERED,
    PT_TEXTURE_3D,
    PT_TEXTURE_CUBE, /* Faces +X, -X, +Y, -Y, +Z, -Z. Each is filtered on its own. */
    PT_TEXTURE_CUBE_LAYERED,
    PT_TEXTURE_KIND_COUNT
} pt_texture_kind;

/* Texel formats. Each has four channels, except PT_TEXELS_SCALARS, whose one float is read as x.
 * The colour of the two sRGB formats is made linear before it is filtered. Texture units can do so
 * only for bytes, so PT_TEXELS_SRGB_SHORTS is uploaded as floats, and no back end sees it. */
enum {
    PT_TEXELS_SRGB,
    PT_TEXELS_BYTES,
    PT_TEXELS_SRGB_SHORTS,
    PT_TEXELS_SHORTS,
    PT_TEXELS_FLOATS,
    PT_TEXELS_SCALARS
};
enum { PT_WRAP_REPEAT, PT_WRAP_CLAMP, PT_WRAP_MIRROR, PT_WRAP_BORDER /* of zeros */ };

typedef struct {
    uint32_t wrap[3];
    uint32_t nearest;
} pt_texture_sampling;

#ifdef __CUDACC__

PT_KERNEL_FN pt_vec4 pt_texture_lookup(pt_texture_handle texture, pt_texture_kind kind, pt_vec3 p,
                                       uint32_t layer) {
    float4 texel = kind == PT_TEXTURE_2D           ? tex2D<float4>(texture, p.x, p.y)
                   : kind == PT_TEXTURE_2D_LAYERED ? tex2DLayered<float4>(texture, p.x, p.y, layer)
                   : kind == PT_TEXTURE_1D         ? tex1D<float4>(texture, p.x)
                   : kind == PT_TEXTURE_1D_LAYERED ? tex1DLayered<float4>(texture, p.x, layer)
                   : kind == PT_TEXTURE_3D         ? tex3D<float4>(texture, p.x, p.y, p.z)
                   : kind == PT_TEXTURE_CUBE
                       ? texCubemap<float4>(texture, p.x, p.y, p.z)
                       : texCubemapLayered<float4>(texture, p.x, p.y, p.z, layer);
    return pt_v4(texel.x, texel.y, texel.z, texel.w);
}

#else

typedef struct {
    const void *texels;
    const float *code_values; /* What each code of a colour channel stands for; NULL for floats. */
    bool scalars, shorts;
    int32_t size[3]; /* size[2] counts layers and cube faces too. */
    pt_texture_sampling sampling;
} pt_cpu_texture;

/* The two texels that a coordinate lies between; -1 is the border. */
typedef struct {
    int32_t first, second;
    float blend;
} pt_texture_taps;

PT_KERNEL_FN int32_t pt_texture_wrap_index(uint32_t wrap, int32_t size, int32_t index) {
    if (index >= 0 && index < size)
        return index;
    if (wrap == PT_WRAP_CLAMP || wrap == PT_WRAP_BORDER)
        return wrap == PT_WRAP_BORDER ? -1 : index < 0 ? 0 : size - 1;
    int32_t period = wrap == PT_WRAP_MIRROR ? 2 * size : size;
    index = (index % period + period) % period;
    return index < size ? index : period - 1 - index;
}

PT_KERNEL_FN pt_texture_taps pt_texture_taps_at(const pt_cpu_texture *texture, int axis,
                                                float coordinate) {
    int32_t size = texture->size[axis];
    bool nearest = texture->sampling.nearest;
    float x = pt_clamp(coordinate * (float)size - (nearest ? 0.0f : 0.5f), -1e9f, 1e9f);
    float left = floorf(x);
    uint32_t wrap = texture->sampling.wrap[axis];
    return (pt_texture_taps){.first = pt_texture_wrap_index(wrap, size, (int32_t)left),
                             .second = pt_texture_wrap_index(wrap, size, (int32_t)left + !nearest),
                             .blend = x - left};
}

PT_KERNEL_FN pt_vec4 pt_texture_texel(const pt_cpu_texture *texture, int32_t x, int32_t y,
                                      int32_t z) {
    if ((x | y | z) < 0)
        return pt_v4(0.0f, 0.0f, 0.0f, 0.0f);
    size_t index =
        ((size_t)z * (size_t)texture->size[1] + (size_t)y) * (size_t)texture->size[0] + (size_t)x;
    const float *values = texture->code_values;
    if (!values)
        return texture->scalars ? pt_v4(((const float *)texture->texels)[index], 0.0f, 0.0f, 0.0f)
                                : ((const pt_vec4 *)texture->texels)[index];
    if (texture->shorts) {
        const uint16_t *codes = (const uint16_t *)texture->texels + 4 * index;
        return pt_v4(values[codes[0]], values[codes[1]], values[codes[2]],
                     (float)codes[3] / 65535.0f);
    }
    const uint8_t *bytes = (const uint8_t *)texture->texels + 4 * index;
    return pt_v4(values[bytes[0]], values[bytes[1]], values[bytes[2]], (float)bytes[3] / 255.0f);
}

PT_KERNEL_FN pt_vec4 pt_texture_filter_row(const pt_cpu_texture *texture, pt_texture_taps x,
                                           int32_t y, int32_t z) {
    return pt_lerp4(pt_texture_texel(texture, x.first, y, z),
                    pt_texture_texel(texture, x.second, y, z), x.blend);
}

PT_NOINLINE_FN pt_vec4 pt_texture_filter_plane(const pt_cpu_texture *texture, float u, float v,
                                               int32_t z) {
    pt_texture_taps x = pt_texture_taps_at(texture, 0, u), y = pt_texture_taps_at(texture, 1, v);
    return pt_lerp4(pt_texture_filter_row(texture, x, y.first, z),
                    pt_texture_filter_row(texture, x, y.second, z), y.blend);
}

PT_KERNEL_FN pt_vec4 pt_texture_filter_cube(const pt_cpu_texture *texture, pt_vec3 d,
                                            int32_t first_face) {
    pt_vec3 size = pt_abs(d);
    int32_t axis = size.x > pt_max(size.y, size.z) ? 0 : size.y > size.z ? 1 : 2;
    float major = axis == 0 ? d.x : axis == 1 ? d.y : d.z, sign = copysignf(1.0f, major);
    float s = axis == 0 ? -sign * d.z : axis == 1 ? d.x : sign * d.x;
    float t = axis == 1 ? sign * d.z : -d.y, scale = 0.5f / fabsf(major);
    return pt_texture_filter_plane(texture, s * scale + 0.5f, t * scale + 0.5f,
                                   first_face + 2 * axis + (sign < 0.0f));
}

PT_KERNEL_FN pt_vec4 pt_texture_lookup(pt_texture_handle handle, pt_texture_kind kind, pt_vec3 p,
                                       uint32_t layer) {
    const pt_cpu_texture *texture =
        (const pt_cpu_texture *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
    if (kind == PT_TEXTURE_2D || kind == PT_TEXTURE_2D_LAYERED)
        return pt_texture_filter_plane(texture, p.x, p.y, (int32_t)layer);
    if (kind == PT_TEXTURE_1D || kind == PT_TEXTURE_1D_LAYERED)
        return pt_texture_filter_row(texture, pt_texture_taps_at(texture, 0, p.x), 0,
                                     (int32_t)layer);
    if (kind != PT_TEXTURE_3D)
        return pt_texture_filter_cube(texture, p, 6 * (int32_t)layer);
    pt_texture_taps z = pt_texture_taps_at(texture, 2, p.z);
    return pt_lerp4(pt_texture_filter_plane(texture, p.x, p.y, z.first),
                    pt_texture_filter_plane(texture, p.x, p.y, z.second), z.blend);
}

#endif

PT_KERNEL_FN pt_vec4 pt_texture_lookup_1d(pt_texture_handle texture, float u) {
    return pt_texture_lookup(texture, PT_TEXTURE_1D, pt_v3(u, 0.0f, 0.0f), 0);
}

PT_KERNEL_FN pt_vec4 pt_texture_lookup_2d(pt_texture_handle texture, float u, float v) {
    return pt_texture_lookup(texture, PT_TEXTURE_2D, pt_v3(u, v, 0.0f), 0);
}

PT_KERNEL_FN pt_vec4 pt_texture_lookup_3d(pt_texture_handle texture, pt_vec3 p) {
    return pt_texture_lookup(texture, PT_TEXTURE_3D, p, 0);
}

/* The coordinate of `fraction` in a table whose first and last texels stand for 0 and 1. */
PT_KERNEL_FN float pt_table_coordinate(float fraction, float size) {
    return pt_fma(fraction, (size - 1.0f) / size, 0.5f / size);
}
