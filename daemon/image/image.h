/* Encodes images as files in memory. Any thread. */
#pragma once

#include "base/base64.h"
#include "base/buffer.h"
#include "daemon/image/exr_header.h"

typedef enum {
    PT_FORMAT_PNG,
    PT_FORMAT_JPEG,
    PT_FORMAT_HDR,
    PT_FORMAT_NPY,
    PT_FORMAT_EXR,
    PT_FORMAT_FILM /* A checkpoint, which pt_image_encode does not take. */
} pt_format;
extern const char *const pt_format_names[];

/* Top row first, with a pixel's channels side by side.
 *
 *   PNG   bytes or uint16_t: grey, RGB, or RGB with straight alpha
 *   JPEG  bytes: RGB
 *   HDR   floats: RGB
 *   NPY   floats or integers: 1 to 4 channels; with 1, the shape is (height, width)
 *   EXR   the same, in any number of layers of one size; alpha is premultiplied */
typedef struct pt_image {
    const void *pixels;
    uint32_t width, height, channels;
    bool integers;        /* The channels are uint32_t, not float. */
    bool has_16_bits;     /* A PNG's channels are uint16_t, not bytes. */
    bool is_data;         /* Not colours, so a PNG claims no colour space. */
    bool half;            /* An EXR stores this layer's floats in 16 bits, up to 65504. */
    const char *settings; /* UTF-8 text for a PNG or EXR to carry under "photond", or NULL. */

    /* For EXR: */
    const char *channel_names[4]; /* In full: "R", "normal.X". */
    /* One more channel for readers that need it, or NULL: a copy of the first, or all zeros. */
    const char *copy_name, *zeros_name;
    /* For Cryptomatte, or NULL: the even channels are numbers, which become these ids, or 0. */
    const uint32_t *ids;
    uint32_t id_count;
    uint32_t pixel_stride; /* In channels, if a pixel has more than the layer takes; or else 0. */
    const struct pt_image *next_layer;

    const pt_exr_header *header;        /* Of the first layer; NULL for all zeros. */
    int32_t left, top;                  /* The corner of the data window. */
    uint32_t whole_width, whole_height; /* The display window; 0 for the layer's own size. */
} pt_image;

static inline bool pt_format_takes_bytes(pt_format format) {
    return format == PT_FORMAT_PNG || format == PT_FORMAT_JPEG;
}

/* The same image always gives the same bytes. `file` must be empty. */
bool pt_image_encode(const pt_image *image, pt_format format, int quality, pt_buffer *file,
                     pt_error *err);

/* The encoders behind pt_image_encode. */
bool pt_encode_exr(const pt_image *image, pt_buffer *file, pt_error *err);
/* These set file->failed if memory runs out. */
void pt_encode_png(const pt_image *image, pt_buffer *file);
void pt_encode_png_16(const pt_image *image, pt_buffer *file);
void pt_encode_npy(const pt_image *image, pt_buffer *file);
void pt_encode_hdr(const pt_image *image, pt_buffer *file);
void pt_encode_jpeg(const pt_image *image, int quality, pt_buffer *file);
