/* Decodes pictures, grids and colour tables, in the child process. Any thread. */
#pragma once

#include "daemon/import/model.h"

#include <float.h>

/* Set the first four and zero the rest. */
typedef struct {
    const unsigned char *data;
    size_t size;
    uint64_t max_pixels;
    bool is_texture; /* So grids and tables are refused. */

    pt_picture result; /* All but its texels, */
    void *texels;      /* which are to be released with free, even after a failure. */
} pt_decoding;

/* Knows the format by the first bytes, and not by a name. */
bool pt_decode_picture(pt_decoding *d, pt_error *err);
size_t pt_decoded_size(const pt_decoding *d);

/* For the decoders: checks the size, and gives zeroed texels of the kind that d->result names. */
bool pt_decoding_make_room(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                           pt_error *err);

/* The nearest float that is finite and not negative; 0 for a NaN. */
static inline float pt_usable_amount(double value) {
    return value > FLT_MAX ? FLT_MAX : value > 0 ? (float)value : 0;
}

bool pt_decode_exr(pt_decoding *d, pt_error *err);
bool pt_decode_npy(pt_decoding *d, pt_error *err);
bool pt_decode_nanovdb(pt_decoding *d, pt_error *err);
bool pt_decode_cube(pt_decoding *d, pt_error *err);
/* A .cube file has no signature, so this looks for a keyword after the comments. */
bool pt_looks_like_cube(const pt_decoding *d);
