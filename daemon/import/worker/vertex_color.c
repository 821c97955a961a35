/* Red, green and blue are stored as square roots, which spends the 8 bits where the eye needs them.
 */
#include "daemon/import/worker/vertex_color.h"

#include "base/color.h"

#include <math.h>

uint32_t pt_pack_color(const float rgba[4]) {
    uint32_t packed = 0;
    for (int i = 0; i < 4; i++) {
        float value = fminf(fmaxf(rgba[i], 0.0f), 1.0f);
        packed |= (uint32_t)lrintf(255.0f * (i < 3 ? sqrtf(value) : value)) << 8 * i;
    }
    return packed;
}

uint32_t pt_pack_srgb_color(const float rgba[4]) {
    return pt_pack_color((const float[]){pt_srgb_to_linear(rgba[0]), pt_srgb_to_linear(rgba[1]),
                                         pt_srgb_to_linear(rgba[2]), rgba[3]});
}

bool pt_has_partial_alpha(const uint32_t *colors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (colors[i] >> 24 != 0 && colors[i] >> 24 != UINT8_MAX)
            return true;
    return false;
}
