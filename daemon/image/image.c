/* Chooses the encoder for a format. */
#include "daemon/image/image.h"

const char *const pt_format_names[] = {"png", "jpeg", "hdr", "npy", "exr", "film", NULL};

/* stb_image_write and pt_deflate_strips keep sizes in an int. The margin below INT_MAX is for a PNG
 * that grows when it is deflated. */
static bool fits_stb(const pt_image *image, pt_format format, pt_error *err) {
    const uint64_t most_samples = image->has_16_bits ? 1000000000 : 2000000000;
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
    if (format == PT_FORMAT_PNG && image->has_16_bits)
        pt_encode_png_16(image, file);
    else if (format == PT_FORMAT_PNG)
        pt_encode_png(image, file);
    else if (format == PT_FORMAT_JPEG)
        pt_encode_jpeg(image, quality, file);
    else if (format == PT_FORMAT_HDR)
        pt_encode_hdr(image, file);
    else
        pt_encode_npy(image, file);
    return pt_buffer_check(file, err);
}
