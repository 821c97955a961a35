/* The PNG chunks that stb_image_write does not write. */
#pragma once

#include "daemon/image/image.h"

/* Appends the chunks that follow IHDR: the colour space, and the render's settings. */
void pt_append_png_chunks(const pt_image *image, pt_buffer *file);
/* Appends any chunk, with its length and its CRC. */
void pt_append_png_chunk(pt_buffer *file, const char *type, const void *data, size_t size);
