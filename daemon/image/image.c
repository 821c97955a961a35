#include "daemon/image/image.h"

#include <stdio.h>
#include <string.h>

const char *const pt_format_names[] = {"png", "jpeg", "hdr", "npy", "exr", "film", NULL};

/* NumPy's format, version 1.0. The header is padded so that the data is aligned. */
static void encode_npy(const pt_image *image, pt_buffer *file) {
    enum { HEADER = 128, PREFIX = 10 };
    char description[HEADER], last_axis[16] = "";
    if (image->channels > 1)
        snprintf(last_axis, sizeof last_axis, ", %u", image->channels);
    snprintf(description, sizeof description,
             "{'descr': '<%c4', 'fortran_order': False, 'shape': (%u, %u%s), }",
             image->integers ? 'u' : 'f', image->height, image->width, last_axis);
    pt_buffer_append(
        file, (const char[PREFIX]){'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER - PREFIX, 0},
        PREFIX);
    pt_buffer_printf(file, "%-*s\n", HEADER - PREFIX - 1, description);
    pt_buffer_append(file, image->pixels,
                     (size_t)image->width * image->height * image->channels * sizeof(float));
}

/* stb counts in ints, which must also hold a PNG that deflating has made larger. */
static bool fits_stb(const pt_image *image, pt_format format, pt_error *err) {
    const uint64_t most_samples = 2000000000;
    if ((uint64_t)image->width * image->height * image->channels <= most_samples)
        return true;
    return pt_fail(err, PT_E_LIMIT, "%u x %u is too large for the format %s; use exr", image->width,
                   image->height, pt_format_names[format]);
}

bool pt_image_encode(const pt_image *image, pt_format format, int quality, pt_buffer *file,
                     pt_error *err) {
    if (format == PT_FORMAT_EXR)
        return pt_encode_exr(image, file, err);
    if ((format == PT_FORMAT_PNG || format == PT_FORMAT_HDR) && !fits_stb(image, format, err))
        return false;
    if (format == PT_FORMAT_PNG)
        pt_encode_png(image, file);
    else if (format == PT_FORMAT_JPEG)
        pt_encode_jpeg(image, quality, file);
    else if (format == PT_FORMAT_HDR)
        pt_encode_hdr(image, file);
    else
        encode_npy(image, file);
    return pt_buffer_check(file, err);
}

/* libsodium's runs in constant time, which makes it slower than encoding the picture. */
bool pt_base64_encode(const pt_buffer *bytes, pt_buffer *text, pt_error *err) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const unsigned char *in = (const unsigned char *)bytes->data;
    size_t size = bytes->size, missing = (3 - size % 3) % 3;
    char *out = pt_buffer_extend(text, (size + missing) / 3 * 4);
    if (!out)
        return pt_buffer_check(text, err);
    for (size_t i = 0; i < size; i += 3, out += 4) {
        /* A buffer ends in a zero byte, so i + 1 can always be read. */
        uint32_t bits =
            (uint32_t)in[i] << 16 | (uint32_t)in[i + 1] << 8 | (i + 2 < size ? in[i + 2] : 0);
        memcpy(out,
               (const char[]){digits[bits >> 18], digits[bits >> 12 & 63], digits[bits >> 6 & 63],
                              digits[bits & 63]},
               4);
    }
    memset(out - missing, '=', missing);
    return true;
}
