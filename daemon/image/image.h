/* Pictures as files, in memory. Any thread. */
#pragma once

#include "base/buffer.h"

typedef enum { PT_FORMAT_PNG, PT_FORMAT_JPEG, PT_FORMAT_HDR, PT_FORMAT_NPY } pt_format;
extern const char *const pt_format_names[];

/* RGB, top row first: sRGB bytes for PNG and JPEG, and linear floats for the rest. */
typedef struct {
    const void *pixels;
    uint32_t width, height;
} pt_image;

static inline bool pt_format_takes_bytes(pt_format format) {
    return format == PT_FORMAT_PNG || format == PT_FORMAT_JPEG;
}

/* The same picture always gives the same bytes. `file` must be empty. */
bool pt_image_encode(const pt_image *image, pt_format format, int quality, pt_buffer *file,
                     pt_error *err);
bool pt_base64_encode(const pt_buffer *bytes, pt_buffer *text, pt_error *err);

/* These set file->failed if memory runs out. */
void pt_encode_png(const pt_image *image, pt_buffer *file);
void pt_encode_hdr(const pt_image *image, pt_buffer *file);
void pt_encode_jpeg(const pt_image *image, int quality, pt_buffer *file);
