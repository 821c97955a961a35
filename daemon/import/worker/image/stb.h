/* stb_image's loaders for Radiance HDR, TGA and BMP. */
#pragma once

#include "daemon/import/worker/image/image.h"

/* Decodes `header` followed by the file from `offset` on, so that a caller can replace a header
 * that stb_image would misread. The caller must have set d->result's size. `format` is for
 * messages. */
bool pt_stb_decode(pt_decoding *d, const char *format, const void *header, size_t header_size,
                   size_t offset, pt_error *err);
