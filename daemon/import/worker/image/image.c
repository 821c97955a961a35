/* Chooses a file's decoder by its signature, and holds every decoder to the limits on size. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/npy/npy.h"
#include "daemon/import/worker/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_SIDE = 65536 };

size_t pt_decoded_size(const pt_decoding *d) {
    return pt_texel_size(&d->result) * d->result.width * d->result.height * d->result.depth;
}

bool pt_decoding_set_size(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                          pt_error *err) {
    if (!width || !height || !depth)
        return pt_bad_file(err, "it has no %s", d->result.kind == PT_GRID ? "voxels" : "pixels");
    if (width > LONGEST_SIDE || height > LONGEST_SIDE || depth > LONGEST_SIDE ||
        width * height * depth > d->max_pixels) {
        char third[32] = "";
        if (d->result.kind != PT_IMAGE)
            snprintf(third, sizeof third, " x %" PRIu64, depth);
        return pt_fail(err, PT_E_LIMIT,
                       "%" PRIu64 " x %" PRIu64 "%s is more than max_texture_pixels (%" PRIu64
                       "), or than %d on a side",
                       width, height, third, d->max_pixels, LONGEST_SIDE);
    }
    d->result.width = (uint32_t)width;
    d->result.height = (uint32_t)height;
    d->result.depth = (uint32_t)depth;
    return true;
}

bool pt_decoding_allocate(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                          pt_error *err) {
    if (!pt_decoding_set_size(d, width, height, depth, err))
        return false;
    d->texels = pt_alloc(width * height * depth, pt_texel_size(&d->result), err);
    return d->texels != NULL;
}

static bool refuse_ktx2(pt_decoding *d, pt_error *err) {
    (void)d;
    return pt_bad_file(err, "KTX2 is not supported; convert it to PNG, JPEG or WebP");
}

static bool refuse_picture(pt_decoding *d, pt_error *err) {
    const char *name = d->data[0] == 'D' ? "DDS" : "PSD";
    return pt_bad_file(err, "%s is not supported; convert it to PNG", name);
}

static bool refuse_zip(pt_decoding *d, pt_error *err) {
    (void)d;
    return pt_bad_file(err, PT_NPZ_ADVICE);
}

typedef struct {
    const char *signature;
    size_t offset; /* Of the signature in the file. */
    bool (*decode)(pt_decoding *, pt_error *);
    pt_image_data_kind kind;
    bool floats;
    bool is_new_kind; /* As in pt_decoding. */
} format;

static const format *format_of(const pt_decoding *d) {
    static const format formats[] = {
        {.signature = "\x89PNG", .decode = pt_decode_png},
        {.signature = "\xff\xd8", .decode = pt_decode_jpeg},
        {.signature = "WEBPVP8", .offset = 8, .decode = pt_decode_webp},
        {.signature = "BM", .decode = pt_decode_bmp, .is_new_kind = true},
        {.signature = "II*", .decode = pt_decode_tiff, .is_new_kind = true},
        {.signature = "II+", .decode = pt_decode_tiff, .is_new_kind = true},
        {.signature = "MM", .decode = pt_decode_tiff, .is_new_kind = true},
        {.signature = "DDS ", .decode = refuse_picture},
        {.signature = "8BPS", .decode = refuse_picture},
        {.signature = "\xabKTX 20", .decode = refuse_ktx2},
        {.signature = "#?", .decode = pt_decode_hdr, .floats = true},
        {.signature = "v/1\x01", .decode = pt_decode_exr, .floats = true},
        {.signature = PT_NPY_SIGNATURE, .decode = pt_decode_npy_image},
        {.signature = PT_ZIP_SIGNATURE, .decode = refuse_zip},
        {.signature = "NanoVDB", .decode = pt_decode_nanovdb, .kind = PT_GRID, .floats = true},
        {.signature = " BDV", .decode = pt_decode_openvdb, .kind = PT_GRID, .floats = true},
    };
    static const format npy_grid = {.decode = pt_decode_npy_grid, .kind = PT_GRID, .floats = true};
    static const format cube = {.decode = pt_decode_cube, .kind = PT_COLOR_TABLE, .floats = true};
    static const format tga = {.decode = pt_decode_tga, .is_new_kind = true};
    for (const format *f = formats; f < formats + PT_COUNT(formats); f++) {
        size_t length = strlen(f->signature);
        if (d->size >= f->offset + length && memcmp(d->data + f->offset, f->signature, length) == 0)
            return f->decode == pt_decode_npy_image && d->purpose == PT_DECODE_GRID ? &npy_grid : f;
    }
    if (pt_looks_like_tga(d))
        return &tga;
    return pt_looks_like_cube(d) ? &cube : NULL;
}

bool pt_decode_image(pt_decoding *d, pt_error *err) {
    const format *f = format_of(d);
    bool is_texture = d->purpose == PT_DECODE_TEXTURE;
    if (!f)
        return pt_bad_file(
            err, "it is not a PNG, JPEG, WebP, TIFF, TGA, BMP, Radiance HDR, EXR or NPY picture%s",
            is_texture ? "" : ", an OpenVDB, NanoVDB or NPY grid, or a .cube table");
    if (is_texture && f->kind != PT_IMAGE)
        return pt_bad_file(err, "it is a %s, not a picture",
                           f->kind == PT_GRID ? "grid" : "colour table");
    d->result = (pt_image_data){
        .kind = f->kind, .floats = f->floats, .placement = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    d->is_new_kind = f->is_new_kind;
    errno = 0;
    if (f->decode(d, err)) {
        pt_texels_narrow(d);
        return true;
    }
    /* The libraries report a damaged file when they have run out of memory, so errno is checked. */
    return errno == ENOMEM && pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory to decode it");
}
