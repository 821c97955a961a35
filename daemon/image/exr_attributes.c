#include "daemon/image/exr_attributes.h"

#include "base/memory.h"

#include <math.h>
#include <murmurhash.h>
#include <stdio.h>
#include <string.h>

enum { PART = 0 };

const char *const pt_exr_compression_names[] = {"zip", "none", "rle",  "zips",
                                                "piz", "dwaa", "dwab", NULL};

uint32_t pt_cryptomatte_id(const char *name) {
    uint32_t hash = 0;
    lmmh_x86_32(name, (unsigned)strlen(name), 0, &hash);
    uint32_t exponent = hash >> 23 & 255;
    return exponent == 0 || exponent == 255 ? hash ^ 1u << 23 : hash;
}

static exr_result_t add_cryptomatte(exr_context_t exr, const pt_exr_cryptomatte *layer) {
    const char *const attributes[][2] = {{"name", layer->name},
                                         {"hash", "MurmurHash3_32"},
                                         {"conversion", "uint32_to_float32"},
                                         {"manifest", layer->manifest}};
    exr_result_t status = EXR_ERR_SUCCESS;
    for (size_t i = 0; layer->name && !status && i < PT_COUNT(attributes); i++) {
        char key[32];
        snprintf(key, sizeof key, "cryptomatte/%07x/%s", pt_cryptomatte_id(layer->name) >> 4,
                 attributes[i][0]);
        status = exr_attr_set_string(exr, PART, key, attributes[i][1]);
    }
    return status;
}

static exr_result_t add_chromaticities(exr_context_t exr, bool is_acescg) {
    /* The x and y of red, green, blue and white. */
    static const exr_attr_chromaticities_t rec709 = {0.64f, 0.33f, 0.3f,    0.6f,
                                                     0.15f, 0.06f, 0.3127f, 0.329f},
                                           ap1 = {0.713f, 0.293f, 0.165f,   0.83f,
                                                  0.128f, 0.044f, 0.32168f, 0.33767f};
    return exr_attr_set_chromaticities(exr, PART, "chromaticities", is_acescg ? &ap1 : &rec709);
}

static exr_result_t add_matrix(exr_context_t exr, const char *name, const float rows[16]) {
    exr_attr_m44f_t matrix;
    bool is_set = false;
    for (size_t i = 0; i < PT_COUNT(matrix.m); i++) {
        matrix.m[i] = rows[i];
        is_set |= rows[i] != 0;
    }
    return is_set ? exr_attr_set_m44f(exr, PART, name, &matrix) : EXR_ERR_SUCCESS;
}

static exr_result_t add_camera(exr_context_t exr, const pt_exr_header *h) {
    const struct {
        const char *name;
        float value;
    } numbers[] = {{"nominalFocalLength", h->focal_length},
                   {"pinholeFocalLength", h->focal_length},
                   {"aperture", h->f_stop},
                   {"focus", h->focus_distance},
                   {"expTime", h->exposure_seconds}};
    exr_result_t status = add_matrix(exr, "worldToCamera", h->world_to_camera);
    status = status ? status : add_matrix(exr, "worldToNDC", h->world_to_ndc);
    for (size_t i = 0; !status && i < PT_COUNT(numbers); i++)
        if (numbers[i].value > 0)
            status = exr_attr_set_float(exr, PART, numbers[i].name, numbers[i].value);
    if (!status && h->sensor_width > 0)
        status = exr_attr_set_v2f(exr, PART, "sensorOverallDimensions",
                                  &(exr_attr_v2f_t){.x = h->sensor_width, .y = h->sensor_height});
    return status;
}

/* As OpenEXR's guessExactFps, this takes 23.976 and the like for the NTSC rates that they mean. */
static exr_attr_rational_t rate_as_fraction(double rate) {
    double nominal = round(rate);
    if (rate == nominal)
        return (exr_attr_rational_t){.num = (int32_t)nominal, .denom = 1};
    if (fabs(rate - nominal / 1.001) < 1e-4 * rate)
        return (exr_attr_rational_t){.num = (int32_t)nominal * 1000, .denom = 1001};
    return (exr_attr_rational_t){.num = (int32_t)round(rate * 1000), .denom = 1000};
}

static uint32_t binary_coded_decimal(int64_t number) {
    return (uint32_t)(number / 10 << 4 | number % 10);
}

/* SMPTE 12M without dropped frames, with frame 0 at midnight. */
static exr_attr_timecode_t time_code(int64_t frame, int64_t rate) {
    int64_t day = rate * 24 * 3600, count = (frame % day + day) % day, seconds = count / rate;
    return (exr_attr_timecode_t){.time_and_flags = binary_coded_decimal(seconds / 3600) << 24 |
                                                   binary_coded_decimal(seconds / 60 % 60) << 16 |
                                                   binary_coded_decimal(seconds % 60) << 8 |
                                                   binary_coded_decimal(count % rate)};
}

static exr_result_t add_frame(exr_context_t exr, const pt_exr_header *h) {
    enum { HIGHEST_TIME_CODE_RATE = 30 };
    exr_result_t status =
        h->has_frame ? exr_attr_set_int(exr, PART, "imageCounter", h->frame) : EXR_ERR_SUCCESS;
    if (status || !(h->frame_rate > 0))
        return status;
    exr_attr_rational_t rate = rate_as_fraction(h->frame_rate);
    status = exr_attr_set_rational(exr, PART, "framesPerSecond", &rate);
    int64_t nominal = llround(h->frame_rate);
    if (status || !h->has_frame || nominal < 1 || nominal > HIGHEST_TIME_CODE_RATE)
        return status;
    exr_attr_timecode_t code = time_code(h->frame, nominal);
    return exr_attr_set_timecode(exr, PART, "timeCode", &code);
}

exr_result_t pt_exr_add_attributes(exr_context_t exr, const pt_exr_header *header) {
    exr_result_t status = add_chromaticities(exr, header->is_acescg);
    status = status ? status : add_camera(exr, header);
    status = status ? status : add_frame(exr, header);
    for (size_t i = 0; !status && i < PT_COUNT(header->cryptomattes); i++)
        status = add_cryptomatte(exr, &header->cryptomattes[i]);
    return status;
}
