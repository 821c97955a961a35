/* Decodes images, grids and colour tables, in the child process. Any thread may call these. */
#pragma once

#include "daemon/import/model.h"

#include <float.h>

typedef enum {
    PT_DECODE_IMAGE,  /* Whatever the file holds, with an NPY taken as an image. */
    PT_DECODE_GRID,   /* Whatever the file holds, with an NPY taken as a grid. */
    PT_DECODE_TEXTURE /* A model's texture: grids and colour tables are refused. */
} pt_decode_purpose;

/* The decoding of one file. */
typedef struct {
    /* The input. */
    const unsigned char *data;
    size_t size;
    uint64_t max_pixels;
    pt_decode_purpose purpose;

    /* The output, which starts zeroed. */
    pt_image_data result; /* Its `texels` member is not set. */
    void *texels;         /* Release these with free, even after a failure. */
} pt_decoding;

/* Recognises the format by the file's first bytes, and not by its name. */
bool pt_decode_image(pt_decoding *d, pt_error *err);
/* The size of the decoded texels in bytes. */
size_t pt_decoded_size(const pt_decoding *d);

/* For the decoders: checks the size against the limits, records it, and allocates zeroed texels for
 * the `kind` and `floats` of d->result. */
bool pt_decoding_allocate(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                          pt_error *err);

/* The same without allocating, for a library that allocates the texels itself. */
bool pt_decoding_set_size(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                          pt_error *err);

/* The nearest float that is finite and not negative; 0 for a NaN. */
static inline float pt_clamp_non_negative(double value) {
    return value > FLT_MAX ? FLT_MAX : value > 0 ? (float)value : 0;
}

/* The decoders, which pt_decode_image chooses among. */
bool pt_decode_png(pt_decoding *d, pt_error *err);
bool pt_decode_jpeg(pt_decoding *d, pt_error *err);
bool pt_decode_webp(pt_decoding *d, pt_error *err);
bool pt_decode_hdr(pt_decoding *d, pt_error *err);
bool pt_decode_exr(pt_decoding *d, pt_error *err);
bool pt_decode_npy_image(pt_decoding *d, pt_error *err);
bool pt_decode_npy_grid(pt_decoding *d, pt_error *err);
bool pt_decode_nanovdb(pt_decoding *d, pt_error *err);
bool pt_decode_cube(pt_decoding *d, pt_error *err);
/* A .cube file has no signature, so this looks for a keyword after the comments. */
bool pt_looks_like_cube(const pt_decoding *d);
