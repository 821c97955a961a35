#include "gpu/texels.h"

#include "base/color.h"

#include <pthread.h>

static float byte_values[2][UINT8_MAX + 1], short_values[2][UINT16_MAX + 1]; /* Linear; sRGB. */

static void fill(float *linear, float *srgb, uint32_t most) {
    for (uint32_t code = 0; code <= most; code++) {
        linear[code] = (float)code / (float)most;
        srgb[code] = pt_srgb_to_linear(linear[code]);
    }
}

static void fill_byte_values(void) {
    fill(byte_values[0], byte_values[1], UINT8_MAX);
}

static void fill_short_values(void) {
    fill(short_values[0], short_values[1], UINT16_MAX);
}

static bool has_shorts(uint32_t format) {
    return format == PT_TEXELS_SHORTS || format == PT_TEXELS_SRGB_SHORTS;
}

const float *pt_texel_values(uint32_t format) {
    static pthread_once_t bytes_once = PTHREAD_ONCE_INIT, shorts_once = PTHREAD_ONCE_INIT;
    if (format >= PT_TEXELS_FLOATS)
        return NULL;
    if (has_shorts(format)) {
        pthread_once(&shorts_once, fill_short_values);
        return short_values[format == PT_TEXELS_SRGB_SHORTS];
    }
    pthread_once(&bytes_once, fill_byte_values);
    return byte_values[format == PT_TEXELS_SRGB];
}

pt_cpu_texture pt_cpu_texture_of(const pt_texture_data *data, const void *texels) {
    return (pt_cpu_texture){
        .texels = texels,
        .code_values = pt_texel_values(data->format),
        .scalars = data->format == PT_TEXELS_SCALARS,
        .shorts = has_shorts(data->format),
        .size = {(int32_t)data->width, (int32_t)data->height, (int32_t)data->depth},
        .sampling = data->sampling};
}
