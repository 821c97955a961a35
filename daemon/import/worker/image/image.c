/* Tells the formats apart, and decodes those that take only a call to a library. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/npy/npy.h"
#include "daemon/import/worker/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <spng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>
#include <webp/decode.h>

/* Debian's stb_image has known faults in its other loaders. */
#ifndef __clang_analyzer__ /* Its code is not ours to analyse. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#endif
#define STBI_ONLY_HDR
#define STBI_NO_STDIO
#include <stb/stb_image.h>

enum { LONGEST_SIDE = 65536 };

static size_t texel_size(const pt_picture *picture) {
    return picture->floats && picture->kind != PT_GRID ? 16 : 4;
}

size_t pt_decoded_size(const pt_decoding *d) {
    return texel_size(&d->result) * d->result.width * d->result.height * d->result.depth;
}

static bool set_size(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                     pt_error *err) {
    if (!width || !height || !depth)
        return pt_bad_file(err, "it has no %s", d->result.kind == PT_GRID ? "voxels" : "pixels");
    if (width > LONGEST_SIDE || height > LONGEST_SIDE || depth > LONGEST_SIDE ||
        width * height * depth > d->max_pixels) {
        char third[32] = "";
        if (d->result.kind != PT_PICTURE)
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
    return set_size(d, width, height, depth, err) &&
           (d->texels = pt_alloc(width * height * depth, texel_size(&d->result), err));
}

static bool decode_png(pt_decoding *d, pt_error *err) {
    spng_ctx *png = spng_ctx_new(0);
    struct spng_ihdr header = {0};
    int status = png ? spng_set_png_buffer(png, d->data, d->size) : SPNG_EMEM;
    status = status ? status : spng_get_ihdr(png, &header);
    bool has_room = !status && pt_decoding_allocate(d, header.width, header.height, 1, err);
    if (has_room)
        status =
            spng_decode_image(png, d->texels, pt_decoded_size(d), SPNG_FMT_RGBA8, SPNG_DECODE_TRNS);
    if (status)
        pt_error_set(err, PT_E_BAD_FILE, "a damaged PNG: %s", spng_strerror(status));
    spng_ctx_free(png);
    return has_room && !status;
}

/* As Adobe's programs store it: 255 is no ink. Colour profiles are ignored. */
static void convert_inks(unsigned char *texels, size_t size) {
    for (unsigned char *texel = texels; texel < texels + size; texel += 4) {
        for (int i = 0; i < 3; i++)
            texel[i] = (unsigned char)((texel[i] * texel[3] + 127) / 255);
        texel[3] = 255;
    }
}

static bool decode_jpeg(pt_decoding *d, pt_error *err) {
    tjhandle jpeg = tjInitDecompress();
    int width = 0, height = 0, subsampling = 0, colorspace = 0;
    int status = jpeg ? tjDecompressHeader3(jpeg, d->data, d->size, &width, &height, &subsampling,
                                            &colorspace)
                      : -1;
    bool decoded = !status && pt_decoding_allocate(d, (uint32_t)width, (uint32_t)height, 1, err);
    bool inks = colorspace == TJCS_CMYK || colorspace == TJCS_YCCK;
    if (decoded)
        status =
            tjDecompress2(jpeg, d->data, d->size, d->texels, width, 0, height,
                          inks ? TJPF_CMYK : TJPF_RGBA, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS);
    if (status && (!d->texels || tjGetErrorCode(jpeg) != TJERR_WARNING ||
                   strstr(tjGetErrorStr2(jpeg), "Premature")))
        decoded = pt_bad_file(err, "a damaged JPEG: %s", tjGetErrorStr2(jpeg));
    if (decoded && inks)
        convert_inks(d->texels, pt_decoded_size(d));
    if (jpeg)
        tjDestroy(jpeg);
    return decoded;
}

static bool decode_webp(pt_decoding *d, pt_error *err) {
    WebPBitstreamFeatures header;
    if (WebPGetFeatures(d->data, d->size, &header) != VP8_STATUS_OK)
        return pt_bad_file(err, "a damaged WebP: its header cannot be read");
    if (header.has_animation)
        return pt_bad_file(err, "an animated WebP is not supported");
    if (!pt_decoding_allocate(d, (uint32_t)header.width, (uint32_t)header.height, 1, err))
        return false;
    return WebPDecodeRGBAInto(d->data, d->size, d->texels, pt_decoded_size(d), header.width * 4) ||
           pt_bad_file(err, "a damaged WebP: its pixels cannot be decoded");
}

/* stb_image reads zeros past the end of its data, on which its run-length decoder never finishes,
 * so it gets the data through callbacks that pad it with bytes that end every run. */
typedef struct {
    const pt_decoding *file;
    size_t at;
    bool overran;
} hdr_source;

static int read_hdr_bytes(void *context, char *out, int wanted) {
    hdr_source *source = context;
    size_t count = PT_MIN((size_t)wanted, source->file->size - source->at);
    memcpy(out, source->file->data + source->at, count);
    source->at += count;
    if (count)
        return (int)count;
    source->overran = true;
    memset(out, '\n', (size_t)wanted);
    return wanted;
}

static int hdr_never_ends(void *context) {
    (void)context;
    return 0;
}

static bool decode_hdr(pt_decoding *d, pt_error *err) {
    int width = 0, height = 0, channels = 0;
    hdr_source source = {d, 0, false};
    if (stbi_info_from_memory(d->data, (int)PT_MIN(d->size, INT_MAX), &width, &height, &channels)) {
        if (!set_size(d, (uint32_t)width, (uint32_t)height, 1, err))
            return false;
        d->texels =
            stbi_loadf_from_callbacks(&(stbi_io_callbacks){read_hdr_bytes, NULL, hdr_never_ends},
                                      &source, &width, &height, &channels, 4);
    }
    if (d->texels && !source.overran)
        return true;
    return pt_bad_file(err, "a damaged HDR: %s",
                       source.overran ? "it ends early" : stbi_failure_reason());
}

static bool refuse_ktx2(pt_decoding *d, pt_error *err) {
    (void)d;
    return pt_bad_file(err, "KTX2 is not supported; convert it to PNG, JPEG or WebP");
}

static bool refuse_openvdb(pt_decoding *d, pt_error *err) {
    (void)d;
    return pt_bad_file(
        err, "OpenVDB is not supported; convert it with: nanovdb_convert in.vdb out.nvdb");
}

static bool refuse_zip(pt_decoding *d, pt_error *err) {
    (void)d;
    return pt_bad_file(err, PT_NPZ_ADVICE);
}

typedef struct {
    const char *signature;
    size_t offset;
    bool (*decode)(pt_decoding *, pt_error *);
    pt_picture_kind kind;
    bool floats;
} format;

static const format *format_of(const pt_decoding *d) {
    static const format formats[] = {
        {.signature = "\x89PNG", .decode = decode_png},
        {.signature = "\xff\xd8", .decode = decode_jpeg},
        {.signature = "WEBPVP8", .offset = 8, .decode = decode_webp},
        {.signature = "\xabKTX 20", .decode = refuse_ktx2},
        {.signature = "#?", .decode = decode_hdr, .floats = true},
        {.signature = "v/1\x01", .decode = pt_decode_exr, .floats = true},
        {.signature = PT_NPY_SIGNATURE, .decode = pt_decode_npy_image},
        {.signature = PT_ZIP_SIGNATURE, .decode = refuse_zip},
        {.signature = "NanoVDB", .decode = pt_decode_nanovdb, .kind = PT_GRID, .floats = true},
        {.signature = " BDV", .decode = refuse_openvdb, .kind = PT_GRID, .floats = true},
    };
    static const format npy_grid = {.decode = pt_decode_npy_grid, .kind = PT_GRID, .floats = true};
    static const format cube = {.decode = pt_decode_cube, .kind = PT_COLOR_TABLE, .floats = true};
    for (const format *f = formats; f < formats + PT_COUNT(formats); f++) {
        size_t length = strlen(f->signature);
        if (d->size >= f->offset + length && memcmp(d->data + f->offset, f->signature, length) == 0)
            return f->decode == pt_decode_npy_image && d->purpose == PT_DECODE_GRID ? &npy_grid : f;
    }
    return pt_looks_like_cube(d) ? &cube : NULL;
}

bool pt_decode_image(pt_decoding *d, pt_error *err) {
    const format *f = format_of(d);
    bool is_texture = d->purpose == PT_DECODE_TEXTURE;
    if (!f)
        return pt_bad_file(err, "it is not a PNG, JPEG, WebP, Radiance HDR, EXR or NPY picture%s",
                           is_texture ? "" : ", a NanoVDB or NPY grid, or a .cube table");
    if (is_texture && f->kind != PT_PICTURE)
        return pt_bad_file(err, "it is a %s, not a picture",
                           f->kind == PT_GRID ? "grid" : "colour table");
    d->result = (pt_picture){
        .kind = f->kind, .floats = f->floats, .placement = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    errno = 0;
    if (f->decode(d, err))
        return true;
    /* The libraries call a picture damaged when they have run out of memory. */
    return errno == ENOMEM && pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory to decode it");
}
