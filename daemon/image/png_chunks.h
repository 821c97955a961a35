#pragma once

#include "daemon/image/image.h"

/* The chunks that follow a PNG's header: its colour space and the settings. */
void pt_append_png_chunks(const pt_image *image, pt_buffer *file);
