/* Pictures as text: each character is a half block, and shows two pixels. */
#pragma once

#include "base/buffer.h"

typedef struct {
    uint32_t width, height;
    uint8_t *rgba; /* From malloc. */
} ctl_picture;

/* Replaces the picture, which starts zeroed. A failure leaves it as it was. */
bool ctl_picture_read_png(ctl_picture *picture, const void *bytes, size_t size, pt_error *err);

/* Appends the picture, as large as fits. Lines that are not full end with `line_end`. */
void ctl_picture_draw(pt_buffer *out, const ctl_picture *picture, uint32_t columns, uint32_t rows,
                      const char *line_end);
