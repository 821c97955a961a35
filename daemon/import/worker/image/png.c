/* PNG, through libspng. Every kind of PNG becomes RGBA, of 16 bits if it has 16 and else of 8. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/bytes.h"
#include "daemon/import/worker/reader.h"

#include <math.h>
#include <spng.h>
#include <string.h>

/* An ICC profile overrides an sRGB chunk, and that overrides gAMA and cHRM. */
static void check_color_space(pt_decoding *d, spng_ctx *png) {
    struct spng_iccp icc;
    struct spng_chrm c;
    uint8_t intent = 0;
    double gamma = 0;
    if (spng_get_iccp(png, &icc) == 0) {
        pt_check_icc_profile(d, (const unsigned char *)icc.profile, icc.profile_len);
        return;
    }
    if (spng_get_srgb(png, &intent) == 0)
        return;
    if (spng_get_gama(png, &gamma) == 0 && fabs(gamma - 1 / 2.2) > 0.02)
        d->result.has_other_profile = true;
    if (spng_get_chrm(png, &c) == 0 &&
        !pt_are_rec709_primaries((const double[]){c.red_x, c.red_y, c.green_x, c.green_y, c.blue_x,
                                                  c.blue_y, c.white_point_x, c.white_point_y}))
        d->result.has_other_profile = true;
}

/* libspng knows neither acTL nor cICP. A chunk is a size, a name, data and a checksum. */
static void check_chunks(pt_decoding *d) {
    enum { SIGNATURE = 8, OVERHEAD = 12, CICP_REC709 = 1, CICP_SRGB = 13 };
    for (size_t at = SIGNATURE; at + OVERHEAD <= d->size;) {
        const unsigned char *name = d->data + at + 4, *data = name + 4;
        size_t size = pt_load_uint(d->data + at, 4, PT_BIG_ENDIAN);
        if (size > d->size - at - OVERHEAD)
            return;
        if (memcmp(name, "eXIf", 4) == 0)
            pt_check_exif(d, data, size);
        if (memcmp(name, "acTL", 4) == 0 && size >= 4 && pt_load_uint(data, 4, PT_BIG_ENDIAN) > 1)
            pt_decoding_omit(d, PT_OMITS_FRAMES);
        if (memcmp(name, "cICP", 4) == 0 && size >= 2 &&
            (data[0] != CICP_REC709 || data[1] != CICP_SRGB))
            d->result.has_other_profile = true;
        at += OVERHEAD + size;
    }
}

bool pt_decode_png(pt_decoding *d, pt_error *err) {
    enum { MOST_INFLATED = 64 << 20 };
    spng_ctx *png = spng_ctx_new(0);
    struct spng_ihdr header = {0};
    int status = png ? spng_set_png_buffer(png, d->data, d->size) : SPNG_EMEM;
    /* libspng allocates what a chunk says that it holds, and inflates text and profiles. */
    size_t largest_chunk = PT_MIN(d->size + MOST_INFLATED, INT32_MAX);
    if (!status)
        status = spng_set_chunk_limits(png, largest_chunk, 2 * largest_chunk);
    if (!status)
        status = spng_get_ihdr(png, &header);
    d->result.shorts = header.bit_depth == 16;
    bool allocated = !status && pt_decoding_allocate(d, header.width, header.height, 1, err);
    if (allocated) {
        status = spng_decode_image(png, d->texels, pt_decoded_size(d),
                                   d->result.shorts ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8,
                                   SPNG_DECODE_TRNS);
        check_color_space(d, png);
        check_chunks(d);
    }
    if (status)
        pt_error_set(err, PT_E_BAD_FILE, "a damaged PNG: %s", spng_strerror(status));
    spng_ctx_free(png);
    return allocated && !status;
}
