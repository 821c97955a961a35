/* Steps that several decoders take on an image's decoded texels. */
#include "daemon/import/worker/image/image.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static size_t channel_count(const pt_decoding *d) {
    return (size_t)4 * d->result.width * d->result.height;
}

void pt_texels_clamp(pt_decoding *d) {
    float *channels = d->texels;
    for (size_t i = 0, count = channel_count(d); i < count; i++) {
        float value = pt_decoding_clamp(d, channels[i]);
        channels[i] = i % 4 == 3 ? PT_MIN(value, 1) : value;
    }
}

static uint32_t divided(uint32_t color, uint32_t alpha, uint32_t full) {
    return alpha ? PT_MIN((color * full + alpha / 2) / alpha, full) : color;
}

void pt_texels_unpremultiply(pt_decoding *d) {
    const float *floats = d->texels;
    uint16_t *shorts = d->texels;
    uint8_t *bytes = d->texels;
    for (size_t alpha = 3, count = channel_count(d); alpha < count; alpha += 4) {
        if (d->result.floats) {
            d->result.premultiplied |= floats[alpha] > 0 && floats[alpha] < 1;
            continue;
        }
        for (size_t i = alpha - 3; i < alpha; i++) {
            if (d->result.shorts)
                shorts[i] = (uint16_t)divided(shorts[i], shorts[alpha], UINT16_MAX);
            else
                bytes[i] = (uint8_t)divided(bytes[i], bytes[alpha], UINT8_MAX);
        }
    }
}

/* A byte b is the same fraction as the 16-bit value whose two bytes are both b. */
void pt_texels_narrow(pt_decoding *d) {
    if (!d->result.shorts)
        return;
    uint8_t *bytes = d->texels;
    size_t count = channel_count(d);
    for (size_t i = 0; i < count; i++)
        if (bytes[2 * i] != bytes[2 * i + 1])
            return;
    for (size_t i = 0; i < count; i++)
        bytes[i] = bytes[2 * i];
    d->result.shorts = false;
}

bool pt_texels_make_upright(pt_decoding *d, pt_orientation orientation, pt_error *err) {
    if (!orientation.transposed && !orientation.right_to_left && !orientation.bottom_to_top)
        return true;
    char *upright = pt_alloc(pt_decoded_size(d), 1, err);
    if (!upright)
        return false;
    size_t size = pt_texel_size(&d->result), stored_width = d->result.width;
    uint32_t width = orientation.transposed ? d->result.height : d->result.width;
    uint32_t height = orientation.transposed ? d->result.width : d->result.height;
    for (size_t row = 0; row < height; row++) {
        for (size_t column = 0; column < width; column++) {
            size_t x = orientation.right_to_left ? width - 1 - column : column;
            size_t y = orientation.bottom_to_top ? height - 1 - row : row;
            size_t from = orientation.transposed ? x * stored_width + y : y * stored_width + x;
            memcpy(upright + (row * width + column) * size, (char *)d->texels + from * size, size);
        }
    }
    free(d->texels);
    d->texels = upright;
    d->result.width = width;
    d->result.height = height;
    return true;
}
