/* Tells whether an image's ICC profile or Exif data would change the picture. Neither is applied.
 * Most files carry an sRGB profile or an upright orientation, which must not cause a warning. */
#include "daemon/import/worker/image/image.h"

#include "base/color.h"
#include "base/memory.h"
#include "daemon/import/worker/bytes.h"

#include <string.h>

typedef struct {
    const unsigned char *data;
    size_t size;
    pt_byte_order order;
} block;

/* An integer beyond the block's end is 0. */
static size_t uint_at(block b, size_t offset, size_t size) {
    return offset <= b.size && size <= b.size - offset
               ? pt_load_uint(b.data + offset, size, b.order)
               : 0;
}

static bool has_text_at(block b, size_t offset, const char text[4]) {
    return offset + 4 <= b.size && memcmp(b.data + offset, text, 4) == 0;
}

/* ICC's s15Fixed16Number. */
static double fixed_at(block b, size_t offset) {
    return (int32_t)(uint32_t)uint_at(b, offset, 4) / 65536.0;
}

/* The profile from the start of a tag's data on; an empty block if there is no such tag. */
static block find_tag(block profile, const char signature[4]) {
    enum { TAG_COUNT = 128, TAG_TABLE = 132, TAG_SIZE = 12 };
    size_t end = PT_MIN(TAG_TABLE + TAG_SIZE * uint_at(profile, TAG_COUNT, 4), profile.size);
    for (size_t at = TAG_TABLE; at < end; at += TAG_SIZE) {
        size_t offset = uint_at(profile, at + 4, 4);
        if (has_text_at(profile, at, signature) && offset < profile.size)
            return (block){profile.data + offset, profile.size - offset, profile.order};
    }
    return (block){0};
}

/* What a tone curve makes of 0.5 (ICC.1:2010, 10.5 and 10.16); 0 for a curve of an unknown type. */
static double curve_midpoint(block curve) {
    enum { KIND = 8, VALUES = 12 };
    if (has_text_at(curve, 0, "para")) {
        bool is_plain_power = uint_at(curve, KIND, 2) == 0;
        double base =
            is_plain_power ? 0.5 : fixed_at(curve, VALUES + 4) / 2 + fixed_at(curve, VALUES + 8);
        return pow(base, fixed_at(curve, VALUES));
    }
    if (!has_text_at(curve, 0, "curv"))
        return 0;
    size_t count = uint_at(curve, KIND, 4);
    if (count < 2)
        return count ? pow(0.5, (double)uint_at(curve, VALUES, 2) / 256) : 0.5;
    size_t below = uint_at(curve, VALUES + (count - 1) / 2 * 2, 2);
    size_t above = uint_at(curve, VALUES + count / 2 * 2, 2);
    return (double)(below + above) / 2 / UINT16_MAX;
}

/* The tolerance admits a plain gamma of 2.2, which many programs write for sRGB. */
static bool is_srgb_midpoint(double value) {
    return fabs(value - pt_srgb_to_linear(0.5f)) < 0.01;
}

static bool is_srgb_profile(block profile) {
    enum { COLOR_SPACE = 16, XYZ_VALUES = 8 };
    static const struct {
        const char *colorant, *curve;
        double xyz[3]; /* sRGB's, adapted to D50 as in every profile. */
    } channels[] = {{"rXYZ", "rTRC", {0.4361, 0.2225, 0.0139}},
                    {"gXYZ", "gTRC", {0.3851, 0.7169, 0.0971}},
                    {"bXYZ", "bTRC", {0.1431, 0.0606, 0.7141}}};
    if (has_text_at(profile, COLOR_SPACE, "GRAY"))
        return is_srgb_midpoint(curve_midpoint(find_tag(profile, "kTRC")));
    /* The ICC's own version 4 profile of sRGB has tables, and no colorants to compare. */
    if (has_text_at(profile, COLOR_SPACE, "RGB ") && !find_tag(profile, "rXYZ").data)
        return memmem(profile.data, profile.size, "\0s\0R\0G\0B", 8) != NULL;
    for (size_t i = 0; i < PT_COUNT(channels); i++) {
        block colorant = find_tag(profile, channels[i].colorant);
        for (size_t axis = 0; axis < 3; axis++)
            if (fabs(fixed_at(colorant, XYZ_VALUES + 4 * axis) - channels[i].xyz[axis]) > 0.01)
                return false;
        if (!is_srgb_midpoint(curve_midpoint(find_tag(profile, channels[i].curve))))
            return false;
    }
    return true;
}

void pt_check_icc_profile(pt_decoding *d, const unsigned char *profile, size_t size) {
    if (!is_srgb_profile((block){profile, size, PT_BIG_ENDIAN}))
        d->result.has_other_profile = true;
}

void pt_check_exif(pt_decoding *d, const unsigned char *exif, size_t size) {
    enum { PREFIX = 6, ENTRY_SIZE = 12, ENTRY_VALUE = 8, ORIENTATION_TAG = 274 };
    size_t start = size >= PREFIX && memcmp(exif, "Exif", 4) == 0 ? PREFIX : 0;
    block tiff = {exif + start, size - start, PT_LITTLE_ENDIAN};
    if (has_text_at(tiff, 0, "MM\0*"))
        tiff.order = PT_BIG_ENDIAN;
    size_t directory = uint_at(tiff, 4, 4), count = uint_at(tiff, directory, 2);
    for (size_t i = 0, at = directory + 2; i < count && at < tiff.size; i++, at += ENTRY_SIZE) {
        size_t value = uint_at(tiff, at + ENTRY_VALUE, 2);
        if (uint_at(tiff, at, 2) == ORIENTATION_TAG && value >= 2 && value <= 8)
            pt_decoding_omit(d, PT_OMITS_ORIENTATION);
    }
}

/* The tolerance admits Radiance's standard primaries, which programs write for Rec. 709 pixels. */
bool pt_are_rec709_primaries(const double xy[8]) {
    pt_chromaticities space;
    memcpy(space.xy, xy, sizeof space.xy);
    return pt_chromaticities_are_rec709(&space, 0.025);
}
