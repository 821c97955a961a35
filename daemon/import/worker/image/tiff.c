/* TIFF and BigTIFF, through libtiff. The image is the file's first. Grey and RGB samples are copied
 * at their own depth. Every other kind, such as a palette or YCbCr, goes through libtiff's
 * conversion to 8-bit RGBA. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/reader.h"

#include <Imath/half.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

enum { MOST_SAMPLES = 8 }; /* For each pixel. */

typedef struct {
    pt_decoding *file;
    uint64_t at;
    char cause[256]; /* libtiff's first error. */
    TIFF *tiff;
    uint16_t bits, samples, sample_format, photometric, planar;
    uint16_t colors; /* Samples of colour for each pixel: 1 or 3. Alpha follows them. */
    uint32_t chunk_width, chunk_height; /* A chunk is a strip or a tile. */
} decoder;

static tmsize_t read_bytes(thandle_t handle, void *out, tmsize_t wanted) {
    decoder *t = handle;
    if (t->at >= t->file->size || wanted <= 0)
        return 0;
    size_t count = PT_MIN((size_t)wanted, t->file->size - t->at);
    memcpy(out, t->file->data + t->at, count);
    t->at += count;
    return (tmsize_t)count;
}

static tmsize_t refuse_to_write(thandle_t handle, void *data, tmsize_t size) {
    (void)handle;
    (void)data;
    (void)size;
    return -1;
}

static toff_t size_of(thandle_t handle) {
    return ((decoder *)handle)->file->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    decoder *t = handle;
    t->at = offset + (whence == SEEK_CUR ? t->at : whence == SEEK_END ? size_of(handle) : 0);
    return t->at;
}

static int close_nothing(thandle_t handle) {
    (void)handle;
    return 0;
}

/* `decoder_or_null` is NULL for warnings, which tell only of unknown tags and the like. */
static int __attribute__((format(printf, 4, 0)))
keep_message(TIFF *tiff, void *decoder_or_null, const char *module, const char *format,
             va_list args) {
    (void)tiff;
    (void)module;
    decoder *t = decoder_or_null;
    if (t && !t->cause[0])
        vsnprintf(t->cause, sizeof t->cause, format, args);
    return 1;
}

static bool fail(const decoder *t, pt_error *err) {
    return pt_bad_file(err, "a damaged or unsupported TIFF: %s",
                       t->cause[0] ? t->cause : "it ends early");
}

static uint16_t short_field(const decoder *t, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(t->tiff, tag, &value);
    return value;
}

static uint32_t long_field(const decoder *t, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(t->tiff, tag, &value);
    return value;
}

static float load_float(const unsigned char *sample, unsigned bits) {
    union {
        uint16_t half;
        float single;
        double wide;
    } value;
    memcpy(&value, sample, bits / 8);
    return bits == 16   ? imath_half_to_float(value.half)
           : bits == 32 ? value.single
                        : (float)value.wide;
}

/* Copies a row of one sample to one channel. `step` is the bytes from a pixel to the next. */
static void copy_channel(const decoder *t, const unsigned char *from, size_t step, size_t count,
                         size_t first) {
    pt_decoding *d = t->file;
    unsigned invert = t->photometric == PHOTOMETRIC_MINISWHITE && first % 4 != 3 ? UINT16_MAX : 0;
    for (size_t at = first; at < first + 4 * count; at += 4, from += step) {
        if (d->result.floats)
            ((float *)d->texels)[at] = load_float(from, t->bits);
        else if (d->result.shorts)
            ((uint16_t *)d->texels)[at] = (uint16_t)(*(const uint16_t *)from ^ invert);
        else
            ((uint8_t *)d->texels)[at] = (uint8_t)(*from ^ invert);
    }
}

/* With separate planes, the chunk holds only the sample numbered `plane`. */
static void copy_chunk(const decoder *t, const unsigned char *chunk, uint32_t left, uint32_t top,
                       unsigned plane) {
    const pt_image_data *image = &t->file->result;
    bool is_separate = t->planar == PLANARCONFIG_SEPARATE;
    size_t sample_size = t->bits / 8u, step = sample_size * (is_separate ? 1 : t->samples);
    size_t count = PT_MIN(t->chunk_width, image->width - left);
    for (size_t y = 0; y < PT_MIN(t->chunk_height, image->height - top); y++) {
        for (unsigned channel = 0; channel < 4; channel++) {
            unsigned sample = channel == 3 ? t->colors : channel % t->colors;
            if (sample >= t->samples || (is_separate && sample != plane))
                continue;
            const unsigned char *from =
                chunk + y * t->chunk_width * step + (is_separate ? 0 : sample * sample_size);
            copy_channel(t, from, step, count, 4 * ((top + y) * image->width + left) + channel);
        }
    }
}

static bool read_plane(const decoder *t, uint16_t plane, unsigned char *chunk, tmsize_t size) {
    const pt_image_data *image = &t->file->result;
    for (uint32_t top = 0; top < image->height; top += t->chunk_height) {
        for (uint32_t left = 0; left < image->width; left += t->chunk_width) {
            tmsize_t got =
                TIFFIsTiled(t->tiff)
                    ? TIFFReadEncodedTile(t->tiff, TIFFComputeTile(t->tiff, left, top, 0, plane),
                                          chunk, size)
                    : TIFFReadEncodedStrip(t->tiff, TIFFComputeStrip(t->tiff, top, plane), chunk,
                                           size);
            if (got < 0)
                return false;
            copy_chunk(t, chunk, left, top, plane);
        }
    }
    return true;
}

static void make_opaque(pt_decoding *d) {
    size_t size = pt_decoded_size(d);
    if (!d->result.floats)
        memset(d->texels, 0xff, size);
    for (size_t i = 3; d->result.floats && i < size / sizeof(float); i += 4)
        ((float *)d->texels)[i] = 1;
}

static bool read_samples(decoder *t, pt_error *err) {
    bool is_separate = t->planar == PLANARCONFIG_SEPARATE;
    size_t size =
        (size_t)t->chunk_width * t->chunk_height * (t->bits / 8u) * (is_separate ? 1 : t->samples);
    unsigned char *chunk = pt_alloc(size, 1, err);
    if (!chunk)
        return false;
    make_opaque(t->file);
    bool done = true;
    for (uint16_t plane = 0; done && plane < (is_separate ? PT_MIN(t->samples, t->colors + 1) : 1);
         plane++)
        done = read_plane(t, plane, chunk, (tmsize_t)size);
    free(chunk);
    if (!done)
        return fail(t, err);
    if (t->file->result.floats)
        pt_texels_clamp(t->file);
    uint16_t count = 0, *extras = NULL;
    if (TIFFGetField(t->tiff, TIFFTAG_EXTRASAMPLES, &count, &extras) && count &&
        extras[0] == EXTRASAMPLE_ASSOCALPHA)
        pt_texels_unpremultiply(t->file);
    return true;
}

static bool read_converted(decoder *t, pt_error *err) {
    pt_decoding *d = t->file;
    char refusal[1024] = "";
    TIFFRGBAImage image;
    if (!TIFFRGBAImageOK(t->tiff, refusal) || !TIFFRGBAImageBegin(&image, t->tiff, 1, refusal))
        return pt_bad_file(err, "this kind of TIFF is not supported (%.200s); save it as RGB",
                           refusal);
    image.req_orientation = image.orientation; /* libtiff can flip, but cannot transpose. */
    bool done = TIFFRGBAImageGet(&image, d->texels, d->result.width, d->result.height);
    TIFFRGBAImageEnd(&image);
    if (!done)
        return fail(t, err);
    pt_texels_unpremultiply(d);
    return true;
}

/* libtiff allocates a whole tile, however small the image is. */
static bool measure_chunks(decoder *t, pt_error *err) {
    const uint64_t always_allowed = 1 << 20;
    const pt_image_data *image = &t->file->result;
    bool is_tiled = TIFFIsTiled(t->tiff);
    t->chunk_width = is_tiled ? long_field(t, TIFFTAG_TILEWIDTH) : image->width;
    t->chunk_height = is_tiled ? long_field(t, TIFFTAG_TILELENGTH)
                               : PT_MIN(long_field(t, TIFFTAG_ROWSPERSTRIP), image->height);
    if (!t->chunk_width || !t->chunk_height || long_field(t, TIFFTAG_TILEDEPTH) > 1)
        return pt_bad_file(err, "a damaged TIFF: its strips or tiles have no size, or are volumes");
    uint64_t width =
        ((uint64_t)image->width + t->chunk_width - 1) / t->chunk_width * t->chunk_width;
    uint64_t height =
        ((uint64_t)image->height + t->chunk_height - 1) / t->chunk_height * t->chunk_height;
    return width * height <= 4 * PT_MAX((uint64_t)image->width * image->height, always_allowed) ||
           pt_bad_file(err, "a damaged TIFF: its tiles are far larger than it is");
}

/* Float samples are linear, so a profile of theirs is not compared with sRGB. A further image of
 * another size is a thumbnail or a mipmap, and not a page. */
static void check_the_rest(decoder *t, uint32_t width, uint32_t height) {
    uint32_t size = 0;
    const unsigned char *profile = NULL;
    if (!t->file->result.floats && TIFFGetField(t->tiff, TIFFTAG_ICCPROFILE, &size, &profile))
        pt_check_icc_profile(t->file, profile, size);
    if (TIFFReadDirectory(t->tiff) && long_field(t, TIFFTAG_IMAGEWIDTH) == width &&
        long_field(t, TIFFTAG_IMAGELENGTH) == height)
        pt_decoding_omit(t->file, PT_OMITS_FRAMES);
}

/* Values 1 to 4 of the tag put the first pixel in each corner in turn, clockwise from the top left.
 * Values 5 to 8 do the same with rows as columns. */
static pt_orientation orientation_of(const decoder *t) {
    unsigned value = PT_CLAMP(short_field(t, TIFFTAG_ORIENTATION), 1, 8) - 1u, corner = value % 4;
    return (pt_orientation){.transposed = value >= 4,
                            .right_to_left = corner == 1 || corner == 2,
                            .bottom_to_top = corner >= 2};
}

static bool decode(decoder *t, pt_error *err) {
    pt_decoding *d = t->file;
    t->bits = short_field(t, TIFFTAG_BITSPERSAMPLE);
    t->samples = short_field(t, TIFFTAG_SAMPLESPERPIXEL);
    t->sample_format = short_field(t, TIFFTAG_SAMPLEFORMAT);
    t->photometric = short_field(t, TIFFTAG_PHOTOMETRIC);
    t->planar = short_field(t, TIFFTAG_PLANARCONFIG);
    t->colors = t->photometric == PHOTOMETRIC_RGB ? 3 : 1;
    bool is_float = t->sample_format == SAMPLEFORMAT_IEEEFP;
    bool is_unsigned =
        t->sample_format == SAMPLEFORMAT_UINT || t->sample_format == SAMPLEFORMAT_VOID;
    bool is_plain = t->photometric <= PHOTOMETRIC_RGB && t->samples >= t->colors;
    d->result.floats = is_plain && is_float && (t->bits == 16 || t->bits == 32 || t->bits == 64);
    d->result.shorts = is_plain && is_unsigned && t->bits == 16;
    if (t->samples > MOST_SAMPLES)
        return pt_bad_file(err, "a TIFF may have %d samples for each pixel, not %u", MOST_SAMPLES,
                           t->samples);
    if (!d->result.floats && (!is_unsigned || t->bits > 16))
        return pt_bad_file(err,
                           "a TIFF of %s%u-bit samples is not supported; save it with 8 or 16 "
                           "unsigned bits, or as RGB floats",
                           t->sample_format == SAMPLEFORMAT_INT ? "signed " : "", t->bits);
    uint32_t width = long_field(t, TIFFTAG_IMAGEWIDTH), height = long_field(t, TIFFTAG_IMAGELENGTH);
    if (!pt_decoding_allocate(d, width, height, 1, err) || !measure_chunks(t, err))
        return false;
    bool is_copied = d->result.floats || d->result.shorts || (is_plain && t->bits == 8);
    if (!(is_copied ? read_samples : read_converted)(t, err))
        return false;
    pt_orientation orientation = orientation_of(t);
    check_the_rest(t, width, height);
    return pt_texels_make_upright(d, orientation, err);
}

bool pt_decode_tiff(pt_decoding *d, pt_error *err) {
    decoder t = {.file = d};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for a TIFF");
    /* Nothing that libtiff allocates should be much larger than the file or the largest image. */
    TIFFOpenOptionsSetMaxSingleMemAlloc(
        options, (tmsize_t)(2 * d->size + 64 * PT_CLAMP(d->max_pixels, 1u << 20, UINT32_MAX)));
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_message, &t);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_message, NULL);
    t.tiff = TIFFClientOpenExt("picture", "rm", &t, read_bytes, refuse_to_write, seek,
                               close_nothing, size_of, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!t.tiff)
        return fail(&t, err);
    bool decoded = decode(&t, err);
    TIFFClose(t.tiff);
    return decoded;
}
