/* Compresses the pixels of an EXR file. OpenEXRCore would use zlib, which is slower than
 * libdeflate. */
#pragma once

#include "daemon/image/image.h"

enum { PT_EXR_CHUNK_ROWS = 16 };

typedef struct {
    const pt_image *layer;
    const char *name;
    uint32_t index; /* Among the layer's channels. */
    bool is_zeros;
} pt_exr_channel;

typedef struct {
    unsigned char *data; /* To be released with free. NULL if memory ran out. */
    size_t size;
} pt_exr_chunk;

/* Fills in a ZIP chunk for each PT_EXR_CHUNK_ROWS rows, on all cores. `channels` are in the file's
 * order. Without `compresses` the chunks hold the plain pixels, which the format allows. */
void pt_make_exr_chunks(const pt_exr_channel *channels, size_t channel_count, bool compresses,
                        pt_exr_chunk *chunks);
